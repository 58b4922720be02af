package engine

import (
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/adopt"
	"dlqwatch/internal/config"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
)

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
				stored.Queue(ledger.Respell(stored, name, adopter.Spellings(record.Candidate), claimed))
			}
		}
	}
}

// noteLastListings tells each ledger when its source was last listed, before a finder can move that time on.
func (e *Engine) noteLastListings(plans []collectors.Plan, opened map[collectors.SourceName]*openedSource) {
	for _, plan := range plans {
		source := e.config.Sources[plan.Source]
		listed := adopt.LastListed(e.options.Store.Entries(checkpointSection(source, collectors.StoreLane)), source)
		if next := opened[plan.Source]; next != nil {
			next.ledger.SetLastListed(listed)
		} else {
			e.sources[plan.Source].runner.Ledger.SetLastListed(listed)
		}
	}
}

// respellUnclaimed lets the letters of a store that is adopted follow it from a family that spelt its name in another way.
func (e *Engine) respellUnclaimed(next *config.Config) {
	for _, f := range next.Families {
		if e.config.Family(f.Name) != nil {
			continue
		}
		source, stored := f.DLQs[0].Source, e.options.Store
		if record := e.sources[source].records[f.DLQs[0].Store]; len(record.OtherNames) > 0 {
			stored.Queue(ledger.Respell(stored, source, next.Adopter(source).Spellings(record.Candidate), record.Store))
		}
	}
}
