package recovery

import (
	"maps"
	"slices"
	"strings"

	"dlqwatch/collectors"
)

// consumers is where the consumers of one stream stood at one read.
type consumers struct {
	positions map[string]*collectors.ConsumerPosition
	// expected names those that are to get the stream's messages, in order.
	expected []string
	// complete is unset if one of those may be missing from expected, because it could not be read.
	complete bool
}

// consumersOf takes the listed consumers of a stream. Of a pattern's topics they may use only some.
// A retry stream seldom has a list, and then its consumers are those that are at work.
func (f *family) consumersOf(s *stream, p *part) *consumers {
	c := &consumers{positions: map[string]*collectors.ConsumerPosition{}, complete: true}
	for i := range p.positions {
		if position := &p.positions[i]; position.Store == s.Store {
			c.positions[position.Consumer] = position
		}
	}
	expected := map[string]bool{}
	for _, entry := range f.entriesCovering(s) {
		for _, listed := range entry.Consumers {
			if entry.Pattern == nil || c.positions[listed.Name] != nil {
				expected[listed.Name] = true
			}
		}
		discovers := s.Retry && len(entry.Consumers) == 0
		for name, position := range c.positions {
			if discovers && !position.Dormant {
				expected[name] = true
			}
		}
		if p.blind && (discovers || entry.Pattern != nil) {
			c.complete = false
		}
	}
	c.expected = slices.Sorted(maps.Keys(expected))
	return c
}

// passage is how a message stands with some consumers.
type passage uint8

const (
	waiting passage = iota
	passed
	// removed means that the stream no longer holds the message, so its consumers may have moved past it without getting it.
	removed
)

// passageOf is waiting for no consumers.
func (c *consumers) passageOf(s *sighting, names []string) passage {
	result := waiting
	for i, name := range names {
		position := c.positions[name]
		if position == nil || int(s.Partition) >= len(position.Held) {
			return waiting
		}
		stored, asked := position.Stored[s.Offset]
		switch held := position.Held[s.Partition]; {
		case s.Offset < held.From || (asked && !stored):
			return removed
		case s.Offset >= held.To || (position.Stored != nil && !asked):
			return waiting
		case i == len(names)-1:
			result = passed
		}
	}
	return result
}

// receivers names the expected consumers that get a message, or none if they are not all known.
func (c *consumers) receivers(s *sighting) []string {
	unreached := s.details().Unreached
	switch {
	case !c.complete:
		return nil
	case len(unreached) == 0:
		return c.expected
	}
	return slices.DeleteFunc(slices.Clone(c.expected), func(name string) bool { return slices.Contains(unreached, name) })
}

// Awaited implements collectors.Recovery.
func (t *Tracker) Awaited(source collectors.SourceName, id collectors.StreamID) (offsets []uint64) {
	defer t.lock()()
	f := t.families[id.Family]
	if f == nil {
		return nil
	}
	add := func(s *sighting) {
		if s.stream.Source == source && s.stream.Store == id.Store && !s.stream.gone {
			offsets = append(offsets, s.Offset)
		}
	}
	for l := range f.letters.underWay() {
		if l.ending != "" {
			continue
		}
		if p := l.progress; p.replay != nil && p.passedBy == "" {
			add(p.replay)
		}
		for i := range l.progress.retries {
			add(&l.progress.retries[i])
		}
	}
	return offsets
}

// takePositions notes which replays and retries have been passed.
func (f *family) takePositions(r Report, p *part) {
	started, byStream := millisOf(r.Started), map[*stream]*consumers{}
	// A read that began before a message was seen may be of an earlier stream of its name.
	consumersAt := func(s *stream, after millis) *consumers {
		if s.Source != r.Source || s.gone || started < after {
			return nil
		}
		if byStream[s] == nil {
			byStream[s] = f.consumersOf(s, p)
		}
		return byStream[s]
	}
	for _, s := range f.Streams {
		if !s.Retry || s.drainedAt != nil {
			continue
		}
		if c := consumersAt(s, s.Missed); c != nil && c.idle() {
			s.drainedAt = new(f.clock.watched)
		}
	}
	for l := range f.letters.underWay() {
		if l.ending != "" {
			continue
		}
		if replay := l.progress.replay; replay != nil && l.progress.passedBy == "" {
			f.passReplay(l, consumersAt(replay.stream, replay.readAt))
		}
		l.progress.retries = slices.DeleteFunc(l.progress.retries, func(s sighting) bool {
			return f.passRetry(l, &s, consumersAt(s.stream, s.readAt))
		})
	}
}

func (c *consumers) idle() bool {
	return c.complete && !slices.ContainsFunc(c.expected, func(name string) bool { return c.positions[name] == nil || !c.positions[name].Idle })
}

// passReplay takes nil if the read says nothing of the replay's stream.
func (f *family) passReplay(l *letter, c *consumers) {
	if c == nil {
		return
	}
	names := f.mustPass(l, c)
	switch c.passageOf(l.progress.replay, names) {
	case passed:
		p := l.progressed()
		p.passedBy, p.quietFrom = strings.Join(names, consumerSeparator), f.clock.watched
	case removed:
		l.setReplay(nil)
	case waiting:
	}
}

// consumerSeparator joins the names of consumers, since one may hold a space or a comma.
const consumerSeparator = "\n"

// passRetry reports whether a copy in a retry stream no longer has to be waited for. It takes nil as passReplay does.
func (f *family) passRetry(l *letter, s *sighting, c *consumers) (done bool) {
	state := removed
	if !s.stream.gone {
		if c == nil {
			return false
		}
		state = c.passageOf(s, c.receivers(s))
	}
	fromBefore := s.stamp() <= l.failed && !s.absentSince(l.seen)
	switch {
	case state == passed:
		l.progressed().quietFrom = f.clock.watched
	case state == waiting && (!fromBefore || !c.complete || len(c.expected) > 0):
		return false
	case !fromBefore:
		l.setReplay(nil) // The replay had to be retried, and the retry is lost.
	}
	l.changed()
	return true
}
