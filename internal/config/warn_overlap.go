package config

import (
	"fmt"
	"reflect"
	"regexp/syntax"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
)

// maxOverlapTests bounds the search on an estate with thousands of patterns, each of which could be tried against every other.
const maxOverlapTests = 300_000

// writtenDLQ is an entry of `dlqs` with its place in the file.
type writtenDLQ struct {
	*DLQ
	node *decode.Node
	// example is the name of a store that the entry covers, or empty if none is known.
	example string
}

// warnOfOverlaps names the entries of different families that claim the same letters, each of which then pages twice.
// It gives an entry one warning, however many others it overlaps.
func (r *resolver) warnOfOverlaps() {
	type store struct {
		source collectors.SourceName
		name   string
	}
	named := map[store][]writtenDLQ{}
	tests := 0
	for i, entry := range r.dlqs {
		others := r.dlqs
		if entry.Pattern == nil {
			at := store{entry.Source, comparableName(entry.Kind, entry.Store)}
			others, named[at] = named[at], append(named[at], entry)
		}
		if tests += len(others); tests > maxOverlapTests {
			return
		}
		var overlapped []writtenDLQ
		for j, other := range others {
			// Of two patterns that cover each other's example, the later one gets the warning.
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
		f.dlqs = append(f.dlqs, writtenDLQ{dlq, f.spec.DLQs[i].node, exampleOf(dlq.Target)})
	}
}

func exampleOf(target collectors.Target) string {
	if target.Pattern == nil {
		return target.Store
	}
	tree, err := syntax.Parse(target.Pattern.String(), syntax.Perl)
	if err != nil {
		return ""
	}
	if example := shortMatch(tree); target.Covers(example) {
		return example
	}
	return ""
}

// shortMatch returns a text that a pattern is likely to match.
func shortMatch(tree *syntax.Regexp) string {
	switch tree.Op {
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase != 0 {
			return strings.ToLower(string(tree.Rune))
		}
		return string(tree.Rune)
	case syntax.OpCharClass:
		return string(tree.Rune[:min(1, len(tree.Rune))])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "."
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return shortMatch(tree.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(shortMatch(tree.Sub[0]), tree.Min)
	case syntax.OpConcat:
		var text strings.Builder
		for _, part := range tree.Sub {
			text.WriteString(shortMatch(part))
		}
		return text.String()
	default:
		return ""
	}
}
