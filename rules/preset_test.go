package rules_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/rules"
)

type table = map[rules.Name]string

func inWords(all map[rules.Name]rules.Rule) table {
	words := table{}
	for name, rule := range all {
		words[name] = fmt.Sprintf("%s: %s", rule.Severity, rule.Test())
		for _, other := range rule.InhibitedBy {
			words[name] += " unless " + string(other)
		}
	}
	return words
}

func commonRules(criticality rules.Criticality) table {
	pick := func(maximal, veryHigh, high, mediumHigh string) string {
		return map[rules.Criticality]string{"maximal": maximal, "very-high": veryHigh, "high": high, "medium-high": mediumHigh}[criticality]
	}
	const c, e, w = "critical", "error", "warning"
	return table{
		"dlq-growth":       pick(c, e, e, e) + ": dlq_arrivals above 0 within 15m, until dlq_messages is 0",
		"dlq-age":          pick(e, e, w, w) + ": dlq_oldest_age_seconds above " + pick("1h", "1h", "1d", "1d") + " unless dlq-growth",
		"dlq-expiring":     pick(e, e, w, w) + ": dlq_expires_in_seconds below 1d",
		"dlq-expired":      pick(c, e, e, w) + ": dlq_expired above 0 within 1h",
		"dlq-filling":      pick(e, e, w, w) + ": dlq_fill_ratio above 0.8",
		"retry-exhausted":  pick(e, e, w, w) + ": dlq_retry_exhausted_messages above 0 unless dlq-growth",
		"lag-age":          pick(e, e, w, e) + ": lag_seconds above " + pick("2m", "1m", "10m", "5m") + ", for 2m",
		"consumer-stalled": pick(e, e, w, w) + ": stalled_seconds above 5m unless lag-age",
		"version-mismatch": pick(c, e, w, w) + ": version_mismatch above 0 within 15m",
		"replay-untraced":  pick(e, e, w, w) + ": replay_untraced above 0 within 15m",
		"replay-failed":    pick(e, e, w, w) + ": replay_failed above 0 within 15m unless dlq-growth",
		"new-cause":        "warning: dlq_new_causes above 0 within 15m",
		"blind":            "error: blind_seconds above 2m",
	}
}

const replaySurge = "error: replayed above 1000 within 5m and over 3 times its baseline"

var wantedPresets = map[string]struct {
	criticality rules.Criticality
	own         table
}{
	"canonical-change": {"high", table{
		"dlq-growth":             "error: dlq_arrivals above 10 within 5m and over 3 times its baseline",
		"replay-surge":           replaySurge,
		"replay-outcome-changes": "error: replay_outcome_changes above 0",
	}},
	"offer-publication": {"high", table{
		"lag-age":                     "error: lag_seconds above 5m, for 2m",
		"replay-surge":                replaySurge,
		"projection-rebuild-failures": "warning: projection_rebuild_failures above 0",
		"suppressed-but-visible":      "error: suppressed_but_visible above 0",
	}},
	"quote-lifecycle": {"very-high", table{
		"versions-coexist":    "error: versions_active above 2",
		"invalidation-errors": "error: invalidation_errors above 0",
		"expiry-job-failures": "warning: expiry_job_failures above 0",
		"guard-divergence":    "error: guard_divergence above 0",
	}},
	"booking-transitions": {"maximal", table{
		"unknown-state-backlog": "error: unknown_state_backlog above 0",
		"recovery-job-age":      "error: recovery_job_age above 15m",
		"confirmed-failures":    "critical: confirmed_failures above 1",
		"support-divergence":    "critical: support_divergence above 0",
		"unknown-state-growth":  "critical: unknown_state_backlog rises by 5 within 15m, until unknown_state_backlog is 0",
	}},
	"post-booking-case": {"high", table{
		"routing-failures": "error: routing_failures above 0",
		"ambiguous-cases":  "error: ambiguous_cases above 0",
		"sla-risk":         "warning: queue_age_seconds above 3h",
		"sla-breach":       "error: queue_age_seconds above 4h",
	}},
	"settlement-reconciliation": {"maximal", table{
		"posting-failures":          "critical: posting_failures above 0",
		"reconciliation-mismatches": "critical: reconciliation_mismatches above 1",
		"clearing-divergence":       "critical: clearing_divergence above 0",
		"reconciliation-growth":     "error: reconciliation_queue rises by 100 within 15m",
		"duplicate-suspicion":       "critical: duplicate_operations above 0 within 15m",
	}},
	"usage-governance": {"medium-high", table{
		"enforcement-mismatches": "error: enforcement_mismatches above 0",
		"throttling-failures":    "error: throttling_failures above 0",
	}},
}

