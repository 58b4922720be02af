// Package traffic counts the messages of one stream for all the families that share it: versions, replays,
// duplicates, order, and what each consumer has yet to finish. What the checks remember is bounded, and is kept
// in the lane's checkpoint. Checks that find nothing there are rebuilt by reading the newest messages again.
// It does no I/O, takes the time as an argument, and is not safe for concurrent use.
package traffic

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/subject"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
)

// Stream is one topic or JetStream stream.
type Stream struct {
	name    string
	caps    limits.Limits
	entries []*entry
	checks  []*checks // one for each family
	// publishers has one for each family whose letters are compared with the messages, and retries those of them for which this is a retry stream.
	publishers, retries []*publisher
	resuming            bool      // whether messages from a downtime are still to come
	now                 time.Time // the latest that a call gave

	next     map[int32]*uint64 // the first offset that has not been observed
	observed uint64
	skipped  uint64
	lacked   bool // whether a message has ever lacked a field because the schema registry did not answer

	consumers  []Consumer
	subscribed map[string][]string // the filters of each consumer
	filters    []string            // that consumers use, sorted
	filtersOf  map[string][]int    // of each subscribed consumer, as places in filters
	reach      []byte
}

// New returns the counts of a stream, or nil when no entry of the plan reads it.
// Its checks go on from what Save put in the checkpoint, which may be empty.
func New(plan collectors.Plan, name string, from collectors.Checkpoint, now time.Time) *Stream {
	s := &Stream{
		name: name, caps: plan.Limits, now: now, next: map[int32]*uint64{},
		subscribed: map[string][]string{}, filtersOf: map[string][]int{},
	}
	watches := map[collectors.Family][]*collectors.StreamWatch{}
	retries := map[collectors.Family][]*collectors.StreamWatch{}
	for i := range plan.Streams {
		switch watch := &plan.Streams[i]; {
		case !watch.IsRead() || !watch.Covers(name):
		case watch.Retry:
			retries[watch.Family] = append(retries[watch.Family], watch)
		default:
			s.entries = append(s.entries, newEntry(watch, name, plan.Limits))
			watches[watch.Family] = append(watches[watch.Family], watch)
		}
	}
	if len(s.entries)+len(retries) == 0 {
		return nil
	}
	_, resumes := StoredPosition(from, name)
	owners := map[collectors.Family]*entry{}
	for _, e := range s.entries {
		family := e.watch.Family
		if e.ownsChecks = owners[family] == nil; e.ownsChecks {
			owners[family], e.checks = e, s.openChecks(watches[family], from, !plan.Once)
			e.publisher = s.newPublisher(plan, watches[family], e.checks, resumes)
			s.checks = append(s.checks, e.checks)
		}
		e.checks, e.publisher = owners[family].checks, owners[family].publisher
	}
	for _, own := range retries {
		if p := s.newPublisher(plan, own, nil, resumes); p != nil {
			s.retries = append(s.retries, p)
		}
	}
	for _, e := range s.entries {
		e.namesakes = slices.DeleteFunc(slices.Clone(s.entries), func(other *entry) bool {
			return other.watch.Family != e.watch.Family || other.name != e.name || other.watch.Scope() != e.watch.Scope()
		})
	}
	return s
}

// openChecks returns the stored checks of one family's entries, or else empty ones.
func (s *Stream) openChecks(watches []*collectors.StreamWatch, from collectors.Checkpoint, mayRebuild bool) *checks {
	name, envelope := s.name+"/"+checksID(watches), watches[0].Envelope
	c := newChecks(name, envelope, s.caps, s.now)
	if c.load(from) {
		return &c
	}
	c = newChecks(name, envelope, s.caps, s.now)
	if mayRebuild && c.comparesAnything() {
		c.rebuild = newRebuild()
	}
	return &c
}

// SetResuming says whether messages that were published during a downtime are still to be observed.
// While they are, the checks are reported as behind, and a message with an old stamp is taken to be old.
func (s *Stream) SetResuming(resuming bool) { s.resuming = resuming }

// Observe counts a published message, and keeps no part of it. A partition's offsets ascend:
// one that was passed already is the same message read again, and is ignored.
func (s *Stream) Observe(now time.Time, partition int32, offset uint64, m *message.Message) {
	next := s.next[partition]
	if next == nil {
		next = new(uint64)
		s.next[partition] = next
	}
	if offset < *next {
		return
	}
	*next, s.now = offset+1, now
	s.observed++
	reach := s.reachOf(m)
	isOld := s.resuming && m.Stamped() && now.Sub(m.Time) > collectors.YoungLetter
	for _, e := range s.entries {
		if !e.takes(m) {
			continue
		}
		fields := e.envelope.Read(m)
		id := e.kindOf(m, &fields, reach)
		if fields.Replayed {
			e.kinds.all[id].replayed++
		} else {
			e.kinds.all[id].live++
		}
		if e.keepsBacklog {
			e.remember(now, partition, offset, m, id)
		}
		if e.checks.lastMessage != s.observed {
			e.checks.lastMessage = s.observed
			e.countMarks(m, &fields, isOld)
			if e.checks.rebuild == nil {
				e.compare(now, partition, offset, m, &fields, e.countsOf(&fields))
			}
		}
	}
	for _, p := range s.retries {
		p.addRetry(partition, offset, m)
	}
	s.lacked = s.lacked || m.Undecided()
}

// NeedsRegistry reports whether the stream has shown that it suffers when the schema registry is down.
func (s *Stream) NeedsRegistry() bool { return s != nil && s.lacked }

func (s *Stream) reachOf(m *message.Message) []byte {
	s.reach = s.reach[:0]
	for _, filter := range s.filters {
		var takes byte
		if subject.Covers(filter, m.Subject) {
			takes = 1
		}
		s.reach = append(s.reach, takes)
	}
	return s.reach
}

// Skip says that messages were passed over or lost. It comes before the first message that follows them.
func (s *Stream) Skip(now time.Time, messages uint64) {
	if messages == 0 {
		return
	}
	s.skipped += messages
	for _, p := range s.publishers {
		p.miss(now)
	}
	for _, c := range s.checks {
		if c.rebuild == nil {
			c.skip(now)
		}
	}
}

// Reset forgets positions and earlier messages, for a stream that was recreated or truncated. Counts are kept.
func (s *Stream) Reset() {
	for _, p := range s.publishers {
		p.flush()
		p.batch.Recreated, p.rebuild = true, nil
	}
	clear(s.next)
	s.consumers = nil
	for _, e := range s.entries {
		e.checks.flush()
		*e.checks = newChecks(e.checks.name, e.watch.Envelope, s.caps, s.now)
		e.memory.clear()
	}
}

// Report returns each entry's counts since the last report, and each watched consumer's backlog.
func (s *Stream) Report(now time.Time) ([]collectors.Traffic, []collectors.Backlog) {
	var all []collectors.Traffic
	var backlogs []collectors.Backlog
	for _, p := range s.publishers {
		p.flush()
	}
	for _, e := range s.entries {
		e.takeCounts(s.filtersOf)
		traffic := e.report(now)
		if e.countsMessages() {
			traffic.Skipped += s.skipped
		}
		traffic.ChecksBehind = s.resuming || e.checks.rebuild != nil
		all = append(all, traffic)
		if e.keepsBacklog {
			backlogs = append(backlogs, s.backlogs(now, e)...)
		}
		if len(e.kinds.all) >= s.caps.LabelValues {
			e.kinds.renumber(&e.memory)
		}
	}
	s.skipped, s.now = 0, now
	return all, backlogs
}
