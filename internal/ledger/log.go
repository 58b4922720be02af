package ledger

import (
	"math"
	"slices"
	"time"

	"dlqwatch/collectors"
)

// logBook implements collectors.LogBook.
type logBook struct{ *book }

// cursor returns a partition's, which is new if the store had fewer.
func (b *book) cursor(partition int32) *cursor {
	for len(b.head.Cursors) <= int(partition) {
		b.head.Cursors = append(b.head.Cursors, &cursor{Unseen: !b.head.Known})
	}
	return b.head.Cursors[partition]
}

func (b logBook) SetPartitions(n int) {
	defer b.ledger.lock()()
	if n > 0 {
		b.cursor(int32(n - 1))
	}
	b.head.Known = true
}

func (b logBook) End(partition int32) (uint64, bool) {
	defer b.ledger.lock()()
	if int(partition) >= len(b.head.Cursors) {
		return 0, false
	}
	c := b.head.Cursors[partition]
	return c.End, !c.Unseen || c.End > 0
}

func (b logBook) Measure(extent collectors.Range) (missed []collectors.Range) {
	defer b.ledger.lock()()
	c := b.cursor(extent.Partition)
	b.head.Known = true
	if extent.To < c.End {
		// The letters that are found again keep their records. Whether the others are new cannot be told,
		// and a second page is better than none.
		b.sweep(math.MaxInt)
		*c, b.head.Incomplete = cursor{End: extent.From}, true
		b.removeNow(collectors.Range{Partition: extent.Partition, From: extent.To, To: math.MaxUint64}, collectors.Because(collectors.Destroyed))
	}
	c.Start = extent.From
	if c.Unseen {
		c.End, c.Unseen = max(c.End, extent.From), false
		c.extend(extent.To, found)
	}
	c.extend(extent.To, fresh)
	for _, s := range c.skipBelow(extent.From, true) {
		missed = append(missed, s.in(extent.Partition))
	}
	return missed
}

// removeNow ends the letters of a range before anything else can be added there.
func (b *book) removeNow(r collectors.Range, judge collectors.Judge) {
	s := removing(r, judge)
	for _, blk := range slices.Clone(b.index.overlapping(r)) {
		b.sweepBlock(&s, blk)
	}
}

func (b logBook) Resolve(resolver string, below collectors.Position) {
	defer b.ledger.lock()()
	c := b.cursor(below.Partition)
	before := c.Resolved[resolver]
	if resolver == "" || below.Offset == before {
		return
	}
	if c.Resolved == nil {
		c.Resolved = map[string]uint64{}
	}
	c.Resolved[resolver] = below.Offset
	if below.Offset < before {
		c.queue(stretch{below.Offset, before, reread})
		b.recallDecisions()
	} else {
		b.queueSweep(b.resolving(below.Partition))
	}
}

func (b logBook) Resolved(resolver string, partition int32) uint64 {
	defer b.ledger.lock()()
	if int(partition) >= len(b.head.Cursors) {
		return 0
	}
	return b.head.Cursors[partition].Resolved[resolver]
}

func (b logBook) Floor(partition int32) uint64 {
	defer b.ledger.lock()()
	return b.floor(partition)
}

func (b *book) floor(partition int32) uint64 {
	if int(partition) >= len(b.head.Cursors) {
		return 0
	}
	c := b.head.Cursors[partition]
	lowest := c.End
	for _, owner := range b.claimants {
		lowest = min(lowest, b.passedByAll(owner, partition))
	}
	return max(lowest, c.Start)
}

func (b logBook) RemoveBelow(below collectors.Position, judge collectors.Judge) {
	defer b.ledger.lock()()
	r := collectors.Range{Partition: below.Partition, To: below.Offset}
	// One that is still being carried out has the judge that saw the letters go.
	if !slices.ContainsFunc(b.sweeps, func(s sweep) bool { return s.Partition == r.Partition && s.To == r.To }) {
		b.queueSweep(removing(r, judge))
	}
}

func (b logBook) Missed(within collectors.Range, letters uint64, ending collectors.Ending, claims func(*collectors.DLQWatch) bool) {
	defer b.ledger.lock()()
	now := b.now()
	for _, owner := range b.claimants {
		i := slices.IndexFunc(owner.watches, func(w *collectors.DLQWatch) bool {
			return (claims == nil || claims(w)) && !now.Before(w.IgnoreBefore)
		})
		if i < 0 || owner == b.unassigned {
			continue
		}
		passed := collectors.Range{From: within.From, To: min(within.To, b.passedByAll(owner, within.Partition))}
		handled, d := min(letters, passed.Len()), owner.dlqs[i]
		b.ledger.changes.Unrecorded = b.ledger.changes.Unrecorded || letters > 0
		d.countArrivals(counted, letters)
		d.countEndings(counted, collectors.Resolved, handled)
		d.countEndings(counted, ending, letters-handled)
		if letters > handled && ending.State() == collectors.Lost {
			b.lostAt = b.ledger.options.Now()
		}
	}
}

