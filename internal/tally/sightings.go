package tally

import (
	"slices"
	"sort"
)

// sightings remembers when letters were first seen, for those whose stamp does not say when they failed.
// Neighbours share one sighting, so that it stays small enough to store.
type sightings struct {
	unordered bool // neighbouring positions have nothing in common
	spans     []sighting
}

type sighting struct {
	from Position
	to   uint64 // included
	seen tick
}

const (
	maxSightings  = 256
	sightingTicks = 1000 / tickMillis
)

// find returns the span that holds a position, or else where one would go.
func (s *sightings) find(at Position) (int, bool) {
	i := sort.Search(len(s.spans), func(i int) bool { return s.spans[i].from.compare(at) > 0 })
	if i > 0 && s.spans[i-1].from.Partition == at.Partition && at.Offset <= s.spans[i-1].to {
		return i - 1, true
	}
	return i, false
}

func (s *sightings) seen(at Position) (tick, bool) {
	if i, found := s.find(at); found {
		return s.spans[i].seen, true
	}
	return 0, false
}

// note records a first sight. Where a span covers the position and none of its letters is held,
// it is that of earlier letters in the same place.
func (s *sightings) note(at Position, now tick, held *ledger) {
	i, found := s.find(at)
	span := sighting{at, at.Offset, now}
	switch {
	case found:
		if _, inUse := held.find(s.spans[i].from.Offset, s.spans[i].to); !inUse && now >= s.spans[i].seen+sightingTicks {
			s.spans[i] = span
		}
	case s.unordered:
		if len(s.spans) < maxSightings {
			s.spans = slices.Insert(s.spans, i, span)
		}
	case i > 0 && s.spans[i-1].from.Partition == at.Partition && now < s.spans[i-1].seen+sightingTicks:
		s.spans[i-1].to = at.Offset
	default:
		s.spans = slices.Insert(s.spans, i, span)
		if len(s.spans) > maxSightings {
			s.joinClosest()
		}
	}
}

// joinClosest joins the two neighbours whose times differ least, under the earlier.
func (s *sightings) joinClosest() {
	closest, least := 0, ^tick(0)
	for i := 1; i < len(s.spans); i++ {
		a, b := s.spans[i-1], s.spans[i]
		if apart := max(a.seen, b.seen) - min(a.seen, b.seen); a.from.Partition == b.from.Partition && apart < least {
			closest, least = i, apart
		}
	}
	if closest > 0 {
		a, b := &s.spans[closest-1], s.spans[closest]
		a.to, a.seen = b.to, min(a.seen, b.seen)
		s.spans = slices.Delete(s.spans, closest, closest+1)
	}
}

func (s *sightings) dropEmpty(ledgers map[int32]*ledger) {
	s.spans = slices.DeleteFunc(s.spans, func(span sighting) bool {
		_, held := ledgers[span.from.Partition].find(span.from.Offset, span.to)
		return !held
	})
}
