package tally

import (
	"encoding/binary"
	"slices"
)

// pastIDs remembers the hashes of the ids that were dead-lettered most recently. They lie in numbered
// segments, each one checkpoint entry, so that a new id rewrites only the last.
type pastIDs struct {
	limit    int
	known    map[uint64]struct{}
	first    uint64   // the number of segments[0]
	segments [][]byte // only ever appended to, so a checkpoint can share them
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
	if n := len(p.segments); n == 0 || len(p.segments[n-1]) >= segmentIDs*idBytes {
		p.segments = append(p.segments, nil)
	}
	last := &p.segments[len(p.segments)-1]
	*last = binary.BigEndian.AppendUint64(*last, id)
	for len(p.segments) > 1 && len(p.known)-len(p.segments[0])/idBytes >= p.limit {
		for old := range slices.Chunk(p.segments[0], idBytes) {
			delete(p.known, binary.BigEndian.Uint64(old))
		}
		p.segments = slices.Delete(p.segments, 0, 1)
		p.first++
	}
}

// restore appends a stored segment.
func (p *pastIDs) restore(segment []byte) {
	segment = slices.Clip(segment[:len(segment)/idBytes*idBytes])
	p.segments = append(p.segments, segment)
	for id := range slices.Chunk(segment, idBytes) {
		p.known[binary.BigEndian.Uint64(id)] = struct{}{}
	}
}
