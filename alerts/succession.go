package alerts

import (
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// An incident that moves to another receiver or family is resolved at its old address only once the new one has it.

// NoteHeir says that one family has taken over pending letters from another. It is to be called before either is next observed.
func (p *Pager) NoteHeir(from, heir collectors.Family) {
	for _, a := range p.active {
		if a.Family == from && from != heir && a.aboutBacklog() && !slices.Contains(a.Heirs, heir) {
			a.Heirs, a.changed = append(a.Heirs, heir), true
		}
	}
}

// aboutBacklog reports whether the alert has an incident that its family's pending letters keep open.
func (a *alert) aboutBacklog() bool {
	return slices.ContainsFunc(a.Incidents, func(inc *incident) bool { return inc.Told != nil || inc.Thread != nil && inc.Thread.AboutLetters })
}

// standing reports whether the incident is open at its receiver, and is to stay so.
func (i *incident) standing() bool { return i.open() && i.Delivered }

// holdIfLeaving holds back the resolves of a retired alert until releaseLeaving has seen its rule.
func (p *Pager) holdIfLeaving(a *alert) {
	if slices.Contains(p.rules[ruleID{a.Family, a.Rule}].leaving, a) {
		a.keepOpen()
	}
}

// releaseLeaving lets a rule's incidents resolve at its former receivers, unless it may be firing and one of its
// present receivers has yet to hear of that.
func (p *Pager) releaseLeaving(rule routedRule, v rules.Verdict) {
	for _, old := range rule.leaving {
		successors := slices.DeleteFunc(slices.Clone(rule.alerts), func(a *alert) bool {
			return a.Receiver == "" || !v.Severity.AtLeast(p.config.Receivers[a.Receiver].MinSeverity)
		})
		inTrouble := v.Firing() || v.Unknown
		for _, inc := range old.Incidents {
			inc.resolveAllowed = !inTrouble || isReplaced(inc, successors)
			inc.replaced = inTrouble && len(successors) > 0
		}
	}
}

// waitsForHeir holds back a resolve while the incident that takes its place is still queued: that of a family which has
// taken over its letters, or that of the same source at another receiver.
func (p *Pager) waitsForHeir(d Delivery) bool {
	a := d.alert
	if d.Page != nil || (len(a.Heirs) == 0 && (a.Source == "" || !d.incident.abandoned)) {
		return false
	}
	var successors []*alert
	for _, other := range p.active {
		succeeds := slices.Contains(a.Heirs, other.Family) && other.aboutBacklog() || a.Source != "" && other.Source == a.Source
		if succeeds && other.newest() != nil {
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
		return (a.pages() || !needsPage) && slices.ContainsFunc(a.Incidents, (*incident).standing)
	})
}
