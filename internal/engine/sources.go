package engine

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/adopt"
	"dlqwatch/internal/config"
	"dlqwatch/internal/family"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/poll"
)

// source is one source that is being polled.
type source struct {
	settings config.Source
	plan     collectors.Plan // without its Log, Ledger and Recovery, so that it can be compared
	runner   *poll.Runner
	health   poll.Health
	// lettersUnread is set from when the source is opened until all its letters have been read once.
	lettersUnread bool
	// storeUnreadable means that some store could not be read the last time that the others were.
	storeUnreadable bool
	// formerOwners is from the last reading of its letters. It covers the stores that could not be read when the others were.
	formerOwners []collectors.Family
	// applying is closed when the books have applied the latest settlement. It is nil once they have.
	applying chan struct{}
	adoptions
}

// openedSource is a source that has been prepared, and is not polled yet.
type openedSource struct {
	collectors.Source
	plan   collectors.Plan
	ledger *ledger.Ledger
	finder *adopt.Finder // nil unless the plan has an adopter
}

// unchangedSource returns the running source of a name, or nil if a configuration has other settings for it.
func (e *Engine) unchangedSource(cfg *config.Config, name collectors.SourceName) *source {
	if s := e.sources[name]; s != nil && reflect.DeepEqual(s.settings, cfg.Sources[name]) && e.config.History.Keys == cfg.History.Keys {
		return s
	}
	return nil
}

// openChanged opens the sources that are new, or that cannot go on under their new settings or plan. The others keep their connections.
func (e *Engine) openChanged(cfg *config.Config, plans []collectors.Plan) (map[collectors.SourceName]*openedSource, error) {
	opened := map[collectors.SourceName]*openedSource{}
	for _, plan := range plans {
		settings := cfg.Sources[plan.Source]
		if s := e.unchangedSource(cfg, plan.Source); s != nil && (s.letters == lettersHalted && s.canReplan(plan) || reflect.DeepEqual(s.plan, plan)) {
			continue
		}
		plan.Log = e.options.Log.With("source", plan.Source)
		books := ledger.New(plan, ledger.Options{
			Storage: e.options.Store, Kind: settings.Kind.Name, Now: e.wallClock, HashKeys: cfg.History.Keys == config.RecordHashedKeys,
			Sources: slices.Sorted(maps.Keys(cfg.Sources)), AwaitsDecisions: e.journal.awaited.Load, Uptime: e.uptime,
		})
		plan.Ledger, plan.Recovery = books, e.recovery
		var finder *adopt.Finder
		next, err := e.options.Open(settings, plan)
		if err == nil && plan.Adopter != "" {
			next, finder, err = adopt.Extend(next, cfg, plan.Source)
		}
		if err != nil {
			for _, unused := range opened {
				unused.Close()
			}
			return nil, fmt.Errorf("source %s: %w", plan.Source, err)
		}
		opened[plan.Source] = &openedSource{next, plan, books, finder}
	}
	return opened, nil
}

func (e *Engine) replaceSources(plans []collectors.Plan, opened map[collectors.SourceName]*openedSource) {
	before := e.sources
	e.sources = map[collectors.SourceName]*source{}
	for _, plan := range plans {
		s := before[plan.Source]
		delete(before, plan.Source)
		if next := opened[plan.Source]; next != nil {
			if s == nil {
				s = &source{}
			} else {
				e.stopSource(s)
			}
			s.settings, s.plan, s.lettersUnread = e.config.Sources[plan.Source], plan, len(plan.DLQs) > 0
			s.formerOwners = nil
			s.runner = poll.Start(next.plan, next.Source, next.ledger, func(lane collectors.Lane) collectors.Checkpoint {
				return e.options.Store.Entries(checkpointSection(s.settings, lane))
			}, e.results)
			s.health.Follow(s.runner, s.settings.Kind.Name)
		} else if s.letters == lettersHalted {
			s.resumeLetters(plan)
		}
		e.configureFinder(s, opened[plan.Source])
		e.sources[plan.Source] = s
	}
	for _, s := range before {
		e.stopSource(s)
	}
}

func (e *Engine) stopSource(s *source) {
	closed := s.runner.Stop()
	e.jobs.Go(func() { <-closed })
}

// take applies one reading and evaluates the families that it concerns. Its checkpoint and its records are put
// in the store in the same step as all that follows from them, so that no commit holds one without the other.
func (e *Engine) take(result poll.Result, now time.Time) {
	s := e.sources[result.From.Plan.Source]
	if s == nil || s.runner != result.From {
		return
	}
	if result.Halted {
		e.takeHalt(s, now)
		return
	}
	e.noteAdoptions(s, result)
	wasDown := s.health.Status().Error != ""
	s.health.Record(result, now)
	if wasDown && s.health.Status().Up {
		e.audit.runSoon()
	}
	e.options.Store.Replace(checkpointSection(s.settings, result.Lane), result.Checkpoint)
	e.options.Store.Queue(result.Changes)
	e.takeEvidence(&result)
	e.logCarriedOver(result.Changes.CarriedOver)
	e.followLetters(result.Reading.DLQs, now)
	partOf := family.Split(result.Reading)
	for _, w := range e.families {
		if w.readings.Apply(family.Update{
			Source: s.settings.Name, Lane: result.Lane, Part: partOf(w.settings.Name), Failed: result.Err != nil, Outdated: result.Outdated(),
			Announcement: e.announcement(w, now),
		}, now) {
			e.evaluate(w, now)
		}
	}
	if result.Lane == collectors.LetterLane && result.Err == nil && !result.Reading.CatchingUp {
		s.lettersUnread, s.formerOwners = false, result.Reading.FormerOwners
		s.storeUnreadable = slices.ContainsFunc(result.Reading.Problems, func(p collectors.Problem) bool { return p.Kind == collectors.Unreadable })
		e.finishDepartures()
		e.forgetReleasedClaims()
	}
	if result.Changes.Applied && !result.Woken() {
		s.noteApplied()
	}
	// A backlog is written as it is read, so that no transaction grows long.
	if len(result.Changes.Parts) > 0 {
		e.commit()
	}
}

func (e *Engine) everySource(holds func(*poll.Health) bool) bool {
	for _, s := range e.sources {
		if !holds(&s.health) {
			return false
		}
	}
	return true
}
