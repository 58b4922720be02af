package rules_test

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"dlqwatch/internal/testing/manual"
	"dlqwatch/rules"
)

//go:generate go test -run=TestTheManualFollowsThePresets -write-manual

func TestTheManualFollowsThePresets(t *testing.T) {
	manual.Check(t, "policy.md", manual.Generators{"common": commonRulesTable, "families": presetSections, "classes": classesTable})
}

func runbook(name rules.Name) string { return fmt.Sprintf("[`%s`](runbooks.md#%s)", name, name) }

func testInWords(rule rules.Rule) string {
	text := strings.Replace(rule.Test(), string(rule.Signal), manual.Code(rule.Signal), 1)
	if rule.UntilZero != nil {
		text = strings.Replace(text, "until "+string(*rule.UntilZero), "until "+manual.Code(*rule.UntilZero), 1)
	}
	if len(rule.InhibitedBy) > 0 {
		text += "; inhibited by " + manual.Code(rule.InhibitedBy...)
	}
	return text
}

func commonAt(criticality rules.Criticality) map[rules.Name]rules.Rule {
	return rules.Preset{}.Rules(rules.Parameters{Criticality: criticality})
}

func commonRulesTable([]string) string {
	columns := []string{"Rule", "Test"}
	var graded []map[rules.Name]rules.Rule
	for _, criticality := range rules.Criticalities() {
		columns, graded = append(columns, manual.Code(criticality)), append(graded, commonAt(criticality))
	}
	t := manual.NewTable(columns...)
	for _, name := range slices.Sorted(maps.Keys(graded[0])) {
		first := graded[0][name]
		varies := slices.ContainsFunc(graded, func(all map[rules.Name]rules.Rule) bool { return all[name].Test() != first.Test() })
		cells := []string{runbook(name), testInWords(first)}
		if varies {
			cells[1] = strings.Replace(cells[1], " "+thresholdOf(first), " …", 1)
		}
		for _, all := range graded {
			cell := string(all[name].SeverityOrDefault())
			if varies {
				cell = thresholdOf(all[name]) + ", " + cell
			}
			cells = append(cells, cell)
		}
		t.Row(cells...)
	}
	return t.String()
}

func thresholdOf(rule rules.Rule) string {
	return cmp.Or(rule.Above, rule.Below, rule.RisesBy).String()
}

func presetSections([]string) string {
	var sections []string
	for _, name := range rules.PresetNames() {
		preset, _ := rules.FindPreset(name)
		sections = append(sections, fmt.Sprintf("### %s\n\nCriticality %s.\n\n%s\n%s",
			name, manual.Code(preset.Complete(rules.Parameters{}).Criticality), mustShow(preset), ownRules(preset)))
	}
	return strings.Join(sections, "\n")
}

func mustShow(preset rules.Preset) string {
	t := manual.NewTable("Must show", "Needs")
	for _, shown := range preset.Shows {
		t.Row(shown.What, manual.Code(shown.Needs...))
	}
	if len(preset.Signals) > 0 {
		var signals []rules.Signal
		for _, signal := range preset.Signals {
			signals = append(signals, "signals."+signal.Name)
		}
		t.Row("Business signals", manual.Code(signals...))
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
	t := manual.NewTable("Rule", "Test", "Severity")
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if reflect.DeepEqual(own[name], common[name]) {
			continue
		}
		parts := []string{testInWords(own[name])}
		for _, key := range slices.Sorted(maps.Keys(moved)) {
			if moved[key][name].Test() != own[name].Test() {
				parts = append(parts, "follows the family's "+manual.Code(key))
			}
		}
		t.Row(runbook(name), strings.Join(parts, "; "), string(own[name].SeverityOrDefault()))
	}
	return t.String()
}

func classesTable([]string) string {
	t := manual.NewTable("Class", "Retries", "A DLQ keeps letters at least", "Immutable")
	for _, class := range rules.Classes() {
		g := class.Guarantee()
		kept := g.Retention.String()
		if days := time.Duration(g.Retention) / (24 * time.Hour); days < 365 {
			kept = fmt.Sprintf("%dd", days)
		}
		t.Row(manual.Code(class), g.Retries, kept, map[bool]string{true: "yes", false: "no"}[g.Immutable])
	}
	return t.String()
}
