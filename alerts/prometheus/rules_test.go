package prometheus_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"dlqwatch/docs"
	"dlqwatch/internal/testing/servers"
)

func TestMain(m *testing.M) { servers.VerifyMain(m) }

const routingRules = "alertmanager/routing.rules.yml"

var ruleFiles = []string{"dlqwatch.rules.yml", routingRules}

type alert struct {
	Name        string `yaml:"alert"`
	Expr        string
	Annotations map[string]string
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	servers.Check(t, err)
	return string(data)
}

func alerts(t *testing.T) (all []alert) {
	t.Helper()
	for _, path := range ruleFiles {
		var file struct{ Groups []struct{ Rules []alert } }
		servers.Check(t, yaml.Unmarshal([]byte(read(t, path)), &file))
		all = append(all, file.Groups[0].Rules...)
	}
	return all
}

func caseFiles(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob("testdata/*.yml")
	servers.Check(t, err)
	return files
}

func TestPromtool(t *testing.T) {
	promtool := servers.Promtool.Require(t)
	for _, args := range [][]string{append([]string{"check", "rules"}, ruleFiles...), append([]string{"test", "rules"}, caseFiles(t)...)} {
		for _, input := range args[2:] {
			read(t, input) // Go's test cache watches only the files that this process opens.
		}
		if _, err := (servers.Command{Path: promtool, Args: args}).Run(); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryAlertHasAQuietAndAFiringCase(t *testing.T) {
	var files []string
	for _, path := range caseFiles(t) {
		files = append(files, read(t, path))
	}
	cases := strings.Join(files, "")
	for _, a := range alerts(t) {
		selector := `ALERTS{alertname="` + a.Name + `", alertstate="firing"}`
		if !strings.Contains(cases, selector+"', exp_samples: []") || !strings.Contains(cases, "expr: "+selector+"\n") {
			t.Errorf("%s lacks a quiet or a firing case", a.Name)
		}
	}
}

func TestEveryAlertIsExplained(t *testing.T) {
	manual := read(t, "../../docs/reference/dashboards.md")
	for _, a := range alerts(t) {
		if !strings.Contains(docs.Runbooks, "\n### "+a.Name+"\n") || !strings.Contains(manual, "`"+a.Name+"`") {
			t.Errorf("%s is not in both docs/reference/runbooks.md and docs/reference/dashboards.md", a.Name)
		}
		_, anchor, _ := strings.Cut(a.Annotations["runbook_url"], "/runbooks#")
		if anchor != strings.ToLower(a.Name) && anchor != "{{ $labels.rule }}" {
			t.Errorf("%s links to the runbook section %q", a.Name, anchor)
		}
		if a.Annotations["summary"] == "" || a.Annotations["description"] == "" {
			t.Errorf("%s lacks a summary or a description", a.Name)
		}
	}
}

// The cases bring their own series, so they would pass with a name that the exporter does not have.
func TestAlertsReadMetricsThatExist(t *testing.T) {
	scrape := read(t, "../../internal/metrics/testdata/scrape.txt")
	for _, a := range alerts(t) {
		for _, name := range regexp.MustCompile(`dlqwatch_\w+`).FindAllString(a.Expr+a.Annotations["summary"], -1) {
			if !strings.Contains(scrape, "# TYPE "+name+" ") {
				t.Errorf("%s reads %s, which is not exported", a.Name, name)
			}
		}
	}
}
