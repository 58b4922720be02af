package alerts

import (
	"slices"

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
	// former has the alerts that had incidents at a receiver when the rule ceased to name it.
	former []*alert
}

func (p *Pager) routeRules() {
	former := map[ruleID][]*alert{}
	p.formerOfSource = map[collectors.SourceName][]*alert{}
	for _, a := range p.alerts {
		if a.Source != "" && len(a.Incidents) > 0 && p.config.watchesBlindness(a.Source) && !slices.Contains(p.config.receiversOf(a.alertID), a.Receiver) {
			p.formerOfSource[a.Source] = append(p.formerOfSource[a.Source], a)
		}
		if named := p.config.Families[a.Family].receiversOf(a.Rule); len(a.Incidents) > 0 && len(named) > 0 && !slices.Contains(named, a.Receiver) {
			former[ruleID{a.Family, a.Rule}] = append(former[ruleID{a.Family, a.Rule}], a)
		}
	}
	p.rules, p.order = map[ruleID]routedRule{}, map[collectors.Family][]routedRule{}
	for name := range p.config.Families {
		p.routeFamily(name, former)
	}
}

func (p *Pager) routeFamily(name collectors.Family, former map[ruleID][]*alert) {
	family := p.config.Families[name]
	if family.Elsewhere {
		return
	}
	for _, rule := range inhibitorsFirst(family.Rules) {
		id := ruleID{name, rule}
		p.rules[id] = routedRule{name: rule, alerts: p.alertsOf(id, family.receiversOf(rule)), former: former[id]}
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
