package alerts

import (
	"slices"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// An incident that moves to another receiver or family is resolved at its old address only once the new one has it.

// NoteLettersMoved says that one family has taken over pending letters from another. It is to be called before either is next observed.
func (p *Pager) NoteLettersMoved(from, to collectors.Family) {
	for _, a := range p.active {
		if a.Family != from || from == to || !a.aboutBacklog() {
			continue
		}
		set(a, &a.EndedSinceMove, false)
		if !slices.Contains(a.MovedTo, to) {
			a.MovedTo, a.changed = append(a.MovedTo, to), true
		}
	}
}

// aboutBacklog reports whether the alert has an incident that its family's pending letters keep open.
func (a *alert) aboutBacklog() bool {
	return slices.ContainsFunc(a.Incidents, func(inc *incident) bool { return inc.Reported != nil || inc.Posts != nil && inc.Posts.AboutLetters })
}

// openAtReceiver reports whether the incident is open at its receiver, and is to stay so.
func (i *incident) openAtReceiver() bool { return i.open() && i.Delivered }

// holdIfFormer holds back the resolves at a receiver that a rule no longer names, until the rule has been observed.
func (p *Pager) holdIfFormer(a *alert) {
	if slices.Contains(p.rules[ruleID{a.Family, a.Rule}].former, a) || slices.Contains(p.formerOfSource[a.Source], a) {
		a.keepOpen()
	}
}

// releaseFormer lets a rule's incidents resolve at its former receivers, unless it may be firing and one of its
// present receivers has yet to hear of that.
func (p *Pager) releaseFormer(rule routedRule, v rules.Verdict) {
	for _, old := range rule.former {
		old.resolveOnceReplaced(v.Firing() || v.Unknown, slices.DeleteFunc(slices.Clone(rule.alerts), func(a *alert) bool {
			return a.Receiver == "" || !v.Severity.AtLeast(p.config.Receivers[a.Receiver].MinSeverity)
		}))
	}
}

// releaseFormerOfSource is releaseFormer for the incident of a source, which may be down until it has answered.
func (p *Pager) releaseFormerOfSource(source collectors.SourceName) {
	for _, old := range p.formerOfSource[source] {
		if len(old.Incidents) == 0 {
			continue
		}
		var successors []*alert
		for _, receiver := range p.config.receiversOf(old.alertID) {
			if a := p.alerts[alertID{Rule: rules.Blind, Source: source, Receiver: receiver}]; a != nil && a.outage.mayTrigger() {
				successors = append(successors, a)
			}
		}
		old.resolveOnceReplaced(len(successors) > 0, successors)
	}
}

func (a *alert) resolveOnceReplaced(mayFire bool, successors []*alert) {
	for _, inc := range a.Incidents {
		inc.resolveAllowed = !mayFire || isReplaced(inc, successors)
		inc.replaced = mayFire && len(successors) > 0
	}
}

// waitsForReplacement holds back a resolve while the incident of a family which has taken over its letters is still queued.
func (p *Pager) waitsForReplacement(d Delivery) bool {
	a := d.alert
	if d.Page != nil || len(a.MovedTo) == 0 {
		return false
	}
	var successors []*alert
	for _, other := range p.active {
		if slices.Contains(a.MovedTo, other.Family) && other.aboutBacklog() && other.newest() != nil {
			successors = append(successors, other)
		}
	}
	return !isReplaced(d.incident, successors)
}

// isReplaced reports whether one of the successors has delivered its trigger, or there is none to wait for.
// A post does not replace a page if another page is on its way.
func isReplaced(old *incident, successors []*alert) bool {
	needsPage := old.pages() && slices.ContainsFunc(successors, (*alert).pages)
	return len(successors) == 0 || slices.ContainsFunc(successors, func(a *alert) bool {
		return (a.pages() || !needsPage) && slices.ContainsFunc(a.Incidents, (*incident).openAtReceiver)
	})
}

// moveTo gives the alert's incidents the address of a changed configuration. A trigger that is still queued moves to the
// new address if that is of the same kind and takes its severity. What is left at the old one is to be resolved.
func (a *alert) moveTo(to address, minSeverity rules.Severity) {
	for _, inc := range slices.Clone(a.Incidents) {
		inc.abandoned = !inc.same(to)
		if !inc.abandoned {
			if inc.Route != to.Route {
				inc.Route, a.changed = to.Route, true
				inc.attempt.clearBackoff() // A new signing secret may be what the receiver was waiting for.
			}
			continue
		}
		if inc.Trigger != nil && inc.kind() == to.kind() && inc.Trigger.Severity.AtLeast(minSeverity) {
			moved := a.at(inc.Opened, to, inc.Suffix)
			moved.Trigger, moved.Severity, moved.Resolve = inc.Trigger, inc.Severity, inc.Resolve
			moved.Reported, moved.Posts = inc.Reported, inc.Posts.moved()
			set(a, &inc.Trigger, nil)
		}
		set(a, &inc.Resolve, true)
		// A trigger whose answer was lost may have arrived, but a chat is sent no resolve as a precaution.
		neverPosted := inc.kind().Role == notify.Chat && inc.Trigger == nil && !inc.Delivered && inc.attempt.state != inFlight
		if inc.Route.Key == "" || (inc.attempt.state == parked && !inc.Delivered) || neverPosted {
			a.forget(inc)
		}
	}
}
