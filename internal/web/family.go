package web

import (
	"cmp"
	"math"
	"net/url"
	"slices"
	"strings"

	"dlqwatch/internal/snapshot"
)

// familyView is the page of one family. Its lists have the worst first.
type familyView struct {
	frame
	Family    *snapshot.Family
	Filter    filter
	Attention attention
	Silences  []snapshot.Silence
	Problems  listing[snapshot.Problem]
	DLQs      foldedListing[snapshot.DLQ]
	Causes    listing[snapshot.Cause]
	Consumers foldedListing[snapshot.Consumer]
	Streams   listing[snapshot.Stream]
	Findings  foldedListing[snapshot.Finding]
	Rules     []snapshot.Rule
	Inactive  []snapshot.Rule
}

func newFamilyView(page frame, f *snapshot.Family, silences []snapshot.Silence, by filter) familyView {
	page.Title, page.Interactive = string(f.Name), true
	by.allURL = page.Root + "?" + url.Values{"family": {string(f.Name)}, "q": {by.Text}}.Encode() + "&all"
	view := familyView{frame: page, Family: f, Filter: by, Attention: newAttention(f), Silences: silencesOf(f, silences)}

	view.Problems = list(by, f.Problems, func(p snapshot.Problem) (id, text string) {
		return elementID("problem", p.Source, p.Resource, p.Kind), string(p.Resource) + " " + string(p.Kind)
	})
	dlqs := sorted(f.DLQs, func(a, b snapshot.DLQ) int { return highestFirst(a.Messages, b.Messages) })
	view.DLQs = fold(by, dlqs, func(d snapshot.DLQ) (id, text string) { return elementID("dlq", d.Source, d.Name), d.Name }, isEmpty)
	view.Causes = list(by, f.Causes, func(c snapshot.Cause) (id, text string) {
		return elementID("cause", c.ID), strings.Join(append([]string{string(c.ID), c.Class, c.Frame}, c.Consumers...), " ")
	})
	// A rule may have a lower threshold than what counts as keeping up.
	anyLagCounts := view.Attention.Concerns(consumersSection) && !slices.ContainsFunc(f.Consumers, snapshot.Consumer.IsBehind)
	view.Consumers = fold(by, sorted(f.Consumers, furthestBehind), func(c snapshot.Consumer) (id, text string) {
		return elementID("consumer", c.Source, c.Stream, c.Name), c.Stream + " " + c.Name
	}, func(c snapshot.Consumer) bool { return keepsUp(c) && (!anyLagCounts || !positive(c.LagMessages)) })
	read, _ := split(f.Streams, func(s snapshot.Stream) bool { return s.Traffic != nil })
	view.Streams = list(by, read, func(s snapshot.Stream) (id, text string) { return elementID("stream", s.Source, s.Name), s.Name })

	// The rules with nothing to read are listed with the rules.
	_, findings := split(f.Findings, func(f snapshot.Finding) bool { return f.Result == snapshot.Gap })
	findings = sorted(findings, func(a, b snapshot.Finding) int { return findingState(a).compare(findingState(b)) })
	view.Findings = fold(by, findings, func(f snapshot.Finding) (id, text string) {
		return elementID("finding", f.Source, f.Resource, f.Check), string(f.Resource) + " " + f.Check
	}, func(f snapshot.Finding) bool { return f.Result == snapshot.Pass || f.Result == snapshot.Waived })

	view.Inactive, view.Rules = split(sorted(f.Rules, worstRuleFirst), func(r snapshot.Rule) bool { return r.Inactive })
	return view
}

// isEmpty reports whether a DLQ is known to hold nothing, and to have lost nothing.
func isEmpty(d snapshot.DLQ) bool {
	return !d.Stale && d.Messages != nil && *d.Messages == 0 && d.Expired == 0 && !positive(d.RetryDue)
}

// keepsUp reports whether nothing is known to be wrong with a consumer, and nothing about it is unknown.
func keepsUp(c snapshot.Consumer) bool {
	known := !c.Stale && (c.Lag != nil || c.Dormant)
	mismatched := positive(c.Unsupported) || (c.Mismatched != nil && *c.Mismatched > 0)
	return known && !c.IsBehind() && !mismatched && !positive(c.Expired) && (!c.Dormant || !positive(c.LagMessages))
}

// Opens reports whether a section that is folded while all is well starts open.
func (v familyView) Opens(s section) bool {
	return v.Attention.Concerns(s) || (v.Filter.Text != "" && s == trafficSection)
}

func worstRuleFirst(a, b snapshot.Rule) int { return ruleState(a).compare(ruleState(b)) }

func firing(f *snapshot.Family) []snapshot.Rule {
	rules, _ := split(f.Rules, func(r snapshot.Rule) bool { return r.Firing })
	return sorted(rules, worstRuleFirst)
}

func failedChecks(f *snapshot.Family) int {
	failed, _ := split(f.Findings, func(finding snapshot.Finding) bool { return finding.Result == snapshot.Fail })
	return len(failed)
}

// Crowded reports whether the page needs its filter.
func (v familyView) Crowded() bool {
	return v.Filter.Text != "" || max(v.Problems.Total, v.DLQs.Total(), v.Causes.Total, v.Consumers.Total(), v.Streams.Total, v.Findings.Total()) > shownRows/2
}

func furthestBehind(a, b snapshot.Consumer) int {
	if a.Dormant != b.Dormant {
		if a.Dormant {
			return 1
		}
		return -1
	}
	return cmp.Or(highestFirst(a.Lag, b.Lag), highestFirst(a.LagMessages, b.LagMessages))
}

// highestFirst puts an unknown value before every known one.
func highestFirst[N int64 | snapshot.Seconds](a, b *N) int {
	weight := func(n *N) float64 {
		if n == nil {
			return math.Inf(1)
		}
		return float64(*n)
	}
	return cmp.Compare(weight(b), weight(a))
}

func published(counts snapshot.TrafficCounts) (messages uint64) {
	for _, n := range counts.Messages {
		messages += n
	}
	return messages
}
