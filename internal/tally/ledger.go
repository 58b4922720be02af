package tally

import (
	"iter"
	"slices"
	"sort"
)

// Records lie in small sorted chunks that grow in small steps, so that adding one anywhere moves few others
// and memory never doubles.
const (
	chunkRecords = 256
	chunkGrowth  = 16
)

// ledger holds the records of one partition in order of offset. No chunk is empty.
type ledger struct {
	chunks []*chunk
	count  int
	times  earliest
	stale  bool // times may be those of a removed record
}

type chunk struct {
	records []record
	times   earliest
}

func newChunk(records ...record) *chunk {
	c := &chunk{records: slices.Clone(records)}
	c.measure()
	return c
}

func (c *chunk) measure() {
	c.times = never
	for _, r := range c.records {
		c.times = c.times.and(r.times())
	}
}

func (c *chunk) last() uint64 { return c.records[len(c.records)-1].offset }

func (l *ledger) first() uint64 { return l.chunks[0].records[0].offset }

func (l *ledger) last() uint64 { return l.chunks[len(l.chunks)-1].last() }

// seek finds the first record at or past an offset. Past the last, it returns len(l.chunks).
func (l *ledger) seek(offset uint64) (chunkAt, recordAt int) {
	if l.count == 0 || l.last() < offset {
		return len(l.chunks), 0
	}
	chunkAt = sort.Search(len(l.chunks), func(i int) bool { return l.chunks[i].last() >= offset })
	records := l.chunks[chunkAt].records
	return chunkAt, sort.Search(len(records), func(i int) bool { return records[i].offset >= offset })
}

// find returns the first record from one offset to another, both included. A nil ledger has none.
func (l *ledger) find(from, to uint64) (record, bool) {
	if l == nil {
		return record{}, false
	}
	c, i := l.seek(from)
	if c == len(l.chunks) {
		return record{}, false
	}
	r := l.chunks[c].records[i]
	return r, r.offset <= to
}

// insert adds a record whose offset is not held.
func (l *ledger) insert(r record) {
	c, i := l.seek(r.offset)
	if i == 0 && c > 0 { // between two chunks it ends the earlier, so that ascending runs fill theirs
		c--
		i = len(l.chunks[c].records)
	}
	l.count++
	l.times = l.times.and(r.times())
	switch {
	case len(l.chunks) == 0:
		l.chunks, l.times = []*chunk{newChunk(r)}, r.times()
	case i == chunkRecords:
		l.chunks = slices.Insert(l.chunks, c+1, newChunk(r))
	case len(l.chunks[c].records) == chunkRecords:
		all := slices.Insert(l.chunks[c].records, i, r)
		l.chunks = slices.Replace(l.chunks, c, c+1, newChunk(all[:chunkRecords/2]...), newChunk(all[chunkRecords/2:]...))
	default:
		l.chunks[c].insert(i, r)
	}
}

func (c *chunk) insert(i int, r record) {
	if n := len(c.records); n == cap(c.records) {
		c.records = append(make([]record, 0, min(n+chunkGrowth, chunkRecords)), c.records...)
	}
	c.records = slices.Insert(c.records, i, r)
	c.times = c.times.and(r.times())
}

// remove offers each record from one offset to another, both included, and drops those that leave.
func (l *ledger) remove(from, to uint64, leaves func(record) bool) {
	start, _ := l.seek(from)
	end := start
	for ; end < len(l.chunks) && l.chunks[end].records[0].offset <= to; end++ {
		c := l.chunks[end]
		before := len(c.records)
		c.records = slices.DeleteFunc(c.records, func(r record) bool {
			return from <= r.offset && r.offset <= to && leaves(r)
		})
		if len(c.records) == before {
			continue
		}
		l.count -= before - len(c.records)
		l.stale = true
		c.measure()
		if len(c.records) < cap(c.records)/2 {
			c.records = slices.Clone(c.records)
		}
	}
	kept := slices.DeleteFunc(l.chunks[start:end], func(c *chunk) bool { return len(c.records) == 0 })
	l.chunks = slices.Delete(l.chunks, start+len(kept), end)
}

func (l *ledger) earliest() earliest {
	if l.stale {
		l.times, l.stale = never, false
		for _, c := range l.chunks {
			l.times = l.times.and(c.times)
		}
	}
	return l.times
}

// backward yields the records from the highest offset down.
func (l *ledger) backward() iter.Seq[record] {
	return func(yield func(record) bool) {
		for _, c := range slices.Backward(l.chunks) {
			for _, r := range slices.Backward(c.records) {
				if !yield(r) {
					return
				}
			}
		}
	}
}
