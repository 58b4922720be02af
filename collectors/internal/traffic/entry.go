package traffic

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
)

// entry counts a stream for one entry of a family's `streams`.
type entry struct {
	watch *collectors.StreamWatch
	name  string
	// namesakes is the family's entries that have this name, itself included: patterns may overlap on a topic.
	// Their reports are added up, so each message and each consumer is in one alone.
	namesakes []*entry
	// envelope leaves out the two fields that are dear to parse: a version is parsed once for each spelling,
	// and a time, through timing, only where there is no sequence.
	envelope, timing message.Envelope
	keepsBacklog     bool

	checks     *checks // shared by the family's entries
	ownsChecks bool
	publisher  *publisher // shared too, and nil if there is none
	kinds      kinds
	memory     memory

	live, replayed                 counts
	liveVersions, replayedVersions map[message.Version]uint64
	mismatches                     []collectors.Mismatch
	replays                        replays
	signals                        []uint64
	oldSignals                     map[collectors.SignalName]uint64
}

func newEntry(watch *collectors.StreamWatch, stream string, caps limits.Limits) *entry {
	e := &entry{
		watch:            watch,
		name:             watch.Label(stream),
		envelope:         *watch.Envelope,
		timing:           message.Envelope{Time: watch.Envelope.Time},
		keepsBacklog:     len(watch.Envelope.Type)+len(watch.Envelope.Producer)+len(watch.Envelope.Version) > 0,
		kinds:            newKinds(watch.Consumers, caps),
		memory:           memory{limit: caps.BacklogMessages, partitions: map[int32]*partition{}},
		liveVersions:     map[message.Version]uint64{},
		replayedVersions: map[message.Version]uint64{},
		replays:          replays{maxValues: caps.LabelValues, maxBytes: caps.LabelBytes, spellings: map[string]int{}},
		signals:          make([]uint64, len(watch.Signals)),
	}
	e.envelope.Version, e.envelope.Time = nil, nil
	return e
}

func (e *entry) takes(m *message.Message) bool { return e.watch.Takes(m.Subject) }

// reports chooses, among the namesakes that watch a consumer, the first that gives its versions, or else the first.
func (e *entry) reports(consumer string) bool {
	i := slices.IndexFunc(e.namesakes, func(other *entry) bool {
		listed := other.watch.Listed(consumer)
		return listed != nil && len(listed.Versions) > 0
	})
	if i < 0 {
		i = slices.IndexFunc(e.namesakes, func(other *entry) bool { return other.watch.Watches(consumer) })
	}
	return i >= 0 && e.namesakes[i] == e
}

func (e *entry) countsMessages() bool { return e.namesakes[0] == e }

func (e *entry) kindOf(m *message.Message, fields *message.Fields, reach []byte) kindID {
	version, _ := e.watch.Envelope.Version.Read(m)
	return e.kinds.of(fields.Type, fields.Producer, version, reach)
}

func (e *entry) remember(now time.Time, partition int32, offset uint64, m *message.Message, id kindID) {
	stamp := now.Unix()
	if m.Stamped() {
		stamp = min(stamp, m.Time.Unix())
	}
	e.memory.add(partition, remembered{offset, uint32(stamp), id})
}

// countsOf returns where the findings about a message are added up.
func (e *entry) countsOf(fields *message.Fields) *counts {
	if fields.Replayed {
		return &e.replayed
	}
	return &e.live
}

// countMarks counts a message's replay and its signals. isOld marks one from long ago in a downtime.
func (e *entry) countMarks(m *message.Message, fields *message.Fields, isOld bool) {
	if fields.Replayed {
		e.replays.count(fields.ReplayActor, fields.ReplayReason)
	}
	for i := range e.watch.Signals {
		if !e.watch.Signals[i].Field.Finds(m) {
			continue
		}
		e.signals[i]++
		if isOld {
			if e.oldSignals == nil {
				e.oldSignals = map[collectors.SignalName]uint64{}
			}
			e.oldSignals[e.watch.Signals[i].Signal]++
		}
	}
}

