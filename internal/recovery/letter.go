package recovery

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// letter is one pending letter of one family.
type letter struct {
	id ledger.RecordID
	// page is nil for a letter without a record, which matters only as the successor of others.
	page       *page
	event, key collectors.Fingerprint
	*traits

	// failed is a stamp that every message which came before the failure has at most, if the clocks agree.
	failed millis
	// seen is when the letter was first read, by this machine's clock.
	seen millis
	// eventAt is the stamp of the original message, or 0 if that is not known.
	eventAt millis
	origin  origin
	// replays is how often the event had been replayed when it made this letter, as far as that is known.
	replays int
	marks   marks
	// suspected joins the names of the consumers that got the event before it failed. It is empty if no such message was read.
	suspected string

	// progress is nil until a replay, a retry or a newer letter of the event has been seen.
	progress *progress
	// ending is what the evidence shows, if that needs no waiting. offered means that the engine has been told of a conclusion.
	ending  collectors.Ending
	offered bool
}

// traits is what many letters have in common.
type traits struct {
	book     ledger.BookID
	consumer string
	// isGroup means that consumer is what the broker calls it, and not the name of a connector or a handler.
	isGroup bool
	// store is the live stream on which the letter says that it failed, or "".
	store string
	// grace is 0 unless a replay closes the letter.
	grace time.Duration
}

// origin says which message made a letter.
type origin uint8

const (
	firstFailure origin = iota
	// unknownCopy is a replay or a duplicate that has not been told apart from later ones.
	unknownCopy
	// knownCopy is a replay that the letter's times have been moved past.
	knownCopy
)

type marks uint8

const (
	superseded marks = 1 << iota
	// seenLate means that some messages from after the event's first failure were never compared with the letter.
	seenLate
	// undated means that the letter has no time of failure, and may have failed at any time until it was seen.
	undated
	// reopened means that a person has taken an ending back. Only what happens afterwards is evidence.
	reopened
)

func (l *letter) has(mark marks) bool { return l.marks&mark != 0 }

// changed has the letter stored again.
func (l *letter) changed() {
	if l.page != nil {
		l.page.changed = true
	}
}

// takeLetters follows what the ledger has done. l is nil if the family has no DLQ on the source.
func (f *family) takeLetters(r Report, p *part, l *lane) {
	f.dropBooks(func(id ledger.BookID) bool { return slices.Contains(r.Changes.Cleared, id) })
	if l != nil {
		f.addLetters(p, l, r.Changes.Undone)
		f.noteRead(l, r, p, !p.behind && !r.Reading.CatchingUp && !r.Changes.Provisional)
	}
	if f.letters.count == 0 {
		return
	}
	for _, ended := range r.Changes.Ended {
		if ended.Ending != "" {
			f.letters.remove(ended.ID)
		}
	}
	for _, id := range r.Changes.Withdrawn {
		f.letters.remove(id)
	}
}

// dropBooks forgets the letters of books that are gone, or are read again from nothing.
func (f *family) dropBooks(dropped func(ledger.BookID) bool) {
	if !slices.ContainsFunc(f.Books, dropped) {
		return
	}
	for l := range f.letters.saved() {
		if dropped(l.book) {
			f.letters.remove(l.id)
		}
	}
	f.Books, f.headChanged = slices.DeleteFunc(f.Books, dropped), true
}

// addLetters takes the letters of a report, and compares them with the recent messages and with the other letters.
func (f *family) addLetters(p *part, from *lane, undone []ledger.Undo) {
	var added []*letter
	var repeated []collectors.Fingerprint
	seen, arrivals, shared := f.seenNow(), uint64(0), map[traits]*traits{}
	for _, fact := range p.letters {
		if fact.Arrived {
			arrivals++
		}
		l := f.letterOf(fact, seen, from)
		if l == nil {
			continue
		}
		own := traits{fact.Book, fact.Consumer, fact.ConsumerIsGroup, f.liveStore(fact.Origin), fact.ReplayGrace}
		if shared[own] == nil {
			shared[own] = &own
			if !slices.Contains(f.Books, own.book) {
				f.Books = append(f.Books, own.book)
			}
		}
		l.id, l.event, l.key, l.traits, l.offered = fact.Record, fact.Event, fact.Key, shared[own], false
		if f.letters.mayHave(l.event) {
			repeated = append(repeated, l.event)
		}
		added = append(added, l)
		if l.id != 0 {
			f.letters.put(l)
		}
	}
	for _, undo := range undone {
		if l := f.letters.get(undo.Record); l != nil && l.reopen(millisOf(undo.Time), seen) {
			added = append(added, l)
		}
	}
	if arrivals < p.arrivals && f.letters.count > 0 {
		f.UnknownArrival, f.headChanged = seen, true
	}
	if len(added) > 0 {
		f.lastLetter, f.headChanged, f.wantsTraffic = seen, true, f.settings.byReplay
		f.matchNewLetters(added, repeated)
	}
}

// reopen discards the evidence from before an undo. It reports false if that has been done already.
func (l *letter) reopen(undone, seen millis) bool {
	if l.has(reopened) && undone <= l.failed {
		return false
	}
	l.marks |= reopened | seenLate // Nothing was compared with the letter while it had an ending.
	l.failed, l.seen, l.progress, l.ending, l.offered = max(l.failed, undone), seen, nil, "", false
	l.changed()
	return true
}

// seenNow is later than every read of a stream so far, even if the clock has been set back.
func (f *family) seenNow() millis {
	seen := now()
	for _, s := range f.Streams {
		seen = max(seen, s.Through)
	}
	return seen
}

// letterOf returns the letter that a fact is about, with what was known of it before. It is nil if there is nothing to follow.
func (f *family) letterOf(fact *ledger.Followed, seen millis, from *lane) *letter {
	if fact.Record == 0 && !f.letters.mayHave(fact.Event) {
		return nil
	}
	l := f.letters.remove(fact.Record)
	if l == nil {
		l = f.letters.remove(fact.Replaces)
	}
	switch {
	case l == nil || (fact.Event != l.event && l.event != 0):
		return f.newLetter(fact, seen, from)
	case fact.Changed:
		// The row may stand for another failure now, and no copy of its event says whether it came before that.
		if l.progress != nil && l.progress.replay != nil {
			l.replays++
		}
		l.failed, l.seen, l.origin, l.progress, l.ending = seen, seen, unknownCopy, nil, ""
	}
	return l
}

func (f *family) newLetter(fact *ledger.Followed, seen millis, from *lane) *letter {
	l := &letter{failed: millisOf(fact.Stamp), seen: seen}
	if fact.Undated {
		l.marks |= undated
		if fact.Event != 0 {
			l.eventAt = l.failed
		}
		if fact.New {
			l.failed = max(l.failed, from.through)
		}
	}
	if l.failed < f.recent.forgotten {
		l.marks |= seenLate
	}
	if l.failed == 0 {
		l.failed = seen
	}
	if fact.FailedReplay {
		l.origin, l.replays = unknownCopy, 1
	}
	return l
}
