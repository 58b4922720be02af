package tally

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"

	"dlqwatch/collectors"
)

// Records lie in small sorted chunks that grow in small steps, so that adding one anywhere moves few others
// and memory never doubles.
const (
	chunkRecords = 256
	chunkGrowth  = 32
)

// chunk holds records by column. Neighbours differ little in all but the key, so one takes about 11 bytes.
type chunk struct {
	count    int
	last     uint64 // the highest offset
	earliest times
	columns  [columnCount]column
}

const (
	offsetColumn = iota
	keyColumn
	failedColumn
	leadColumn // by how much the stamp is older than the failure
	kindColumn
	columnCount
)

func newChunk() *chunk { return &chunk{earliest: never} }

func (c *chunk) offset(i int) uint64 { return c.columns[offsetColumn].at(i) }

func (c *chunk) times(i int) times {
	failed := tick(c.columns[failedColumn].at(i))
	return times{failed, failed - tick(c.columns[leadColumn].at(i))}
}

func (c *chunk) record(i int) record {
	return record{c.offset(i), collectors.KeyHash(c.columns[keyColumn].at(i)), c.times(i), kindID(c.columns[kindColumn].at(i))}
}

// seek finds the first record at or past an offset.
func (c *chunk) seek(offset uint64) int {
	return sort.Search(c.count, func(i int) bool { return c.offset(i) >= offset })
}

func (c *chunk) insert(i int, r record) {
	for column, value := range [columnCount]uint64{r.offset, uint64(r.key), uint64(r.failed), uint64(r.failed - r.stamp), uint64(r.kind)} {
		c.columns[column].insert(i, value, c.count)
	}
	c.count++
	c.last, c.earliest = max(c.last, r.offset), c.earliest.and(r.times)
}

// part copies the records from one index up to another.
func (c *chunk) part(from, to int) *chunk {
	part := newChunk()
	for i := from; i < to; i++ {
		part.insert(part.count, c.record(i))
	}
	return part
}

// delete drops the records at some ascending indexes.
func (c *chunk) delete(indexes []int) {
	for column := range c.columns {
		c.columns[column].delete(indexes)
	}
	c.count -= len(indexes)
	c.earliest = never
	for i := range c.count {
		c.earliest = c.earliest.and(c.times(i))
	}
	if c.count > 0 {
		c.last = c.offset(c.count - 1)
	}
}

// column is a list of numbers, each kept as its distance from a base in as few bytes as the furthest needs.
type column struct {
	base  uint64
	width int
	data  []byte
}

func (c *column) at(i int) uint64 {
	var distance uint64
	for _, b := range c.data[i*c.width : (i+1)*c.width] {
		distance = distance<<8 | uint64(b)
	}
	return c.base + distance
}

func widthOf(distance uint64) int { return (bits.Len64(distance) + 7) / 8 }

func (c *column) insert(i int, value uint64, count int) {
	if count == 0 {
		c.base = value
	}
	if widthOf(value-c.base) > c.width {
		c.widen(value, count)
	}
	if len(c.data)+c.width > cap(c.data) {
		c.data = append(make([]byte, 0, min(count+chunkGrowth, chunkRecords)*c.width), c.data...)
	}
	c.put(i, value)
}

func (c *column) put(i int, value uint64) {
	var distance [8]byte
	binary.BigEndian.PutUint64(distance[:], value-c.base)
	c.data = slices.Insert(c.data, i*c.width, distance[8-c.width:]...)
}

// widen packs the numbers anew, so that a value fits among them.
func (c *column) widen(value uint64, count int) {
	lowest, highest := value, value
	for i := range count {
		lowest, highest = min(lowest, c.at(i)), max(highest, c.at(i))
	}
	old := *c
	c.base, c.width = lowest, widthOf(highest-lowest)
	c.data = make([]byte, 0, min(count+chunkGrowth, chunkRecords)*c.width)
	for i := range count {
		c.put(i, old.at(i))
	}
}

func (c *column) delete(indexes []int) {
	kept := c.data[:indexes[0]*c.width]
	for n, i := range indexes {
		end := len(c.data)
		if n+1 < len(indexes) {
			end = indexes[n+1] * c.width
		}
		kept = append(kept, c.data[(i+1)*c.width:end]...)
	}
	if c.data = kept; len(kept) < cap(kept)/2 {
		c.data = slices.Clone(kept)
	}
}
