package dashboards_test

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"dlqwatch/internal/testing/servers"
)

// query is one target of one panel.
type query struct {
	target
	// name is "board/panel", and then "/column" in a table or "/legend" in a chart.
	name   string
	family string
}

func queries(t *testing.T) (all []query) {
	t.Helper()
	for _, b := range load(t) {
		for _, p := range b.Panels {
			for _, target := range p.Targets {
				q := query{target, b.name + "/" + p.Title, ".+"}
				if part := target.LegendFormat + p.column(target); part != "" {
					q.name += "/" + part
				}
				if b.name == "family" {
					q.family = "booking-transitions"
				}
				if p.Title == "Retries" {
					q.family = "settlement-reconciliation" // the one with a retry queue
				}
				all = append(all, q)
			}
		}
	}
	return all
}

func (p panel) column(of target) string {
	if len(p.Transformations) == 0 {
		return ""
	}
	titles := p.Transformations[len(p.Transformations)-1].Options.RenameByName
	return titles["Value"] + titles["Value #"+of.RefID]
}

// answer is a query's values by their label values, which are joined in the order of the labels' names.
type answer map[string]float64

func (s scenario) ask(t *testing.T, q query, job string) answer {
	t.Helper()
	got := answer{}
	for _, sample := range s.instant(t, expand(q.Expr, job, q.family)) {
		key := regexp.MustCompile(`\w+=|[{}",]`).ReplaceAllString(sample.Metric.String(), "")
		got[key] = math.Round(float64(sample.Value)*1e6) / 1e6
	}
	return got
}

func TestQueriesAgainstPrometheus(t *testing.T) {
	s := newScenario(t)
	for name, test := range map[string]func(*testing.T){
		"every query returns data":             s.everyQueryReturnsData,
		"every variable has values":            s.everyVariableHasValues,
		"headlines give the known values":      s.headlinesGiveTheKnownValues,
		"replicas and shards change no number": s.replicasAndShardsChangeNoNumber,
		"no column is ever alone in its table": s.noColumnIsAlone,
		"without dlqwatch there is no number":  s.withoutDlqwatchThereIsNoNumber,
	} {
		t.Run(name, test)
	}
}

func (s scenario) everyQueryReturnsData(t *testing.T) {
	for _, q := range queries(t) {
		expr := expand(q.Expr, "replicas", q.family)
		now := s.instant(t, expr)
		if len(now) == 0 {
			t.Errorf("%s has no data: %s", q.name, expr)
			continue
		}
		for _, label := range regexp.MustCompile(`\{\{(\w+)\}\}`).FindAllStringSubmatch(q.LegendFormat, -1) {
			if now[0].Metric[model.LabelName(label[1])] == "" {
				t.Errorf("%s has no label %s for its legend", q.name, label[1])
			}
		}
		if !q.Instant {
			value, _, _, err := s.API.QueryRange(t.Context(), expr, v1.Range{Start: s.end.Add(-steps * step), End: s.end, Step: step})
			if series, _ := value.(model.Matrix); err != nil || len(series) == 0 {
				t.Errorf("%s has no data over the range: %v", q.name, err)
			}
		}
	}
}

func (s scenario) everyVariableHasValues(t *testing.T) {
	want := map[string]int{"job": 3, "family": 7}
	for _, b := range load(t) {
		for _, v := range b.Templating.List[1:] {
			call := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(v.Query)
			values, _, _, err := s.API.LabelValues(t.Context(), call[2], []string{expand(call[1], "replicas", "")}, s.end.Add(-steps*step), s.end)
			servers.Check(t, err)
			if len(values) != want[v.Name] {
				t.Errorf("%s: $%s is %v, want %d values", b.name, v.Name, values, want[v.Name])
			}
		}
	}
}

