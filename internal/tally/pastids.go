package tally

import (
	"encoding/binary"
	"slices"
	"strconv"

	"dlqwatch/collectors"
)

// pastIDs remembers the hashes of the ids that were dead-lettered most recently. They lie in numbered
// segments, each one checkpoint entry, so that a new id rewrites only the last.
type pastIDs struct {
	prefix   string // of the segments' keys
	limit    int
	known    map[uint64]struct{}
	first    uint64 // the number of segments[0]
	segments []segment
}

type segment struct {
	key string
	ids []byte // only ever appended to, so a checkpoint can share it
}

const (
	idBytes    = 8
	segmentIDs = 512
)

func (p *pastIDs) has(id uint64) bool {
	_, known := p.known[id]
	return known
}

func (p *pastIDs) full() bool { return len(p.known) >= p.limit }

func (p *pastIDs) add(id uint64) {
	if p.has(id) {
		return
	}
	p.known[id] = struct{}{}
	if n := len(p.segments); n == 0 || len(p.segments[n-1].ids) >= segmentIDs*idBytes {
		p.segments = append(p.segments, segment{key: p.nextKey()})
	}
	last := &p.segments[len(p.segments)-1].ids
	*last = binary.BigEndian.AppendUint64(*last, id)
	for len(p.segments) > 1 && len(p.known)-len(p.segments[0].ids)/idBytes >= p.limit {
		for old := range slices.Chunk(p.segments[0].ids, idBytes) {
			delete(p.known, binary.BigEndian.Uint64(old))
		}
		p.segments = slices.Delete(p.segments, 0, 1)
		p.first++
	}
}

func (p *pastIDs) nextKey() string {
	return p.prefix + strconv.FormatUint(p.first+uint64(len(p.segments)), 10)
}

func (p *pastIDs) restore(from collectors.Checkpoint) {
	for key := p.nextKey(); len(from[key]) > 0; key = p.nextKey() {
		ids := slices.Clip(from[key][:len(from[key])/idBytes*idBytes])
		p.segments = append(p.segments, segment{key, ids})
		for id := range slices.Chunk(ids, idBytes) {
			p.known[binary.BigEndian.Uint64(id)] = struct{}{}
		}
	}
}
