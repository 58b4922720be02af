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
func (d *decision) outdated(open *incident) bool {
	told := open.Told
	if told == nil || !aboutLetters(d.Rule.Signal) {
		return false
	}
	unnamed := func(id cause.ID) bool { return !slices.Contains(told.Causes, id) }
	// A rule on new causes says nothing of the depth.
	grown := d.Rule.Signal != rules.DLQNewCauses && d.backlog.Depth >= outdatingGrowth*max(1, told.Depth)
	return grown || slices.ContainsFunc(d.backlog.Causes, unnamed)
}

// noteTold remembers what a trigger says of the pending letters, beside the causes that earlier ones have named.
func (d *decision) noteTold(inc *incident) {
	if !aboutLetters(d.Rule.Signal) {
		return
	}
	var named []cause.ID
	if inc.Told != nil && !inc.Resolve {
		named = slices.DeleteFunc(slices.Clone(inc.Told.Causes), func(id cause.ID) bool { return slices.Contains(d.backlog.Causes, id) })
		named = named[max(0, len(named)-maxNamedCauses):]
	}
	inc.Told, d.alert.changed = &Backlog{Depth: d.backlog.Depth, Causes: slices.Concat(named, d.backlog.Causes)}, true
}
