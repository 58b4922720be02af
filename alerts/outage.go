package alerts

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/alerts/notify"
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

func (o *outage) record(now time.Time, family collectors.Family, up, down bool) {
	if up {
		delete(o.unseen, family)
	} else {
		o.unseen[family] = true
	}
	o.upAt = since(o.upAt, now, len(o.unseen) == 0)
	o.downAt = since(o.downAt, now, down || (len(o.unseen) > 0 && !o.downAt.IsZero()))
}

// since returns when a condition began to hold, or the zero time if it does not hold now.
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
	now, a := own.now, own.alert
	var threshold time.Duration
	if own.Rule.Above != nil {
		threshold = seconds(own.Rule.Above.Value)
	}
	a.outage.downAt = since(a.outage.downAt, now, seen.ResourceUnreadable)
	ownCause := lasted(a.outage.downAt, now, threshold)

	sources := p.config.Families[seen.Family].Sources
	shared := make([]*alert, len(sources))
	accounted := ownCause || a.newest() != nil
	for i, source := range sources {
		shared[i] = p.alert(alertID{Rule: rules.Blind, Source: source, Receiver: receiver})
		shared[i].outage.record(now, seen.Family, slices.Contains(seen.Up, source), slices.Contains(seen.Down, source))
		accounted = accounted || shared[i].newest() != nil || lasted(shared[i].outage.downAt, now, threshold)
	}
	for _, source := range shared {
		blamed := slices.Contains(seen.Down, source.Source) && (!accounted || lasted(source.outage.downAt, now, threshold))
		p.observeSource(seen, *own, source, blamed)
		if paged := source.paged(); own.Firing() && paged != "" {
			a.pagedSeverity = paged
			a.quietReason = cmp.Or(a.quietReason, "shares the incident of source "+string(source.Source))
		}
	}
	if !ownCause && a.newest() == nil && (accounted || len(seen.Up) < len(sources)) {
		own.held = true
	}
}

func (p *Pager) observeSource(seen *Observation, d decision, a *alert, blamed bool) {
	verdict := d.Verdict
	back := lasted(a.outage.upAt, d.now, d.Rule.KeepFiring())
	d.Unknown, d.watchedElsewhere = !back, false
	// A precaution may resolve the incident of a shard that is still cut off, which then repeats its trigger.
	keepsState := (d.Firing() && blamed) || d.State == rules.StateSettled
	if !keepsState {
		d.State = rules.StateQuiet
	}
	if a.idle(d.Verdict) {
		return
	}
	d.alert, d.to = a, p.addressOf(a)
	d.page = func() *notify.Page {
		return p.pageWriter(d.now, a.Receiver, seen.Facts(verdict)).sourcePage(a.Source, a.outage.families, verdict)
	}
	d.apply()
	p.markActive(a)
}
