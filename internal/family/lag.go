package family

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

type consumerCounts struct {
	mismatched uint64
	pace       pace
	rise       ageRise
}

func consumerName(id collectors.ConsumerID) name { return name{id.Stream, id.Consumer} }

func consumerResources(n name) []collectors.Resource {
	return []collectors.Resource{collectors.StreamResource(n.main), collectors.ConsumerResource(n.main, n.consumer)}
}

var consumerKind = kind[collectors.Consumer]{
	name:      func(c *collectors.Consumer) name { return consumerName(c.ConsumerID) },
	partial:   func(c *collectors.Consumer) bool { return c.Partial },
	merge:     mergeConsumers,
	resources: consumerResources,
}

func mergeConsumers(a, b collectors.Consumer) collectors.Consumer {
	a.Partial = a.Partial || b.Partial
	a.Lag += b.Lag
	a.Expired += b.Expired
	a.Age = worstAge(a.Age, b.Age)
	a.Members = combine(a.Members, b.Members, greatest)
	a.Stalled = max(a.Stalled, b.Stalled)
	a.Dormant = a.Dormant && b.Dormant
	a.Rewinding = combine(a.Rewinding, b.Rewinding, greatest)
	return a
}

// firstRows returns a test that passes one row of each consumer. Every entry that watches a consumer reports
// all of its lag and its rewinds, which the family must count once.
func (s *source) firstRows() func(name) bool {
	if len(s.aliased) == 0 {
		return func(name) bool { return true }
	}
	seen := map[name]bool{}
	return func(n name) bool {
		n.main = cmp.Or(s.aliased[n.main], n.main)
		first := !seen[n]
		seen[n] = true
		return first
	}
}

func (f *Family) applyLag(s *source, u Update, now time.Time) {
	s.consumers.update(u.Consumers, s.lanes[u.Lane], now)
	for _, r := range s.consumers.sorted() {
		if r.fresh() {
			r.counts.pace.note(r.whole, now)
			r.counts.rise.note(r.whole, now)
		}
	}
	first := s.firstRows()
	for i := range u.Consumers {
		c := &u.Consumers[i]
		if (!c.Rewound && c.Reread == 0) || !first(consumerName(c.ConsumerID)) {
			continue
		}
		replay := snapshot.Replay{Via: snapshot.ViaRewind, Resource: collectors.ConsumerResource(c.Stream, c.Consumer), Messages: c.Reread}
		if u.Announcement != nil {
			replay.Actor, replay.Reason = u.Announcement.By, u.Announcement.Reason
		} else if c.Rewound {
			f.noteUntraced(s, c.Stream, 1)
		}
		f.noteReplay(s, replay, now)
	}
}

func (s *source) measureLag(m *measures) {
	incomplete := s.lanes[collectors.LagLane].lacks(len(s.consumers.rows))
	first := s.firstRows()
	for _, r := range s.consumers.sorted() {
		incomplete = incomplete || !r.fresh()
		c := r.latest
		if c == nil || c.Dormant {
			continue
		}
		if first(r.name) {
			m.paging.take(rules.LagMessages, float64(c.Lag), sum)
		}
		m.paging.take(rules.StalledSeconds, c.Stalled.Seconds(), greatest)
		age := c.Age
		if age != nil && c.Rewinding != nil && *c.Rewinding < *age {
			age = c.Rewinding
		}
		m.paging.takeAge(age, rules.LagSeconds, rules.QueueAge)
	}
	m.paging.markIncomplete(incomplete, rules.LagMessages, rules.LagSeconds, rules.StalledSeconds, rules.QueueAge, rules.Replayed, rules.ReplayUntraced)
}

func (s *source) showLag(v *view) {
	v.Consumers = slices.Grow(v.Consumers, len(s.consumers.rows))
	first := s.firstRows()
	for _, r := range s.consumers.sorted() {
		out := snapshot.Consumer{Source: s.name, Stream: r.name.main, Name: r.name.consumer, Stale: !r.fresh()}
		if c := shown(r, s, &v.staleness); c != nil {
			out.LagMessages, out.Lag, out.Stalled = &c.Lag, seconds(c.Age), seconds(&c.Stalled)
			out.Members, out.Expired, out.Dormant = c.Members, &c.Expired, c.Dormant
			out.CatchUp = r.counts.pace.catchUp(c.Lag)
			out.Course = courseOf(out, r.counts.rise)
		}
		if s.checksVersions(r.name) {
			out.Mismatched = new(r.counts.mismatched)
		}
		if first(r.name) {
			add(&v.lags, out.LagMessages)
		}
		s.showBacklog(&out, r.name, v)
		v.Complete = v.Complete && r.fresh()
		add(&v.Consumers, out)
	}
}

func (s *source) checksVersions(n name) bool {
	for _, w := range s.versioned {
		if c := w.Listed(n.consumer); c != nil && len(c.Versions) > 0 && (w.Alias == n.main || w.Covers(n.main)) {
			return true
		}
	}
	return false
}

var backlogKind = kind[collectors.Backlog]{
	name:      func(b *collectors.Backlog) name { return consumerName(b.ConsumerID) },
	partial:   func(*collectors.Backlog) bool { return false },
	merge:     mergeBacklogs,
	resources: consumerResources,
}

func mergeBacklogs(a, b collectors.Backlog) collectors.Backlog {
	a.Unsupported += b.Unsupported
	a.Groups = slices.Clone(a.Groups)
	for _, group := range b.Groups {
		i := slices.IndexFunc(a.Groups, func(g collectors.BacklogGroup) bool {
			return g.EventType == group.EventType && g.Producer == group.Producer
		})
		if i < 0 {
			add(&a.Groups, group)
			continue
		}
		a.Groups[i].Messages += group.Messages
		a.Groups[i].Age = max(a.Groups[i].Age, group.Age)
	}
	return a
}

func (s *source) showBacklog(out *snapshot.Consumer, n name, v *view) {
	r := s.backlogs.rows[n]
	if r == nil {
		return
	}
	b := shown(r, s, &v.staleness)
	if b == nil {
		return
	}
	if out.Mismatched != nil {
		out.Unsupported = &b.Unsupported
	}
	for _, g := range b.Groups {
		add(&out.Backlog, snapshot.BacklogGroup{EventType: g.EventType, Producer: g.Producer, Messages: g.Messages, Age: *seconds(&g.Age)})
	}
	slices.SortFunc(out.Backlog, func(a, b snapshot.BacklogGroup) int {
		return name{a.EventType, a.Producer}.compare(name{b.EventType, b.Producer})
	})
}
