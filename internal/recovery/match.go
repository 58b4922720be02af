package recovery

import (
	"iter"
	"slices"

	"dlqwatch/collectors"
)

// delivery is the circumstances in which a batch was read.
type delivery struct {
	stream *stream
	// readAt is when it was read, and absentAt the last time at which its messages are known not to have been there, or 0.
	readAt, absentAt millis
}

// sighting is one message that has the id or the key of a letter.
type sighting struct {
	collectors.Published
	*delivery
}

func (s *sighting) details() collectors.MessageDetails {
	if s.Details == nil {
		return collectors.MessageDetails{}
	}
	return *s.Details
}

// isCopy reports whether the message is known not to be the first with its id.
func (s *sighting) isCopy() bool { return s.Repeat || s.details().Marked }

// stamp is the message's own, unless that was still to come when it was read.
func (s *sighting) stamp() millis { return min(millis(s.Stamp), s.readAt) }

// absentSince reports whether a stream has been read to its end after a time without the message being there.
func (s *sighting) absentSince(at millis) bool { return !s.History && s.absentAt > at }

// publishedAt is the best that is known of when the message was published, since a replay may keep the original's stamp.
func (s *sighting) publishedAt() millis {
	if s.History {
		return s.stamp()
	}
	return max(s.stamp(), s.absentAt)
}

func (s *sighting) sharesPartition(other *sighting) bool {
	return s.stream == other.stream && s.Partition == other.Partition
}

func (s *sighting) comesAfter(other *sighting) bool {
	if s.sharesPartition(other) {
		return s.Offset > other.Offset
	}
	return s.publishedAt() > other.publishedAt()
}

type rememberedBatch struct {
	*delivery
	messages []collectors.Published
}

// weight counts a small batch as a few messages, for the memory that it takes itself.
func (b rememberedBatch) weight() int { return cap(b.messages) + 2 }

// recentMessages remembers the latest messages of a family, since a letter may be read after the messages that concern it.
type recentMessages struct {
	limit   int
	batches []rememberedBatch // oldest first
	weight  int
	// unmatched is how many of the last batches have not been compared with the letters, and unmatchedWeight is their weight.
	unmatched, unmatchedWeight int
	// forgotten is when the newest message was read that is no longer remembered.
	forgotten millis
}

// matchWeight is how many messages may wait to be compared. Comparing goes through all letters if it finds a candidate.
const matchWeight = 1 << 17

func (f *family) remember(from *delivery, messages []collectors.Published) {
	if len(messages) < cap(messages)/2 {
		messages = slices.Clone(messages)
	}
	r, batch := &f.recent, rememberedBatch{from, messages}
	r.batches, r.weight = append(r.batches, batch), r.weight+batch.weight()
	r.unmatched, r.unmatchedWeight = r.unmatched+1, r.unmatchedWeight+batch.weight()
	if r.unmatchedWeight > min(matchWeight, r.limit) {
		f.matchNewMessages()
	}
	for r.weight > r.limit {
		oldest := r.batches[0]
		r.batches[0] = rememberedBatch{}
		r.batches, r.weight, r.forgotten = r.batches[1:], r.weight-oldest.weight(), oldest.readAt
	}
}

// matchNewMessages compares the messages that have come since it was last called with all letters.
func (f *family) matchNewMessages() {
	r := &f.recent
	batches := r.batches[len(r.batches)-r.unmatched:]
	r.unmatched, r.unmatchedWeight = 0, 0
	if f.letters.count == 0 || len(batches) == 0 {
		return
	}
	if found := findCandidates(batches, f.letters.filter); len(found.events)+len(found.keys) > 0 {
		f.compare(found, f.letters.passing(found.filter()))
	}
}

