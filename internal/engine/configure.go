package engine

import (
	"context"
	"fmt"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/family"
	"dlqwatch/rules"
)

type reload struct {
	config *config.Config
	err    error
	done   chan<- error
}

// Reload changes to the configuration that load returns, and keeps counters, positions and open incidents.
// After an error the old configuration keeps running.
func (e *Engine) Reload(ctx context.Context, load func() (*config.Config, error)) error {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	done := make(chan error, 1)
	cfg, err := load()
	select {
	case e.reloads <- reload{cfg, err, done}:
		return <-done
	case <-e.stopped:
		return errStopping
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *Engine) reload(request reload, now time.Time) {
	e.waitingReload = &request
	if request.err == nil && e.haltForReload(request.config) {
		e.haltDeadline = time.After(haltWait)
	} else {
		e.finishReload(now)
	}
}

func (e *Engine) finishReload(now time.Time) {
	request := e.waitingReload
	e.waitingReload, e.haltDeadline = nil, nil
	err := request.err
	if err == nil {
		err = e.configure(request.config, now)
	}
	e.reloadFailed = err != nil
	if e.reloadFailed {
		e.options.Log.Error("The reload failed: the old configuration keeps running", "err", err)
		e.applyAdoptions(now)
	} else {
		e.options.Log.Info("The configuration was reloaded")
	}
	e.publish(now)
	request.done <- err
}

// configure changes nothing when it fails.
func (e *Engine) configure(cfg *config.Config, now time.Time) error {
	client, err := alerts.NewClient(cfg.Receivers, e.options.Log)
	if err != nil {
		return err
	}
	heartbeatClient, err := cfg.Heartbeat.HTTP.Client()
	if err != nil {
		return fmt.Errorf("the heartbeat's HTTP settings: %w", err)
	}
	cfg = e.withStoredAdoptions(cfg)
	plans := cfg.Plans()
	opened, err := e.openChanged(cfg, plans)
	if err != nil {
		return err
	}

	if e.config != nil {
		e.client.Close()
		e.heartbeat.client.CloseIdleConnections()
	}
	e.config, e.client, e.heartbeat.client = cfg, client, heartbeatClient
	e.warnOfFilesThatWent()
	e.warnOfSilencedNamesThatWent(now)
	e.followAdoptions()
	e.noteLastListings(plans, opened)
	e.followJournal()
	e.setRoutingKeys(readRoutingKeys(client, cfg))
	e.watch(plans, opened, e.pager.Configure, now)
	e.audit.due = time.Time{}
	e.evaluateAll(now)
	return nil
}

// watch brings the sources, the families and the stored state in line with the configuration. It is all that an adoption changes.
func (e *Engine) watch(plans []collectors.Plan, opened map[collectors.SourceName]*openedSource, configurePager func(alerts.Config), now time.Time) {
	e.followSources(plans, now)
	e.recovery.Configure(e.config)
	e.noteForeignClaims(now)
	e.replaceSources(plans, opened)
	e.replaceFamilies(plans, opened)
	paging := alerts.ConfigOf(e.config)
	e.departing = e.findDeparting()
	paging.Departing = e.departing
	paging.Silences = e.silences.join(e.config.Silences, now)
	paging.SharesPosts = e.sharesPosts()
	configurePager(paging)
	e.finishDepartures()
	e.dropUnconfiguredState()
	e.storeInstance(plans)
	e.options.Store.SetRetention(retentionOf(e.config))
}

func (e *Engine) replaceFamilies(plans []collectors.Plan, opened map[collectors.SourceName]*openedSource) {
	before := map[collectors.Family]*watchedFamily{}
	for _, w := range e.families {
		before[w.settings.Name] = w
	}
	e.families = nil
	for _, settings := range e.config.Families {
		w := before[settings.Name]
		// An adoption leaves the other families as they are, apart from `unassigned`, which reads every store.
		if w != nil && w.settings == settings && len(opened) == 0 && settings.Name != collectors.Unassigned {
			e.families = append(e.families, w)
			continue
		}
		if w == nil {
			w = &watchedFamily{
				readings:  family.New(settings.Name, e.options.Store.Get(familySection, string(settings.Name)), e.options.Log),
				evaluator: rules.NewEvaluator(settings.Rules, e.storedRules(settings.Name)),
			}
		} else {
			w.evaluator.Reload(settings.Rules)
		}
		unread := func(name collectors.SourceName) bool {
			return opened[name] != nil || dlqsEdited(w.settings, settings, name)
		}
		w.readings.Configure(plans, readableSignals(settings), unread)
		w.setSettings(e.config, settings, e.options.Links)
		e.families = append(e.families, w)
	}
}

func readableSignals(f *config.Family) rules.Kinds {
	readable := rules.Kinds{}
	signals := rules.BuiltInSignals()
	for _, own := range f.Signals {
		signals = append(signals, rules.Signal(own.Name))
	}
	for _, signal := range signals {
		if f.Reads(signal) {
			readable[signal], _ = f.Kinds.Of(signal)
		}
	}
	return readable
}
