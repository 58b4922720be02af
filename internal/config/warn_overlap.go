package config

import (
	"fmt"
	"reflect"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
)

// maxOverlapTests bounds the search where a thousand entries are on one store, or have patterns without a telling literal.
const maxOverlapTests = 300_000

// writtenDLQ is an entry of `dlqs` with its place in the file.
type writtenDLQ struct {
	*DLQ
	node *decode.Node
	// example is the name of a store that the entry covers, or empty if none is known.
	example string
	// literals are in the name of every store that the entry's pattern matches.
	literals []string
}

// warnOfOverlaps names the entries of different families that claim the same letters, each of which then pages twice.
// It gives an entry one warning, however many others it overlaps.
func (r *resolver) warnOfOverlaps() {
	type store struct {
		source collectors.SourceName
		name   string
	}
	named := map[store][]int{}
	examples, tests := indexExamples(r.dlqs), 0
	for i, entry := range r.dlqs {
		var candidates []int
		if entry.Pattern == nil {
			at := store{entry.Source, comparableName(entry.Kind, entry.Store)}
			candidates, named[at] = named[at], append(named[at], i)
		} else {
			candidates = examples.containing(entry.literals)
		}
		if tests += len(candidates); tests > maxOverlapTests {
			r.Warnf(entry.node, "this entry and the %d after it have not been checked for claiming the same letters as others, "+
				"since too many share a store or have patterns that are alike: start each pattern with its team's own prefix", len(r.dlqs)-i-1)
			return
		}
		var overlapped []writtenDLQ
		for _, j := range candidates {
			// Of two patterns that cover each other's example, the later one gets the warning.
			other := r.dlqs[j]
			meets := entry.Pattern == nil ||
				entry.coversExampleOf(other) && (other.Pattern == nil || j < i || !other.coversExampleOf(entry))
			if meets && entry.Family != other.Family && entry.sharesLettersWith(other.DLQ) {
				overlapped = append(overlapped, other)
			}
		}
		if len(overlapped) > 0 {
			r.warnOfOverlap(entry, overlapped)
		}
	}
}

func (r *resolver) warnOfOverlap(entry writtenDLQ, others []writtenDLQ) {
	whose := fmt.Sprintf("`%s` (%s)", others[0].Family, r.Where(others[0].node))
	if len(others) > 1 {
		whose += fmt.Sprintf(" and of %d more", len(others)-1)
	}
	advice := "narrow one of them to its own letters, or remove it"
	if entry.Pattern != nil {
		advice = "narrow the pattern or, to cover the DLQs that no family claims, use `adopt` in its place"
	}
	r.Warnf(entry.node, "this claims the same letters as an entry of %s, so each of them pages twice: %s", whose, advice)
}

func (w writtenDLQ) coversExampleOf(other writtenDLQ) bool {
	return w.Source == other.Source && other.example != "" && w.Covers(other.example)
}

// sharesLettersWith is for an entry on the same store. Two that have different conditions are taken to divide it.
func (d *DLQ) sharesLettersWith(other *DLQ) bool {
	if own, compares := d.Options.(collectors.Comparable); compares && !own.Overlaps(other.Options) {
		return false
	}
	return len(d.Match) == 0 || len(other.Match) == 0 || reflect.DeepEqual(d.Match, other.Match)
}

// noteDLQs keeps a family's entries for warnOfOverlaps.
func (f *familyResolver) noteDLQs() {
	if len(f.family.DLQs) != len(f.spec.DLQs) {
		return // Some name a variable that is not set here.
	}
	for i := range f.family.DLQs {
		dlq := &f.family.DLQs[i]
		entry := writtenDLQ{DLQ: dlq, node: f.spec.DLQs[i].node, example: dlq.Store}
		if dlq.Pattern != nil {
			entry.example, entry.literals = describePattern(dlq.Pattern)
		}
		f.dlqs = append(f.dlqs, entry)
	}
}
