package web

import (
	"fmt"
	"slices"
	"strings"

	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// section is a part of a family's page. Its value is the id of its element.
type section string

const (
	problemsSection  section = "problems"
	dlqsSection      section = "dlqs"
	consumersSection section = "consumers"
	trailSection     section = "trail"
	signalsSection   section = "signals"
	trafficSection   section = "traffic"
)

// sectionOf is where the evidence for a rule is.
func sectionOf(f *snapshot.Family, rule snapshot.Rule) section {
	switch signal := signalOf(rule); {
	case slices.ContainsFunc(f.Signals, func(s snapshot.Signal) bool { return string(s.Name) == string(signal) }):
		return signalsSection
	case signal == rules.BlindSeconds:
		return problemsSection
	case strings.HasPrefix(string(signal), "dlq_"), signal == rules.ReplayFailed:
		return dlqsSection
	case slices.Contains([]rules.Signal{rules.LagSeconds, rules.LagMessages, rules.StalledSeconds, rules.QueueAge}, signal):
		return consumersSection
	case signal == rules.Replayed, signal == rules.ReplayUntraced:
		return trailSection
	}
	return trafficSection
}

// attention is what is wrong with a family, in few enough words for the first screen of a phone.
type attention struct {
	// Rules fire or are about to, worst first.
	Rules []activeRule
	// Unknown counts the other rules that cannot be evaluated.
	Unknown int
	// Problem and Lag are the hints that no rule has already given.
	Problem, Lag string
}

// activeRule is a rule that fires or is about to, with a hint at the likeliest cause.
type activeRule struct {
	snapshot.Rule
	Section section
	Hint    string
	// HasIncident means that it has paged, perhaps before something began to hold it back.
	HasIncident bool
}

func newAttention(f *snapshot.Family) attention {
	var a attention
	hints := map[section]string{problemsSection: problemHint(f), dlqsSection: causeHint(f), consumersSection: lagHint(f)}
	for _, rule := range sorted(f.Rules, worstRuleFirst) {
		switch {
		case rule.Firing || rule.Pending:
			in := sectionOf(f, rule)
			hasIncident := slices.ContainsFunc(f.Incidents, func(i snapshot.Incident) bool { return i.Rule == rule.Name })
			a.Rules = append(a.Rules, activeRule{rule, in, hints[in], hasIncident})
			delete(hints, in)
		case rule.Unknown:
			a.Unknown++
		}
	}
	a.Problem, a.Lag = hints[problemsSection], hints[consumersSection]
	return a
}

func (a attention) Any() bool {
	return len(a.Rules) > 0 || a.Unknown > 0 || a.Problem != "" || a.Lag != ""
}

// Pages reports whether a rule fires that nothing holds back.
func (a attention) Pages() bool {
	return slices.ContainsFunc(a.Rules, func(r activeRule) bool { return r.Firing && !r.Suppressed })
}

// Concerns reports whether a section explains a rule, and so should not start folded.
func (a attention) Concerns(s section) bool {
	return slices.ContainsFunc(a.Rules, func(r activeRule) bool { return r.Section == s })
}

func problemHint(f *snapshot.Family) string {
	if len(f.Problems) == 0 {
		return ""
	}
	first := f.Problems[max(0, slices.IndexFunc(f.Problems, func(p snapshot.Problem) bool { return p.Kind.Blinds() }))]
	return fmt.Sprintf("%s: %s%s", first.Resource, first.Kind, andMore(len(f.Problems)-1))
}

func causeHint(f *snapshot.Family) string {
	if len(f.Causes) == 0 || f.Causes[0].Class == "" || f.Totals.DeadLetters == nil {
		return ""
	}
	commonest := f.Causes[0]
	return fmt.Sprintf("%s in %s of %s", commonest.Class, grouped(float64(commonest.Messages)), plural(int(*f.Totals.DeadLetters), "letter", "letters"))
}

func lagHint(f *snapshot.Family) string {
	behind, _ := split(f.Consumers, snapshot.Consumer.IsBehind)
	if len(behind) == 0 {
		return ""
	}
	worst := slices.MinFunc(behind, furthestBehind)
	hint := fmt.Sprintf("%s is %s behind", worst.Name, span(float64(*worst.Lag)))
	if worst.Course != "" {
		hint += ", " + string(worst.Course)
	}
	return hint + andMore(len(behind)-1)
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return " (and " + grouped(float64(n)) + " more)"
}
