package decision

import (
	"cmp"
	"slices"

	"dlqwatch/collectors"
)

// Set is letters that can be looked up.
type Set struct {
	runs map[storeName][]Run // in order
}

type storeName struct {
	source collectors.SourceName
	store  string
}

// NewSet takes letters whose runs do not overlap, as those of one selection.
func NewSet(all []Letters) *Set {
	s := &Set{runs: map[storeName][]Run{}}
	for _, letters := range all {
		name := storeName{letters.Source, letters.Store}
		s.runs[name] = slices.AppendSeq(s.runs[name], letters.Runs.All())
	}
	for _, runs := range s.runs {
		slices.SortFunc(runs, func(a, b Run) int { return compareEnd(a, collectors.Position{Partition: b.Partition, Offset: b.Last}) })
	}
	return s
}

// Has reports whether a letter is in the set. Its stamp is in Unix milliseconds.
func (s *Set) Has(source collectors.SourceName, store string, at collectors.Position, stamp int64) bool {
	runs := s.runs[storeName{source, store}]
	i, _ := slices.BinarySearchFunc(runs, at, compareEnd)
	return i < len(runs) && runs[i].Has(at, stamp)
}

func compareEnd(r Run, at collectors.Position) int {
	return cmp.Or(cmp.Compare(r.Partition, at.Partition), cmp.Compare(r.Last, at.Offset))
}
