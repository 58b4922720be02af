package tally

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"dlqwatch/collectors"
)

// Status is what the collector knows of the store as a whole.
type Status struct {
	// Partial means that some pending letters may not have been added yet.
	Partial bool
	// Count is set when the letters cannot all be read or remembered. It gives an entry's depth from the
	// store's own counts, which is flagged as approximate for the reason Why. Oldest is then optional.
	Count  func(*collectors.DLQWatch) int64
	Why    string
	Oldest time.Time
	// Retention is how long the store keeps a letter after its stamp; 0 for ever.
	Retention time.Duration
	FillRatio *float64
	// Amend has the last word on each entry's reading.
	Amend func(*collectors.DLQWatch, *collectors.DLQ)
}

// Report returns each entry's present levels, and its events since the last report.
func (t *Tally) Report(now time.Time, status Status) ([]collectors.DLQ, []collectors.Problem) {
	var dlqs []collectors.DLQ
	var problems []collectors.Problem
	for _, e := range t.entries {
		// A store's counts say nothing of which letters are unclaimed.
		counted := status.Count != nil && e != t.unassigned
		if !status.Partial {
			e.settle(status.Count == nil && !e.overflowed)
		}
		if e == t.unassigned && !e.hadLetter {
			continue
		}
		dlq := e.report(now, status, counted)
		if status.Count != nil || e.overflowed {
			problems = append(problems, e.watch.Problem(t.store.Name, collectors.Approximate, cmp.Or(status.Why, t.overLimit())))
		}
		if status.Amend != nil {
			status.Amend(e.watch, &dlq)
		}
		dlq.Unread = dlq.Pending > int64(e.held)
		dlqs = append(dlqs, dlq)
	}
	return dlqs, problems
}

func (t *Tally) overLimit() string {
	return fmt.Sprintf("more than %d letters are pending, so reasons, keys and age cover only some; "+
		"deal with them or raise limits.pending_letters", t.limit)
}

// settle ends the work that waits for the store to have been read whole.
func (e *entry) settle(allRead bool) {
	e.settleAbsences(e.store.Gone, allRead)
	e.known, e.wasAbsent = true, false
	if allRead {
		e.sightings.dropEmpty(e.ledgers)
	}
}

func (e *entry) report(now time.Time, status Status, counted bool) collectors.DLQ {
	e.mergeKeys()
	dlq := collectors.DLQ{
		Family:       e.watch.Family,
		Name:         e.watch.Label(e.store.Name),
		Partial:      status.Partial || (!counted && (e.overflowed || status.Count != nil)),
		Unresolvable: e.store.NeedsResolver && e.watch.ResolvedBy == "",
		Pending:      int64(e.held),
		FillRatio:    status.FillRatio,
		Reasons:      maps.Clone(e.kinds.letters),
		Keys:         e.keys,
		Newest:       e.newest.list(),
		Signals:      e.kinds.signalLevels(e.watch.Signals),
		Events:       e.events,
	}
	e.events = collectors.DLQEvents{}

	oldest := never
	for _, l := range e.ledgers {
		oldest = oldest.and(l.earliest())
	}
	if counted {
		dlq.Pending = max(dlq.Pending, status.Count(e.watch))
		if status.Oldest.Unix() > 0 {
			oldest = oldest.and(times{tickOf(status.Oldest), tickOf(status.Oldest)})
		}
	}
	switch {
	case dlq.Pending == 0:
		dlq.OldestAge = new(time.Duration(0))
	case oldest != never:
		dlq.OldestAge = new(max(0, now.Sub(oldest.failed.time())))
		if status.Retention > 0 {
			dlq.ExpiresIn = new(max(0, status.Retention-max(0, now.Sub(oldest.stamp.time()))))
		}
	}
	return dlq
}

// Problems gives each entry a problem of the whole store. Whatever is Found in a store
// that was Missing is an arrival.
func (t *Tally) Problems(kind collectors.ProblemKind, detail string) []collectors.Problem {
	var problems []collectors.Problem
	for _, e := range t.entries {
		e.wasAbsent = e.wasAbsent || kind == collectors.Missing
		if e != t.unassigned || e.hadLetter {
			problems = append(problems, e.watch.Problem(t.store.Name, kind, detail))
		}
	}
	return problems
}
