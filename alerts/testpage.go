package alerts

import (
	"cmp"
	"fmt"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/alerts/receivers"
	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// NewTestIncident returns the trigger and the resolve of a marked test incident, whose key no real one has.
func NewTestIncident(now time.Time, instance string, family collectors.Family, route notify.Route, severity rules.Severity, facts Facts) (trigger, resolve Delivery) {
	w := pageWriter{Facts: facts, now: now, instance: instance}
	what := fmt.Sprintf("TEST of paging for %s: nothing is wrong", family)
	page := w.page(string(family), rules.Verdict{Name: "test-page", Severity: cmp.Or(severity, rules.Error)}, notify.Details{
		WhatHappened: what,
		Family:       string(family),
		Owner:        line(facts.Owner),
		Criticality:  facts.Criticality,
		Resolves:     "`dlqwatch test-page` opened this incident, and resolves it.",
	})
	page.Summary = summary(w.instance, what)
	event := notify.Event{Route: route, DedupKey: fmt.Sprintf("dlqwatch/%s/%s/test-page/%s", instance, family, now.UTC().Format("20060102T150405Z"))}
	trigger.Event, resolve.Event = event, event
	trigger.Page = page
	if !receivers.Named(route.Kind).Pages() {
		resolve.Resolution = resolutionOf(header(page), now, notify.Cleared, "the TEST is over")
	}
	return trigger, resolve
}
