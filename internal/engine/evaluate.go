package engine

import (
	"time"

	"dlqwatch/alerts"
	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/family"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// watchedFamily is one family that this process runs.
type watchedFamily struct {
	settings  *config.Family
	readings  *family.Family
	evaluator *rules.Evaluator

	// These follow from the configuration, and are worked out once.
	dashboardURL string
	sources      []collectors.SourceName
	tests        map[rules.Name]string

	shown *snapshot.Family
}

const (
	lagGraceNote = "its source has just returned, and consumers get five minutes to catch up"
	journalNote  = "the journal, which may have a silence or a settlement, is being read"
)

func (e *Engine) evaluateAll(now time.Time) {
	for _, w := range e.families {
		e.evaluate(w, now)
	}
}

func (e *Engine) evaluate(w *watchedFamily, now time.Time) {
	inputs, reach := w.readings.Inputs(now), w.readings.Reachability()
	e.addJournalHealth(inputs, &reach)
	verdicts := w.evaluator.Evaluate(now, inputs)
	holds := map[rules.Name]string{}
	for _, v := range verdicts {
		if w.readings.InGrace(v.Rule.Signal, now) {
			holds[v.Name] = lagGraceNote
		} else if e.awaitsSilences() || e.awaitsSettlements(w, v.Rule.Signal) {
			holds[v.Name] = journalNote
		}
	}
	e.pager.Observe(now, alerts.Observation{
		Family: w.settings.Name, Verdicts: verdicts, Holds: holds, Backlog: w.readings.Backlog(now), Endings: w.readings.Endings(),
		Up: reach.Up, Down: reach.Down, ResourceUnreadable: reach.ResourceUnreadable,
		Facts: func(v rules.Verdict) alerts.Facts { return e.facts(w, v, now) },
	})
	e.storeFamily(w)
	before := w.shown
	w.shown = e.show(w, verdicts, now)
	e.logChanges(before, w.shown)
	e.recordFamily(w, now)
}

func (e *Engine) facts(w *watchedFamily, v rules.Verdict, now time.Time) alerts.Facts {
	facts := ConfiguredFacts(e.config, w.settings, e.options.Links, v)
	w.readings.Describe(&facts, now)
	facts.SourceErrors, facts.SourceSilenceURLs = map[collectors.SourceName]string{}, map[collectors.SourceName]string{}
	for name := range w.readings.Reachability().Down {
		facts.SourceErrors[name] = e.sources[name].health.Status().Error
		facts.SourceSilenceURLs[name] = e.options.Links.SilenceSource(name, v.Name)
	}
	if shown := e.showJournal(); shown != nil {
		facts.DecisionsUnknown, facts.SourceErrors[config.JournalSource] = shown.DecisionsUnknown, shown.Error
	}
	return facts
}