// compare holds a message against the family's earlier ones. found is nil for history.
func (e *entry) compare(now time.Time, partition int32, offset uint64, m *message.Message, fields *message.Fields, found *counts) {
	if m.Undecided() && len(e.watch.Envelope.Sequence) > 0 && (len(fields.Key) == 0 || !fields.HasSequence) {
		e.checks.skip(now) // Its place in a sequence is unknown, so the hole that it leaves is no gap.
	}
	next := queued{read: now, id: digestOf(fields.ID, e.checks.seed), operation: digestOf(fields.Operation, e.checks.seed), into: found}
	next.step.replayed, next.published = fields.Replayed, e.publisher.add(partition, offset, m, fields)
	if e.checks.byOrder && len(fields.Key) > 0 {
		e.place(&next.step, partition, m, fields)
	}
	e.checks.add(&next, fields.Key, fields.Operation)
}

// place puts a message in the order of its key: by its sequence, else by its time, else not at all.
func (e *entry) place(s *step, partition int32, m *message.Message, fields *message.Fields) {
	s.partition = uint16(partition)
	if m.Stamped() {
		s.stamp = uint32(m.Time.UnixMilli())
	}
	if fields.HasSequence {
		s.key, s.sequence, s.counted = digestOf(fields.Key, e.checks.seed), fields.Sequence, true
	} else if at := e.timing.Read(m).Time; !at.IsZero() {
		s.key, s.sequence = digestOf(fields.Key, e.checks.seed).twin(), at.UnixMicro()
	}
}

// takeCounts turns the counts by kind into counts by version and mismatches.
func (e *entry) takeCounts(filtersOf map[string][]int) {
	for i := range e.kinds.all {
		k := &e.kinds.all[i]
		if k.live > 0 && e.countsMessages() {
			e.liveVersions[k.version] += k.live
		}
		if k.replayed > 0 && e.countsMessages() {
			e.replayedVersions[k.version] += k.replayed
		}
		for _, consumer := range e.watch.Consumers {
			if k.live+k.replayed > 0 && k.unsupported(consumer.Versions) && e.receives(consumer.Name, k.kind, filtersOf) {
				e.countMismatch(collectors.Mismatch{Consumer: consumer.Name, Version: k.version, Messages: k.live + k.replayed})
			}
		}
		k.live, k.replayed = 0, 0
	}
}

// receives takes a listed consumer to get what its entry names. Of a pattern's topics it may use only some.
func (e *entry) receives(consumer string, k kind, filtersOf map[string][]int) bool {
	filters, subscribed := filtersOf[consumer]
	return e.reports(consumer) && (subscribed || e.watch.Pattern == nil) && k.reaches(filters)
}

func (e *entry) countMismatch(found collectors.Mismatch) {
	i := slices.IndexFunc(e.mismatches, func(m collectors.Mismatch) bool {
		return m.Consumer == found.Consumer && m.Version == found.Version
	})
	if i < 0 {
		e.mismatches = append(e.mismatches, found)
	} else {
		e.mismatches[i].Messages += found.Messages
	}
}

func (e *entry) report(now time.Time) collectors.Traffic {
	e.checks.flush()
	traffic := collectors.Traffic{
		Family:     e.watch.Family,
		Stream:     e.name,
		Live:       e.checks.report(e.live, e.liveVersions),
		Replayed:   e.checks.report(e.replayed, e.replayedVersions),
		Mismatches: e.mismatches,
		Replays:    e.replays.take(),
		Signals:    make(map[collectors.SignalName]uint64, len(e.signals)),
		OldSignals: e.oldSignals,
		Windows:    e.checks.windows(now),
	}
	if e.ownsChecks {
		traffic.OpenGaps = e.checks.order.openGaps(now)
		traffic.Skipped, e.checks.abandoned = e.checks.abandoned, 0
		traffic.Repeats, e.checks.repeats = e.checks.repeats, nil
	}
	for i, signal := range e.watch.Signals {
		traffic.Signals[signal.Signal] = e.signals[i]
	}
	clear(e.signals)
	e.oldSignals = nil
	e.live, e.replayed, e.mismatches = counts{}, counts{}, nil
	e.liveVersions, e.replayedVersions = map[message.Version]uint64{}, map[message.Version]uint64{}
	return traffic
}
