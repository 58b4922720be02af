package engine

import (
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/recovery"
	"dlqwatch/internal/store"
	"dlqwatch/rules"
)

// The names of the sections are part of the state format.
const (
	incidentSection store.Section = "incidents"
	familySection   store.Section = "families" // an entry for each
	processSection  store.Section = "process"
)

func ruleSection(name collectors.Family) store.Section { return store.Section("rules/" + name) }

// checkpointSection has the kind in it, so that no collector is given another's encoding.
func checkpointSection(source config.Source, lane collectors.Lane) store.Section {
	return store.Section("checkpoints/" + source.Kind.Name + "/" + string(source.Name) + "/" + string(lane))
}

func (e *Engine) storedRules(name collectors.Family) map[rules.Name][]byte {
	stored := map[rules.Name][]byte{}
	for rule, data := range e.options.Store.Entries(ruleSection(name)) {
		stored[rules.Name(rule)] = data
	}
	return stored
}

func (e *Engine) storeFamily(w *watchedFamily) {
	stored, name := e.options.Store, w.settings.Name
	for rule, data := range w.evaluator.Changes() {
		stored.Put(ruleSection(name), string(rule), data)
	}
	if data := w.readings.Changed(); data != nil {
		stored.Put(familySection, string(name), data)
	}
}

func (e *Engine) storeIncidents() {
	for key, data := range e.pager.Changes() {
		e.options.Store.Put(incidentSection, key, data)
	}
}

// markRunning finds out whether events may have been sent that the stored incidents do not show.
func (e *Engine) markRunning() {
	if !e.options.DryRun && !e.options.Store.BeginRun() {
		e.options.Log.Warn("The stored state may be out of date: the triggers of firing rules are sent again")
		e.pager.DistrustStored()
	}
}

func (e *Engine) markStopped() {
	if !e.options.DryRun {
		e.options.Store.EndRun()
	}
}

// commit writes positions, rule state and the outbox in one transaction. It does not wait for the disk:
// the channel is closed when the transaction has been written, or has failed.
func (e *Engine) commit() <-chan struct{} {
	e.storeIncidents()
	return e.options.Store.Commit()
}

// dropUnconfiguredState keeps what belongs to a family that runs elsewhere, since it may come back.
func (e *Engine) dropUnconfiguredState() {
	stored := e.options.Store
	kept := map[store.Section]bool{
		incidentSection: true, familySection: true, processSection: true, shardSection: true,
		store.DecisionSection: true, store.TimelineSection: true, recovery.Section: true,
	}
	families := store.Entries{}
	for _, f := range slices.Concat(e.config.Families, e.config.Elsewhere) {
		kept[ruleSection(f.Name)] = true
		families[string(f.Name)] = stored.Get(familySection, string(f.Name))
	}
	stored.Replace(familySection, families)
	for name := range e.departing {
		kept[ruleSection(name)] = true
	}
	for _, source := range e.config.Sources {
		kept[checkpointSection(source, "")] = true
	}
	for _, s := range e.sources {
		// Traffic that nobody asked for is no downtime, and is not caught up on when an envelope returns.
		if !slices.Contains(s.runner.Lanes, collectors.TrafficLane) {
			stored.Replace(checkpointSection(s.settings, collectors.TrafficLane), nil)
		}
	}
	for _, section := range stored.Sections() {
		if folder := section[:strings.LastIndex(string(section), "/")+1]; !kept[section] && !kept[folder] {
			stored.Replace(section, nil)
		}
	}
}
