package ledger

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
)

// addition is one letter on its way into a book.
type addition struct {
	*book
	letter  *collectors.SeenLetter
	novelty novelty
	now     millis
	stamp   millis
	// before and after are the letter's entries in the index, one for each family.
	before, after []entry
	// claimedBefore marks those of before whose family still claims the letter.
	claimedBefore []bool
	// claimedBy has the families that claim the letter now, whichever process reports them.
	claimedBy []collectors.Family
	// eventID and consumer say which event has failed where, as the first family to find its id sees it.
	eventID, consumer string
	arrived           bool
	// ending is how the letter has ended, in the first family in which it has.
	ending collectors.Ending
	// consumerFromPayload is that of the diagnosis behind the latest record.
	consumerFromPayload bool
}

// add brings a letter's entries and records in line with what was just read, and counts what that shows.
func (b *book) add(l *collectors.SeenLetter, n novelty) {
	a := addition{book: b, letter: l, novelty: n, now: millisOf(b.now()), stamp: millisOf(l.Message.Time)}
	a.before = slices.Clone(b.index.at(l.At))
	a.before = slices.DeleteFunc(a.before, a.withdrawIfFailedAgain)
	a.claimedBefore = make([]bool, len(a.before))
	if a.replacesAnother() {
		b.removeEntries(l.At, collectors.Because(collectors.Destroyed))
		a.before, a.novelty = nil, fresh
	}
	for _, view := range a.findClaims() {
		a.takeDecided(view)
	}
	if len(a.after) == 0 && l.Ended == "" && (!b.ordered || l.Message.Undecided()) {
		a.keepUnclaimed()
	}
	for i := range a.before {
		switch e := &a.before[i]; {
		case a.claimedBefore[i]:
		case a.ending != "" && len(a.after) == 0 && b.kindOf(e).dlq == nil:
			b.end(l.At, e, a.ending, false) // It ended before its new family could record it, so the old record gets the ending.
		default:
			b.withdraw(l.At, e)
		}
	}
	b.index.set(l.At, a.after)
	// A backlog fills only spare room, so that reading it again does not push newer ids out.
	if a.eventID != "" && (a.arrived || !b.pastIDs.full()) {
		b.pastIDs.add(failureHash(a.eventID, a.consumer))
	}
}

// findClaims sets claimedBy, and returns a view of the letter for each of those families that this process reports.
func (a *addition) findClaims() (views []claim) {
	a.each(a.letter, a.failureTime, func(view claim) {
		views, a.claimedBy = append(views, view), append(a.claimedBy, view.owner.family)
	})
	for _, w := range a.elsewhere {
		if !slices.Contains(a.claimedBy, w.Family) && claimedBy(a.letter, w) {
			a.claimedBy = append(a.claimedBy, w.Family)
		}
	}
	return views
}

// replacesAnother reports whether a different letter lay at this position, which shows that the log was cut short or made anew.
func (a *addition) replacesAnother() bool {
	return a.ordered && len(a.before) > 0 && a.before[0].stamp != a.stamp && a.kindOf(&a.before[0]).Reading != unread
}

func (b *book) kindOf(e *entry) *kindSlot { return b.index.kinds.of(e.kind) }

// failureTime is the letter's stamp where that can be believed, and otherwise when it was first seen.
func (a *addition) failureTime(w *collectors.DLQWatch) failureTime {
	possible := a.stamp != 0 && a.stamp <= a.now
	if possible && w.Failure.StampedAtFailure(a.letter.Message) {
		return failureTime{at: a.stamp}
	}
	for i := range a.before {
		if e := &a.before[i]; a.kindOf(e).Reading != unread {
			return a.timed(e.failed, a.kindOf(e).Undated)
		}
	}
	if seen, known := a.sighted(a.letter.At); known && a.novelty != fresh {
		return failureTime{at: seen}
	}
	if possible && a.novelty != fresh {
		return a.timed(a.stamp, true)
	}
	return failureTime{at: a.now}
}

// timed is a time of failure. If it is only the event's, the letter may have failed at any time until watching began.
func (a *addition) timed(at millis, undated bool) failureTime {
	if undated {
		return failureTime{at, max(at, a.head.Since)}
	}
	return failureTime{at: at}
}

// isNew reports whether the letter would be an arrival in any family that claims it and has not counted it yet.
func (a *addition) isNew() bool {
	if len(a.before) == 0 {
		young := a.stamp > a.head.Since-millis(collectors.YoungLetter.Milliseconds())
		return a.novelty == fresh || (a.novelty == found && young)
	}
	k := a.kindOf(&a.before[0])
	if k.Reading == provisional {
		return k.Arrived // It can be placed only now.
	}
	return !a.ordered && !a.stale(&k.kind) // An update has moved the row.
}

// take gives the letter to one family.
func (a *addition) take(view claim) {
	own := slices.IndexFunc(a.before, func(e entry) bool { return a.kindOf(&e).Family == view.owner.family })
	ending := a.letter.Ended
	if ending == "" && a.resolved(view.owner, view.resolvers, a.letter.At) {
		ending = collectors.Resolved
	}
	var earlier *entry
	if own >= 0 && a.kindOf(&a.before[own]).Standing.pending() {
		earlier = &a.before[own]
	}
	// A letter that has ended is an arrival only at first sight. One that is held for the registry is read many times.
	arrives := own < 0 && a.isNew() && (ending == "" || (a.novelty != found && len(a.before) == 0))
	a.ending = cmp.Or(a.ending, ending)
	switch {
	case !view.standing.pending():
		// Format 1 also listed the rows that it ignored, so one that is known only from there has not ended.
		if earlier != nil && a.kindOf(earlier).Reading != unread {
			a.end(a.letter.At, earlier, cmp.Or(ending, collectors.Ignored), false)
			a.claimedBefore[own] = true
		}
		if ending == "" && (view.standing == doubtful || !a.ordered) {
			a.keep(a.kindFor(view), entry{failed: view.failure.at})
		}
	case earlier != nil || arrives || ending == "":
		a.takePending(view, earlier, arrives)
		if earlier != nil {
			a.claimedBefore[own] = true
		}
		if last := len(a.after) - 1; ending != "" {
			a.end(a.letter.At, &a.after[last], ending, false)
			a.after = a.after[:last]
		}
	}
}

