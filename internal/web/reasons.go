package web

import (
	"cmp"
	"maps"
	"slices"

	"dlqwatch/internal/snapshot"
)

// reason is one bar of a DLQ's reasons.
type reason struct {
	Name            string
	Letters, Widest int64
}

// shownReasons is how many of a DLQ's reasons are not folded away.
const shownReasons = 5

// reasonBars is a DLQ's reasons, the commonest first.
type reasonBars struct {
	First, Rest []reason
	RestLetters int
}

func reasons(dlq snapshot.DLQ) reasonBars {
	var all []reason
	for _, name := range slices.Sorted(maps.Keys(dlq.Reasons)) {
		all = append(all, reason{Name: name, Letters: dlq.Reasons[name]})
	}
	all = sorted(all, func(a, b reason) int { return cmp.Compare(b.Letters, a.Letters) })
	for i := range all {
		all[i].Widest = all[0].Letters
	}
	shown := min(len(all), shownReasons)
	bars := reasonBars{First: all[:shown], Rest: all[shown:]}
	for _, r := range bars.Rest {
		bars.RestLetters += int(r.Letters)
	}
	return bars
}
