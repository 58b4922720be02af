package metrics_test

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"dlqwatch/internal/testing/manual"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// captured returns what the pattern's first group matches, each time.
func captured(pattern, text string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

// exported has the estate's metrics by their names, without the prefix.
func exported(t *testing.T) map[string]*dto.MetricFamily {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape(t, estate())))
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]*dto.MetricFamily{}
	for name, family := range families {
		if name, ours := strings.CutPrefix(name, "dlqwatch_"); ours {
			all[name] = family
		}
	}
	return all
}

// The other tests see only the metrics that the estate has.
func TestTheEstateHasEveryMetric(t *testing.T) {
	defined := append(captured(`(?:gauge|counter|histogram)\("(\w+)"`, read(t, "catalog.go")), "build_info", "log_lines_dropped_total")
	if diff := cmp.Diff(slices.Sorted(slices.Values(defined)), slices.Sorted(maps.Keys(exported(t)))); diff != "" {
		t.Errorf("(-defined +exported):\n%s", diff)
	}
}

//go:generate go test -run=TestTheManualFollowsTheMetrics -write-manual

// The marker of each table names the labels that its metrics share. A metric is in the table with the most labels that it has all of.
func TestTheManualFollowsTheMetrics(t *testing.T) {
	all := exported(t)
	var tables [][]string
	for _, labels := range captured(`generated: metrics(.*?)-->`, read(t, "../../docs/reference/metrics.md")) {
		tables = append(tables, strings.Fields(labels))
	}
	slices.SortStableFunc(tables, func(a, b []string) int { return len(b) - len(a) })
	manual.Check(t, "metrics.md", manual.Generators{"metrics": func(shared []string) string {
		table := manual.NewTable("Metric", "More labels", "Meaning")
		if len(shared) == 0 {
			table = manual.NewTable("Metric", "Labels", "Meaning")
		}
		for _, name := range slices.Sorted(maps.Keys(all)) {
			var labels []string
			for _, label := range all[name].Metric[0].Label {
				labels = append(labels, label.GetName())
			}
			home := slices.IndexFunc(tables, func(shared []string) bool { return len(without(shared, labels)) == 0 })
			if slices.Equal(tables[home], shared) {
				table.Row(manual.Code(name), manual.Code(without(labels, shared)...), strings.TrimSuffix(all[name].GetHelp(), "."))
			}
		}
		if len(shared) == 0 {
			return table.String()
		}
		return "Labels: " + manual.Code(shared...) + "\n\n" + table.String()
	}})
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}

func TestTheMigrationGuideNamesRealMetrics(t *testing.T) {
	all := exported(t)
	for _, name := range captured(`dlqwatch_(\w+)`, read(t, "../../docs/reference/migrating.md")) {
		if _, ok := all[name]; !ok {
			t.Errorf("dlqwatch_%s is not exported", name)
		}
	}
}
