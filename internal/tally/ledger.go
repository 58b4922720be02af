package tally

import (
	"iter"
	"slices"
	"sort"
)

// ledger holds the records of one partition in order of offset. No chunk is empty. A nil ledger can be read.
type ledger struct {
	chunks []*chunk
	times  times
	stale  bool // times may be those of a removed record
}

// seek finds the first record at or past an offset. Past the last, it returns len(l.chunks).
func (l *ledger) seek(offset uint64) (chunkAt, recordAt int) {
	if n := len(l.chunks); n == 0 || l.chunks[n-1].last < offset {
		return n, 0
	}
	chunkAt = sort.Search(len(l.chunks), func(i int) bool { return l.chunks[i].last >= offset })
	return chunkAt, l.chunks[chunkAt].seek(offset)
}

// find returns the first record from one offset to another, both included.
func (l *ledger) find(from, to uint64) (record, bool) {
	if l == nil {
		return record{}, false
	}
	c, i := l.seek(from)
	if c == len(l.chunks) || l.chunks[c].offset(i) > to {
		return record{}, false
	}
	return l.chunks[c].record(i), true
}

// insert adds a record whose offset is not held.
func (l *ledger) insert(r record) {
	if len(l.chunks) == 0 {
		l.chunks, l.times = []*chunk{newChunk()}, r.times
		l.chunks[0].insert(0, r)
		return
	}
	c, i := l.seek(r.offset)
	if i == 0 && c > 0 { // between two chunks it ends the earlier, so that ascending runs fill theirs
		c--
		i = l.chunks[c].count
	}
	switch full := l.chunks[c]; {
	case i == chunkRecords:
		c, i = c+1, 0
		l.chunks = slices.Insert(l.chunks, c, newChunk())
	case full.count == chunkRecords:
		const half = chunkRecords / 2
		l.chunks = slices.Replace(l.chunks, c, c+1, full.part(0, half), full.part(half, chunkRecords))
		if i > half {
			c, i = c+1, i-half
		}
	}
	l.chunks[c].insert(i, r)
	l.times = l.times.and(r.times)
}

// remove offers each record from one offset to another, both included, and drops those that leave.
func (l *ledger) remove(from, to uint64, leaves func(record) bool) {
	start, i := l.seek(from)
	end, gone := start, make([]int, 0, chunkRecords)
	for ; end < len(l.chunks) && l.chunks[end].offset(0) <= to; end, i, gone = end+1, 0, gone[:0] {
		c := l.chunks[end]
		for ; i < c.count && c.offset(i) <= to; i++ {
			if leaves(c.record(i)) {
				gone = append(gone, i)
			}
		}
		if len(gone) > 0 {
			c.delete(gone)
			l.stale = true
		}
	}
	kept := slices.DeleteFunc(l.chunks[start:end], func(c *chunk) bool { return c.count == 0 })
	l.chunks = slices.Delete(l.chunks, start+len(kept), end)
}

func (l *ledger) earliest() times {
	if l.stale {
		l.times, l.stale = never, false
		for _, c := range l.chunks {
			l.times = l.times.and(c.earliest)
		}
	}
	return l.times
}

// summarise describes the records from one offset to another, both included.
func (l *ledger) summarise(from, to uint64) summary {
	var s summary
	if l == nil {
		return s
	}
	start, i := l.seek(from)
	for _, c := range l.chunks[start:] {
		if i == 0 && c.last <= to && s.letters > 0 {
			s.extend(uint64(c.count), c.last, c.earliest.stamp)
			continue
		}
		for ; i < c.count; i++ {
			if c.offset(i) > to {
				return s
			}
			s.extend(1, c.offset(i), c.times(i).stamp)
		}
		i = 0
	}
	return s
}

// forward yields the records from an offset up.
func (l *ledger) forward(from uint64) iter.Seq[record] {
	return func(yield func(record) bool) {
		if l == nil {
			return
		}
		for c, i := l.seek(from); c < len(l.chunks); c, i = c+1, 0 {
			for ; i < l.chunks[c].count; i++ {
				if !yield(l.chunks[c].record(i)) {
					return
				}
			}
		}
	}
}

// backward yields the records from the highest offset down.
func (l *ledger) backward() iter.Seq[record] {
	return func(yield func(record) bool) {
		for _, c := range slices.Backward(l.chunks) {
			for i := c.count - 1; i >= 0; i-- {
				if !yield(c.record(i)) {
					return
				}
			}
		}
	}
}
