package main

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"

	"dlqwatch/dashboards"
)

// frame is what every panel has. Its width is in 24ths.
type frame struct {
	title, about string
	width        uint32
}

// bodyHeight is that of every chart and table, so that any may stand beside another. A table shows seven rows in it.
const bodyHeight = 9

// panelBuilder is what the SDK's builders have in common.
type panelBuilder[B any] interface {
	Id(uint32) B
	Title(string) B
	Description(string) B
	Span(uint32) B
	Datasource(common.DataSourceRef) B
	Unit(string) B
	NoValue(string) B
	Thresholds(cog.Builder[dashboard.ThresholdsConfig]) B
}

func framed[B panelBuilder[B]](b B, id uint32, f frame, l look) B {
	return b.Id(id).Title(f.title).Description(f.about).Span(f.width).Datasource(datasource).Unit(l.unit).NoValue(noData).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(l.thresholds()))
}

func refID(i int) string { return string(rune('A' + i)) }

func target(i int, expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().Datasource(datasource).RefId(refID(i)).Expr(expr)
}

// headline is one number as it is now: a range query would show its last value long after it was withdrawn.
func headline(f frame, l look, expr string) panel {
	return func(id uint32) cog.Builder[dashboard.Panel] {
		return framed(stat.NewPanelBuilder(), id, f, l).Height(4).Mappings(l.orNoData()).
			GraphMode(common.BigValueGraphModeNone).ColorMode(common.BigValueColorModeValue).Orientation(common.VizOrientationAuto).
			ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"last"})).
			WithTarget(target(0, expr).Instant())
	}
}

type line struct{ legend, expr string }

func chart(f frame, l look, lines ...line) panel {
	return func(id uint32) cog.Builder[dashboard.Panel] {
		b := framed(timeseries.NewPanelBuilder(), id, f, l).Height(bodyHeight).AxisSoftMin(0).LineWidth(2).FillOpacity(8).
			ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic)).
			Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
			Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
		for i, ln := range lines {
			b.WithTarget(target(i, ln.expr).LegendFormat(ln.legend).Range())
		}
		return b
	}
}

func timeline(f frame, l look, ln line) panel {
	return func(id uint32) cog.Builder[dashboard.Panel] {
		return framed(statetimeline.NewPanelBuilder(), id, f, l).Height(bodyHeight).Mappings(l.mappings()).
			Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone)).
			ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor(plain)).
			MergeValues(true).ShowValue(common.VisibilityModeAuto).FillOpacity(70).
			WithTarget(target(0, ln.expr).LegendFormat(ln.legend).Range())
	}
}

// column is one query of a table. One without a title only brings its labels.
type column struct {
	title string
	look  look
	expr  string
}

// order is the direction in which a table is sorted by its first column.
type order bool

const (
	lowestFirst  order = false
	highestFirst order = true
)

// list is a table with the labels, given as in PromQL, and then the columns.
func list(f frame, labels string, by order, columns ...column) panel {
	if len(columns) > 1 {
		columns = append(columns, companion(columns))
	}
	return func(id uint32) cog.Builder[dashboard.Panel] {
		b := framed(table.NewPanelBuilder(), id, f, count).Height(bodyHeight).NoValue("–").
			Footer(common.NewTableFooterOptionsBuilder().Reducer([]string{})).
			OverrideByName("family", []dashboard.DynamicConfigValue{{Id: "links", Value: []dataLink{familyLink}}})
		layout := organize{Exclude: map[string]bool{"Time": true}, Index: map[string]int{}, Rename: map[string]string{}}
		for i, label := range strings.Split(labels, ", ") {
			layout.Index[label] = i
		}
		for i, c := range columns {
			b.WithTarget(target(i, c.expr).Format(prometheus.PromQueryFormatTable).Instant())
			field := "Value"
			if len(columns) > 1 {
				field += " #" + refID(i)
			}
			if c.title == "" {
				layout.Exclude[field] = true
				continue
			}
			layout.Index[field], layout.Rename[field] = len(layout.Index), c.title
			b.OverrideByName(c.title, c.look.cell())
		}
		if first := columns[0].title; first != "" {
			b.SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(first).Desc(bool(by))})
		}
		return b.WithTransformation(dashboard.DataTransformerConfig{Id: "merge", Options: struct{}{}}).
			WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: layout})
	}
}

// companion is a hidden copy of the first query that has data. Grafana calls a column "Value #A" only while two queries
// have data, and otherwise "Value", which could be any of them.
func companion(columns []column) column {
	exprs := make([]string, len(columns))
	for i, c := range columns {
		exprs[i] = "(" + c.expr + ")"
	}
	return column{expr: strings.Join(exprs, " or on () ")}
}

func (l look) cell() []dashboard.DynamicConfigValue {
	return []dashboard.DynamicConfigValue{
		{Id: "unit", Value: l.unit},
		{Id: "mappings", Value: l.orNoData()},
		{Id: "thresholds", Value: dashboard.ThresholdsConfig{Mode: dashboard.ThresholdsModeAbsolute, Steps: l.thresholds()}},
		{Id: "custom.cellOptions", Value: map[string]string{"type": "color-text"}},
	}
}

// organize is the options of the transformation of that name, for which the SDK has no type.
type organize struct {
	Exclude map[string]bool   `json:"excludeByName"`
	Index   map[string]int    `json:"indexByName"`
	Rename  map[string]string `json:"renameByName"`
}

type dataLink struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}

var familyLink = dataLink{
	Title: "Open this family",
	URL:   "/d/" + dashboards.FamilyUID + "?var-family=${__value.raw}&${datasource:queryparam}&${job:queryparam}&${__url_time_range}",
}

func dataAgeHeadline(width uint32) panel {
	return headline(frame{"Data age", "How long ago the most overdue process evaluated its rules. With no data, nothing below is current.", width}, freshness, dataAge())
}

func problems(s scope, width uint32) panel {
	const labels = perResource + ", problem"
	return list(frame{"Problems", "Resources that are missing, unreadable or flagged now. The status page has the cause of each.", width},
		labels, highestFirst, column{expr: s.level("problem", labels)})
}
