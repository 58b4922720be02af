// Package progress compares a consumer's position from poll to poll, to find stalls and rewinds.
// All that it remembers is one checkpoint entry for each consumer and stream.
package progress

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"dlqwatch/collectors"
)

// Observation is one poll's view of one consumer on one stream.
type Observation struct {
	// Life changes when the stream is recreated. Positions of another life are not compared.
	Life uint64
	// Active is set when the configuration lists the consumer, or it has members now.
	Active bool
	// Positions leaves out the partitions that could not be read: they keep what is remembered.
	Positions []Position
}

// Position is where a consumer stands in one partition.
type Position struct {
	Partition int32
	// Next is the offset or sequence that it reads next. A fall is a rewind.
	Next int64
	// Uncommitted means that Next is not known, and is to be ignored.
	Uncommitted bool
	// Settled is any number that changes when the consumer finishes a message without moving Next.
	Settled int64
	// Waiting means that the partition holds a message that the consumer should have finished.
	Waiting bool
}

// Key is the checkpoint entry for a consumer on a stream.
func Key(stream, consumer string) string { return "progress/" + stream + "/" + consumer }

// Advance compares an observation with the stored entry, which is nil at first sight,
// and returns the entry to store. That is stored itself when nothing changed.
func Advance(stored []byte, seen Observation, now time.Time) (collectors.Progress, []byte) {
	const usualPartitions = 32 // so many need no allocation
	m := decode(stored, make([]partition, 0, usualPartitions))
	if m.life != seen.Life {
		m = memory{life: seen.Life, active: m.active}
	}
	m.active = m.active || seen.Active
	m.partitions = slices.Grow(m.partitions, max(0, len(seen.Positions)-len(m.partitions)))

	var result collectors.Progress
	for _, position := range seen.Positions {
		i, known := slices.BinarySearchFunc(m.partitions, position.Partition, func(p partition, id int32) int { return cmp.Compare(p.id, id) })
		if !known {
			m.partitions = slices.Insert(m.partitions, i, partition{id: position.Partition, next: noPosition, furthest: noPosition})
		}
		p := &m.partitions[i]
		step := p.move(position, now)
		m.active = m.active || step.moved
		result.Rewound = result.Rewound || step.rewound
		result.Reread += step.reread
		if p.stuckSince != 0 {
			result.Stalled = max(result.Stalled, now.Sub(time.UnixMilli(p.stuckSince)))
		}
	}

	switch {
	case !slices.ContainsFunc(m.partitions, partition.rereading):
		m.rewoundAt = 0
	case result.Rewound:
		m.rewoundAt = now.UnixMilli()
	}
	if m.rewoundAt != 0 {
		result.Rewinding = new(max(0, now.Sub(time.UnixMilli(m.rewoundAt))))
	}
	result.Dormant = !m.active

	if next := m.appendTo(make([]byte, 0, 16*usualPartitions)); !bytes.Equal(next, stored) {
		return result, bytes.Clone(next)
	}
	return result, stored
}

// memory is what one checkpoint entry holds. Times are Unix milliseconds, and 0 for none.
type memory struct {
	life       uint64
	active     bool
	rewoundAt  int64
	partitions []partition // sorted by id
}

// noPosition is next and furthest of a partition that has never been seen with a commit.
const noPosition = -1

type partition struct {
	id         int32
	next       int64
	furthest   int64 // above next while a rewound span is read again
	settled    int64
	stuckSince int64
}

func (p partition) rereading() bool { return p.next < p.furthest }

type step struct {
	moved   bool
	rewound bool
	reread  uint64
}

func (p *partition) move(to Position, now time.Time) step {
	var s step
	if !to.Uncommitted {
		if p.next != noPosition {
			s.moved = to.Next != p.next || to.Settled != p.settled
			s.rewound = to.Next < p.next
			s.reread = uint64(max(0, min(to.Next, p.furthest)-p.next))
		}
		p.next, p.settled, p.furthest = to.Next, to.Settled, max(p.furthest, to.Next)
	}
	switch {
	case !to.Waiting:
		p.stuckSince = 0
	case s.moved || p.stuckSince == 0 || p.stuckSince > now.UnixMilli(): // The last means that the clock was set back.
		p.stuckSince = now.UnixMilli()
	}
	return s
}
