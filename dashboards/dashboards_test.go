package dashboards_test

import (
	"encoding/json"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"dlqwatch/dashboards"
	"dlqwatch/internal/testing/servers"
)

func TestMain(m *testing.M) { servers.VerifyMain(m) }

// board is what the tests need of a committed dashboard.
type board struct {
	name       string
	UID        string
	Panels     []panel
	Templating struct{ List []variable }
	Links      []struct {
		URL         string
		IncludeVars bool
	}
}

type variable struct {
	Name, Type, Query string
	IncludeAll        bool
}

type panel struct {
	ID                       int
	Type, Title, Description string
	Datasource               struct{ UID string }
	GridPos                  struct{ X, Y, W, H int }
	Targets                  []target
	FieldConfig              json.RawMessage
	Transformations          []struct {
		Options struct{ RenameByName map[string]string }
	}
}

type target struct {
	RefID, Expr, LegendFormat string
	Instant                   bool
}

func load(t *testing.T) (boards []board) {
	t.Helper()
	for _, name := range []string{"overview", "family", "policy", "self"} {
		data, err := os.ReadFile(name + ".json")
		servers.Check(t, err)
		b := board{name: name}
		servers.Check(t, json.Unmarshal(data, &b))
		b.Panels = slices.DeleteFunc(b.Panels, func(p panel) bool { return p.Type == "row" })
		boards = append(boards, b)
	}
	return boards
}

func TestPanelsNeedNoEditing(t *testing.T) {
	for _, b := range load(t) {
		if b.Panels[0].Title != "Data age" || b.Templating.List[0].Type != "datasource" {
			t.Errorf("%s does not start with its freshness and a data source variable", b.name)
		}
		for i, p := range b.Panels {
			if !slices.Contains([]string{"stat", "table", "timeseries", "state-timeline"}, p.Type) || p.Datasource.UID != "${datasource}" {
				t.Errorf("%s/%s is a %s on %s, want a core panel on the variable", b.name, p.Title, p.Type, p.Datasource.UID)
			}
			if p.Description == "" || !strings.Contains(string(p.FieldConfig), `"unit"`) || p.GridPos.X+p.GridPos.W > 24 {
				t.Errorf("%s/%s lacks a description or a unit, or is off the grid", b.name, p.Title)
			}
			if slices.ContainsFunc(b.Panels[:i], func(other panel) bool { return other.ID == p.ID || other.Title == p.Title }) {
				t.Errorf("%s/%s repeats an id or a title", b.name, p.Title)
			}
		}
	}
}

// Grafana paints a missing value in the lowest threshold's colour, which is green unless it is set.
func TestNoDataIsNeverGreen(t *testing.T) {
	greenStep := regexp.MustCompile(`"steps": \[[^\]]*green`)
	for _, b := range load(t) {
		for _, p := range b.Panels {
			config := string(p.FieldConfig)
			if !strings.Contains(config, `"steps"`) || greenStep.MatchString(config) {
				t.Errorf("%s/%s has no thresholds of its own, or a green one", b.name, p.Title)
			}
			if p.Type == "stat" && (!p.Targets[0].Instant || !strings.Contains(config, `"null+nan"`)) {
				t.Errorf("%s/%s would show an old value, or not mark a missing one", b.name, p.Title)
			}
		}
	}
}

func TestPagesLinkToTheFamilyDashboard(t *testing.T) {
	family := load(t)[1]
	if !slices.ContainsFunc(family.Templating.List, func(v variable) bool { return v.Name == "family" }) {
		t.Error("the dashboard has no family variable")
	}
	base := &url.URL{Scheme: "https", Host: "example.com", Path: "/grafana/", RawQuery: "orgId=2"}
	for since, from := range map[time.Time]string{{}: "now-1h", time.Unix(7200, 0): "3600000"} {
		want := "https://example.com/grafana/d/" + family.UID + "?from=" + from + "&orgId=2&to=now&var-family=booking"
		if got := dashboards.FamilyURL(base, "booking", since); got != want {
			t.Errorf("link = %s, want %s", got, want)
		}
	}
	if got := dashboards.FamilyURL(nil, "booking", time.Time{}); got != "" {
		t.Errorf("with no Grafana, link = %s", got)
	}
}

func TestALinkCarriesOnlyWhatItsDashboardCanTake(t *testing.T) {
	boards := load(t)
	for _, from := range boards {
		if len(from.Links) != len(boards)-1 {
			t.Errorf("%s has %d links", from.name, len(from.Links))
		}
		for _, link := range from.Links {
			to := slices.IndexFunc(boards, func(b board) bool { return strings.HasPrefix(link.URL, "/d/"+b.UID+"?") })
			if to < 0 {
				t.Fatalf("%s links to %q", from.name, link.URL)
			}
			for _, v := range from.Templating.List {
				carried := link.IncludeVars || strings.Contains(link.URL, "${"+v.Name+":queryparam}")
				fits := slices.ContainsFunc(boards[to].Templating.List, func(w variable) bool { return w.Name == v.Name && (w.IncludeAll || !v.IncludeAll) })
				if carried != fits {
					t.Errorf("from %s to %s, $%s is carried: %t, and fits: %t", from.name, boards[to].name, v.Name, carried, fits)
				}
			}
		}
	}
}
