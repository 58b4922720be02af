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
	// severe means that the `blind` rule of one of the families reaches the min_severity of the alert's receiver.
	severe bool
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

// mayTrigger reports whether the source has yet to answer, and its receiver would hear of an outage.
func (o *outage) mayTrigger() bool { return o.severe && o.upAt.IsZero() }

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

// observeSources applies a family's `blind` verdict to the shared alert of each of its sources, so that a source that is down
// opens one incident. The family's own trigger is held back unless something is unreadable on a source that answers.
// The source that has been blind longest explains the verdict. A second cause pages only after it has lasted as long as
// the rule asks. Otherwise the errors of a source's first moments after an outage would page.
func (p *Pager) observeSources(seen *Observation, own *evaluation, receiver string) {
	now, a := own.now, own.alert
	var threshold time.Duration
	if own.Rule.Above != nil {
		threshold = seconds(own.Rule.Above.Value)
	}
	a.outage.downAt = since(a.outage.downAt, now, seen.ResourceUnreadable)
	ownCause := lasted(a.outage.downAt, now, threshold)

	sources := p.config.Families[seen.Family].Sources
	shared := make([]*alert, len(sources))
	explained := ownCause || a.newest() != nil
	var longest time.Duration
	for i, source := range sources {
		shared[i] = p.alert(alertID{Rule: rules.Blind, Source: source, Receiver: receiver})
		blindFor, down := seen.Down[source]
		longest = max(longest, blindFor)
		shared[i].outage.record(now, seen.Family, slices.Contains(seen.Up, source), down)
		shared[i].outage.severe = shared[i].outage.severe || own.Severity.AtLeast(own.minSeverity)
		explained = explained || shared[i].newest() != nil || lasted(shared[i].outage.downAt, now, threshold)
	}
	for _, source := range shared {
		blindFor, down := seen.Down[source.Source]
		explains := !explained && blindFor >= min(longest, threshold)
		causesBlindness := down && (explains || lasted(source.outage.downAt, now, threshold))
		p.observeSource(seen, *own, source, causesBlindness)
		if paged := source.paged(); own.Firing() && paged != "" {
			a.pagedSeverity = paged
			a.quietReason = cmp.Or(a.quietReason, "shares the incident of source "+string(source.Source))
		}
	}
	if !ownCause && a.newest() == nil && (explained || len(seen.Up) < len(sources)) {
		own.held = true
	}
}

// observeSource triggers only for a source that causes the blindness, and resolves only once it has answered for `keep_firing_for`.
func (p *Pager) observeSource(seen *Observation, e evaluation, a *alert, causesBlindness bool) {
	verdict := e.Verdict
	back := lasted(a.outage.upAt, e.now, e.Rule.KeepFiring())
	e.Unknown, e.watchedElsewhere = !back, false
	// A precaution may resolve the incident of a shard that is still cut off, which then repeats its trigger.
	keepsState := (e.Firing() && causesBlindness) || e.State == rules.StateSettled
	if !keepsState {
		e.State = rules.StateQuiet
	}
	if a.idle(e.Verdict) {
		return
	}
	e.alert, e.to = a, p.addressOf(a)
	e.page = func() *notify.Page {
		return p.pageWriter(e.now, a.Receiver, seen.Facts(verdict)).sourcePage(a.Source, a.outage.families, verdict)
	}
	e.apply()
	p.markActive(a)
}
