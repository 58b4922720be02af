package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
	"dlqwatch/rules"
)

// followSources lets the stored books and checkpoints follow their sources into a new configuration.
func (e *Engine) followSources(plans []collectors.Plan, now time.Time) {
	var all []ledger.Source
	for _, name := range slices.Sorted(maps.Keys(e.config.Sources)) {
		source := ledger.Source{Name: name, Kind: e.config.Sources[name].Kind.Name}
		if i := slices.IndexFunc(plans, func(p collectors.Plan) bool { return p.Source == name }); i >= 0 {
			source.Plan = plans[i]
		}
		all = append(all, source)
	}
	stored := e.options.Store
	changes, renamed := ledger.Follow(stored, all, now)
	stored.Queue(changes)
	for old, name := range renamed {
		e.options.Log.Info("A source is taken to be one that had another name", "name", name, "old_name", old)
		source := e.config.Sources[name]
		before := config.Source{Name: old, Kind: source.Kind}
		for _, section := range stored.Sections() {
			if lane, own := strings.CutPrefix(string(section), string(checkpointSection(before, ""))); own {
				stored.Replace(checkpointSection(source, collectors.Lane(lane)), stored.Entries(section))
			}
		}
	}
}

// findDeparting returns the families that the configuration no longer has, with their rules that still fire for pending letters.
func (e *Engine) findDeparting() map[collectors.Family][]rules.Name {
	departing := map[collectors.Family][]rules.Name{}
	for _, section := range e.options.Store.Sections() {
		name, ofRules := familyOfRules(section)
		if !ofRules || e.config.HasFamily(name) {
			continue
		}
		if firing := rules.FiringOnLetters(e.storedRules(name)); len(firing) > 0 {
			departing[name] = slices.Sorted(maps.Keys(firing))
		}
	}
	return departing
}

func familyOfRules(section store.Section) (collectors.Family, bool) {
	name, found := strings.CutPrefix(string(section), string(ruleSection("")))
	return collectors.Family(name), found
}

// finishDepartures resolves the incidents of removed families once every letter has been read under the new
// configuration. By then each family that has taken over some of their letters has opened its own.
func (e *Engine) finishDepartures() {
	if len(e.departing) == 0 {
		return
	}
	departs := func(name collectors.Family) bool { return e.departing[name] != nil }
	for _, s := range e.sources {
		if s.lettersUnread || s.adopting() || slices.ContainsFunc(s.formerOwners, departs) {
			return
		}
	}
	e.departing = nil
	e.pager.Depart()
	e.dropUnconfiguredState()
}

// followLetters tells each family's rules what the counts of a reading do not: that letters have come over from a family
// which had paged for them, are pending again, or were lost with their store.
// It comes before any family is evaluated on that reading.
func (e *Engine) followLetters(dlqs []collectors.DLQ, now time.Time) {
	for i := range dlqs {
		d := &dlqs[i]
		fromOtherShard := e.wasWatchedElsewhere(d)
		if len(d.InheritedFrom) == 0 && !fromOtherShard && !d.Reopened && d.Events.Destroyed == 0 {
			continue
		}
		for _, w := range e.families {
			if w.settings.Name != d.Family {
				continue
			}
			for _, earlier := range d.InheritedFrom {
				w.evaluator.Inherit(now, rules.FiringOnLetters(e.storedRules(earlier)))
				e.pager.NoteLettersMoved(earlier, d.Family)
			}
			if fromOtherShard || d.Reopened {
				w.evaluator.InheritArrivals(now)
			}
			if d.Events.Destroyed > 0 {
				w.evaluator.NoteDestroyedStore()
			}
		}
	}
}

// logCarriedOver logs the endings that rows have kept through an edit, for the processes that never held those rows.
func (e *Engine) logCarriedOver(settlements []decision.Settlement) {
	var entries []decision.Entry
	for i := range settlements {
		entries = append(entries, decision.Entry{
			ID: decision.NewID(), Time: e.now, Order: e.options.Store.OrderAfterLog(), Settlement: &settlements[i],
			Why: "Settled before an edit gave the row a new id",
		})
	}
	if len(entries) > 0 {
		e.jobs.Go(func() { _ = e.Record(context.Background(), entries...) }) // It fails only at a stop, when the entries are in the log all the same.
	}
}
