package ledger

import (
	"slices"

	"dlqwatch/collectors"
)

// blockWork is what looking through a block counts as, in letters, when nothing in it changes.
const blockWork = 64

// applyDecisions brings held letters in line with new settlements, until the ledger has done so much work.
func (b *book) applyDecisions(work int) {
	for d := &b.decided; len(d.unapplied) > 0 && b.index.failure == nil; {
		r := &d.unapplied[0]
		blocks := b.index.overlapping(*r)
		if len(blocks) == 0 || r.Len() == 0 {
			d.unapplied = d.unapplied[1:]
			continue
		}
		if b.ledger.work >= work {
			return
		}
		b.applyToBlock(blocks[0])
		r.From = max(blocks[0].last, blocks[0].last+1)
	}
}

func (b *book) applyToBlock(blk *block) {
	if !b.index.load(blk) {
		return
	}
	changed := false
	for i := range blk.entries {
		e := &blk.entries[i]
		at := collectors.Position{Partition: blk.partition, Offset: e.offset}
		// A letter whose family has gone is about to be read again, and is decided then.
		if b.kindOf(e).dlq == nil || !b.decideHeld(at, e) {
			continue
		}
		if changed = true; b.ordered && b.kindOf(e).Standing.pending() {
			b.cursor(at.Partition).reread(at.Offset)
		}
	}
	if b.ledger.work += blockWork; changed {
		b.index.change(blk, blk.entries)
	}
}

// decideHeld applies the settlements to an entry of the index, and reports whether that has changed it.
func (b *book) decideHeld(at collectors.Position, e *entry) bool {
	if !b.kindOf(e).decidable() {
		return false
	}
	o := b.outcomeOfHeld(at, e)
	if o.by != nil {
		b.decide(at, e, o.by, true)
	}
	b.reportUndo(e.record, o)
	return o.by != nil
}

// decidable leaves out the letters that do not count in their family, and those whose stamps are not known yet.
func (k *kind) decidable() bool {
	return (k.Standing.pending() || k.Standing == settled) && k.Reading != unread
}

// decide changes an entry, and its record, as a settlement says. isNews is unset for a letter that was not counted before.
func (b *book) decide(at collectors.Position, e *entry, by *settlement, isNews bool) {
	k, d := b.kindOf(e).kind, b.kindOf(e).dlq
	if d != nil && isNews && k.Standing.pending() {
		d.countEndings(k.Standing, by.Ending, 1)
		if e.failed != 0 {
			d.endings.Time(age(by.time, e.failed).Seconds())
		}
	}
	if k = k.settledAs(by.Ending); by.Ending == "" {
		// Like a letter after an edit, it counts at once and has to be read again.
		k.Standing, k.Revision, b.decided.reopened = counted, 0, true
		if d != nil && k.Arrived {
			d.reopened = true
		}
	}
	b.release(at, e, false)
	e.kind = b.index.kinds.idOf(k, b.dlqOf)
	b.hold(e)
	if e.record != 0 {
		b.ledger.changes.Ended = append(b.ledger.changes.Ended, Ended{e.record, by.Ending, by.time, by.number})
	}
	b.ledger.work++
}

// settledAs drops what only the levels need, so that settled letters take up no label.
func (k kind) settledAs(ending collectors.Ending) kind {
	k.Standing, k.Ending, k.Reason, k.Cause, k.Signals, k.Exhausted = settled, ending, "", "", "", false
	k.Deferral = deferral{}
	if k.Reading == unrecorded {
		k.Reading = 0
	}
	return k
}

// withdrawIfFailedAgain takes back the entry of a settled row that has no time of failure and has been updated, and reports
// whether it has. The update may be a new failure, which the settlement does not name, so the row arrives anew.
func (a *addition) withdrawIfFailedAgain(e entry) bool {
	k := &a.kindOf(&e).kind
	failedAgain := k.Standing == settled && !a.ordered && a.stamp == 0 && !a.stale(k) && e.version != a.letter.Version
	if failedAgain {
		a.withdraw(a.letter.At, &e)
	}
	return failedAgain
}

// takeDecided is take for a letter that settlements may name.
func (a *addition) takeDecided(view claim) {
	getsRecord := func(e entry) bool { return a.kindOf(&e).Reading == unrecorded && a.hasRoomAgain() }
	if view.watch.Followed && !a.head.Recalling && slices.ContainsFunc(a.before, getsRecord) {
		a.recallDecisions() // An undo is reported by the letter's record, so none has been yet.
	}
	before, o := a.outcomeIn(view)
	at, kept := a.letter.At, len(a.after)
	switch {
	case o.undone.IsZero() && a.carryOver(view):
	case o.ending == "":
		if o.by != nil {
			a.decide(at, &a.before[before], o.by, true)
			view.dlq.reopened = view.dlq.reopened || a.kindOf(&a.before[before]).Arrived
		}
		if a.take(view); len(a.after) > kept {
			a.reportUndo(a.after[kept].record, o)
		}
	case before >= 0 && a.kindOf(&a.before[before]).Standing == settled:
		was := &a.before[before]
		if a.resolved(view.owner, view.resolvers, at) {
			return
		}
		k := a.kindFor(view).settledAs(a.kindOf(was).Ending)
		k.Arrived, a.claimedBefore[before] = a.kindOf(was).Arrived, true
		a.release(at, was, false)
		a.keep(k, entry{failed: view.failure.at, key: was.key, record: was.record})
		if o.by != nil {
			a.decide(at, &a.after[kept], o.by, true)
		}
	default:
		// The metrics count its arrival, if it is one, but nobody is paged for it.
		view.standing = hidden
		if a.take(view); len(a.after) > kept {
			a.decide(at, &a.after[kept], o.by, before >= 0 || (a.arrived && a.novelty == fresh))
		}
	}
}

// outcomeIn says how the letter stands in a family by the settlements. before is the index of the entry
// that it goes on from, or -1: the family's own, or else one of a family that an edit has taken the letter from.
func (a *addition) outcomeIn(view claim) (before int, o outcome) {
	if a.loadDecisions(); !view.standing.pending() {
		return -1, outcome{}
	}
	before = -1
	for i := range a.before {
		k := &a.kindOf(&a.before[i]).kind
		if !k.decidable() || a.claimedBefore[i] {
			continue
		}
		if k.Family == view.owner.family {
			before = i
			break
		}
		// Of several that have lost the letter, one in which it is pending decides: a duplicate is better than a loss.
		if (a.stale(k) || k.Reading == provisional) && !slices.Contains(a.claimedBy, k.Family) && (before < 0 || k.Standing.pending()) {
			before = i
		}
	}
	var held *entry
	if before >= 0 {
		held = &a.before[before]
	}
	return before, a.outcomeOf(a.letter.At, a.runStamp(a.stamp, a.letter.Version), view.owner.family, held, a.claimedBy)
}
