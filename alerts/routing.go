package alerts

import (
	"cmp"
	"maps"
	"slices"

	"dlqwatch/alerts/receivers"
	"dlqwatch/collectors"
	"dlqwatch/rules"
)

type ruleID struct {
	family collectors.Family
	rule   rules.Name
}

// routedRule is a rule of a family that this process runs.
type routedRule struct {
	name rules.Name
	// alerts has one for each receiver, those that page first. If none pages, the first is the one without a receiver.
	alerts []*alert
	// leaving has the alerts that had incidents at a receiver when the rule ceased to name it.
	leaving []*alert
}

func (p *Pager) routeRules() {
	leaving := map[ruleID][]*alert{}
	for _, a := range p.alerts {
		if named := p.config.Families[a.Family].receiversOf(a.Rule); len(a.Incidents) > 0 && len(named) > 0 && !slices.Contains(named, a.Receiver) {
			leaving[ruleID{a.Family, a.Rule}] = append(leaving[ruleID{a.Family, a.Rule}], a)
		}
	}
	p.rules, p.order = map[ruleID]routedRule{}, map[collectors.Family][]routedRule{}
	for name := range p.config.Families {
		p.routeFamily(name, leaving)
	}
}

func (p *Pager) routeFamily(name collectors.Family, leaving map[ruleID][]*alert) {
	family := p.config.Families[name]
	if family.Elsewhere {
		return
	}
	for _, rule := range inhibitorsFirst(family.Rules) {
		id := ruleID{name, rule}
		p.rules[id] = routedRule{name: rule, alerts: p.alertsOf(id, family.receiversOf(rule)), leaving: leaving[id]}
		p.order[name] = append(p.order[name], p.rules[id])
	}
}

func (p *Pager) alertsOf(id ruleID, named []string) []*alert {
	var paging, posting []*alert
	for _, receiver := range named {
		if a := p.alert(alertID{Family: id.family, Rule: id.rule, Receiver: receiver}); p.config.Receivers[receiver].Kind.Pages() {
			paging = append(paging, a)
		} else {
			posting = append(posting, a)
		}
	}
	if len(paging) == 0 {
		paging = append(paging, p.alert(alertID{Family: id.family, Rule: id.rule}))
	}
	return append(paging, posting...)
}

// followReceivers gives each alert whose receiver its rule no longer names to one of the same kind that the rule has
// gained. Its incidents then follow as they do a changed key, so that a rename sends nothing. This also takes over the
// alerts of state format 1, which have no receiver in their id.
func (p *Pager) followReceivers() {
	var orphans []*alert
	for _, a := range p.alerts {
		if a.remembers() && !slices.Contains(p.config.receiversOf(a.alertID), a.Receiver) {
			orphans = append(orphans, a)
		}
	}
	slices.SortFunc(orphans, func(a, b *alert) int {
		return cmp.Or(cmp.Compare(len(b.Incidents), len(a.Incidents)), cmp.Compare(a.entry(), b.entry()))
	})
	// The alerts whose address is still named choose first.
	for _, sameKey := range []bool{true, false} {
		orphans = slices.DeleteFunc(orphans, func(a *alert) bool {
			successor := p.successorOf(a, sameKey)
			if successor != "" {
				p.rename(a, successor)
			}
			return successor != ""
		})
	}
}

// successorOf returns a receiver of the alert's rule and kind that has nothing of its own to lose, or "".
func (p *Pager) successorOf(a *alert, sameKey bool) string {
	for _, name := range p.config.receiversOf(a.alertID) {
		theirs := p.alerts[alertID{Family: a.Family, Rule: a.Rule, Source: a.Source, Receiver: name}]
		free := theirs == nil || !theirs.remembers() || (len(theirs.Incidents) == 0 && len(a.Incidents) > 0)
		hasKey := slices.ContainsFunc(a.Incidents, func(inc *incident) bool { return inc.Route.Key == p.routes[name].Key })
		if free && p.config.Receivers[name].Kind == receivers.Named(a.Kind) && (hasKey || !sameKey) {
			return name
		}
	}
	return ""
}

// rename keeps the alert itself, since deliveries that are under way point to it. An empty one deletes its old entry.
func (p *Pager) rename(a *alert, receiver string) {
	empty := &alert{alertID: a.alertID, changed: true}
	a.Receiver, a.changed = receiver, true
	renamed := map[alertID]*alert{empty.alertID: empty, a.alertID: a}
	maps.Copy(p.alerts, renamed)
	maps.Copy(p.active, renamed)
}

// siblings lists the other alerts that may have an incident under one of an alert's dedup keys.
func (p *Pager) siblings(a *alert) (siblings []*alert) {
	if a.Source == "" {
		rule := p.rules[ruleID{a.Family, a.Rule}]
		if len(rule.alerts)+len(rule.leaving) < 2 {
			return nil
		}
		return slices.DeleteFunc(slices.Concat(rule.alerts, rule.leaving), func(other *alert) bool { return other == a })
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
		if inc.abandoned && inc.Trigger == nil && inc.attempt.state != inFlight && p.sharesWith(a, inc, (*incident).standing) {
			a.forget(inc)
		}
	}
}
