package metrics_test

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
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

// exported has the sorted label names of each metric, without its prefix.
func exported(t *testing.T) map[string][]string {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape(t, estate())))
	if err != nil {
		t.Fatal(err)
	}
	all := map[string][]string{}
	for name, family := range families {
		if name, ours := strings.CutPrefix(name, "dlqwatch_"); ours {
			var labels []string
			for _, label := range family.Metric[0].Label {
				labels = append(labels, label.GetName())
			}
			all[name] = slices.Sorted(slices.Values(labels))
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

func TestTheManualHasEveryMetricWithItsLabels(t *testing.T) {
	const code = "`(\\w+)`"
	documented := map[string][]string{}
	for _, section := range strings.Split(read(t, "../../docs/reference/metrics.md"), "\nLabels: ")[1:] {
		section, _, _ = strings.Cut(section, "\n#")
		shared, _, _ := strings.Cut(section, "\n")
		for _, row := range captured("(?m)^\\| (`\\w+` \\|[^|]*)", section) {
			names := captured(code, row+shared)
			documented[names[0]] = slices.Sorted(slices.Values(names[1:]))
		}
	}
	if diff := cmp.Diff(exported(t), documented); diff != "" {
		t.Errorf("docs/reference/metrics.md (-exported +documented):\n%s", diff)
	}
}

func TestTheMigrationGuideNamesRealMetrics(t *testing.T) {
	all := exported(t)
	for _, name := range captured(`dlqwatch_(\w+)`, read(t, "../../docs/reference/migrating.md")) {
		if _, ok := all[name]; !ok {
			t.Errorf("dlqwatch_%s is not exported", name)
		}
	}
}
