package family

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/rules"
)

func (f *Family) noteBlindness(s *source, now time.Time) {
	lasted, was := f.stored.Blind[s.name]
	switch is := s.has(failed) || s.hasUnreadable(); {
	case is && s.blindSince.IsZero():
		s.blindSince = now.Add(-lasted)
	case !is && !s.awaitsReading():
		s.blindSince = time.Time{}
		delete(f.stored.Blind, s.name)
		f.storedChanged = f.storedChanged || was
	}
}

// blindInput returns for how long the family has been blind. It stores that too, so that a restart never finds less than
// the rule has seen.
func (f *Family) blindInput(now time.Time) rules.Input {
	var blind level
	for _, s := range f.sources {
		if s.has(failed) || s.hasUnreadable() {
			f.stored.Blind[s.name], f.storedChanged = now.Sub(s.blindSince), true
			blind.take(f.stored.Blind[s.name].Seconds(), greatest)
		}
		blind.incomplete = blind.incomplete || s.awaitsReading()
	}
	return blind.input(rules.Complete)
}

// Reachability says why a family is blind, if it is. A source that is in neither list has not been tried yet.
type Reachability struct {
	Up []collectors.SourceName
	// Down has for how long the family has been blind on each source that is down.
	Down map[collectors.SourceName]time.Duration
	// ResourceUnreadable means that a resource is unreadable or missing on a source that is up.
	ResourceUnreadable bool
}

// NoteDown adds a source that is down.
func (r *Reachability) NoteDown(source collectors.SourceName, blindFor time.Duration) {
	if r.Down == nil {
		r.Down = map[collectors.SourceName]time.Duration{}
	}
	r.Down[source] = blindFor
}

// Reachability reports which of the family's sources can be read.
func (f *Family) Reachability() Reachability {
	var reach Reachability
	for _, s := range f.sources {
		switch {
		case s.has(failed):
			reach.NoteDown(s.name, f.stored.Blind[s.name])
		case !s.awaitsReading():
			add(&reach.Up, s.name)
			reach.ResourceUnreadable = reach.ResourceUnreadable || s.hasUnreadable()
		}
	}
	return reach
}

const (
	// lagGrace is the time that consumers get to catch up when their source returns.
	lagGrace = 5 * time.Minute
	// renewingOutage is the shortest outage that renews a running grace, so that a source
	// that keeps failing briefly cannot hold the lag rules back for ever.
	renewingOutage = 2 * time.Minute
)

// outage is what the lag rules need to know of the last time that a source was down.
type outage struct {
	DownSince  time.Time `json:"down_since,omitzero"` // zero once it is back
	GraceUntil time.Time `json:"grace_until,omitzero"`
}

func (f *Family) noteOutage(s *source, down bool, now time.Time) {
	o := f.stored.Outages[s.name]
	switch lasted := now.Sub(o.DownSince); {
	case down != o.DownSince.IsZero():
		return
	case down:
		o.DownSince = now
	case lasted >= renewingOutage || (lasted >= keptPolls*s.plan.PollInterval && o.DownSince.After(o.GraceUntil)):
		o = outage{GraceUntil: now.Add(lagGrace)}
	default:
		o.DownSince = time.Time{}
	}
	f.stored.Outages[s.name], f.storedChanged = o, true
}

// InGrace reports whether a signal measures lag that may stem from an outage which has only just ended.
func (f *Family) InGrace(signal rules.Signal, now time.Time) bool {
	isLag := signal == rules.LagMessages || signal == rules.LagSeconds || signal == rules.StalledSeconds
	return isLag && slices.ContainsFunc(f.sources, func(s *source) bool { return now.Before(f.stored.Outages[s.name].GraceUntil) })
}
