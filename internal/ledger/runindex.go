package ledger

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"sort"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/varint"
)

// pageRuns is how many runs a lookup may have to decode to find one.
const pageRuns = 16

// runIndex finds the settlements that name a letter. Each row of a table is a run of its own, so the runs are kept
// encoded, in a quarter of the memory. The zero value is empty.
type runIndex struct {
	settlements []*settlement
	partitions  map[int32]*runPages
}

// settledRun is a run with the place of its settlement in the index.
type settledRun struct {
	decision.Run
	by int64
}

// runPages has the runs of one partition. They may overlap, and are in the order of their first offsets unless unsorted is set.
type runPages struct {
	pages    []runPage
	unsorted bool
	// latest is the last run of the last page, and inPage is how many that page has.
	latest settledRun
	inPage int
}

type runPage struct {
	// first is the first offset of its first run. reach is the highest offset of its runs and of those in earlier pages.
	first, reach uint64
	// runs has five varints for each: its first offset and its oldest stamp, each less that of the run before,
	// its last offset and its newest stamp, each less its own first, and its settlement.
	runs []byte
}

// add is to be followed by sort before the next lookup.
func (x *runIndex) add(by *settlement, run decision.Run) {
	if n := len(x.settlements); n == 0 || x.settlements[n-1] != by {
		x.settlements = append(x.settlements, by)
	}
	if x.partitions == nil {
		x.partitions = map[int32]*runPages{}
	}
	if x.partitions[run.Partition] == nil {
		x.partitions[run.Partition] = &runPages{}
	}
	x.partitions[run.Partition].add(settledRun{run, int64(len(x.settlements) - 1)})
}

func (p *runPages) add(r settledRun) {
	p.unsorted = p.unsorted || r.First < p.latest.First
	if p.inPage%pageRuns == 0 {
		next := runPage{first: r.First}
		if n := len(p.pages); n > 0 {
			full := &p.pages[n-1]
			full.runs, next.reach = bytes.Clone(full.runs), full.reach // The copy has no spare room.
		}
		p.pages, p.latest, p.inPage = append(p.pages, next), settledRun{}, 0
	}
	page := &p.pages[len(p.pages)-1]
	for _, n := range [...]int64{int64(r.First - p.latest.First), r.Oldest - p.latest.Oldest, int64(r.Last - r.First), r.Newest - r.Oldest, r.by} {
		page.runs = binary.AppendVarint(page.runs, n)
	}
	page.reach, p.latest = max(page.reach, r.Last), r
	p.inPage++
}

func (p *runPage) all(partition int32) iter.Seq[settledRun] {
	return func(yield func(settledRun) bool) {
		r := settledRun{Run: decision.Run{Partition: partition}}
		for in := varint.NewReader(p.runs); in.More(); {
			r.First, r.Oldest = r.First+uint64(in.Int()), r.Oldest+in.Int()
			r.Last, r.Newest, r.by = r.First+uint64(in.Int()), r.Oldest+in.Int(), in.Int()
			if !yield(r) {
				return
			}
		}
	}
}

// sort decodes one partition at a time.
func (x *runIndex) sort() {
	var runs []settledRun
	for partition, p := range x.partitions {
		if !p.unsorted {
			continue
		}
		runs = runs[:0]
		for i := range p.pages {
			runs = slices.AppendSeq(runs, p.pages[i].all(partition))
		}
		slices.SortFunc(runs, func(a, b settledRun) int { return cmp.Compare(a.First, b.First) })
		*p = runPages{}
		for _, r := range runs {
			p.add(r)
		}
	}
}

// covering returns the settlements that name a letter, in the order that every process gives them.
func (x *runIndex) covering(at collectors.Position, stamp int64) (found []*settlement) {
	p := x.partitions[at.Partition]
	if p == nil {
		return nil
	}
	past := sort.Search(len(p.pages), func(i int) bool { return p.pages[i].first > at.Offset })
	for i := past - 1; i >= 0 && p.pages[i].reach >= at.Offset; i-- {
		for r := range p.pages[i].all(at.Partition) {
			if r.Has(at, stamp) {
				found = append(found, x.settlements[r.by])
			}
		}
	}
	slices.SortFunc(found, func(a, b *settlement) int { return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.id, b.id)) })
	return found
}
