package decision

import (
	"encoding/binary"
	"iter"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/varint"
)

// Letters is some letters of one store.
type Letters struct {
	Source collectors.SourceName `json:"source"`
	Kind   string                `json:"kind"`
	Store  string                `json:"store"`
	// OtherSources lists the other sources that were configured. When Source is gone, as after a rename,
	// the letters are those of whichever source has the store now, and that is never one of these.
	OtherSources []collectors.SourceName `json:"other_sources,omitempty"`
	Runs         Runs                    `json:"runs"`
}

// AreIn reports whether the letters are those of a store. configured lists every source that there is now.
func (l *Letters) AreIn(source collectors.SourceName, kind, store string, configured []collectors.SourceName) bool {
	renamed := !slices.Contains(configured, l.Source) && !slices.Contains(l.OtherSources, source)
	return l.Kind == kind && l.Store == store && (l.Source == source || renamed)
}

// Run is letters at consecutive offsets of one partition. A row of a table is a run of its own.
type Run struct {
	Partition   int32
	First, Last uint64
	// Oldest and Newest bound the letters' stamps, in Unix milliseconds. They tell the letters
	// from those that a store holds at the same offsets after it was made anew.
	Oldest, Newest int64
}

// Has reports whether a letter is in the run.
func (r *Run) Has(at collectors.Position, stamp int64) bool {
	return at.Partition == r.Partition && r.First <= at.Offset && at.Offset <= r.Last && r.Oldest <= stamp && stamp <= r.Newest
}

// Runs is a list of runs as five varints each: the partition, the first offset less the last of the run before,
// the last offset less the first, the oldest stamp less that of the run before, and the newest stamp less the oldest.
type Runs []byte

// All yields the runs in the order in which they were added.
func (r Runs) All() iter.Seq[Run] {
	return func(yield func(Run) bool) {
		var run Run
		for in := varint.NewReader(r); in.More(); {
			partition, first := int32(in.Int()), run.Last+uint64(in.Int())
			last, oldest := first+uint64(in.Int()), run.Oldest+in.Int()
			run = Run{partition, first, last, oldest, oldest + in.Int()}
			if in.Short() || !yield(run) {
				return
			}
		}
	}
}

// RunBuilder joins letters into runs. It takes them in any order, but only ascending ones are joined.
type RunBuilder struct {
	encoded Runs
	before  Run
	open    *Run
}

// Add adds a letter with its stamp in Unix milliseconds.
func (b *RunBuilder) Add(at collectors.Position, stamp int64) {
	if r := b.open; r != nil && r.Partition == at.Partition && r.Last < at.Offset && at.Offset == r.Last+1 {
		r.Last, r.Oldest, r.Newest = at.Offset, min(r.Oldest, stamp), max(r.Newest, stamp)
		return
	}
	b.Runs()
	b.open = &Run{at.Partition, at.Offset, at.Offset, stamp, stamp}
}

// Runs returns all that has been added.
func (b *RunBuilder) Runs() Runs {
	if r := b.open; r != nil {
		for _, n := range [...]int64{int64(r.Partition), int64(r.First - b.before.Last), int64(r.Last - r.First), r.Oldest - b.before.Oldest, r.Newest - r.Oldest} {
			b.encoded = binary.AppendVarint(b.encoded, n)
		}
		b.before, b.open = *r, nil
	}
	return b.encoded
}
