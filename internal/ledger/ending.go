package ledger

import (
	"math"
	"slices"

	"dlqwatch/collectors"
)

// end counts and records the ending of one entry. The caller takes it out of the index.
func (b *book) end(at collectors.Position, e *entry, ending collectors.Ending, destroyed bool) {
	// A letter that was settled before it left is not lost, even if the book had not got round to it.
	if len(b.decided.unapplied) > 0 && !destroyed {
		b.decideHeld(at, e)
	}
	k, l := b.kindOf(e), b.ledger
	// Under another basis a row has another position, and a message may be no letter, so neither has left just because it is not found.
	// The positions of a log stay, so its other endings still hold.
	onlyNotFound := ending != collectors.Destroyed && (!b.ordered || ending == collectors.Deleted)
	if !k.Standing.pending() || (k.Basis != b.head.Basis && onlyNotFound) {
		b.withdraw(at, e)
		return
	}
	now, lost := b.now(), ending.State() == collectors.Lost
	d := k.dlq
	if lost {
		d = b.losingDLQ(k)
	}
	if d != nil {
		if b.isDeferred(&k.kind) {
			k.Deferral.tell(&d.pageable, 1) // It cannot wait any longer.
		}
		d.countEndings(k.Standing, ending, 1)
		if e.failed != 0 {
			d.endings.Time(age(now, e.failed).Seconds())
		}
		if lost && k.Standing == counted && len(d.lost) < d.newest.listed {
			d.lost = append(d.lost, b.descriptionOf(d.newest.of(destroyed), at, e))
		}
	}
	if lost {
		b.lostAt = l.options.Now()
	}
	if e.record != 0 {
		l.changes.Ended = append(l.changes.Ended, Ended{ID: e.record, Ending: ending, Time: now})
	}
	b.release(at, e, destroyed)
	l.work++
}

// losingDLQ is where the loss of a kind's letters counts. If their family is gone, they can never be read again,
// so one that is left takes them over.
func (b *book) losingDLQ(k *kindSlot) *dlq {
	if k.dlq != nil || len(b.dlqs) == 0 {
		return k.dlq
	}
	b.dlqs[0].inherit(k.Family)
	return b.dlqs[0]
}

// withdraw takes back an entry whose letter has not ended, but is no longer that family's. The caller takes it out of the index.
func (b *book) withdraw(at collectors.Position, e *entry) {
	if e.record != 0 && b.kindOf(e).Standing != settled {
		b.ledger.changes.Withdrawn = append(b.ledger.changes.Withdrawn, e.record)
	}
	b.release(at, e, false)
	b.ledger.work++
}

func (b *book) Remove(at collectors.Position, judge collectors.Judge) {
	defer b.ledger.lock()()
	b.removeEntries(at, judge)
}

func (b *book) removeEntries(at collectors.Position, judge collectors.Judge) {
	entries := slices.Clone(b.index.at(at))
	if len(entries) == 0 {
		return
	}
	if ending := judge(b.held(at, &entries[0])); ending != "" {
		for i := range entries {
			b.end(at, &entries[i], ending, false)
		}
		b.index.set(at, nil)
	}
}

func (b *book) Destroyed() {
	defer b.ledger.lock()()
	// What a resolver has passed was handled first, whatever happened to the store afterwards.
	// So was what a decision has ended.
	b.loadDecisions()
	b.applyDecisions(math.MaxInt)
	b.sweep(math.MaxInt)
	b.index.destroy()
	for _, d := range b.dlqs {
		d.newest.destroy()
		d.countEndings(counted, collectors.Destroyed, uint64(d.unread))
		d.unread = 0
	}
	b.head.DestroyedThrough, b.head.Known, b.head.Incomplete = b.index.lastID, true, false
	b.head.Cursors, b.head.Sightings = nil, nil
	if !b.ordered {
		b.head.Basis = 0 // The next table may have other columns, and that is no edit.
	}
}

// endDestroyed ends the letters of the store's earlier lives, the newest first, since those are the ones that a page can name at once.
func (b *book) endDestroyed(work int) {
	for x := &b.index; len(x.destroyed) > 0 && b.ledger.work < work; {
		blk := x.destroyed[len(x.destroyed)-1]
		if !x.load(blk) {
			return
		}
		for _, e := range slices.Backward(blk.entries) {
			b.end(collectors.Position{Partition: blk.partition, Offset: e.offset}, &e, collectors.Destroyed, true)
		}
		x.change(blk, blk.entries[:0])
	}
}
