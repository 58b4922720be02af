package alerts

import (
	"cmp"
	"maps"
	"slices"

	"dlqwatch/alerts/receivers"
)

// followReceivers gives each alert whose receiver its rule no longer names to one of the same kind that the rule has
// gained. Its incidents then follow as they do a changed key, so that a rename sends nothing. This also takes over the
// alerts of state format 1, which have no receiver in their id.
func (p *Pager) followReceivers() {
	var unnamed []*alert
	for _, a := range p.alerts {
		if a.remembers() && !slices.Contains(p.config.receiversOf(a.alertID), a.Receiver) {
			unnamed = append(unnamed, a)
		}
	}
	slices.SortFunc(unnamed, func(a, b *alert) int {
		return cmp.Or(cmp.Compare(len(b.Incidents), len(a.Incidents)), cmp.Compare(a.entry(), b.entry()))
	})
	// The first pass finds the true renames, so that no other alert takes their receivers.
	for _, sameKey := range []bool{true, false} {
		unnamed = slices.DeleteFunc(unnamed, func(a *alert) bool {
			successor := p.successorOf(a, sameKey)
			if successor != "" {
				p.rename(a, successor)
			}
			return successor != ""
		})
	}
}

// successorOf returns a receiver of the alert's rule and kind that can take the alert over, or "". It can if its own alert
// holds nothing, or holds no incident while this one does. With sameKey, it must also have the key of one of the incidents.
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