func (s scenario) headlinesGiveTheKnownValues(t *testing.T) {
	want := map[string]answer{
		"overview/Data age": {"": 0}, "overview/Families not fully read": {"": 1}, "overview/Rules firing": {"": 4},
		"overview/Dead letters": {"": 14}, "overview/Oldest letter": {"": 4500}, "overview/Worst lag": {"": 410},
		// post-booking-case cannot be read, so it has no number.
		"overview/Families/Dead letters": {
			"booking-transitions": 12, "settlement-reconciliation": 2, "canonical-change": 0, "offer-publication": 0, "quote-lifecycle": 0, "usage-governance": 0,
		},
		"overview/Families/Criticality": {
			"booking-transitions booking-team": 0, "settlement-reconciliation finance-team": 0, "quote-lifecycle pricing-team": 1, "canonical-change catalog-team": 2,
			"offer-publication offers-team": 2, "post-booking-case support-team": 2, "usage-governance platform-team": 3,
		},
		"overview/Time to end/Median": {"booking-transitions": 35},
		"overview/Families/Replayed":  {"booking-transitions": 0, "offer-publication": 12000},
		"overview/Rules that need attention/State": {
			"booking-transitions dlq-growth critical": 3, "settlement-reconciliation dlq-growth critical": 3, "offer-publication lag-age warning": 3,
			"booking-transitions dlq-age error": 2, "post-booking-case dlq-age error": 1, "post-booking-case dlq-growth critical": 1,
		},

		"family/Read": {"": 1}, "family/Lag": {"": 245}, "family/Dead letters": {"": 12}, "family/Business keys": {"": 9},
		"family/Oldest letter": {"": 4500}, "family/Replayed": {"": 0}, "family/Version mismatch": {"": 5},
		"family/Letters by reason/{{reason}}":         {"SupplierTimeoutError": 8, "DeserializationException": 3, "other": 1},
		"family/Letters by cause/{{cause}} {{class}}": {"c1-3fa9c2d17b SupplierTimeoutError": 8, "c1-80be41c95d DeserializationException": 3, "other": 1},
		"family/Causes/Letters": {
			"c1-3fa9c2d17b SupplierTimeoutError booking-projector com.example.booking.SupplierClient.confirm 4.17.0 2":         8,
			"c1-80be41c95d DeserializationException booking-mailer booking-projector com.example.booking.Events.read 4.18.0 3": 3,
		},
		"family/Consumers/Catches up in":         {"booking-mailer main booking.events": 20},
		"family/Versions/version {{version}}":    {"1": 10, "2": 90, "3": 0},
		"family/Live against replay/{{traffic}}": {"live": 100, "replay": 0},

		"policy/Failed checks": {"": 2}, "policy/Coverage gaps": {"": 1}, "policy/Next expiry": {"": 600300},
		"policy/Fullest DLQ": {"": 0.25}, "policy/Letters lost": {"": 2},

		"self/Sources down": {"": 1}, "self/Waiting to be sent": {"": 1}, "self/State file": {"": 1}, "self/Last reload": {"": 1},
	}
	got := map[string]answer{}
	for _, q := range queries(t) {
		if want[q.name] != nil {
			got[q.name] = s.ask(t, q, "replicas")
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func (s scenario) replicasAndShardsChangeNoNumber(t *testing.T) {
	for _, q := range queries(t) {
		if slices.ContainsFunc([]string{"instance", " up{"}, func(word string) bool { return strings.Contains(q.Expr, word) }) {
			continue // about each process
		}
		single := s.ask(t, q, "single")
		for _, job := range []string{"replicas", "shards"} {
			if diff := cmp.Diff(single, s.ask(t, q, job)); diff != "" {
				t.Errorf("%s (-single +%s):\n%s", q.name, job, diff)
			}
		}
	}
}

func (s scenario) withoutDlqwatchThereIsNoNumber(t *testing.T) {
	for _, q := range queries(t) {
		if got := s.ask(t, q, "gone"); len(got) > 0 {
			t.Errorf("%s makes up %v", q.name, got)
		}
	}
}

// Grafana names a column after its query only while at least two queries of the table have data.
func (s scenario) noColumnIsAlone(t *testing.T) {
	for _, b := range load(t) {
		for _, p := range b.Panels {
			if p.Type != "table" || len(p.Targets) == 1 {
				continue
			}
			columns, companion := p.Targets[:len(p.Targets)-1], p.Targets[len(p.Targets)-1]
			if p.column(companion) != "" {
				t.Errorf("%s/%s has no hidden query", b.name, p.Title)
			}
			for _, alone := range columns {
				if diff := cmp.Diff(s.ask(t, query{alone, "", "booking-transitions"}, "single"), s.ask(t, query{companion, "", "booking-transitions"}, "single")); diff != "" {
					t.Errorf("%s/%s, when %s is the first with data (-column +hidden):\n%s", b.name, p.Title, p.column(alone), diff)
				}
				companion.Expr = strings.Replace(companion.Expr, "("+alone.Expr+")", "(no_data)", 1)
			}
		}
	}
}
