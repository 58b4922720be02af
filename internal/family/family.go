// Package family joins the readings of all sources into what is known of one family:
// the inputs of its rules, its part of the snapshot and the facts of its pages.
// It does no I/O apart from logging, and time is an argument.
package family

import (
	"log/slog"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// Family is not safe for concurrent use.
type Family struct {
	name    collectors.Family
	log     *slog.Logger
	limits  limits.Limits
	sources []*source // by name
	// signals holds the kind of each signal that has something to read.
	signals rules.Kinds
	// events holds what happened since the last call to Inputs.
	events, warnOnlyEvents map[rules.Signal]float64

	stored        storedState
	storedChanged bool
	trend         []snapshot.TrendPoint
	mismatches    []recentMismatch
	repeats       []recentRepeat // oldest first
	losses        []recentLoss   // oldest first
	newCauses     []cause.ID     // oldest first
	// lostAt is when letters were last lost, and destroyed whether that was with their store.
	lostAt    time.Time
	destroyed bool
	endings   collectors.Endings
	redrives  redrives
	replayed  []snapshot.Replay // since the last call to TakeReplayed
	keyCount  keyCount
	derived   *derived // nil after a change
}

// New returns a family that watches nothing yet. stored is what Changed last gave, or nil.
func New(name collectors.Family, stored []byte, log *slog.Logger) *Family {
	return &Family{
		name:           name,
		log:            log.With("family", name),
		events:         map[rules.Signal]float64{},
		warnOnlyEvents: map[rules.Signal]float64{},
		stored:         decodeStored(stored),
	}
}

// Configure takes the family's part of the plans, and the signals that have something to read. Whatever is
// still watched keeps its counters. A source that has been reopened counts as unread until its next reading.
func (f *Family) Configure(plans []collectors.Plan, signals rules.Kinds, reopened func(collectors.SourceName) bool) {
	before := f.sources
	f.sources, f.signals, f.derived = nil, signals, nil
	for _, plan := range plans {
		s := newSource(plan.Source)
		if i := slices.IndexFunc(before, func(old *source) bool { return old.name == plan.Source }); i >= 0 {
			s = before[i]
		}
		s.configure(planFor(plan, f.name), reopened(plan.Source))
		if len(s.lanes) > 0 {
			f.sources = append(f.sources, s)
			f.limits = plan.Limits
		}
	}
	maps.DeleteFunc(f.stored.Blind, func(name collectors.SourceName, _ time.Duration) bool { return f.source(name) == nil })
	maps.DeleteFunc(f.stored.Outages, func(name collectors.SourceName, _ outage) bool { return f.source(name) == nil })
	f.storedChanged = true
}

func (f *Family) source(name collectors.SourceName) *source {
	for _, s := range f.sources {
		if s.name == name {
			return s
		}
	}
	return nil
}

// Update is one lane's reading, cut down to one family.
type Update struct {
	Source collectors.SourceName
	Lane   collectors.Lane
	Part
	// Failed means that the source could not be read. The counts of the reading still hold.
	Failed bool
	// Outdated means that the reading began before a gap. Its counts hold, and neither its levels nor its failure do.
	Outdated bool
	// Announcement is the silence under which a rewind is expected, if there is one.
	Announcement *Announcement
}

// Announcement says who planned a rewind, and why.
type Announcement struct{ By, Reason string }

// Apply takes an update, and reports whether the family has a use for that lane.
func (f *Family) Apply(u Update, now time.Time) bool {
	s := f.source(u.Source)
	if s == nil || s.lanes[u.Lane] == nil {
		return false
	}
	f.derived = nil
	l := s.lanes[u.Lane]
	f.logNewProblems(s, l.problems, u.Problems)
	l.noteOutcome(u)
	switch u.Lane {
	case collectors.LetterLane:
		f.applyLetters(s, u, now)
	case collectors.LagLane:
		f.applyLag(s, u, now)
		if !u.Outdated {
			f.noteOutage(s, u.Failed, now)
		}
	case collectors.TrafficLane:
		f.applyTraffic(s, u, now)
	case collectors.SignalLane:
		s.levels.update(u.Levels, l, now)
	}
	f.noteBlindness(s, now)
	return true
}

func (f *Family) logNewProblems(s *source, before map[problemID]string, now []collectors.Problem) {
	const mostLines = 20
	lines := 0
	for _, p := range now {
		if _, known := before[problemID{p.Resource, p.Kind}]; !known && lines < mostLines {
			lines++
			f.log.Warn("Problem found", "source", s.name, "resource", p.Resource, "problem", p.Kind, "detail", p.Detail)
		}
	}
}
