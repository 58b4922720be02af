package kafka

import (
	"cmp"
	"slices"

	"dlqwatch/internal/tally"
)

const (
	// tailOffsets is how much of the newest end of a long stretch is read before the rest.
	tailOffsets = 1000
	// manyStretches is when new offsets stop being set apart, so that a flood cannot grow the list.
	manyStretches = 8
)

// stretch is a range of offsets that is still to be read, and what its letters are to the tally.
type stretch struct {
	from, to int64
	novelty  tally.Novelty
}

// cursor is how far one partition of a DLQ has been read.
type cursor struct {
	// next is the end of the log when it was last measured. Whatever lies past it is new.
	next int64
	// unread lies below next, in order and without overlap.
	unread []stretch
}

// extend takes in the offsets up to a new end.
func (c *cursor) extend(end int64, novelty tally.Novelty) {
	if end <= c.next {
		return
	}
	added := stretch{c.next, end, novelty}
	c.next = end
	if last := len(c.unread) - 1; last >= manyStretches && c.unread[last].to == added.from && c.unread[last].novelty == novelty {
		c.unread[last].to = end
		return
	}
	c.insert(len(c.unread), added)
}

// insert sets the tail of a long stretch apart, and returns how many stretches that made.
func (c *cursor) insert(at int, s stretch) int {
	if tail := s.to - tailOffsets; tail-s.from > tailOffsets && len(c.unread) < manyStretches {
		c.unread = slices.Insert(c.unread, at, stretch{s.from, tail, s.novelty}, stretch{tail, s.to, s.novelty})
		return 2
	}
	c.unread = slices.Insert(c.unread, at, s)
	return 1
}

// reread asks for a range again. What is still unread in it keeps its novelty.
func (c *cursor) reread(from, to int64) {
	to = min(to, c.next)
	for i := 0; from < to; i++ {
		if i == len(c.unread) {
			c.insert(i, stretch{from, to, tally.Reread})
			return
		}
		if gapEnd := min(to, c.unread[i].from); from < gapEnd {
			i += c.insert(i, stretch{from, gapEnd, tally.Reread})
		}
		from = max(from, c.unread[i].to)
	}
}

// skipBelow gives up the offsets that retention removed, and the old ones that are no longer pending.
// It returns the new ones among the removed.
func (c *cursor) skipBelow(start, pendingFrom int64) (lost []stretch) {
	for i := range c.unread {
		s := &c.unread[i]
		if s.novelty != tally.Fresh {
			s.from = max(s.from, start, pendingFrom)
		} else if s.from < start {
			lost = append(lost, stretch{s.from, min(s.to, start), s.novelty})
			s.from = start
		}
	}
	c.tidy()
	return lost
}

// pick returns the stretch to read next: the newest while much is unread, so that a backlog delays no page,
// and otherwise the oldest, so that a letter is read after the one that it repeats.
func (c *cursor) pick(freshOnly bool) (picked stretch, found bool) {
	var size int64
	for _, s := range c.unread {
		if freshOnly && s.novelty != tally.Fresh {
			continue
		}
		if size += s.to - s.from; !found || size > 2*tailOffsets {
			picked, found = s, true
		}
	}
	return picked, found
}

// advance records that the stretch which began at from has been read up to next.
func (c *cursor) advance(from, next int64) {
	if i, found := slices.BinarySearchFunc(c.unread, from, func(s stretch, from int64) int { return cmp.Compare(s.from, from) }); found {
		c.unread[i].from = next
		c.tidy()
	}
}

// demote returns the stretches whose arrivals are not counted yet, and leaves them to be read as old.
func (c *cursor) demote() (uncounted []stretch) {
	var merged []stretch
	for _, s := range c.unread {
		if s.novelty != tally.Reread {
			uncounted = append(uncounted, s)
		}
		if last := len(merged) - 1; last >= 0 && merged[last].to == s.from {
			merged[last].to = s.to
		} else {
			merged = append(merged, stretch{s.from, s.to, tally.Reread})
		}
	}
	c.unread = merged
	return uncounted
}

func (c *cursor) tidy() {
	c.unread = slices.DeleteFunc(c.unread, func(s stretch) bool { return s.from >= s.to })
}
