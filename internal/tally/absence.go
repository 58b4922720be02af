package tally

import (
	"math"
	"sort"

	"dlqwatch/collectors"
)

// summary is the pending letters in a range of one partition's offsets, as they are stored.
type summary struct {
	letters     uint64
	first, last uint64
	oldestStamp tick
}

func (s *summary) extend(letters, last uint64, stamp tick) {
	if s.letters == 0 {
		s.first, s.oldestStamp = last, stamp
	}
	s.letters, s.last, s.oldestStamp = s.letters+letters, last, min(s.oldestStamp, stamp)
}

// absence works out what left a range of offsets while dlqwatch was down. It starts from a stored summary of
// what was pending; the letters that are not found again have left, and the removals say why.
type absence struct {
	summary
	found uint64
	cuts  []cut
	cutTo uint64 // the offsets from first up to here have been cut
}

// cut is a run of offsets that one removal passed over, less those of the letters that were found there.
type cut struct {
	offsets uint64
	fate    Fate
}

// absences are those of one partition, in order and apart.
type absences []absence

// at returns nil for an offset that is in none.
func (all absences) at(offset uint64) *absence {
	i := sort.Search(len(all), func(i int) bool { return all[i].last >= offset })
	if i == len(all) || offset < all[i].first {
		return nil
	}
	return &all[i]
}

// held reports whether a letter was certainly pending when the summaries were stored.
func (all absences) held(offset uint64) bool {
	a := all.at(offset)
	return a != nil && a.letters > a.last-a.first
}

func (all absences) cutBelow(below Position, judge Judge, found *ledger) {
	for i := range all {
		a := &all[i]
		if below.Offset <= a.cutTo || a.cutTo > a.last {
			continue
		}
		if fate := judge(Position{below.Partition, a.cutTo}, a.oldestStamp.time()); fate != Pending {
			last := min(below.Offset-1, a.last)
			if offsets := last + 1 - a.cutTo - found.summarise(a.cutTo, last).letters; offsets > 0 {
				a.cuts = append(a.cuts, cut{offsets, fate})
			}
			a.cutTo = last + 1
		}
	}
}

func (a *absence) unfound() uint64 { return a.letters - min(a.found, a.letters) }

// settle shares the letters that left among the cuts, by their length. That is exact for a single letter, and where
// every offset held one. The first and last offsets are known to have, so their cuts get one at least.
// Without allRead, only the cuts' own share is taken to have left.
func (a *absence) settle(events *collectors.DLQEvents, unexplained Fate, allRead bool) {
	left := a.unfound()
	var offsets uint64
	for _, c := range a.cuts {
		offsets += c.offsets
	}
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

// summaries describes the letters whose leaving is yet to be counted: those that are held, and those that have not
// been found again. The first few get a summary each, because removals start there.
func (all absences) summaries(held *ledger, singles int) []summary {
	var summaries []summary
	keep := func(s summary) {
		if s.letters > 0 {
			summaries = append(summaries, s)
		}
	}
	var from uint64
	for _, a := range all {
		if from < a.first {
			keep(held.summarise(from, a.first-1))
		}
		a.letters = min(a.unfound()+held.summarise(a.first, a.last).letters, max(a.letters, a.last-a.first+1))
		keep(a.summary)
		if from = a.last + 1; from == 0 {
			return summaries
		}
	}
	for r := range held.forward(from) {
		if len(summaries) >= singles {
			keep(held.summarise(r.offset, math.MaxUint64))
			break
		}
		keep(summary{1, r.offset, r.offset, r.stamp})
	}
	return summaries
}

func (e *entry) settleAbsences(unexplained Fate, allRead bool) {
	for _, all := range e.absences {
		for i := range all {
			all[i].settle(&e.events, unexplained, allRead)
		}
	}
	e.absences = nil
}
