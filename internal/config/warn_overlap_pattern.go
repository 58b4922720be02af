package config

import (
	"index/suffixarray"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// describePattern returns a name that a pattern matches, or "" if none is found, and some texts that every such name has in it.
func describePattern(pattern *regexp.Regexp) (example string, literals []string) {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return "", nil
	}
	if example = shortMatch(tree); !pattern.MatchString(example) {
		example = ""
	}
	return example, requiredLiterals(tree)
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

func requiredLiterals(tree *syntax.Regexp) (literals []string) {
	switch tree.Op {
	case syntax.OpLiteral:
		return []string{string(tree.Rune)}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, part := range tree.Sub {
			literals = append(literals, requiredLiterals(part)...)
		}
		return literals
	default:
		return nil
	}
}

// exampleIndex finds the entries whose example has some text in it, in any case, so that a pattern need not be tried on all.
type exampleIndex struct {
	text *suffixarray.Index
	// ends has where each entry's example ends in the text.
	ends []int
}

func indexExamples(entries []writtenDLQ) (index exampleIndex) {
	var text []byte
	for _, entry := range entries {
		text = append(append(text, strings.ToLower(entry.example)...), 0)
		index.ends = append(index.ends, len(text)-1)
	}
	index.text = suffixarray.New(text)
	return index
}

// containing returns, in order, the numbers of the entries that have the rarest of some literals. Without any, that is all entries.
func (x exampleIndex) containing(literals []string) []int {
	// A search stops at so many hits, which keeps a literal that all entries share from costing much.
	for most := 16; most < 4*len(x.ends) && len(literals) > 0; most *= 4 {
		for _, literal := range literals {
			if hits := x.text.Lookup([]byte(strings.ToLower(literal)), most); len(hits) < most {
				for i, at := range hits {
					hits[i], _ = slices.BinarySearch(x.ends, at)
				}
				slices.Sort(hits)
				return slices.Compact(hits)
			}
		}
	}
	all := make([]int, len(x.ends))
	for i := range all {
		all[i] = i
	}
	return all
}