// takePending records a letter that counts in a family. earlier is its entry there, if it was counted before.
func (a *addition) takePending(view claim, earlier *entry, arrives bool) {
	record, key := a.recordFor(view)
	signals := matchSignals(view.watch.Signals, a.letter.Message)
	k, e := a.kindFor(view), entry{failed: view.failure.at, key: record.KeyHash}
	k.Reason, k.Cause = view.dlq.reasons.OfString(record.Reason), cause.ID(view.dlq.causes.OfString(string(record.Cause.ID)))
	k.Signals = signals
	if a.letter.Retry != nil {
		if retry := a.letter.Retry(view.watch); retry.Exhausted {
			k.Exhausted = true
		} else {
			e.due = millisOf(retry.Due).seconds()
		}
	}
	if a.eventID == "" {
		a.eventID, a.consumer = record.EventID, record.Consumer
	}

	shownAt, isNews := e.failed, arrives && a.novelty != found
	k.Deferral = a.deferralOf(view, &record, arrives)
	switch {
	case arrives:
		a.countArrival(view, a.standingForRules(&k), &record)
		k.Arrived, shownAt = true, a.now
	case earlier != nil:
		was := a.kindOf(earlier)
		k.Arrived, e.record = was.Arrived, earlier.record
		isNews = !a.ordered && !a.stale(&was.kind) && earlier.version != a.letter.Version // The row may have failed in another way.
		if was.Standing == hidden && view.standing == counted {
			view.dlq.pageable.Arrived++
			k.Arrived, shownAt, isNews = true, a.now, !a.stale(&was.kind)
		}
		shownAt = max(shownAt, view.dlq.newest.letters[a.letter.At].shownAt)
		a.release(a.letter.At, earlier, false)
	default:
		k.Arrived = a.changeHands(view)
	}

	a.noteCause(view, &record, isNews)
	a.noteFields(view, &record)
	k.Reading = a.write(&record, &e, k.Reading)
	a.follow(view, &record, earlier, arrives, isNews)
	a.head.HadUnassigned = a.head.HadUnassigned || view.owner == a.unassigned
	a.keep(k, e)
	if view.standing == counted {
		view.dlq.newest.add(a.describe(&record, key, shownAt))
	}
}

func (a *addition) countArrival(view claim, s standing, record *Record) {
	a.arrived = true
	view.dlq.countArrivals(s, 1)
	if a.isFailedReplay(view, record) {
		view.dlq.count(s, func(e *collectors.DLQEvents) { e.FailedReplays++ })
	}
}

func (a *addition) isFailedReplay(view claim, record *Record) bool {
	failedBefore := a.novelty == fresh && record.EventID != "" && a.pastIDs.has(record.EventID, record.Consumer)
	return failedBefore || view.watch.Envelope.Replay.Marks(a.letter.Message)
}

// changeHands tells a family whose letter it has been given by an edit, and reports whether that letter had arrived.
func (a *addition) changeHands(view claim) (arrived bool) {
	if len(a.before) == 0 && a.novelty == reread && a.head.Incomplete {
		a.inheritUnseen(view.dlq)
		return true
	}
	if len(a.before) == 0 {
		return a.ledger.plan.Sharded // It may have arrived in another shard.
	}
	for i := range a.before {
		if was := a.kindOf(&a.before[i]); was.Arrived && was.Standing == counted && view.standing == counted {
			view.dlq.inherit(was.Family)
			arrived = true
		}
	}
	return arrived
}

// keepUnclaimed holds a letter that no family here counts: a row, so that it is not taken for new, or a letter that may yet be placed.
func (a *addition) keepUnclaimed() {
	k := a.kindFor(claim{owner: &claimant{}, dlq: &dlq{}, standing: ignored})
	k.Arrived = k.Reading == provisional && a.isNew()
	a.keep(k, entry{failed: a.failureTime(&collectors.DLQWatch{}).at})
}

func (a *addition) kindFor(view claim) kind {
	k := kind{
		Family: view.owner.family, DLQ: view.dlq.label, Standing: view.standing, Resolvers: view.resolvers,
		Undated: view.failure.latest != 0, Revision: a.revision, Basis: a.head.Basis,
	}
	if a.letter.Message.Undecided() {
		k.Reading = provisional
	}
	for _, family := range a.claimedBy {
		if family != k.Family {
			k.SharedWith = k.SharedWith.with(family)
		}
	}
	return k
}

func (a *addition) keep(k kind, e entry) {
	l := a.letter
	e.offset, e.stamp, e.version, e.expires = l.At.Offset, a.stamp, l.Version, millisOf(l.Expires).seconds()
	e.kind = a.index.kinds.idOf(k, a.dlqOf)
	a.hold(&e)
	a.after = append(a.after, e)
}

func (b *book) where(at collectors.Position, own string) string {
	if own != "" {
		return own
	}
	return b.store.Wording.Of(at)
}

func age(now time.Time, since millis) time.Duration { return max(0, now.Sub(since.time())) }
