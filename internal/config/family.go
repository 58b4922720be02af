package config

import (
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
	"dlqwatch/rules"
)

// Reads reports whether the family has anything that a signal could be read from. A rule on one that it has not is inactive.
func (f *Family) Reads(signal rules.Signal) bool { return f.Lacks(signal) == "" }

// Lacks names what to configure so that a signal has something to read. It is empty when nothing is lacking.
func (f *Family) Lacks(signal rules.Signal) string {
	if need, ok := builtInNeeds[signal]; ok {
		return unless(need.met(f), need.what)
	}
	i := slices.IndexFunc(f.Signals, func(s Signal) bool { return string(s.Name) == string(signal) })
	switch {
	case i < 0:
		return "`signals." + string(signal) + "`"
	case f.Signals[i].Form == DeadLettersSignal:
		return unless(len(f.DLQs) > 0, "`dlqs`")
	case f.Signals[i].Form == EventsSignal:
		return unless(f.readsLive(func(*message.Envelope) bool { return true }), "`streams`")
	}
	return ""
}

func unless(met bool, what string) string {
	if met {
		return ""
	}
	return what
}

type need struct {
	what string
	met  func(*Family) bool
}

func liveNeed(what string, has func(*message.Envelope) bool) need {
	return need{"`streams` and " + what, func(f *Family) bool { return f.readsLive(has) }}
}

var (
	needDLQs    = need{"`dlqs`", (*Family).hasLetters}
	needStreams = need{"`streams`", func(f *Family) bool { return len(f.Streams) > 0 }}

	builtInNeeds = map[rules.Signal]need{
		rules.DLQArrivals:  needDLQs,
		rules.DLQNewCauses: needDLQs,
		rules.DLQMessages:  needDLQs,
		rules.DLQOldestAge: needDLQs,
		rules.DLQExpired:   needDLQs,
		rules.DLQExpiresIn: needDLQs,
		rules.DLQFillRatio: needDLQs,
		rules.DLQRetryExhausted: {"a table with `max_retries`", func(f *Family) bool {
			return slices.ContainsFunc(f.DLQs, func(d DLQ) bool {
				return d.Kind.Entries.BoundsRetries != nil && d.Kind.Entries.BoundsRetries(d.DLQWatch)
			})
		}},
		rules.ReplayFailed: {"`dlqs` and `envelope.id` or `envelope.replay.marker`", func(f *Family) bool {
			return slices.ContainsFunc(f.DLQs, func(d DLQ) bool { return len(d.Envelope.ID)+len(d.Envelope.Replay.Marker) > 0 })
		}},

		rules.LagMessages:    needStreams,
		rules.LagSeconds:     needStreams,
		rules.StalledSeconds: needStreams,
		rules.Replayed:       needStreams,
		rules.ReplayUntraced: needStreams,

		rules.VersionMismatch:     {"`envelope.version` and a consumer's `versions`", (*Family).comparesVersions},
		rules.VersionsActive:      liveNeed("`envelope.version`", func(e *message.Envelope) bool { return len(e.Version) > 0 }),
		rules.DuplicateEvents:     liveNeed("`envelope.id`", func(e *message.Envelope) bool { return len(e.ID) > 0 }),
		rules.DuplicateOperations: liveNeed("`envelope.operation`", func(e *message.Envelope) bool { return len(e.Operation) > 0 }),
		rules.LateEvents: liveNeed("`envelope.key` with `sequence` or `time`", func(e *message.Envelope) bool {
			return len(e.Key) > 0 && len(e.Sequence)+len(e.Time) > 0
		}),
		rules.SequenceOpenGaps: liveNeed("`envelope.key` with `sequence`", func(e *message.Envelope) bool {
			return len(e.Key) > 0 && len(e.Sequence) > 0
		}),

		rules.QueueAge:     {"`streams` or `dlqs`", func(f *Family) bool { return f.hasLetters() || len(f.Streams) > 0 }},
		rules.BlindSeconds: {"`streams`, `dlqs` or `signals`", (*Family).watchesAnything},
	}
)

func (f *Family) hasLetters() bool { return len(f.DLQs) > 0 || f.Name == collectors.Unassigned }

func (f *Family) watchesAnything() bool {
	return f.hasLetters() || len(f.Streams)+len(f.Signals) > 0 || f.Adopts != ""
}

func (f *Family) readsLive(has func(*message.Envelope) bool) bool {
	return slices.ContainsFunc(f.Streams, func(s Stream) bool { return !s.Retry && s.Envelope != nil && has(s.Envelope) })
}

func (f *Family) comparesVersions() bool {
	return slices.ContainsFunc(f.Streams, func(s Stream) bool {
		return !s.Retry && s.Envelope != nil && len(s.Envelope.Version) > 0 && s.declaresVersions()
	})
}

func (s Stream) declaresVersions() bool {
	return slices.ContainsFunc(s.Consumers, func(c collectors.ConsumerWatch) bool { return len(c.Versions) > 0 })
}

// Has reports whether a part of the configuration that a preset needs is there, in any stream or DLQ.
func (f *Family) Has(part rules.Need) bool {
	anywhere := func(field func(*message.Envelope) message.Field) bool {
		return f.readsLive(func(e *message.Envelope) bool { return len(field(e)) > 0 }) ||
			slices.ContainsFunc(f.DLQs, func(d DLQ) bool { return len(field(&d.Envelope)) > 0 })
	}
	if field, ok := envelopeParts[part]; ok {
		return anywhere(field)
	}
	return map[rules.Need]bool{
		rules.NeedStreams:  len(f.Streams) > 0,
		rules.NeedDLQs:     len(f.DLQs) > 0,
		rules.NeedVersions: slices.ContainsFunc(f.Streams, Stream.declaresVersions),
	}[part]
}

var envelopeParts = map[rules.Need]func(*message.Envelope) message.Field{
	rules.NeedID:           func(e *message.Envelope) message.Field { return e.ID },
	rules.NeedType:         func(e *message.Envelope) message.Field { return e.Type },
	rules.NeedProducer:     func(e *message.Envelope) message.Field { return e.Producer },
	rules.NeedVersion:      func(e *message.Envelope) message.Field { return e.Version },
	rules.NeedKey:          func(e *message.Envelope) message.Field { return e.Key },
	rules.NeedOperation:    func(e *message.Envelope) message.Field { return e.Operation },
	rules.NeedReplayMarker: func(e *message.Envelope) message.Field { return e.Replay.Marker },
	rules.NeedReplayActor:  func(e *message.Envelope) message.Field { return e.Replay.Actor },
	rules.NeedReplayReason: func(e *message.Envelope) message.Field { return e.Replay.Reason },
}
