package adopt

import (
	"context"
	"errors"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// Find makes the adoptions that a process would which started from a checkpoint, and returns them with those that it had.
// Beside an error they are incomplete.
func Find(ctx context.Context, cfg *config.Config, plan collectors.Plan, from collectors.Checkpoint) (Records, error) {
	var finder *Finder
	opened, err := cfg.Sources[plan.Source].Open(plan)
	if err == nil {
		opened, finder, err = Extend(opened, cfg, plan.Source)
	}
	if err != nil {
		return RecordsIn(from), err
	}
	defer opened.Close()
	for reading := (collectors.Reading{CatchingUp: true}); err == nil && reading.CatchingUp; {
		step, cancel := context.WithTimeout(ctx, plan.Timeout)
		reading, from, err = finder.Collect(step, from)
		cancel()
		if err == nil && !reading.CatchingUp && len(reading.Problems) > 0 {
			err = errors.New(reading.Problems[0].Detail)
		}
	}
	return RecordsIn(from), err
}
