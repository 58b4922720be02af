package main

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"dlqwatch/rules"
)

type table struct{ strings.Builder }

func newTable(columns ...string) *table {
	t := &table{}
	t.row(columns...)
	t.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
	return t
}

func (t *table) row(cells ...string) { t.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

func codes[T ~string](names ...T) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = "`" + string(name) + "`"
	}
	return strings.Join(quoted, ", ")
}

func runbook(name rules.Name) string { return fmt.Sprintf("[`%s`](runbooks.md#%s)", name, name) }

func test(rule rules.Rule) string {
	text := strings.Replace(rule.Test(), string(rule.Signal), codes(rule.Signal), 1)
	if rule.UntilZero != nil {
		text = strings.Replace(text, "until "+string(*rule.UntilZero), "until "+codes(*rule.UntilZero), 1)
	}
	if len(rule.InhibitedBy) > 0 {
		text += "; inhibited by " + codes(rule.InhibitedBy...)
	}
	return text
}

func commonAt(criticality rules.Criticality) map[rules.Name]rules.Rule {
	return rules.Preset{}.Rules(rules.Parameters{Criticality: criticality})
}

func commonRules() string {
	columns := []string{"Rule", "Test"}
	var graded []map[rules.Name]rules.Rule
	for _, criticality := range rules.Criticalities() {
		columns, graded = append(columns, codes(criticality)), append(graded, commonAt(criticality))
	}
	t := newTable(columns...)
	for _, name := range slices.Sorted(maps.Keys(graded[0])) {
		first := graded[0][name]
		varies := slices.ContainsFunc(graded, func(all map[rules.Name]rules.Rule) bool { return all[name].Test() != first.Test() })
		cells := []string{runbook(name), test(first)}
		if varies {
			cells[1] = strings.Replace(cells[1], " "+limit(first), " …", 1)
		}
		for _, all := range graded {
			cell := string(all[name].SeverityOrDefault())
			if varies {
				cell = limit(all[name]) + ", " + cell
			}
			cells = append(cells, cell)
		}
		t.row(cells...)
	}
	return t.String()
}

func limit(rule rules.Rule) string { return cmp.Or(rule.Above, rule.Below, rule.RisesBy).String() }

func families() string {
	var sections []string
	for _, name := range rules.PresetNames() {
		preset, _ := rules.FindPreset(name)
		sections = append(sections, fmt.Sprintf("### %s\n\nCriticality %s.\n\n%s\n%s",
			name, codes(preset.Complete(rules.Parameters{}).Criticality), mustShow(preset), ownRules(preset)))
	}
	return strings.Join(sections, "\n")
}

func mustShow(preset rules.Preset) string {
	t := newTable("Must show", "Needs")
	for _, shown := range preset.Shows {
		t.row(shown.What, codes(shown.Needs...))
	}
	if len(preset.Signals) > 0 {
		var signals []rules.Signal
		for _, signal := range preset.Signals {
			signals = append(signals, "signals."+signal.Name)
		}
		t.row("Business signals", codes(signals...))
	}
	return t.String()
}

// ownRules lists what the preset adds to the common rules or changes in them, and which key of the family moves a threshold.
func ownRules(preset rules.Preset) string {
	defaults := preset.Complete(rules.Parameters{})
	own, common := preset.Rules(defaults), commonAt(defaults.Criticality)
	moved := map[string]map[rules.Name]rules.Rule{
		"sla":               preset.Rules(rules.Parameters{SLA: 2 * defaults.SLA}),
		"expected_versions": preset.Rules(rules.Parameters{ExpectedVersions: defaults.ExpectedVersions + 1}),
	}
	t := newTable("Rule", "Test", "Severity")
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if reflect.DeepEqual(own[name], common[name]) {
			continue
		}
		parts := []string{test(own[name])}
		for _, key := range slices.Sorted(maps.Keys(moved)) {
			if moved[key][name].Test() != own[name].Test() {
				parts = append(parts, "follows the family's "+codes(key))
			}
		}
		t.row(runbook(name), strings.Join(parts, "; "), string(own[name].SeverityOrDefault()))
	}
	return t.String()
}

func classes() string {
	t := newTable("Class", "Retries", "A DLQ keeps letters at least", "Immutable")
	for _, class := range rules.Classes() {
		g := class.Guarantee()
		kept := g.Retention.String()
		if days := time.Duration(g.Retention) / (24 * time.Hour); days < 365 {
			kept = fmt.Sprintf("%dd", days)
		}
		t.row(codes(class), g.Retries, kept, map[bool]string{true: "yes", false: "no"}[g.Immutable])
	}
	return t.String()
}
