package engine

import (
	"context"
	"log/slog"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/poll"
	"dlqwatch/internal/snapshot"
)

// Once reads every source to its end, and evaluates the rules as a process that starts from the state would.
// It pages nobody and stores nothing. A source that cannot be read is down in the snapshot, and no error.
// It adopts nothing: FindAdoptions does that beforehand.
// A rule with `for` can at most be pending. links and progress may be nil; progress is given each snapshot on the way.
func Once(ctx context.Context, cfg *config.Config, state State, log *slog.Logger, links Links, progress func(*snapshot.Snapshot)) (*snapshot.Snapshot, error) {
	open := func(source config.Source, plan collectors.Plan) (collectors.Source, error) {
		plan.Once, plan.Recovery = true, nil
		return source.Open(plan)
	}
	e, err := New(cfg.Frozen(), Options{Store: state.Store, Log: log, Open: open, DryRun: true, Links: links})
	if err != nil {
		return nil, err
	}
	defer e.stop()
	for !e.everySource((*poll.Health).CaughtUp) {
		select {
		case result := <-e.results:
			e.take(result, time.Now())
			e.publish(time.Now())
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if progress != nil {
			progress(e.Current())
		}
	}
	snap := e.Current()
	snap.Receivers, snap.DryRun = []snapshot.Receiver{}, false
	for _, f := range snap.Families {
		f.Incidents, f.Trend = nil, nil
	}
	return snap, nil
}
