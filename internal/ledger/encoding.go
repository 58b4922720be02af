package ledger

import (
	"encoding/binary"
	"errors"

	"dlqwatch/collectors"
	"dlqwatch/internal/varint"
)

// A book's parts are part of the state format. Part 0 is its kinds as JSON, the negative ones are the segments
// of its past ids, and the positive ones are its blocks.
//
// A block is varints: its partition, and then for each entry its kind, its flags, and its offset,
// record and time of failure, each less that of the entry before. The fields that the flags name follow, in their order.
// A key is 8 bytes, and a stamp is given as its distance from the time of failure.
const kindsPart PartID = 0

const (
	hasKey = 1 << iota
	hasStamp
	hasVersion
	hasDue
	hasExpiry
)

var errDamaged = errors.New("the index is damaged")

func (e *entry) flags() (flags int64) {
	for bit, set := range [...]bool{e.key != 0, e.stamp != 0, e.version != 0, e.due != 0, e.expires != 0} {
		if set {
			flags |= 1 << bit
		}
	}
	return flags
}

func (b *block) encode() []byte {
	const usualEntryBytes = 16
	data := make([]byte, 0, usualEntryBytes*(len(b.entries)+1))
	put := func(n int64, wanted bool) {
		if wanted {
			data = binary.AppendVarint(data, n)
		}
	}
	put(int64(b.partition), true)
	var before entry
	for _, e := range b.entries {
		put(int64(e.kind), true)
		put(e.flags(), true)
		put(int64(e.offset-before.offset), true)
		put(int64(e.record-before.record), true)
		put(int64(e.failed-before.failed), true)
		if e.key != 0 {
			data = binary.LittleEndian.AppendUint64(data, uint64(e.key))
		}
		put(int64(e.failed-e.stamp), e.stamp != 0)
		put(e.version, e.version != 0)
		put(int64(e.due), e.due != 0)
		put(int64(e.expires), e.expires != 0)
		before = e
	}
	return data
}

// decodeBlock appends the entries to a buffer. It refuses a block that is empty, out of order or names a kind past the last.
func decodeBlock(id PartID, data []byte, kinds int, buffer []entry) (*block, error) {
	r := varint.NewReader(data)
	optional := func(flag int64) int64 {
		if flag == 0 {
			return 0
		}
		return r.Int()
	}
	b := &block{id: id, partition: int32(r.Int()), entries: buffer}
	var before entry
	for r.More() {
		e := entry{kind: kindID(r.Int())}
		flags := r.Int()
		e.offset = before.offset + uint64(r.Int())
		e.record = before.record + RecordID(r.Int())
		e.failed = before.failed + millis(r.Int())
		if flags&hasKey != 0 {
			e.key = collectors.KeyHash(r.Fixed64())
		}
		if flags&hasStamp != 0 {
			e.stamp = e.failed - millis(r.Int())
		}
		e.version = optional(flags & hasVersion)
		e.due, e.expires = seconds(optional(flags&hasDue)), seconds(optional(flags&hasExpiry))
		if int(e.kind) >= kinds || e.offset < before.offset {
			return nil, errDamaged
		}
		b.entries, before = append(b.entries, e), e
	}
	if r.Short() || len(b.entries) == 0 || b.partition < 0 {
		return nil, errDamaged
	}
	b.first, b.last = b.entries[0].offset, before.offset
	return b, nil
}
