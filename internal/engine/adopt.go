package engine

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/adopt"
	"dlqwatch/internal/config"
	"dlqwatch/internal/poll"
	"dlqwatch/internal/snapshot"
)

// adoptions is how the adoptions of one source stand.
type adoptions struct {
	finder *adopt.Finder // nil where the source is not listed
	// records are those of the stored checkpoint. The running configuration has them while the letter lane runs.
	records adopt.Records
	// unlisted is set from an edit of the configuration until the finder has adopted all that it leaves unclaimed.
	unlisted bool
	letters  letterState
}

// configureFinder follows each change of the configuration. opened is nil unless the source has just been opened.
func (e *Engine) configureFinder(s *source, opened *openedSource) {
	if opened != nil {
		s.adoptions = adoptions{finder: opened.finder, unlisted: opened.finder != nil}
		s.records = adopt.RecordsIn(e.options.Store.Entries(checkpointSection(s.settings, collectors.StoreLane)))
	} else if s.finder != nil && s.finder.Configure(e.config, s.settings.Name) {
		s.unlisted = true
		s.runner.Wake(collectors.StoreLane)
	}
}

// noteAdoptions is given each result of a source before its checkpoint is stored.
func (e *Engine) noteAdoptions(s *source, result poll.Result) {
	if result.Lane == collectors.LetterLane && s.finder != nil {
		for i := range result.Reading.DLQs {
			if dlq := &result.Reading.DLQs[i]; s.records[dlq.Store].Provisional && s.finder.Resample(s.records[dlq.Store], dlq) {
				s.runner.Wake(collectors.StoreLane)
			}
		}
	}
	if result.Lane != collectors.StoreLane {
		return
	}
	differs := s.records.Update(e.options.Store.Entries(checkpointSection(s.settings, result.Lane)), result.Checkpoint)
	if differs || len(e.endedAdoptions(s)) > 0 {
		s.haltLetters()
	}
	// A listing that began before a reload has not adopted what that leaves unclaimed.
	if result.Err == nil && !result.Reading.CatchingUp && !result.Woken() {
		s.unlisted = false
		e.finishDepartures()
	}
}

// endedAdoptions lists the adopted stores that are gone, and whose families have nothing left to say.
func (e *Engine) endedAdoptions(s *source) (stores []string) {
	for _, w := range e.families {
		if w.settings.AdoptedBy != s.plan.Adopter || !s.records[w.settings.DLQs[0].Store].Gone {
			continue
		}
		deleted := slices.ContainsFunc(w.shown.Problems, func(p snapshot.Problem) bool { return p.Kind == collectors.StoreDeleted })
		active := slices.ContainsFunc(w.shown.Rules, func(r snapshot.Rule) bool { return r.Firing || r.Pending })
		if deleted && !active && len(e.pager.Incidents(w.settings.Name)) == 0 {
			stores = append(stores, w.settings.DLQs[0].Store)
		}
	}
	return stores
}

// applyAdoptions brings the families in line with the records of the sources that are halted, and has those go on.
func (e *Engine) applyAdoptions(now time.Time) {
	halted, all := e.sourcesIn(lettersHalted), map[collectors.SourceName][]config.Adoption{}
	if len(halted) == 0 {
		return
	}
	for _, s := range halted {
		for _, name := range e.endedAdoptions(s) {
			delete(s.records, name)
			e.options.Store.Put(checkpointSection(s.settings, collectors.StoreLane), adopt.EntryOf(name), nil)
			s.finder.Forget(name)
		}
		all[s.settings.Name] = s.records.Adoptions()
	}
	cfg := e.withAdoptions(e.config, all)
	plans := cfg.Plans()
	opened, err := e.openChanged(cfg, plans)
	if err != nil {
		e.options.Log.Error("Adopted DLQs cannot be watched until the next reload", "err", err)
		for _, s := range halted {
			s.resumeLetters(s.plan)
		}
		return
	}
	e.logAdoptions(cfg)
	e.respellUnclaimed(cfg)
	e.config = cfg
	e.watch(plans, opened, e.pager.AddFamilies, now)
	e.audit.runSoon()
	for _, w := range e.families {
		if w.shown == nil { // The reading that follows at once evaluates the others.
			e.evaluate(w, now)
		}
	}
}

func (e *Engine) logAdoptions(next *config.Config) {
	for _, f := range next.Families {
		if e.config.Family(f.Name) == nil {
			e.options.Log.Info("A DLQ has been adopted", "family", f.Name, "source", f.DLQs[0].Source, "store", f.DLQs[0].Store)
		}
	}
	for _, f := range e.config.Families {
		if next.Family(f.Name) == nil {
			e.options.Log.Info("An adopted family has ended", "family", f.Name)
		}
	}
}

// adopting reports whether stores may be about to get a family.
func (a *adoptions) adopting() bool { return a.unlisted || a.letters != lettersRunning }
