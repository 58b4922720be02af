package alerts

import (
	"cmp"
	"maps"
	"slices"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// toleratedFailures is how often in a row an event may fail while delivery still counts as healthy.
const toleratedFailures = 3

// totals counts one receiver's outcomes since the process started.
type totals struct {
	sent, failures uint64
	lastError      string
}

func (p *Pager) count(receiver string, outcome notify.Outcome) {
	if p.totals[receiver] == nil {
		p.totals[receiver] = &totals{}
	}
	t := p.totals[receiver]
	t.lastError = outcome.Reason
	if outcome.Result == notify.Accepted {
		t.sent++
	} else {
		t.failures++
	}
}

// Receivers reports on the configured receivers, and on removed ones that still have events to get.
// A resolve that waits for its rule to be seen false is not pending.
func (p *Pager) Receivers() []snapshot.Receiver {
	pending, lastError := map[string]int{}, map[string]string{}
	kinds := map[string]*notify.Kind{}
	for name, configured := range p.config.Receivers {
		pending[name], kinds[name] = 0, configured.Kind
	}
	for _, a := range p.active {
		for _, inc := range a.Incidents {
			if name := inc.Route.Receiver; inc.queued() {
				pending[name]++
				kinds[name] = cmp.Or(kinds[name], inc.kind())
				lastError[name] = max(lastError[name], inc.lastError())
			}
		}
	}
	all := make([]snapshot.Receiver, 0, len(pending))
	for _, name := range slices.Sorted(maps.Keys(pending)) {
		t := cmp.Or(p.totals[name], &totals{})
		all = append(all, snapshot.Receiver{
			Name: name, Kind: kinds[name].Name, Pages: kinds[name].Pages(),
			Sent: t.sent, Failures: t.failures, Pending: pending[name], LastError: cmp.Or(t.lastError, lastError[name]),
		})
	}
	return all
}

// Incidents lists a family's incidents by dedup key, with those that it shares.
func (p *Pager) Incidents(family collectors.Family) []snapshot.Incident {
	var incidents []snapshot.Incident
	for _, a := range p.active {
		if a.Family != family && !slices.Contains(a.outage.families, family) {
			continue
		}
		for _, inc := range a.Incidents {
			if !inc.precaution() {
				incidents = append(incidents, snapshot.Incident{
					DedupKey: inc.dedupKey(), Rule: string(a.Rule), Severity: string(inc.Severity), Receiver: inc.Route.Receiver,
					Opened: inc.Opened, Delivery: inc.delivery(), LastError: inc.lastError(),
					Delivered: inc.Delivered, Next: inc.nextEvent(),
				})
			}
		}
	}
	slices.SortStableFunc(incidents, func(a, b snapshot.Incident) int {
		return cmp.Or(cmp.Compare(a.DedupKey, b.DedupKey), cmp.Compare(a.Receiver, b.Receiver))
	})
	return incidents
}

func (i *incident) lastError() string {
	if i.Route.Key == "" {
		return i.kind().Advice.Unreadable
	}
	return i.attempt.lastError
}

func (i *incident) nextEvent() string {
	switch {
	case i.Trigger != nil:
		return "trigger"
	case i.Resolve:
		return "resolve"
	}
	return ""
}

func (i *incident) delivery() string {
	switch {
	case i.attempt.state == parked:
		return "parked"
	case i.Trigger != nil && i.attempt.failures > 0:
		return "retrying"
	case i.Trigger != nil:
		return "queued"
	case i.Resolve:
		return "resolving"
	default:
		return "delivered"
	}
}

// Quiet says whether a rule was silenced, inhibited or held when last observed, and in words why it pages nobody with
// an incident of its own. The words are empty where nothing would stop it.
func (p *Pager) Quiet(family collectors.Family, rule rules.Name) (suppressed bool, why string) {
	alerts := p.rules[ruleID{family, rule}].alerts
	if len(alerts) == 0 {
		return false, ""
	}
	first := alerts[0]
	sending := slices.IndexFunc(alerts, func(a *alert) bool { return a.Receiver != "" && a.quietReason == "" })
	switch {
	case sending >= 0 && alerts[sending].pages():
		return false, ""
	case first.quietReason != "":
		return first.suppressed, first.quietReason
	case sending >= 0:
		return false, "it only posts to " + alerts[sending].Receiver
	case len(alerts) > 1:
		return false, alerts[1].quietReason
	default:
		return false, "no receiver"
	}
}

// Healthy reports whether pages are getting through: no event for a configured receiver that pages is parked,
// lacks its routing key or keeps failing.
func (p *Pager) Healthy() bool {
	for _, a := range p.active {
		for _, inc := range a.Incidents {
			stuck := inc.attempt.state == parked || inc.attempt.failures > toleratedFailures || inc.Route.Key == ""
			if stuck && inc.queued() && !inc.abandoned && inc.pages() {
				return false
			}
		}
	}
	return true
}
