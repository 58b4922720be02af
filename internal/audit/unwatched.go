package audit

import (
	"context"
	"log/slog"
	"sync"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/fault"
	"dlqwatch/internal/snapshot"
)

var wantWatched = want(snapshot.UnwatchedCheck, "a family watches every DLQ")

// Unwatched lists every source, and finds the stores that look like DLQs and that nothing claims. Each is a gap.
// A source that cannot be listed gets one unknown finding. Only the process that runs the family `unassigned` has findings.
func Unwatched(ctx context.Context, cfg *config.Config, log *slog.Logger) []snapshot.Finding {
	return unwatched(ctx, cfg, log, nil)
}

// unwatched does not ask the sources that have just failed to describe themselves.
func unwatched(ctx context.Context, cfg *config.Config, log *slog.Logger, told map[collectors.SourceName]*description) []snapshot.Finding {
	family := cfg.Family(collectors.Unassigned)
	if family == nil {
		return nil
	}
	var (
		all     findings
		mu      sync.Mutex
		listing sync.WaitGroup
	)
	for name, source := range cfg.Sources {
		if source.Kind.Discovery == nil {
			continue
		}
		listing.Go(func() {
			var stores []collectors.FoundStore
			var err error
			if told[name] != nil {
				err = told[name].err
			}
			if err == nil {
				stores, err = list(ctx, source, cfg.EmptyPlan(name, log))
			}
			mu.Lock()
			defer mu.Unlock()
			all.addUnwatched(cfg, family, name, stores, err)
		})
	}
	listing.Wait()
	Sort(all)
	return all
}

func list(ctx context.Context, settings config.Source, plan collectors.Plan) (stores []collectors.FoundStore, err error) {
	err = fault.Catch(plan.Log, func() error {
		source, err := settings.Open(plan)
		if err != nil {
			return err
		}
		defer source.Close()
		discoverer, err := collectors.AsDiscoverer(source)
		if err != nil {
			return err
		}
		estate, err := discoverer.List(ctx)
		stores = estate.Stores
		return err
	})
	return stores, err
}

func (all *findings) addUnwatched(cfg *config.Config, family *config.Family, source collectors.SourceName, stores []collectors.FoundStore, err error) {
	if err != nil {
		all.add(family, source, collectors.DLQResource("*"), wantWatched.unknown(err))
		return
	}
	gap := wantWatched
	gap.result, gap.found = snapshot.Gap, "it looks like a DLQ, and no family watches it"
	gap.mend = "add it to a family's `dlqs`, or have every such store watched with `adopt: [{source: " + string(source) + "}]`"
	if cfg.Adopter(source) != nil {
		gap.mend = "add it to a family's `dlqs`, or see why `adopt` leaves it: its `pattern`, its `exclude`, or `limits.adopted_families`"
	}
	names := cfg.Unwatched(source, stores)
	for _, name := range names[:min(len(names), cfg.Limits.Streams)] {
		all.add(family, source, collectors.DLQResource(name), gap)
	}
}