// matchNewLetters compares letters with all recent messages. repeated has those of their ids that other letters may have too.
func (f *family) matchNewLetters(added []*letter, repeated []collectors.Fingerprint) {
	wanted := newFilter(8 * len(added)) // Many more messages than letters are tested, so it is worth the room.
	for _, l := range added {
		wanted.add(l.event)
		wanted.add(l.soughtKey())
	}
	found := findCandidates(f.recent.batches, wanted)
	letters := slices.Clone(added)
	if len(repeated) > 0 {
		others := newFilter(64 * len(repeated))
		for _, event := range repeated {
			others.add(event)
			found.events[event] = slices.Clip(found.events[event]) // The letters of an event are reviewed together even without a message.
		}
		letters = slices.AppendSeq(letters, f.letters.passing(others))
	}
	f.compare(found, slices.Values(letters))
}

// candidates is the messages that have passed a filter.
type candidates struct {
	// events has the first and the latest few messages with each id, in the order in which they were read.
	events map[collectors.Fingerprint][]sighting
	// keys has the latest two events with each key, since one of them may be a letter's own.
	keys map[collectors.Fingerprint][]sighting
}

const maxCopies = 32

func findCandidates(batches []rememberedBatch, wanted filter) candidates {
	found := candidates{map[collectors.Fingerprint][]sighting{}, map[collectors.Fingerprint][]sighting{}}
	for _, batch := range batches {
		for i := range batch.messages {
			m := &batch.messages[i]
			if wanted.passes(m.Event) && !batch.stream.gone {
				copies := found.events[m.Event]
				copies = append(copies, sighting{*m, batch.delivery})
				if len(copies) > maxCopies {
					copies = slices.Delete(copies, maxCopies/2, maxCopies/2+1)
				}
				found.events[m.Event] = copies
			}
			if wanted.passes(m.Key) {
				found.addKey(sighting{*m, batch.delivery})
			}
		}
	}
	return found
}

func (c candidates) addKey(s sighting) {
	if s.isCopy() {
		return
	}
	switch latest := c.keys[s.Key]; {
	case len(latest) < 2:
		c.keys[s.Key] = append(latest, s)
	case latest[1].comesAfter(&latest[0]) && s.comesAfter(&latest[0]):
		latest[0] = s
	case s.comesAfter(&latest[1]):
		latest[1] = s
	}
}

func (c candidates) filter() filter {
	wanted := newFilter(16 * (len(c.events) + len(c.keys)))
	for event := range c.events {
		wanted.add(event)
	}
	for key := range c.keys {
		wanted.add(key)
	}
	return wanted
}

// compare gives each letter the candidates that concern it. A letter may be yielded twice, and compared again later.
func (f *family) compare(c candidates, letters iter.Seq[*letter]) {
	byEvent := map[collectors.Fingerprint][]*letter{}
	for l := range letters {
		copies, sighted := c.events[l.event]
		if sighted {
			byEvent[l.event] = append(byEvent[l.event], l)
		}
		l.compareKey(c.keys[l.soughtKey()], l.ownCopies(copies))
	}
	for event, own := range byEvent {
		f.review(own, c.events[event])
	}
}

// compareKey marks a letter as superseded if one of the latest events of its key is later than its own.
// copies has the messages with its own id.
func (l *letter) compareKey(latest, copies []sighting) {
	var original *sighting
	if i := slices.IndexFunc(copies, func(s sighting) bool { return !s.isCopy() && !s.stream.Retry && !l.precedes(&s) }); i >= 0 {
		original = &copies[i]
		if l.eventAt == 0 {
			l.eventAt = original.stamp()
			l.changed()
		}
	}
	isLater := func(s sighting) bool {
		switch {
		case s.Event != 0 && s.Event == l.event:
			return false
		case original != nil:
			return s.comesAfter(original)
		}
		return s.stamp() > l.failed || s.absentSince(l.seen) || (l.eventAt != 0 && s.stamp() >= l.eventAt)
	}
	if slices.ContainsFunc(latest, isLater) {
		l.marks |= superseded
		l.changed()
	}
}
