package family

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
)

// source is what one family knows through one source.
type source struct {
	name  collectors.SourceName
	plan  collectors.Plan // cut down to the family
	lanes map[collectors.Lane]*lane
	// versioned is the streams whose messages are held against some consumer's versions.
	versioned []collectors.StreamWatch
	// aliased is the topic or stream behind each entry's `name`.
	aliased map[string]string

	dlqs      table[collectors.DLQ, collectors.DLQEvents]
	consumers table[collectors.Consumer, consumerCounts]
	backlogs  table[collectors.Backlog, struct{}]
	traffic   table[collectors.Traffic, snapshot.Traffic]
	levels    table[collectors.Level, struct{}]
	untraced  map[string]uint64 // by stream
	replayed  map[snapshot.Via]uint64
	signals   map[collectors.SignalName]uint64

	blindSince time.Time // zero while all can be read, and until this process has seen otherwise
}

func newSource(name collectors.SourceName) *source {
	s := &source{
		name:     name,
		untraced: map[string]uint64{},
		replayed: map[snapshot.Via]uint64{},
		signals:  map[collectors.SignalName]uint64{},
	}
	s.dlqs.kind, s.consumers.kind, s.backlogs.kind, s.traffic.kind, s.levels.kind = &dlqKind, &consumerKind, &backlogKind, &trafficKind, &levelKind
	return s
}

func (s *source) configure(plan collectors.Plan, reopened bool) {
	s.plan = plan
	s.versioned = only(plan.Streams, func(w collectors.StreamWatch) bool {
		return w.ReadsTraffic() && slices.ContainsFunc(w.Consumers, func(c collectors.ConsumerWatch) bool { return len(c.Versions) > 0 })
	})
	s.aliased = map[string]string{}
	for _, w := range plan.Streams {
		if w.Alias != "" && w.Pattern == nil {
			s.aliased[w.Alias] = w.Store
		}
	}
	before := s.lanes
	s.lanes = map[collectors.Lane]*lane{}
	for name, used := range map[collectors.Lane]bool{
		collectors.LetterLane:   plan.Unassigned || len(plan.DLQs) > 0,
		collectors.LagLane:      len(plan.Streams) > 0,
		collectors.TrafficLane:  slices.ContainsFunc(plan.Streams, collectors.StreamWatch.IsRead),
		collectors.DoneWhenLane: len(plan.KeyQueries) > 0,
		collectors.SignalLane:   len(plan.Queries) > 0,
		collectors.StoreLane:    plan.Adopter != "",
	} {
		if !used {
			continue
		}
		s.lanes[name] = before[name]
		if s.lanes[name] == nil {
			s.lanes[name] = &lane{}
		} else if reopened {
			s.lanes[name].state = untried
		}
	}

	// A pattern may match nothing, so no row is expected of it, even under a name.
	var dlqs, consumers, streams, levels []name
	for _, w := range plan.DLQs {
		if w.Pattern == nil {
			add(&dlqs, name{main: w.Label(w.Store)})
		}
	}
	for _, w := range plan.Streams {
		if w.Pattern != nil {
			continue
		}
		label := w.Label(w.Store)
		for _, c := range w.Consumers {
			add(&consumers, name{label, c.Name})
		}
		if w.ReadsTraffic() {
			add(&streams, name{main: label})
		}
	}
	for _, q := range plan.Queries {
		add(&levels, name{main: string(q.Signal)})
	}
	s.dlqs.expect(dlqs, s.lanes[collectors.LetterLane])
	s.consumers.expect(consumers, s.lanes[collectors.LagLane])
	s.backlogs.expect(nil, s.lanes[collectors.TrafficLane])
	s.traffic.expect(streams, s.lanes[collectors.TrafficLane])
	s.levels.expect(levels, s.lanes[collectors.SignalLane])
}

type laneState uint8

const (
	untried laneState = iota
	failed
	read
	// outdated means that the last reading began before a gap. Its levels are shown, and decide nothing.
	outdated
)

type problemID struct {
	resource collectors.Resource
	kind     collectors.ProblemKind
}

// lane is how the last read of one lane went.
type lane struct {
	state      laneState
	mayOmit    bool
	problems   map[problemID]string // with their details
	unreadable map[collectors.Resource]bool
}

func (l *lane) hides(resources func(name) []collectors.Resource, n name) bool {
	return len(l.unreadable) > 0 && slices.ContainsFunc(resources(n), func(r collectors.Resource) bool { return l.unreadable[r] })
}

// lacks reports whether the lane may have resources for which the table, with its rows, has no entry.
func (l *lane) lacks(rows int) bool {
	return l != nil && (l.state != read || len(l.unreadable) > 0 || (l.mayOmit && rows == 0))
}

func (l *lane) noteOutcome(u Update) {
	*l = lane{state: read, mayOmit: u.MayOmit, problems: map[problemID]string{}, unreadable: map[collectors.Resource]bool{}}
	switch {
	case u.Outdated:
		l.state, l.mayOmit = outdated, true
	case u.Failed:
		l.state = failed
	}
	for _, p := range u.Problems {
		l.problems[problemID{p.Resource, p.Kind}] = p.Detail
		if p.Kind.Blinds() {
			l.unreadable[p.Resource] = true
		}
	}
}

func (s *source) has(state laneState) bool {
	for _, l := range s.lanes {
		if l.state == state {
			return true
		}
	}
	return false
}

// awaitsReading reports whether some lane has not been tried since the start, or since the last gap.
func (s *source) awaitsReading() bool { return s.has(untried) || s.has(outdated) }

// hasUnreadable reports whether a resource is unreadable or missing on a lane that could be read.
func (s *source) hasUnreadable() bool {
	for _, l := range s.lanes {
		if l.state == read && len(l.unreadable) > 0 {
			return true
		}
	}
	return false
}