func preset(t *testing.T, name string) rules.Preset {
	t.Helper()
	found, ok := rules.FindPreset(name)
	if !ok {
		t.Fatalf("no preset %s", name)
	}
	return found
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestPresetsFollowThePolicy(t *testing.T) {
	for name, wanted := range wantedPresets {
		t.Run(name, func(t *testing.T) {
			want := commonRules(wanted.criticality)
			maps.Copy(want, wanted.own)
			equal(t, preset(t, name).Criticality, wanted.criticality)
			equal(t, inWords(preset(t, name).Rules(rules.Parameters{})), want)
		})
	}
}

func TestAFamilyWithoutAPresetIsHighUnlessItSaysOtherwise(t *testing.T) {
	equal(t, inWords(rules.Preset{}.Rules(rules.Parameters{})), commonRules(rules.High))
	for _, criticality := range rules.Criticalities() {
		equal(t, inWords(rules.Preset{}.Rules(rules.Parameters{Criticality: criticality})), commonRules(criticality))
	}
}

func TestEveryPresetIsValidUnboundAndBound(t *testing.T) {
	for _, name := range rules.PresetNames() {
		p := preset(t, name)
		levels := rules.Kinds{}
		for _, signal := range p.Signals {
			levels[signal.Name] = rules.Level
		}
		for _, bound := range []rules.Kinds{nil, levels} {
			equal(t, rules.Validate(p.Rules(rules.Parameters{Signals: bound}), p.Kinds(bound)), nil)
		}
	}
}

func TestParametersShapeThresholds(t *testing.T) {
	cases := preset(t, "post-booking-case").Rules(rules.Parameters{SLA: 2 * time.Hour})
	equal(t, cases["sla-risk"].Test(), "queue_age_seconds above 1h30m")
	equal(t, cases["sla-breach"].Test(), "queue_age_seconds above 2h")
	quotes := preset(t, "quote-lifecycle").Rules(rules.Parameters{ExpectedVersions: 3})
	equal(t, quotes["versions-coexist"].Test(), "versions_active above 3")
	bookings := preset(t, "booking-transitions").Rules(rules.Parameters{Signals: rules.Kinds{"confirmed_failures": rules.Count}})
	equal(t, bookings["confirmed-failures"].Test(), "confirmed_failures above 1 within 15m")
}

func TestChangingARuleLeavesThePresetAlone(t *testing.T) {
	p := preset(t, "booking-transitions")
	before := inWords(p.Rules(rules.Parameters{}))
	for _, rule := range p.Rules(rules.Parameters{}) {
		if rule.Above != nil {
			rule.Above.Value = 99
		}
		clear(rule.InhibitedBy)
	}
	equal(t, inWords(p.Rules(rules.Parameters{})), before)
}

func TestClassesFollowThePolicy(t *testing.T) {
	got := map[rules.Class]string{}
	for _, class := range rules.Classes() {
		g := class.Guarantee()
		got[class] = fmt.Sprint(g.Retention, g.MaxRetries, g.GrowingBackoff, g.Immutable)
	}
	equal(t, got, map[rules.Class]string{
		"domain": "30d 5 true false", "analytical": "1w 0 false false", "saga": "90d 0 false false",
		"operational": "1y 0 false false", "audit": "7y 0 false true", "compliance": "7y 0 false true",
	})
}

func TestPresetsMustShowWhatThePolicyAsks(t *testing.T) {
	got := map[string]string{}
	for name := range wantedPresets {
		for _, shown := range preset(t, name).Shows {
			got[name] += shown.What + "; "
		}
		for _, signal := range preset(t, name).Signals {
			got[name] += string(signal.Name) + " "
		}
	}
	equal(t, got, map[string]string{
		"canonical-change":  "Lag by producer and consumer; Replay volume; DLQ count; processing_failures replay_outcome_changes ",
		"offer-publication": "Lag in seconds; DLQ count; projection_rebuild_failures suppressed_but_visible ",
		"quote-lifecycle":   "Lag; Mismatch by version; invalidation_errors expiry_job_failures guard_divergence ",
		"booking-transitions": "Lag by state (event type); DLQ count; Booking ids in every incident; " +
			"unknown_state_backlog recovery_job_age confirmed_failures support_divergence ",
		"post-booking-case": "Lag; DLQ count; Queue age against the SLA; routing_failures ambiguous_cases ",
		"settlement-reconciliation": "Lag; DLQ count; Suspected duplicates; The replay trail; " +
			"reconciliation_queue posting_failures reconciliation_mismatches clearing_divergence ",
		"usage-governance": "Lag; DLQ count; enforcement_mismatches throttling_failures ",
	})
}

func TestTheManualNamesEverySignal(t *testing.T) {
	manual, err := os.ReadFile("../docs/reference/rules.md")
	equal(t, err, nil)
	var names []string
	for _, signal := range rules.BuiltInSignals() {
		names = append(names, "| `"+string(signal)+"` |")
	}
	for _, name := range names {
		if !strings.Contains(string(manual), name) {
			t.Errorf("docs/reference/rules.md lacks %s", name)
		}
	}
}
