package recovery

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/collectors"
)

// progress is what has happened to a letter's event since it failed.
type progress struct {
	// replay is the latest one, or nil. passedBy names the consumers that have passed it, and is empty until all have that must.
	replay   *sighting
	passedBy string
	// retries has the copies in retry streams that their consumers have yet to pass.
	retries []sighting
	// quietFrom is the watched time at which the last of these copies was passed.
	quietFrom time.Duration
	// successor has the times of the newest later letter of the event. It outlasts that letter.
	successor successor
}

type successor struct{ failed, seen millis }

// precedes reports whether a message with the letter's id came after the failure, and so is a replay.
//
// A stamp alone proves nothing: the clock of the original's producer may be ahead, and a replay may keep the original's stamp.
// So two of three signs are needed: the message was not yet there when the letter had been read, it is not the first
// with its id, or its stamp is later. The first sign can be wrong too, where an open transaction hid the message.
// If a copy made the letter, being a copy is no sign until that one is known.
func (l *letter) precedes(s *sighting) bool {
	absent, later, another := s.absentSince(l.seen), s.stamp() > l.failed, s.isCopy() && l.origin != unknownCopy
	return (absent && later) || (absent && another) || (later && another && !l.mayStemFrom(s))
}

// mostSkew is how far the clocks of a producer and of a letter's writer are taken to differ.
const mostSkew = 5 * time.Second

// mayStemFrom reports whether a copy whose stamp is just after the failure may have made the letter all the same.
// It has not if it has a marker, which the letter would have too, or if the original came before the failure and nearer to it.
func (l *letter) mayStemFrom(s *sighting) bool {
	after := s.stamp() - l.failed
	originalFits := l.eventAt <= l.failed && l.failed-l.eventAt <= after
	return l.origin == firstFailure && !s.details().Marked && after < millis(mostSkew.Milliseconds()) && !originalFits
}

// mayHaveKey is false only if both keys are known. Events of different keys are different events, whatever their ids.
func (l *letter) mayHaveKey(key collectors.Fingerprint) bool {
	return l.key == 0 || key == 0 || l.key == key
}

// ownCopies returns those of the messages with the letter's id that are of its event.
func (l *letter) ownCopies(copies []sighting) []sighting {
	isOther := func(s sighting) bool { return !l.mayHaveKey(s.Key) }
	if !slices.ContainsFunc(copies, isOther) {
		return copies
	}
	return slices.DeleteFunc(slices.Clone(copies), isOther)
}

// maxLettersOfEvent is the number of pending letters with one id past which it is taken for no event's id.
const maxLettersOfEvent = 100

// review decides what copies of one event mean for its pending letters. Nothing changes if it is repeated.
func (f *family) review(letters []*letter, copies []sighting) {
	slices.SortFunc(letters, func(a, b *letter) int { return cmp.Or(cmp.Compare(a.failed, b.failed), cmp.Compare(a.id, b.id)) })
	letters = slices.Compact(letters)
	for i, l := range letters {
		switch {
		case l.ending != "":
		case len(letters) > maxLettersOfEvent:
			l.setReplay(nil)
		default:
			successors := slices.DeleteFunc(slices.Clone(letters[i+1:]), func(next *letter) bool { return !l.isFollowedBy(next) })
			own := l.ownCopies(copies)
			f.noteSuccessors(l, successors)
			f.noteSuspects(l, own)
			f.noteReplays(l, own, successors)
			l.noteRetries(own)
		}
	}
}

// isFollowedBy reports whether a later letter of the event tells of the same work. That two consumers fail on one event does not.
func (l *letter) isFollowedBy(next *letter) bool {
	return !next.has(reopened) && l.mayHaveKey(next.key) && (l.consumer == next.consumer || l.consumer == "" || next.consumer == "")
}

// progressed returns the letter's progress, for a change.
func (l *letter) progressed() *progress {
	if l.progress == nil {
		l.progress = &progress{}
	}
	l.changed()
	return l.progress
}

// noteSuccessors also hands the letter's cautions on, since the messages behind them may have been forgotten by now.
func (f *family) noteSuccessors(l *letter, successors []*letter) {
	for _, next := range successors {
		p := l.progressed()
		p.successor = successor{max(p.successor.failed, next.failed), max(p.successor.seen, next.seen)}
		if next.origin == firstFailure {
			next.origin = unknownCopy
		}
		next.marks |= l.marks & (superseded | seenLate)
		if f.missedBetween(l.failed, next.failed) {
			next.marks |= seenLate
		}
		next.changed()
	}
}

// cameBefore reports whether a message is certain to be later than the successor, and so cannot have made it.
func (s successor) cameBefore(m *sighting) bool { return m.absentSince(s.seen) && m.stamp() > s.failed }

// noteReplays follows the latest replay, unless the first one has made a new letter.
// One that misses a consumer which may have failed does not take the place of one that reaches them all.
func (f *family) noteReplays(l *letter, copies []sighting, successors []*letter) {
	var first, last *sighting
	var lastReaches bool
	consider := func(s *sighting) {
		if s == nil || s.stream.Retry || s.stream.gone || !l.precedes(s) {
			return
		}
		if first == nil || first.comesAfter(s) {
			first = s
		}
		if reaches := f.reachesSuspects(l, s); last == nil || (reaches && !lastReaches) || (reaches == lastReaches && s.comesAfter(last)) {
			last, lastReaches = s, reaches
		}
	}
	if l.progress != nil {
		consider(l.progress.replay)
	}
	for i := range copies {
		consider(&copies[i])
	}
	if p := l.progress; first == nil || p == nil || p.successor == (successor{}) || p.successor.cameBefore(first) {
		l.setReplay(last)
		return
	}
	l.setReplay(first)
	if l.grace > 0 {
		l.ending = collectors.ReplayFailed
		l.changed()
	}
	if i := slices.IndexFunc(successors, func(next *letter) bool { return !(successor{next.failed, next.seen}).cameBefore(first) }); i >= 0 {
		successors[i].madeBy(first, l.replays+1)
	}
}

// madeBy moves the letter's times past the replay that made it, so that only a further one can end it.
func (l *letter) madeBy(replay *sighting, replays int) {
	l.failed, l.seen = max(l.failed, replay.stamp()), max(l.seen, replay.absentAt)
	l.origin, l.replays = knownCopy, max(l.replays, replays)
	l.changed()
}

// setReplay starts the wait for consumers anew, unless the letter has that replay already.
func (l *letter) setReplay(s *sighting) {
	if (l.progress == nil && s == nil) || (l.progress != nil && l.progress.replay == s) {
		return
	}
	p := l.progressed()
	p.replay, p.passedBy = nil, ""
	if s != nil {
		p.replay = new(*s)
	}
}

// noteRetries keeps the latest copy in each partition of the retry streams, but for those from before the letter.
func (l *letter) noteRetries(copies []sighting) {
	for i := range copies {
		s := &copies[i]
		if !s.stream.Retry || l.grace == 0 || (s.readAt < l.seen && s.stamp() <= l.failed) {
			continue
		}
		p := l.progressed()
		if known := slices.IndexFunc(p.retries, func(other sighting) bool { return s.sharesPartition(&other) }); known < 0 {
			p.retries = append(p.retries, *s)
		} else if s.comesAfter(&p.retries[known]) {
			p.retries[known] = *s
		}
	}
}