// skipHandled gives up the old offsets that every resolver has passed, and that hold nothing which has yet to be ended.
func (b *book) skipHandled(partition int32) {
	c := b.head.Cursors[partition]
	if len(c.Unread) == 0 {
		return
	}
	floor := b.floor(partition)
	if blocks := b.index.overlapping(collectors.Range{Partition: partition, From: c.Start, To: floor}); len(blocks) > 0 {
		floor = max(c.Start, blocks[0].first)
	}
	c.skipBelow(floor, false)
}

func (b logBook) Next(partition int32) (collectors.Stretch, bool) {
	defer b.ledger.lock()()
	c := b.cursor(partition)
	b.skipHandled(partition)
	busy, full := b.ledger.busy(), b.full()
	s, ok := c.pick(func(s stretch) bool {
		return (!full || s.Novelty == fresh || s.Novelty == found) && (!busy || s.urgency() == collectors.JustWritten)
	})
	return s.public(partition), ok
}

func (b logBook) Add(l collectors.SeenLetter) {
	defer b.ledger.lock()()
	c := b.cursor(l.At.Partition)
	passed, wanted := c.advance(l.At.Offset)
	if !wanted {
		return
	}
	b.notFound(l.At.Partition, stretch{passed.From, l.At.Offset, passed.Novelty})
	if !b.full() || len(b.index.at(l.At)) > 0 {
		b.add(&l, passed.Novelty)
		return
	}
	b.countOnly(&l, passed.Novelty)
	c.queue(stretch{passed.From, passed.To, reread})
	c.join()
}

func (b logBook) Reached(r collectors.Range) {
	defer b.ledger.lock()()
	if r.Len() == 0 {
		return
	}
	c := b.cursor(r.Partition)
	if b.full() && !slices.ContainsFunc(c.Unread, func(s stretch) bool { return s.Novelty < reread && s.From < r.To && r.To <= s.To }) {
		return // What is left there was counted and not held, and is to be read again.
	}
	if passed, wanted := c.advance(r.To - 1); wanted {
		b.notFound(r.Partition, passed)
	}
}

// notFound ends the letters that the book holds in a range which has just been read without them.
func (b *book) notFound(partition int32, s stretch) {
	if s.From >= s.To {
		return
	}
	judge := b.store.Gone
	switch {
	case s.Novelty == fresh: // Only a log that was cut short has held letters among its new offsets.
		judge = collectors.Because(collectors.Destroyed)
	case judge == nil:
		judge = collectors.Because(collectors.Deleted)
	}
	b.removeNow(s.in(partition), judge)
}

func (b logBook) Reread(r collectors.Range) {
	defer b.ledger.lock()()
	b.cursor(r.Partition).queue(stretch{r.From, r.To, reread})
	b.recallDecisions()
}

// refreshInterval is how often letters that lack a record or some fields are tried again.
const refreshInterval = 15 * time.Second

// planReading drops what no longer needs to be read, and has the letters of a log read again whose records can now be completed.
func (b *book) planReading(status *collectors.Status, now time.Time) {
	for partition := range b.head.Cursors {
		b.skipHandled(int32(partition))
	}
	if status.Counts != nil || b.index.kinds.count(func(k *kindSlot) bool { return k.Reading == unrecorded }) > 0 {
		b.ledger.changes.Unrecorded = true
	}
	wanted := func(k *kindSlot) bool { return b.wantsRefreshing(&k.kind) }
	if !b.ordered || status.Counts != nil || now.Before(b.refreshAt) || b.index.kinds.count(wanted) == 0 {
		return
	}
	b.refreshAt = now.Add(refreshInterval)
	// As many blocks as there is room for are tried at a time.
	room := max(1, (int64(b.ledger.plan.Limits.PendingLetters)-b.recorded)/blockEntries)
	for blk := range b.index.all() {
		groups := b.index.summaryOf(blk, millisOf(now).seconds()).groups
		i := slices.IndexFunc(groups, func(g group) bool { return wanted(b.index.kinds.of(g.kind)) })
		if i >= 0 && !blk.destroyed && room > 0 {
			room--
			b.cursor(blk.partition).queue(stretch{groups[i].first, blk.last + 1, refreshed})
		}
	}
}
