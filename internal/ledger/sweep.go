package ledger

import (
	"math"
	"slices"
	"strings"

	"dlqwatch/collectors"
)

// sweep is the ending of many letters at once. It is carried out a block at a time, so that a million delay no page.
type sweep struct {
	collectors.Range
	// below is the offset under which the letters of a kind end. It spares the reading of blocks that have none.
	below func(*kindSlot) uint64
	judge collectors.Judge
}

func removing(r collectors.Range, judge collectors.Judge) sweep {
	return sweep{r, func(*kindSlot) uint64 { return r.To }, judge}
}

// resolving ends the letters that every one of their resolvers has passed.
func (b *book) resolving(partition int32) sweep {
	below := func(k *kindSlot) uint64 {
		if !b.stale(&k.kind) {
			return b.passed(b.claimant(k.Family), k.Resolvers, partition)
		}
		return b.passedWhileStale(k, partition)
	}
	return sweep{collectors.Whole(partition), below, collectors.Because(collectors.Resolved)}
}

// passedWhileStale is the offset below which letters are handled that have not been read under the present configuration.
// Any family may have a claim on them, so they wait to be read again. Those that no longer can be go by their own family.
func (b *book) passedWhileStale(k *kindSlot, partition int32) uint64 {
	if len(b.claimants) == 0 || int(partition) >= len(b.head.Cursors) {
		return 0
	}
	byAll, byOwn := uint64(math.MaxUint64), b.head.Cursors[partition].Start
	for _, owner := range b.claimants {
		passed := b.passedByAll(owner, partition)
		byAll = min(byAll, passed)
		if owner.family == k.Family || (k.dlq == nil && owner != b.unassigned) {
			byOwn = min(byOwn, passed)
		}
	}
	return max(byAll, byOwn)
}

// passed is the offset below which the marked resolvers of a family have passed every letter.
func (b *book) passed(owner *claimant, resolvers string, partition int32) uint64 {
	if owner == nil || !strings.Contains(resolvers, "1") || int(partition) >= len(b.head.Cursors) {
		return 0
	}
	lowest := uint64(math.MaxUint64)
	for i, w := range owner.watches {
		if i < len(resolvers) && resolvers[i] == '1' {
			lowest = min(lowest, b.head.Cursors[partition].Resolved[w.ResolvedBy])
		}
	}
	return lowest
}

// passedByAll is the offset below which no letter can be pending in a family, whichever of its entries claim it.
func (b *book) passedByAll(owner *claimant, partition int32) uint64 {
	if b.store.Reaches != nil && slices.ContainsFunc(owner.watches, func(w *collectors.DLQWatch) bool { return !b.store.Reaches(w) }) {
		return 0
	}
	return b.passed(owner, owner.allResolvers(), partition)
}

func (b *book) resolved(owner *claimant, resolvers string, at collectors.Position) bool {
	return b.ordered && at.Offset < b.passed(owner, resolvers, at.Partition)
}

// queueSweep carries out at once as much as one report has room for, so that endings keep the order in which they were reported.
func (b *book) queueSweep(s sweep) {
	if len(b.index.overlapping(s.Range)) == 0 {
		return
	}
	b.sweeps = append(b.sweeps, s)
	b.sweep(b.room())
}

// room is how much work the ledger may have done for this report before a sweep has to wait.
func (b *book) room() int {
	if b.ledger.condition.Busy {
		return blockEntries
	}
	return 2 * reportWork
}

// endWaiting carries out endings for one report. Those that are new to it get a block even if other books have taken
// all the room, so that a flood elsewhere holds back no page.
func (b *book) endWaiting() {
	room := b.room()
	if !b.wasEnding {
		room = max(room, b.ledger.work+1)
	}
	b.applyDecisions(room)
	b.sweep(room)
	b.endDestroyed(room)
	b.wasEnding = b.hasEndingsLeft()
}

// hasEndingsLeft reports whether letters that have left, or have been settled, are still held as they were.
func (b *book) hasEndingsLeft() bool {
	return len(b.decided.unapplied)+len(b.sweeps)+len(b.index.destroyed) > 0
}

// sweep works through the sweeps that wait, until the ledger has done so much work.
func (b *book) sweep(work int) {
	for len(b.sweeps) > 0 && b.index.failure == nil {
		s := &b.sweeps[0]
		blocks := b.index.overlapping(s.Range)
		i := slices.IndexFunc(blocks, func(blk *block) bool { return b.concerns(s, blk) })
		if i < 0 {
			b.sweeps = b.sweeps[1:]
			continue
		}
		if b.ledger.work >= work {
			return
		}
		blk := blocks[i]
		next := blk.last + 1
		b.sweepBlock(s, blk)
		s.From = next
	}
}

func (b *book) concerns(s *sweep, blk *block) bool {
	if blk.summary == nil {
		return true
	}
	return slices.ContainsFunc(blk.summary.groups, func(g group) bool { return g.first < s.below(b.index.kinds.of(g.kind)) })
}

func (b *book) sweepBlock(s *sweep, blk *block) {
	if !b.index.load(blk) {
		return
	}
	below := map[kindID]uint64{}
	kept := slices.DeleteFunc(blk.entries, func(e entry) bool {
		if _, known := below[e.kind]; !known {
			below[e.kind] = min(s.To, s.below(b.kindOf(&e)))
		}
		if e.offset < s.From || e.offset >= below[e.kind] {
			return false
		}
		at := collectors.Position{Partition: blk.partition, Offset: e.offset}
		ending := s.judge(b.held(at, &e))
		if ending != "" {
			b.end(at, &e, ending, false)
		}
		return ending != ""
	})
	if len(kept) < len(blk.entries) {
		b.index.change(blk, kept)
	}
}
