package alerts

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/alerts/receivers"
	"dlqwatch/collectors"
)

// Pager holds the incidents and the outbox. It is not safe for concurrent use.
type Pager struct {
	config Config
	rules  map[ruleID]routedRule
	order  map[collectors.Family][]routedRule
	routes map[string]notify.Route // by receiver
	// formerOfSource is routedRule.former for the alerts of each source.
	formerOfSource map[collectors.SourceName][]*alert
	// endings has each family's last Observation.Endings.
	endings map[collectors.Family]collectors.Endings
	dryRun  bool

	alerts map[alertID]*alert
	// active holds the alerts that have incidents or unsaved changes, so that idle ones cost nothing.
	active    map[alertID]*alert
	limiters  map[notify.Secret]*rateLimiter
	totals    map[string]*totals
	lastPosts lastPosts
}

// NewPager resumes from the entries that Changes gave an earlier one. An entry that cannot be decoded counts as none.
// A dry run neither reads nor changes them, so that what it only logged is not taken for delivered.
func NewPager(stored map[string][]byte, dryRun bool) *Pager {
	p := &Pager{
		routes:    map[string]notify.Route{},
		endings:   map[collectors.Family]collectors.Endings{},
		dryRun:    dryRun,
		alerts:    map[alertID]*alert{},
		active:    map[alertID]*alert{},
		limiters:  map[notify.Secret]*rateLimiter{},
		totals:    map[string]*totals{},
		lastPosts: lastPosts{times: map[string]time.Time{}},
	}
	for name, data := range stored {
		if dryRun || p.lastPosts.restore(name, data) {
			continue
		}
		if a := new(alert); json.Unmarshal(data, a) == nil && a.understood() {
			p.alerts[a.alertID] = a
			p.markActive(a)
		}
	}
	return p
}

// understood reports whether this version can deliver all that a stored alert holds.
func (a *alert) understood() bool {
	return receivers.Named(a.Kind) != nil && !slices.ContainsFunc(a.Incidents, func(inc *incident) bool {
		return inc == nil || inc.kind() == nil || (!inc.pages() && inc.Posts == nil)
	})
}

// Configure applies a configuration, at start and on each reload. Parked events are tried again.
func (p *Pager) Configure(config Config) {
	p.config = config
	maps.DeleteFunc(p.endings, func(name collectors.Family, _ collectors.Endings) bool {
		family, configured := config.Families[name]
		return !configured || family.Elsewhere
	})
	p.followReceivers()
	p.routeRules()
	for id, a := range p.alerts {
		for _, inc := range a.Incidents {
			inc.resolveAllowed = false
			inc.attempt.clearBackoff()
		}
		a.precautionRefused = false
		if to, configured := config.Receivers[a.Receiver]; configured {
			a.Kind = to.Kind.Name
		}
		p.closeIfUnconfigured(a)
		p.markActive(a)
		// Adopted families come and go for as long as the process runs, so nothing is kept of one that has ended.
		if _, configured := config.Families[id.Family]; !configured && id.Source == "" && p.active[id] == nil && config.Departing[id.Family] == nil {
			delete(p.alerts, id)
		}
	}
}

// Depart resolves the incidents that Config.Departing has kept open.
func (p *Pager) Depart() {
	departing := p.config.Departing
	p.config.Departing = nil
	for _, a := range p.alerts {
		if departing[a.Family] != nil {
			p.closeIfUnconfigured(a)
			p.markActive(a)
		}
	}
}

// closeIfUnconfigured closes or hands over an alert that will no longer be observed under the new configuration.
func (p *Pager) closeIfUnconfigured(a *alert) {
	configured, elsewhere := false, false
	if a.Source != "" {
		a.outage.reset(p.config.sharing(a.Source, a.Receiver))
		configured, elsewhere = len(a.outage.families) > 0, a.outage.elsewhere == len(a.outage.families)
	} else {
		family := p.config.Families[a.Family]
		configured, elsewhere = slices.Contains(family.receiversOf(a.Rule), a.Receiver), family.Elsewhere
	}
	// All posts of a departing family wait, so that their resolves can say where its letters went.
	switch departing := p.config.Departing[a.Family]; {
	case slices.Contains(departing, a.Rule), departing != nil && !a.pages():
		a.keepOpen()
	case !configured:
		a.retire()
		p.holdIfFormer(a)
	case elsewhere:
		a.handOver()
	}
}

// SetRoute gives a receiver's route as it is now. Open incidents follow a changed one when next observed.
// Triggers for a receiver wait until its route has been given. It is to be called before Configure too, which can
// then tell a receiver that was renamed from one that was replaced.
func (p *Pager) SetRoute(route notify.Route) { p.routes[route.Receiver] = route }

func (p *Pager) alert(id alertID) *alert {
	a := p.alerts[id]
	if a == nil {
		a = &alert{alertID: id}
		if id.Receiver != "" {
			a.Kind = p.config.Receivers[id.Receiver].Kind.Name
		}
		if id.Source != "" {
			a.outage.reset(p.config.sharing(id.Source, id.Receiver))
		}
		p.alerts[id] = a
	}
	return a
}

func (p *Pager) markActive(a *alert) {
	if a.changed || len(a.Incidents) > 0 {
		p.active[a.alertID] = a
	}
}

func (p *Pager) addressOf(a *alert) address {
	route := p.routes[a.Receiver]
	if route.Kind != a.Kind {
		route = notify.Route{Receiver: a.Receiver, Kind: a.Kind}
	}
	return address{Base: "dlqwatch/" + p.config.Name + "/" + a.path(), Route: route}
}

// Changes returns the entries that changed since the last call, with nil for one that is gone, or nil if none did.
// They hold routing keys, and the business keys of queued pages.
func (p *Pager) Changes() map[string][]byte {
	changes := p.lastPosts.takeChanges()
	for id, a := range p.active {
		if len(a.Incidents) == 0 {
			delete(p.active, id)
		}
		if a.changed && !p.dryRun {
			if changes == nil {
				changes = map[string][]byte{}
			}
			changes[id.entry()] = a.encode()
		}
		a.changed = false
	}
	return changes
}

// remembers reports whether the alert holds anything that a new one would not.
func (a *alert) remembers() bool { return len(a.Incidents) > 0 || a.Reconciled || a.EventsInhibited }

func (a *alert) encode() []byte {
	if !a.remembers() {
		return nil
	}
	data, _ := json.Marshal(a) // it holds only text, whole numbers and readings of the clock
	return data
}
