// Package audit holds the configuration, and the real settings of stores and consumers, against the delivery policy.
//
// Sources describe themselves in the neutral terms of collectors.Settings. Each check is a pure function
// of those descriptions and the configuration.
package audit

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/fault"
	"dlqwatch/internal/snapshot"
)

// timeouts is the deadline of a description, in the source's timeouts: it asks more than a poll, and connects first.
const timeouts = 2

var errIndescribable = errors.New("this kind of source does not tell its settings")

type opener func(config.Source, collectors.Plan) (collectors.Source, error)

// description is all that one source told.
type description struct {
	collectors.Settings
	err error
}

// Auditor repeats an audit. The zero value is ready, and is not safe for concurrent use.
type Auditor struct {
	config *config.Config
	// halted keeps what was told by the sources that requests do harm to.
	halted map[collectors.SourceName]*description
}

// Run makes every check but those of Letters, and returns the findings in the order of Sort. It asks the sources
// in parallel, on connections of its own. A source that requests do harm to is not asked again until cfg is another.
func (a *Auditor) Run(ctx context.Context, cfg *config.Config, log *slog.Logger) []snapshot.Finding {
	if a.config != cfg {
		a.config, a.halted = cfg, map[collectors.SourceName]*description{}
	}
	all := maps.Clone(a.halted)
	var asking sync.WaitGroup
	for _, plan := range a.config.Plans() {
		if len(plan.Streams)+len(plan.DLQs) > 0 && a.halted[plan.Source] == nil {
			plan.Log = log.With("source", plan.Source)
			told := &description{}
			all[plan.Source] = told
			asking.Go(func() { told.Settings, told.err = a.describe(ctx, plan, config.Source.Open) })
		}
	}
	asking.Wait()
	for source, told := range all {
		if errors.Is(told.err, collectors.ErrHarmful) {
			a.halted[source] = told
		}
	}
	found := append(judge(a.config, all), unwatched(ctx, cfg, log, all)...)
	Sort(found)
	return found
}

// describe keeps a fault in the audit from ending the process that pages.
func (a *Auditor) describe(ctx context.Context, plan collectors.Plan, open opener) (settings collectors.Settings, err error) {
	err = fault.Catch(plan.Log, func() (err error) {
		settings, err = a.ask(ctx, plan, open)
		return err
	})
	return settings, err
}

func (a *Auditor) ask(ctx context.Context, plan collectors.Plan, open opener) (collectors.Settings, error) {
	source, err := open(a.config.Sources[plan.Source], plan)
	if err != nil {
		return collectors.Settings{}, err
	}
	defer source.Close()
	describer, ok := source.(collectors.Describer)
	if !ok {
		return collectors.Settings{}, errIndescribable
	}
	ctx, cancel := context.WithTimeout(ctx, timeouts*plan.Timeout)
	defer cancel()
	return describer.Describe(ctx, inquiry(a.config, plan.Source))
}

// inquiry asks a source only for what some check will use.
func inquiry(cfg *config.Config, source collectors.SourceName) (asked collectors.Inquiry) {
	for _, family := range cfg.Families {
		for _, stream := range family.Streams {
			asked.Erasures = asked.Erasures || stream.Source == source && family.Class.Guarantee().Immutable
		}
		for _, dlq := range family.DLQs {
			asked.Erasures = asked.Erasures || dlq.Source == source && family.Class.Guarantee().Immutable
			asked.Oldest = asked.Oldest || dlq.Source == source && family.MaxRetention > 0
		}
	}
	return asked
}
