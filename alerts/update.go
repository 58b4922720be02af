package alerts

import (
	"slices"
	"time"

	"dlqwatch/internal/cause"
	"dlqwatch/rules"
)

const (
	// updateAfter is the least time between a trigger and one that brings it up to date, unless the rule sets `repeat_after`.
	updateAfter = 30 * time.Second
	// outdatingGrowth is the factor by which the depth must grow to outdate a page.
	outdatingGrowth = 10
	// maxNamedCauses bounds the causes that an incident remembers having named. The earliest are forgotten.
	maxNamedCauses = 500
)

// Backlog is the part of a page about pending letters that is worth another trigger when it changes.
type Backlog struct {
	Depth  int64      `json:"depth"`
	Causes []cause.ID `json:"causes,omitempty"`
	// Partial means that some DLQ has not been read to its end.
	Partial bool `json:"-"`
}

// outdated reports whether an incident's triggers have fallen far behind the pending letters.
func (e *evaluation) outdated(open *incident) bool {
	reported := open.Reported
	if reported == nil || !aboutLetters(e.Rule.Signal) {
		return false
	}
	unnamed := func(id cause.ID) bool { return !slices.Contains(reported.Causes, id) }
	// A rule on new causes says nothing of the depth.
	grown := e.Rule.Signal != rules.DLQNewCauses && e.backlog.Depth >= outdatingGrowth*max(1, reported.Depth)
	return grown || slices.ContainsFunc(e.backlog.Causes, unnamed)
}

// noteReported remembers what a trigger says of the pending letters, beside the causes that earlier ones have named.
func (e *evaluation) noteReported(inc *incident) {
	if !aboutLetters(e.Rule.Signal) {
		return
	}
	var named []cause.ID
	if inc.Reported != nil && !inc.Resolve {
		named = slices.DeleteFunc(slices.Clone(inc.Reported.Causes), func(id cause.ID) bool { return slices.Contains(e.backlog.Causes, id) })
		named = named[max(0, len(named)-maxNamedCauses):]
	}
	inc.Reported, e.alert.changed = &Backlog{Depth: e.backlog.Depth, Causes: slices.Concat(named, e.backlog.Causes)}, true
}

// aboutLetters reports whether a rule on this signal fires because of the family's pending letters.
func aboutLetters(signal rules.Signal) bool {
	return signal.MeasuresPendingLetters() || signal == rules.DLQFillRatio || signal == rules.DLQNewCauses
}
