package engine

import (
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/adopt"
	"dlqwatch/internal/config"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/poll"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/store"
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

// storedAdoptions returns the checkpoint of a source's finder. A source that has none takes over that of one which
// is no longer configured and had the same address, since it has only been renamed.
func storedAdoptions(stored *store.Store, cfg *config.Config, source config.Source) collectors.Checkpoint {
	own := stored.Entries(checkpointSection(source, collectors.StoreLane))
	if len(own) > 0 {
		return own
	}
	for _, section := range stored.Sections() {
		parts := strings.Split(string(section), "/")
		other := config.Source{Name: collectors.SourceName(parts[max(0, len(parts)-2)]), Kind: source.Kind}
		if _, configured := cfg.Sources[other.Name]; !configured && section == checkpointSection(other, collectors.StoreLane) {
			if checkpoint := stored.Entries(section); adopt.IsOf(checkpoint, source) {
				return checkpoint
			}
		}
	}
	return nil
}

// withStoredAdoptions adds the families that have been adopted so far to a configuration that has just been loaded.
func (e *Engine) withStoredAdoptions(cfg *config.Config) *config.Config {
	all := map[collectors.SourceName][]config.Adoption{}
	for _, adopter := range cfg.Adopters {
		all[adopter.Source.Name] = adopt.RecordsIn(storedAdoptions(e.options.Store, cfg, adopter.Source)).Adoptions()
	}
	return e.withAdoptions(cfg, all)
}

func (e *Engine) withAdoptions(cfg *config.Config, all map[collectors.SourceName][]config.Adoption) *config.Config {
	next, err := cfg.WithAdoptions(all)
	if err != nil {
		e.options.Log.Error("Some adopted DLQs have no family", "err", err)
	}
	return next
}

// followAdoptions lets the stored adoptions follow a renamed source, and an adopted store's letters follow it
// to a family that spells its name in another way.
func (e *Engine) followAdoptions() {
	stored := e.options.Store
	for name, source := range e.config.Sources {
		adopter, section := e.config.Adopter(name), checkpointSection(source, collectors.StoreLane)
		if adopter == nil {
			stored.Replace(section, nil)
			continue
		}
		checkpoint := storedAdoptions(stored, e.config, source)
		stored.Replace(section, checkpoint)
		for _, record := range adopt.RecordsIn(checkpoint) {
			if claimed := adopter.ClaimedAs(record.Candidate); claimed != "" && claimed != record.Store {
				stored.Queue(ledger.Respell(stored, name, record.Store, claimed))
			}
		}
	}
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
