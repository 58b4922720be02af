package ledger

import (
	"slices"
	"sort"

	"dlqwatch/collectors"
)

// novelty is what is known, before it is read, of whether a letter is an arrival.
type novelty uint8

const (
	// fresh letters came after the store was last seen, and are arrivals.
	fresh novelty = iota
	// found letters were there at the first look. Only the young ones are arrivals.
	found
	// reread letters have been counted before.
	reread
	// refreshed letters are held and counted, and are read only to complete their records.
	refreshed
)

const (
	// tailOffsets is how much of the newest end of a long stretch is read before the rest.
	tailOffsets = 1000
	// manyStretches is when new offsets stop being set apart, so that a flood cannot grow the list.
	manyStretches = 8
)

// stretch is a range of offsets that is still to be read.
type stretch struct {
	From    uint64  `json:"from"`
	To      uint64  `json:"to"`
	Novelty novelty `json:"novelty,omitempty"`
}

// cursor is how far one partition of a log has been read and resolved. It is stored as JSON.
type cursor struct {
	// Unseen means that the partition has not been measured since watching began, so that what it holds is only found.
	Unseen bool   `json:"unseen,omitempty"`
	Start  uint64 `json:"start,omitempty"`
	// End is the end of the log when it was last measured. Whatever lies past it is new.
	End uint64 `json:"end"`
	// Unread lies below End, in order and without overlap.
	Unread []stretch `json:"unread,omitempty"`
	// Resolved is the position of each `resolved_by`, which outlives the server's own.
	Resolved map[string]uint64 `json:"resolved,omitempty"`
}

// extend takes in the offsets up to a new end.
func (c *cursor) extend(end uint64, n novelty) {
	if end <= c.End {
		return
	}
	added := stretch{c.End, end, n}
	c.End = end
	if last := len(c.Unread) - 1; last >= manyStretches && c.Unread[last].To == added.From && c.Unread[last].Novelty == n {
		c.Unread[last].To = end
		return
	}
	c.insert(len(c.Unread), added)
}

// insert sets the tail of a long stretch apart, and returns how many stretches that made.
func (c *cursor) insert(at int, s stretch) int {
	if s.To-s.From > 2*tailOffsets && len(c.Unread) < manyStretches {
		tail := s.To - tailOffsets
		c.Unread = slices.Insert(c.Unread, at, stretch{s.From, tail, s.Novelty}, stretch{tail, s.To, s.Novelty})
		return 2
	}
	c.Unread = slices.Insert(c.Unread, at, s)
	return 1
}

// queue asks for a range to be read. What is still unread in it keeps its novelty, unless it was only to be refreshed.
func (c *cursor) queue(s stretch) {
	from, to := max(s.From, c.Start), min(s.To, c.End)
	for i := 0; from < to; i++ {
		if i == len(c.Unread) {
			c.insert(i, stretch{from, to, s.Novelty})
			return
		}
		if gapEnd := min(to, c.Unread[i].From); from < gapEnd {
			i += c.insert(i, stretch{from, gapEnd, s.Novelty})
		}
		if u := &c.Unread[i]; u.Novelty == refreshed && from < u.To && u.From < to {
			u.Novelty = s.Novelty
		}
		from = max(from, c.Unread[i].To)
	}
}

// reread asks for one letter to be read again. One that lies close behind the last stretch to be read again joins it,
// so that many scattered letters make few stretches.
func (c *cursor) reread(offset uint64) {
	if i := sort.Search(len(c.Unread), func(i int) bool { return c.Unread[i].From > offset }) - 1; i >= 0 {
		if s := &c.Unread[i]; s.Novelty == reread && s.To <= offset && offset < min(c.End, s.To+tailOffsets) {
			s.To = offset + 1
			return
		}
	}
	c.queue(stretch{offset, offset + 1, reread})
}

// skipBelow gives up the offsets below one that hold no arrival, and with removed set the others too, which it returns.
func (c *cursor) skipBelow(offset uint64, removed bool) (missed []stretch) {
	for i := range c.Unread {
		s := &c.Unread[i]
		switch {
		case s.From >= offset:
		case s.Novelty != fresh:
			s.From = offset
		case removed:
			missed, s.From = append(missed, stretch{s.From, min(s.To, offset), fresh}), offset
		}
	}
	c.tidy()
	return missed
}

// pick returns the stretch to read next: the newest while much is unread, so that a backlog delays no page,
// and otherwise the oldest, so that a letter is read after the one that it repeats.
func (c *cursor) pick(wanted func(stretch) bool) (picked stretch, ok bool) {
	var size uint64
	for _, s := range c.Unread {
		if !wanted(s) {
			continue
		}
		size += s.To - s.From
		if !ok || size > 2*tailOffsets {
			picked, ok = s, true
		}
	}
	return picked, ok
}

func (s stretch) urgency() collectors.Urgency {
	switch {
	case s.To-s.From > 2*tailOffsets || s.Novelty == refreshed:
		return collectors.Bulk
	case s.Novelty == fresh:
		return collectors.JustWritten
	default:
		return collectors.TailOfBulk
	}
}

func (s stretch) in(partition int32) collectors.Range {
	return collectors.Range{Partition: partition, From: s.From, To: s.To}
}

func (s stretch) public(partition int32) collectors.Stretch {
	return collectors.Stretch{Range: s.in(partition), Urgency: s.urgency(), New: s.Novelty == fresh}
}

// advance records that the stretch which holds an offset has been read through it, and returns the part that was.
func (c *cursor) advance(through uint64) (passed stretch, wanted bool) {
	i := slices.IndexFunc(c.Unread, func(s stretch) bool { return s.From <= through && through < s.To })
	if i < 0 {
		return stretch{}, false
	}
	s := &c.Unread[i]
	passed, s.From = stretch{s.From, through + 1, s.Novelty}, through+1
	if s.From == s.To {
		c.tidy()
	}
	return passed, true
}

// demote returns the stretches whose arrivals are not counted yet, and leaves them to be read as old.
func (c *cursor) demote() (uncounted []stretch) {
	for i := range c.Unread {
		if s := &c.Unread[i]; s.Novelty == fresh || s.Novelty == found {
			uncounted, s.Novelty = append(uncounted, *s), reread
		}
	}
	c.join()
	return uncounted
}

// join makes one of neighbouring stretches that are to be read again, so that they do not pile up while none can be.
func (c *cursor) join() {
	for i := len(c.Unread) - 1; i > 0; i-- {
		if a, b := &c.Unread[i-1], &c.Unread[i]; a.Novelty == reread && b.Novelty == reread && a.To == b.From {
			a.To, b.From = b.To, b.To
		}
	}
	c.tidy()
}

// behind reports whether some unread letter may be pending without being counted.
func (c *cursor) behind() bool {
	return slices.ContainsFunc(c.Unread, func(s stretch) bool { return s.Novelty != refreshed })
}

func (c *cursor) tidy() {
	c.Unread = slices.DeleteFunc(c.Unread, func(s stretch) bool { return s.From >= s.To })
}
