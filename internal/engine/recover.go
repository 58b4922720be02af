package engine

import (
	"context"
	"maps"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/poll"
	"dlqwatch/internal/recovery"
)

// takeEvidence gives the tracker a reading. What that changes is put in the store in the same step as the reading's checkpoint.
func (e *Engine) takeEvidence(result *poll.Result) {
	e.recovery.Take(recovery.Report{
		Source: result.From.Plan.Source, Lane: result.Lane, Started: result.Started,
		Reading: &result.Reading, Changes: &result.Changes, Failed: result.Err != nil || result.Outdated(),
	})
	e.followTracker()
}

// followTracker stores the tracker's changes, and has the streams read that it waits for.
func (e *Engine) followTracker() {
	for key, data := range e.recovery.Changes() {
		e.options.Store.Put(recovery.Section, key, data)
	}
	for _, name := range e.recovery.TrafficWanted() {
		if s := e.sources[name]; s != nil {
			s.runner.Wake(collectors.TrafficLane)
		}
	}
}

// settleByEvidence logs the tracker's conclusions as decisions. That reads records, so it runs beside the engine, one job at a time.
func (e *Engine) settleByEvidence(ctx context.Context) {
	e.recovery.Tick()
	e.followTracker()
	if e.settling || e.awaitsEarlierDecisions() {
		return
	}
	conclusions := e.recovery.Conclude()
	if len(conclusions) == 0 {
		return
	}
	var ledgers []*ledger.Ledger
	for _, name := range slices.Sorted(maps.Keys(e.sources)) {
		ledgers = append(ledgers, e.sources[name].runner.Ledger)
	}
	e.settling = true
	e.start(func() func() {
		if err := e.recordConclusions(ctx, conclusions, ledgers); err != nil && ctx.Err() == nil {
			e.options.Log.Warn("Letters that have recovered could not be ended, and are tried again in a minute", "err", err)
		}
		return func() { e.settling = false }
	})
}

// awaitsEarlierDecisions reports whether recoveries have to wait for the journal. At a start, older letters have yet to page.
// While the copy has a gap, a recovery would be ordered after an undo that it knows nothing of.
func (e *Engine) awaitsEarlierDecisions() bool {
	follower := e.journal.follower.Load()
	return e.journal.awaited.Load() || (follower != nil && follower.HasGap())
}

func (e *Engine) recordConclusions(ctx context.Context, conclusions []recovery.Conclusion, ledgers []*ledger.Ledger) error {
	var entries []decision.Entry
	order := e.options.Store.OrderAfterLog() // So an undo that this process has yet to learn of comes later, and overrules the evidence.
	for _, c := range conclusions {
		records, err := e.options.Store.Records(slices.Sorted(maps.Keys(c.Records)))
		if err != nil || ctx.Err() != nil {
			return err
		}
		selected := ledger.Selected{Settlement: decision.Settlement{Family: c.Family, Ending: c.Ending, Evidence: &c.Evidence}}
		for _, books := range ledgers {
			books.SelectRecords(records, c.Records, &selected)
		}
		if selected.Count > 0 {
			entries = append(entries, decision.Entry{ID: decision.NewID(), Time: e.wallClock(), Order: order, Settlement: &selected.Settlement})
		}
	}
	return e.Record(ctx, entries...)
}
