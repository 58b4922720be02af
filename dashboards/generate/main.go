// Command generate writes the Grafana dashboards into the working directory.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"dlqwatch/dashboards"
)

func main() {
	for file, b := range boards() {
		data, err := b.json()
		if err == nil {
			err = os.WriteFile(file, data, 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", file, err)
		}
	}
}

func boards() map[string]board {
	return map[string]board{"overview.json": overview(), "family.json": family(), "policy.json": policy(), "self.json": self()}
}

// grafana10 is the schema of Grafana 10.0, from which every later version migrates.
const grafana10 = 38

const tag = "dlqwatch"

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

type board struct {
	uid, title, about string
	// family is nil on a dashboard that is not about families.
	family *dashboard.QueryVariableBuilder
	rows   []row
}

// row is a heading over panels that fill the 24 columns line by line. The first needs no heading.
type row struct {
	title  string
	panels []panel
}

func (b board) json() ([]byte, error) {
	//nolint:staticcheck // Grafana 10 cannot import the schema that replaces this one.
	builder := dashboard.NewDashboardBuilder(b.title).Uid(b.uid).Description(b.about).Tags([]string{tag}).
		Time("now-1h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(anyOf(labelVariable("job", "dlqwatch_build_info")))
	if b.family != nil {
		builder.WithVariable(b.family)
	}
	for _, other := range []board{overview(), family(), policy(), self()} {
		if other.uid != b.uid {
			builder.Link(b.linkTo(other))
		}
	}
	var id uint32
	for _, r := range b.rows {
		if r.title != "" {
			id++
			builder.WithRow(dashboard.NewRowBuilder(r.title).Id(id))
		}
		for _, p := range r.panels {
			id++
			builder.WithPanel(p(id))
		}
	}
	built, err := builder.Build()
	if err != nil {
		return nil, err
	}
	built.SchemaVersion = grafana10
	for i := range built.Links {
		built.Links[i].Placement = nil // the SDK's default hides the links in a menu
	}
	data, err := json.MarshalIndent(built, "", "  ")
	return append(data, '\n'), err
}

// linkTo carries the chosen families to every dashboard but Family, which takes one family and would look for one named "All".
func (b board) linkTo(other board) *dashboard.DashboardLinkBuilder {
	address := "/d/" + other.uid + "?${datasource:queryparam}&${job:queryparam}"
	if b.family != nil && other.family != nil && other.uid != dashboards.FamilyUID {
		address += "&${family:queryparam}"
	}
	return dashboard.NewDashboardLinkBuilder(strings.TrimPrefix(other.title, "dlqwatch / ")).
		Type(dashboard.DashboardLinkTypeLink).Icon("dashboard").Url(address).KeepTime(true)
}

func labelVariable(label, selector string) *dashboard.QueryVariableBuilder {
	query := fmt.Sprintf("label_values(%s, %s)", selector, label)
	return dashboard.NewQueryVariableBuilder(label).Datasource(datasource).
		Query(dashboard.StringOrMap{String: &query}).Definition(query).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)
}

func familyVariable() *dashboard.QueryVariableBuilder {
	return labelVariable("family", `dlqwatch_family_info{job=~"$job"}`)
}

// anyOf lets a variable take several values, and starts it at all of them.
func anyOf(v *dashboard.QueryVariableBuilder) *dashboard.QueryVariableBuilder {
	return v.Multi(true).IncludeAll(true).Current(dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{ArrayOfString: []string{"All"}},
		Value: dashboard.StringOrArrayOfString{ArrayOfString: []string{"$__all"}},
	})
}

// panel makes a panel with the id that its place gives it.
type panel func(id uint32) cog.Builder[dashboard.Panel]
