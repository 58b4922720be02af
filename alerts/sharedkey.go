package alerts

import "slices"

// siblings lists the other alerts that may have an incident under one of an alert's dedup keys.
func (p *Pager) siblings(a *alert) (siblings []*alert) {
	if a.Source == "" {
		rule := p.rules[ruleID{a.Family, a.Rule}]
		if len(rule.alerts)+len(rule.former) < 2 {
			return nil
		}
		return slices.DeleteFunc(slices.Concat(rule.alerts, rule.former), func(other *alert) bool { return other == a })
	}
	for _, other := range p.active {
		if other != a && other.Source == a.Source {
			siblings = append(siblings, other)
		}
	}
	return siblings
}

// sharesWith reports whether a sibling has an incident at the same address for which a condition holds.
// Two receivers with one key share their incidents.
func (p *Pager) sharesWith(a *alert, inc *incident, holds func(*incident) bool) bool {
	return slices.ContainsFunc(p.siblings(a), func(sibling *alert) bool {
		return slices.ContainsFunc(sibling.Incidents, func(other *incident) bool {
			return other.same(inc.address) && other.Suffix == inc.Suffix && holds(other)
		})
	})
}

// waitsForSharedKey lets the events of a shared incident go one at a time, and its resolve only when all want it.
func (p *Pager) waitsForSharedKey(d Delivery) bool {
	return p.sharesWith(d.alert, d.incident, func(other *incident) bool {
		return other.attempt.state == inFlight || (d.Page == nil && !other.Resolve)
	})
}

// dropSuperfluous forgets the incidents that an alert has abandoned and that a sibling holds open, and so will resolve.
func (p *Pager) dropSuperfluous(a *alert) {
	for _, inc := range slices.Backward(a.Incidents) {
		if inc.abandoned && inc.Trigger == nil && inc.attempt.state != inFlight && p.sharesWith(a, inc, (*incident).openAtReceiver) {
			a.forget(inc)
		}
	}
}
