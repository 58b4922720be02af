package alerts

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// outage is what this process has seen of one cause of blindness: a source, or the rest of a family.
type outage struct {
	families  []collectors.Family // those that share the incident
	elsewhere int                 // how many of them other processes run
	// unseen holds the families that last found the source down or untried.
	unseen map[collectors.Family]bool
	downAt time.Time // zero unless it is down
	upAt   time.Time // zero unless it answers them all
}

func (o *outage) reset(families []collectors.Family, elsewhere int) {
	*o = outage{families: families, elsewhere: elsewhere, unseen: map[collectors.Family]bool{}, downAt: o.downAt}
}

func (o *outage) see(now time.Time, family collectors.Family, up, down bool) {
	if up {
		delete(o.unseen, family)
	} else {
		o.unseen[family] = true
	}
	o.upAt = since(o.upAt, now, len(o.unseen) == 0)
	o.downAt = since(o.downAt, now, down || (len(o.unseen) > 0 && !o.downAt.IsZero()))
}

// since keeps the time at which something began to hold.
func since(began, now time.Time, holds bool) time.Time {
	if !holds {
		return time.Time{}
	}
	return cmp.Or(began, now)
}

func lasted(began, now time.Time, length time.Duration) bool {
	return !began.IsZero() && now.Sub(began) >= length
}

// observeSources sends a family's blindness to the shared incident of each source that is down, and holds back
// the family's own unless something else is unreadable. Once one cause has paged, another must last as long
// as the rule asks, so that a source's first moments after an outage page nobody.
func (p *Pager) observeSources(seen *Observation, own *decision, receiver string) {
	now, s := own.now, own.subject
	var patience time.Duration
	if own.Rule.Above != nil {
		patience = seconds(own.Rule.Above.Value)
	}
	s.outage.downAt = since(s.outage.downAt, now, seen.BlindBesides)
	ownCause := lasted(s.outage.downAt, now, patience)

	sources := p.config.Families[seen.Family].Sources
	shared := make([]*subject, len(sources))
	accounted := ownCause || s.newest() != nil
	for i, source := range sources {
		shared[i] = p.subject(subjectID{Rule: rules.Blind, Source: source, Receiver: receiver})
		shared[i].outage.see(now, seen.Family, slices.Contains(seen.Up, source), slices.Contains(seen.Down, source))
		accounted = accounted || shared[i].newest() != nil || lasted(shared[i].outage.downAt, now, patience)
	}
	for _, source := range shared {
		blamed := slices.Contains(seen.Down, source.Source) && (!accounted || lasted(source.outage.downAt, now, patience))
		p.observeSource(seen, *own, source, blamed)
		if paged := source.paged(); own.Firing && paged != "" {
			s.announced = paged
			s.quiet = cmp.Or(s.quiet, "shares the incident of source "+string(source.Source))
		}
	}
	if !ownCause && s.newest() == nil && (accounted || len(seen.Up) < len(sources)) {
		own.held = true
	}
}

func (p *Pager) observeSource(seen *Observation, d decision, s *subject, blamed bool) {
	verdict := d.Verdict
	back := lasted(s.outage.upAt, d.now, d.Rule.KeepFiring())
	d.Firing, d.Pending, d.Unknown, d.doubted = d.Firing && blamed, false, !back, false
	// Another shard may be cut off from a source that this one can read.
	sharded := s.outage.elsewhere > 0
	d.Settled = d.Settled && !sharded
	if !d.Firing && len(s.Incidents) == 0 && (s.Known || !d.Settled) {
		return
	}
	// A shard that regains the source resolves the shared incident, so one that has not must say so again.
	if d.Firing && sharded && s.newest() != nil && s.newest().Trigger == nil {
		set(s, &s.Owed, repeatOwed)
	}
	d.subject, d.to = s, p.addressOf(s.subjectID, s.Receiver)
	d.page = func() *Page {
		return p.writer(d.now, s.Receiver, seen.Facts(verdict)).sourcePage(s.Source, s.outage.families, verdict)
	}
	d.apply()
	p.note(s)
}
