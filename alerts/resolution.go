package alerts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// writeResolution writes what the resolve of a post says, as soon as that may be sent.
func (a *alert) writeResolution(now time.Time, inc *incident) {
	t := inc.Posts
	if t == nil || t.Resolution != nil || !inc.Resolve || !inc.resolveAllowed {
		return
	}
	lasted, how := span(now.Sub(t.Began)), endingsInWords(t.Endings)
	closure, what := a.closure(inc, lasted)
	if a.EndedSinceMove {
		how = phrase(how, "others now belong to "+some(a.MovedTo, 3))
	}
	var pending *int64
	switch {
	case closure != notify.Cleared || a.Source != "":
	case t.AboutLetters && a.backlog.Depth > 0:
		pending = new(a.backlog.Depth)
		how = phrase(how, fmt.Sprintf("%d still pending", *pending), measuredNow(a.verdict))
	case how == "" && t.AboutLetters && !a.backlog.Partial:
		how = "no dead letter is pending"
	case how == "":
		how = cmp.Or(measuredNow(a.verdict), "its condition no longer holds")
	}
	if how != "" {
		what += ": " + how
	}
	t.Resolution = resolutionOf(t.Header, now, closure, what)
	t.Resolution.Details.Lasted, t.Resolution.Details.Endings, t.Resolution.Details.Depth = lasted, maps.Clone(t.Endings), pending
	a.changed = true
}

// closure says why an incident is resolved, as a code and in words.
func (a *alert) closure(inc *incident, lasted string) (notify.Closure, string) {
	switch {
	case len(a.MovedTo) > 0 && !a.EndedSinceMove:
		return notify.Moved, fmt.Sprintf("%s has ended here, since its letters now belong to %s", a.Rule, some(a.MovedTo, 3))
	case inc.abandoned && (inc.replaced || a.newest() != nil):
		return notify.Moved, fmt.Sprintf("%s still fires, and is now reported at another address", a.Rule)
	case inc.abandoned:
		return notify.Unconfigured, fmt.Sprintf("%s is no longer reported here, since the configuration has changed", a.Rule)
	case a.Source != "":
		return notify.Cleared, fmt.Sprintf("the source answers again, %s after it was reported down", lasted)
	case a.verdict.Firing():
		return notify.Downgraded, fmt.Sprintf("%s still fires, but its severity, %s, is below this receiver's min_severity", a.Rule, a.verdict.Severity)
	default:
		return notify.Cleared, fmt.Sprintf("%s has ended after %s", a.Rule, lasted)
	}
}

// measuredNow says what a rule that has ended finds now, or "" if its value would not explain that.
func measuredNow(v rules.Verdict) string {
	switch rule := v.Rule; {
	case v.Value == nil || rule.RisesBy != nil || rule.UntilZero != nil:
		return ""
	case rule.Signal == rules.BlindSeconds:
		return "dlqwatch can read all of it again"
	case !rule.CountsEvents():
		return fmt.Sprintf("%s is %s now", levelName(rule.Signal), amount(rule, *v.Value))
	case *v.Value == 0:
		return fmt.Sprintf("no %s in the last %s", eventNames(rule.Signal)[0], rule.Within)
	default:
		return fmt.Sprintf("%s in the last %s", count(*v.Value, eventNames(rule.Signal)), rule.Within)
	}
}

func resolutionOf(header *notify.Page, now time.Time, closure notify.Closure, what string) *notify.Page {
	page := *header
	page.Time, page.Summary = now, summary(page.Instance, page.Component+": "+what)
	page.Details.Closure, page.Details.WhatHappened = closure, what
	return &page
}

// endingsInWords puts the commonest first: "250 recovered, 50 discarded".
func endingsInWords(endings map[collectors.State]uint64) string {
	states := slices.SortedFunc(maps.Keys(endings), func(a, b collectors.State) int {
		return cmp.Or(cmp.Compare(endings[b], endings[a]), cmp.Compare(a, b))
	})
	return phrase(lines(states, len(states), func(state collectors.State) string {
		return fmt.Sprint(endings[state], " ", strings.ReplaceAll(string(state), "_", " "))
	})...)
}
