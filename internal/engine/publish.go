package engine

import (
	"maps"
	"slices"
	"time"

	"dlqwatch/internal/config"
	"dlqwatch/internal/poll"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

func (e *Engine) publish(now time.Time) {
	snap := &snapshot.Snapshot{
		Name:             e.config.Name,
		Time:             now,
		Ready:            e.everySource((*poll.Health).Tried),
		DryRun:           e.options.DryRun,
		ReloadSuccessful: !e.reloadFailed,
		StateWritable:    e.options.Store.Writable(),
		Coverage:         e.audit.coverage,
		Receivers:        e.pager.Receivers(),
		Silences:         e.showSilences(now),
		Journal:          e.showJournal(),
	}
	for _, name := range slices.Sorted(maps.Keys(e.sources)) {
		snap.Sources = append(snap.Sources, e.sources[name].health.Status())
	}
	for _, w := range e.families {
		if w.worthShowing() {
			snap.Families = append(snap.Families, w.shown)
		}
	}
	e.currentConfig.Store(e.config)
	e.current.Store(snap)
}

// worthShowing leaves out a family that nobody asked for while it is only noise: `unassigned` where every letter
// has a family, and an adopter's own while adoption works.
func (w *watchedFamily) worthShowing() bool {
	if w.settings.Adopts != "" {
		return len(w.shown.Problems)+len(w.shown.Incidents) > 0 || slices.ContainsFunc(w.shown.Rules, func(r snapshot.Rule) bool { return r.Firing })
	}
	return w.settings.Configured || len(w.shown.DLQs) > 0
}

func (w *watchedFamily) setSettings(cfg *config.Config, settings *config.Family, links Links) {
	w.settings, w.dashboardURL = settings, dashboardURL(cfg, links, settings.Name, time.Time{})
	w.sources = cfg.SourcesOf(settings)
	w.tests = map[rules.Name]string{}
	for name, rule := range settings.Rules {
		if rule.IsEnabled() {
			w.tests[name] = rule.Test()
		}
	}
}

func (e *Engine) show(w *watchedFamily, verdicts []rules.Verdict, now time.Time) *snapshot.Family {
	f := w.settings
	out := w.readings.View(now)
	out.Class, out.Criticality, out.Owner = string(f.Class), string(f.Criticality), f.Owner
	out.RunbookURL, out.DashboardURL, out.Adopted = f.RunbookURL, w.dashboardURL, f.AdoptedBy != ""
	out.Incidents, out.Findings = e.pager.Incidents(f.Name), e.audit.byFamily[f.Name]
	out.Rules = make([]snapshot.Rule, len(verdicts))
	for i, v := range verdicts {
		suppressed, quiet := e.pager.Quiet(f.Name, v.Name)
		if v.State == rules.StateInactive {
			quiet = "it needs " + f.Lacks(v.Rule.Signal)
		}
		out.Rules[i] = snapshot.Rule{
			Name: string(v.Name), Severity: string(v.Severity), Receiver: e.config.MainReceiver(v.Rule.Receivers), Receivers: v.Rule.Receivers,
			Test: w.tests[v.Name], Value: v.Value, InSeconds: v.Rule.InSeconds(),
			Inactive: v.State == rules.StateInactive, Pending: v.State == rules.StatePending, Firing: v.Firing(),
			Since: v.Since, Unknown: v.Unknown,
			Suppressed: suppressed, Quiet: quiet,
		}
	}
	return &out
}

// logChanges leaves a trace of every rule that fires, since not every one pages.
func (e *Engine) logChanges(before, now *snapshot.Family) {
	for _, rule := range now.Rules {
		fired := before != nil && slices.ContainsFunc(before.Rules, func(r snapshot.Rule) bool { return r.Firing && r.Name == rule.Name })
		switch {
		case rule.Firing && !fired:
			e.options.Log.Warn("Rule fires", "family", now.Name, "rule", rule.Name, "severity", rule.Severity, "test", rule.Test)
		case fired && !rule.Firing:
			e.options.Log.Info("Rule no longer fires", "family", now.Name, "rule", rule.Name)
		}
	}
}
