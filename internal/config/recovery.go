package config

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/message"
)

const defaultReplayGrace = 2 * time.Minute

// closer is a value of `closed_by`.
type closer string

const (
	byHand   closer = "hand"
	byReplay closer = "replay"
)

type doneWhenSpec struct {
	// Source is a PostgreSQL source.
	Source collectors.SourceName `yaml:"source" config:"required"`
	// Query gets the pending keys in `$1`, and the time of each one's latest failure in `$2`. It returns one column, with the keys that
	// are in order.
	Query string `yaml:"query" config:"required"`
}

// DoneWhen is a family's `done_when`.
type DoneWhen struct {
	collectors.KeyQuery
	Source collectors.SourceName
}

// addClosers gives a DLQ its `closed_by` and `replay_grace`.
func (f *familyResolver) addClosers(watch *collectors.DLQWatch, spec dlqSpec, n *decode.Node) {
	watch.ClosedByHand = slices.Contains(spec.ClosedBy, byHand)
	if slices.Contains(spec.ClosedBy, byReplay) {
		watch.ReplayGrace = cmp.Or(time.Duration(spec.ReplayGrace), defaultReplayGrace)
	} else if n.Has("replay_grace") && n.Sound() {
		f.Failf(n.At("replay_grace"), "only a letter that its replay closes has a grace: add `closed_by: [hand, replay]`, or remove `replay_grace`")
	}
}

var (
	// notSQL matches the comments and the quoted texts of a query, in which $1 is no parameter.
	notSQL         = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"`)
	keysParameter  = regexp.MustCompile(`\$1\b`)
	timesParameter = regexp.MustCompile(`\$2\b`)
)

func (f *familyResolver) addDoneWhen() {
	spec, n := f.spec.DoneWhen.value, f.spec.DoneWhen.node
	if n == nil || n.Faulty || n.Kind == decode.Null {
		return
	}
	source, _ := lookUp(f.resolver, n.At("source"), "sources", f.config.Sources, spec.Source)
	if source.Kind != nil && !source.Kind.KeyQueries {
		f.Failf(n.At("source"), "a %s source cannot be asked about keys: name a %s source",
			source.Kind, f.kindsThat(func(kind *descriptor.Kind) bool { return kind.KeyQueries }))
	}
	sql := notSQL.ReplaceAllString(spec.Query, " ")
	if spec.Query != "" && !keysParameter.MatchString(sql) {
		f.Failf(n.At("query"), "the query does not take the pending keys: use `$1::text[]`, as in `WHERE id = ANY($1::text[])`")
	}
	if f.config.History.Keys == RecordHashedKeys {
		f.Failf(n, "the query needs the letters' business keys, and only their hashes are recorded: set `history.keys: plain`, or remove `done_when`")
	}
	f.family.DoneWhen = &DoneWhen{
		KeyQuery: collectors.KeyQuery{Family: f.family.Name, Text: spec.Query, TakesTimes: timesParameter.MatchString(sql)},
		Source:   spec.Source,
	}
}

// markFollowed tells the entries what evidence is looked for. Live messages are compared with letters wherever both have an id or a key.
func (f *Family) markFollowed() {
	identifies := func(e *message.Envelope) bool { return len(e.ID)+len(e.Key) > 0 }
	var matching collectors.Matching
	switch {
	case len(f.DLQs) == 0 || !f.readsLive(identifies):
	case slices.ContainsFunc(f.DLQs, DLQ.ClosedByReplay) && f.readsLive(func(e *message.Envelope) bool { return len(e.ID) > 0 }):
		matching = collectors.ForRecovery
	default:
		matching = collectors.ForCautions
	}
	for i := range f.Streams {
		if s := &f.Streams[i]; s.Envelope != nil && identifies(s.Envelope) && (!s.Retry || matching == collectors.ForRecovery) {
			s.Matching = matching
		}
	}
	for i := range f.DLQs {
		f.DLQs[i].Followed = matching != 0 || f.DoneWhen != nil
	}
}

// ReplayLacks names what to configure so that a replay can end the letters of one of the family's DLQs.
// It is empty when nothing is lacking.
func (f *Family) ReplayLacks(dlq DLQ) string {
	lists := func(s Stream) bool { return !s.Retry && len(s.Consumers) > 0 }
	switch {
	case !slices.ContainsFunc(f.Streams, func(s Stream) bool { return !s.Retry }):
		return "the live topic or stream under `streams`"
	case len(dlq.Envelope.ID) == 0 || !f.readsLive(func(e *message.Envelope) bool { return len(e.ID) > 0 }):
		return "an `envelope.id` that both the letters and the live messages have"
	case !slices.ContainsFunc(f.Streams, lists):
		return "a list of `consumers` for the live stream"
	}
	return ""
}

func (f *familyResolver) warnOfRecovery() {
	if len(f.family.DLQs) == len(f.spec.DLQs) && len(f.family.Streams) == len(f.spec.Streams) {
		for i, dlq := range f.family.DLQs {
			if lacks := f.family.ReplayLacks(dlq); dlq.ClosedByReplay() && lacks != "" {
				f.Warnf(f.spec.DLQs[i].node.At("closed_by"), "a replay cannot be proved: that needs %s", lacks)
			}
		}
	}
	done, n := f.family.DoneWhen, f.spec.DoneWhen.node
	if done == nil {
		return
	}
	if !done.TakesTimes {
		f.Warnf(n.At("query"), "without `$2`, a key that was in order before its letter failed ends the letter at once: "+
			"compare the time of the last change with `$2::timestamptz[]`, which has the time of each key's latest failure")
	}
	if len(f.spec.DLQs) == len(f.family.DLQs) && !slices.ContainsFunc(f.family.DLQs, func(d DLQ) bool { return len(d.Envelope.Key) > 0 }) {
		f.Warnf(n, "there is no key to ask about: that needs `dlqs` and `envelope.key`")
	}
}
