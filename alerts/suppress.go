package alerts

import "dlqwatch/rules"

// suppression says why a rule may not trigger now, or "".
func (p *Pager) suppression(seen *Observation, a *alert, v rules.Verdict) string {
	cause := p.inhibitor(a, v)
	// A window outlasts the incident that inhibited it. Its old events must not page then, for what has been dealt with.
	onlyAWindow := v.Rule.CountsEvents() && v.Rule.UntilZero == nil
	if onlyAWindow && v.Firing() && len(a.Incidents) == 0 {
		set(a, &a.EventsInhibited, cause != "" || (a.EventsInhibited && !v.NewEvents))
	} else {
		set(a, &a.EventsInhibited, false)
	}
	if why := silenced(seen.silences, v.Name); why != "" {
		return why
	}
	switch {
	case cause != "":
		return "inhibited by " + string(cause)
	case a.EventsInhibited:
		return "its events came while it was inhibited"
	default:
		return seen.Holds[v.Name]
	}
}

// inhibitor returns a rule that has already paged for what v fires for, or "". A post counts only at its own receiver.
// Where neither rule has a receiver that pages, pages go by way of the metrics, and firing is as good as having paged.
func (p *Pager) inhibitor(a *alert, v rules.Verdict) rules.Name {
	if !v.Firing() {
		return ""
	}
	for _, name := range v.Rule.InhibitedBy {
		for _, cause := range p.rules[ruleID{a.Family, name}].alerts {
			if (cause.pages() || cause.Receiver == a.Receiver) && cause.pagedSeverity.AtLeast(v.Severity) {
				return name
			}
		}
	}
	return ""
}

// inhibitorsFirst orders a family's rules so that a cause is decided before what it holds back.
func inhibitorsFirst(all map[rules.Name]rules.Rule) []rules.Name {
	var order []rules.Name
	seen := map[rules.Name]bool{}
	var visit func(rules.Name)
	visit = func(name rules.Name) {
		if seen[name] {
			return
		}
		seen[name] = true
		for _, cause := range all[name].InhibitedBy {
			visit(cause)
		}
		order = append(order, name)
	}
	for name := range all {
		visit(name)
	}
	return order
}
