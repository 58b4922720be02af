package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"dlqwatch/internal/history"
	"dlqwatch/internal/report"
)

// reportRow is one fact of a report. All sections share these columns, so that the CSV is one table for a spreadsheet to filter.
type reportRow struct {
	section, item, state string
	count, seconds       string
	from, to             time.Time
	by, why, key, detail string
}

var reportColumns = []string{"family", "section", "item", "state", "count", "seconds", "from", "to", "by", "why", "key", "detail"}

func writeReportCSV(out io.Writer, r *report.Report) {
	records := [][]string{reportColumns}
	add := func(family string, rows ...reportRow) {
		for _, r := range rows {
			records = append(records, []string{family, r.section, r.item, r.state, r.count, r.seconds, csvTime(r.from), csvTime(r.to), r.by, r.why, r.key, r.detail})
		}
	}
	add("", reportRow{section: "period", from: r.Since, to: r.Until})
	for _, f := range r.Families {
		add(string(f.Name), letterRows(f)...)
		add(string(f.Name), timelineRows(f)...)
	}
	writeCSV(out, records)
}

func writeCSV(out io.Writer, records [][]string) {
	safe := each(records, func(record []string) []string { return each(record, csvField) })
	_ = csv.NewWriter(out).WriteAll(safe) // The caller's buffer keeps the first error.
}

// countRows repeats a row for each of the totals.
func countRows(row reportRow, t report.Totals) (rows []reportRow) {
	for _, column := range allTotals {
		row.state, row.count = column.name, number(column.of(t))
		rows = append(rows, row)
	}
	return rows
}

func letterRows(f *report.Family) []reportRow {
	rows := countRows(reportRow{section: "totals"}, f.Totals)
	if t := f.TimeToEnd; t != nil {
		rows = append(rows,
			reportRow{section: "time_to_end", item: "median", seconds: csvSeconds(float64(t.Median))},
			reportRow{section: "time_to_end", item: "worst", seconds: csvSeconds(float64(t.Worst))})
	}
	for _, c := range f.Causes {
		rows = append(rows, countRows(reportRow{section: "causes", item: string(c.Cause), from: c.First, to: c.Last, detail: failureText(c.Failure)}, c.Totals)...)
	}
	for _, e := range f.Endings {
		rows = append(rows, reportRow{section: "endings", item: string(e.How), state: string(e.State), count: number(e.Letters), by: e.By, why: e.Why, detail: e.Evidence})
	}
	list := func(section string, letters []*history.Letter) {
		for _, l := range letters {
			rows = append(rows, reportRow{
				section: section, item: l.LetterID, state: string(l.State), from: l.Time, to: l.Ended, key: l.Key, detail: l.Store + " " + l.Position,
			})
		}
	}
	list("pending", f.Pending)
	list("lost", f.Lost)
	for _, d := range f.Decisions {
		rows = append(rows, reportRow{section: "decisions", item: d.ID, state: string(d.As), count: number(d.Letters), from: d.Time, by: d.By, why: d.Why})
	}
	return rows
}

func timelineRows(f *report.Family) (rows []reportRow) {
	for _, i := range f.Incidents {
		detail := fmt.Sprintf("%s, with no receiver", i.Severity)
		if len(i.Receivers) > 0 {
			detail = fmt.Sprintf("%s, to %s as %s", i.Severity, strings.Join(i.Receivers, " and "), i.DedupKey)
		}
		rows = append(rows, reportRow{section: "incidents", item: string(i.Rule), state: string(i.Outcome), from: i.Triggered, to: i.Resolved, detail: detail})
	}
	for _, r := range f.Replays {
		rows = append(rows, reportRow{
			section: "replays", item: string(r.Via), count: number(r.Messages), from: r.First, to: r.Last, by: r.By, why: r.Why, detail: replayPlace(r),
		})
	}
	for _, s := range f.Silences {
		detail := cmp.Or(s.Rules, "all rules")
		if s.LiftedBy != "" {
			detail += ", lifted by " + s.LiftedBy
		}
		rows = append(rows, reportRow{section: "silences", item: s.ID, from: s.From, to: cmp.Or(s.Ended, s.Until), by: s.By, why: s.Why, detail: detail})
	}
	for _, u := range f.Unwatched {
		rows = append(rows, reportRow{section: "unwatched", item: string(u.Reason), from: u.From, to: u.To, detail: strings.Join(u.Unreadable, ", ")})
	}
	for _, m := range f.Missing {
		rows = append(rows, reportRow{section: "missing_records", item: string(m.Reason), to: m.Until})
	}
	for i, row := range rows {
		if !row.from.IsZero() && !row.to.IsZero() {
			rows[i].seconds = csvSeconds(row.to.Sub(row.from).Round(time.Millisecond).Seconds())
		}
	}
	return rows
}

func csvSeconds(seconds float64) string { return strconv.FormatFloat(seconds, 'f', 3, 64) }
