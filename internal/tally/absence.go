package tally

import (
	"math"

	"dlqwatch/collectors"
)

// absence works out what left one partition while dlqwatch was down. It starts from a stored summary of
// what was pending; the letters that are not found again have left, and the removals say why.
type absence struct {
	summary
	found uint64
	cuts  []cut
	cutTo uint64 // the offsets from first up to here are in cuts
}

// summary is the pending letters of one partition, as they are stored.
type summary struct {
	letters     uint64
	first, last uint64
	oldestStamp tick
}

// cut is a run of offsets that one removal passed over.
type cut struct {
	offsets uint64
	fate    Fate
}

func (a *absence) find(offset uint64) {
	if a != nil && a.first <= offset && offset <= a.last {
		a.found++
	}
}

func (a *absence) cutBelow(below Position, judge Judge) {
	if a == nil || below.Offset <= a.cutTo || a.cutTo > a.last {
		return
	}
	if fate := judge(Position{below.Partition, a.cutTo}, a.oldestStamp.time()); fate != Pending {
		end := min(below.Offset-1, a.last) + 1
		a.cuts = append(a.cuts, cut{end - a.cutTo, fate})
		a.cutTo = end
	}
}

// settle shares the letters that left among the cuts, by their length. That is exact where one entry has all
// the letters of a store. The first and last offsets are known to have held a letter, so their cuts get one at least.
// Without allRead, only the cuts' own share is taken to have left.
func (a *absence) settle(events *collectors.DLQEvents, unexplained Fate, allRead bool) {
	left := a.letters - min(a.found, a.letters)
	offsets := a.cutTo - a.first
	if !allRead {
		left = min(left, uint64(math.Ceil(float64(a.letters)*float64(offsets)/(float64(a.last-a.first)+1))))
	}
	for i, c := range a.cuts {
		share := uint64(math.Round(float64(left) * float64(c.offsets) / float64(offsets)))
		if i == 0 {
			share = max(share, 1)
		}
		if i < len(a.cuts)-1 && a.cutTo > a.last && left > 0 {
			share = min(share, left-1)
		}
		share = min(share, left, c.offsets)
		c.fate.count(events, share)
		left, offsets = left-share, offsets-c.offsets
	}
	unexplained.count(events, left)
}
