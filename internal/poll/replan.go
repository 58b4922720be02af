package poll

import (
	"context"

	"dlqwatch/collectors"
)

// The DLQs of a running source change in two steps, so that no reading is made under one plan and taken under another.
// HaltLetters brings the letter lane to rest, which it tells with a Halted result. ResumeLetters gives it the new plan.

// replan is what a halted lane goes on with.
type replan struct {
	plan    collectors.Plan
	changed func(store string) bool
}

// CanReplan reports whether ResumeLetters may be given other DLQs.
func (r *Runner) CanReplan() bool { return r.replanner != nil }

// HaltLetters has the letter lane send a Halted result once its present read is over, and then wait for ResumeLetters or Stop.
func (r *Runner) HaltLetters() {
	r.haltWanted.Store(true)
	r.WakeLetters()
}

// ResumeLetters answers a Halted result. The lane reads at once, with the DLQs of the plan. Only the stores
// that have changed are opened anew: the others keep their books, and the source keeps its connections.
func (r *Runner) ResumeLetters(dlqs []collectors.DLQWatch, changed func(store string) bool) {
	plan := r.Plan
	plan.DLQs = dlqs
	r.resumed <- replan{plan, changed}
}

// haltIfWanted reports whether the lane has halted.
func (r *Runner) haltIfWanted(ctx context.Context, lane collectors.Lane) bool {
	if lane != collectors.LetterLane || !r.haltWanted.Swap(false) {
		return false
	}
	r.send(ctx, Result{From: r, Lane: lane, Halted: true})
	select {
	case next := <-r.resumed:
		if r.CanReplan() {
			r.replanner.Replan(next.plan, next.changed)
			r.Ledger.Replan(next.plan.DLQs, next.changed)
			r.withoutDLQs = len(next.plan.DLQs) == 0
		}
	case <-ctx.Done():
	}
	return true
}

// active returns the collector that a lane is to call now.
func (r *Runner) active(lane collectors.Lane, collector collectors.Collector) collectors.Collector {
	if lane == collectors.LetterLane && r.withoutDLQs {
		return idle{}
	}
	return collector
}

// idle stands in for a letter lane that has no DLQ yet.
type idle struct{}

func (idle) Collect(_ context.Context, from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint, error) {
	return collectors.Reading{}, from, nil
}
