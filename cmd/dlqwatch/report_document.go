package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/history"
	"dlqwatch/internal/report"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/timeline"
)

// chapter is a part of a report for people. All its text is raw: whoever prints it makes it fit for the format.
type chapter struct {
	title  string
	lines  []string
	tables []reportTable
}

// reportTable is left out if it has no rows.
type reportTable struct {
	title    string
	headings []string
	rows     [][]string
	note     string // goes beneath it
}

func tableOf[T any](title string, items []T, row func(T) []string, headings ...string) reportTable {
	t := reportTable{title: title, headings: headings}
	for _, item := range items {
		t.rows = append(t.rows, row(item))
	}
	return t
}

// chaptersOf gives an overview, and then a chapter for each family in which something happened.
func chaptersOf(r *report.Report) []chapter {
	overview := chapter{title: "Dead letters until " + moment(r.Until).text}
	if !r.Since.IsZero() {
		overview.title = fmt.Sprintf("Dead letters from %s until %s", moment(r.Since).text, moment(r.Until).text)
	}
	unwatched := sharedTable(r, "Not watched", unwatchedRows, "From", "To", "For", "Why")
	switch {
	case len(r.Families) == 0:
		overview.lines = []string{"No family has records of this period."}
	case len(unwatched.rows) == 0:
		overview.lines = []string{"Every family was watched throughout."}
	}
	overview.tables = []reportTable{totalsTable(r), unwatched, sharedTable(r, "Records that may be missing", missingRows, "Until", "Why")}

	chapters := []chapter{overview}
	for _, f := range r.Families {
		if c := familyChapter(f); slices.ContainsFunc(c.tables, func(t reportTable) bool { return len(t.rows) > 0 }) {
			chapters = append(chapters, c)
		}
	}
	return chapters
}

// totalsColumn is one of the counts of report.Totals, with its name in CSV and its heading in a table.
type totalsColumn struct {
	name, heading string
	of            func(report.Totals) int64
}

type totalsColumns []totalsColumn

var allTotals = totalsColumns{
	{"pending_at_start", "At start", func(t report.Totals) int64 { return t.PendingAtStart }},
	{"arrived", "Arrived", func(t report.Totals) int64 { return t.Arrived }},
	{"reopened", "Reopened", func(t report.Totals) int64 { return t.Reopened }},
	{"ended", "Ended", func(t report.Totals) int64 { return t.Ended }},
	{"lost", "Of them lost", func(t report.Totals) int64 { return t.Lost }},
	{"pending_at_end", "At end", func(t report.Totals) int64 { return t.PendingAtEnd }},
}

// columnsFor leaves out the column of reopened letters where there are none, as in most reports.
func columnsFor(t report.Totals) totalsColumns {
	return slices.DeleteFunc(slices.Clone(allTotals), func(c totalsColumn) bool { return c.name == "reopened" && t.Reopened == 0 })
}

func (all totalsColumns) headings() []string {
	return each(all, func(c totalsColumn) string { return c.heading })
}

func (all totalsColumns) cells(t report.Totals) []string {
	return each(all, func(c totalsColumn) string { return number(c.of(t)) })
}

func totalsTable(r *report.Report) reportTable {
	columns := columnsFor(r.Totals)
	t := tableOf("", r.Families, func(f *report.Family) []string {
		var median, worst string
		if f.TimeToEnd != nil {
			median, worst = lengthOf(f.TimeToEnd.Median), lengthOf(f.TimeToEnd.Worst)
		}
		return slices.Concat([]string{string(f.Name)}, columns.cells(f.Totals), []string{median, worst, number(int64(len(f.Incidents)))})
	}, slices.Concat([]string{"Family"}, columns.headings(), []string{"Median to end", "Worst", "Incidents"})...)
	if len(r.Families) > 1 {
		t.rows = append(t.rows, slices.Concat([]string{"all families"}, columns.cells(r.Totals), []string{"", "", ""}))
	}
	return t
}

// sharedTable gives rows that read the same for several families once, with their names. A row must begin with a time.
func sharedTable(r *report.Report, title string, rowsOf func(*report.Family) [][]string, headings ...string) reportTable {
	t := reportTable{title: title, headings: append(headings, "Families")}
	families := map[string][]string{}
	for _, f := range r.Families {
		for _, row := range rowsOf(f) {
			text := strings.Join(row, "\n")
			if families[text] == nil || slices.Contains(families[text], string(f.Name)) {
				t.rows = append(t.rows, row)
			}
			families[text] = slices.Compact(append(families[text], string(f.Name)))
		}
	}
	for i, row := range t.rows {
		names := families[strings.Join(row, "\n")]
		if len(names) > 1 && len(names) == len(r.Families) {
			names = []string{"all families"}
		}
		t.rows[i] = append(row, strings.Join(names, ", "))
	}
	slices.SortStableFunc(t.rows, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	return t
}

var unwatchedWords = map[timeline.Reason]string{
	timeline.Stopped:       "dlqwatch was stopped",
	timeline.Killed:        "dlqwatch was killed, hung, or could not write its state",
	timeline.Paused:        "dlqwatch was paused, or the clock was set",
	timeline.Unreadable:    "could not read",
	timeline.NotConfigured: "not in the configuration",
	timeline.NoRecords:     "not known: there are no records",
}

func unwatchedRows(f *report.Family) (rows [][]string) {
	for _, u := range f.Unwatched {
		why := cmp.Or(unwatchedWords[u.Reason], string(u.Reason)) + " " + strings.Join(u.Unreadable, ", ")
		rows = append(rows, []string{moment(u.From).text, moment(u.To).text, between(u.From, u.To), why})
	}
	return rows
}

var missingWords = map[report.MissingReason]string{
	report.NotStarted:     "the records begin then, with the letters that were pending",
	report.LettersPurged:  "letters that ended earlier have been purged",
	report.TimelinePurged: "incidents, replays or silences that ended earlier have been purged",
	report.Unrecorded:     "some letters were only counted",
}

func missingRows(f *report.Family) (rows [][]string) {
	for _, m := range f.Missing {
		rows = append(rows, []string{moment(m.Until).text, cmp.Or(missingWords[m.Reason], string(m.Reason))})
	}
	return rows
}

func familyChapter(f *report.Family) chapter {
	t, reopened := f.Totals, ""
	if t.Reopened > 0 {
		reopened = fmt.Sprintf(" + %d reopened", t.Reopened)
	}
	c := chapter{title: string(f.Name), lines: []string{
		fmt.Sprintf("%d pending at the start + %d arrived%s = %d ended + %d pending at the end.", t.PendingAtStart, t.Arrived, reopened, t.Ended, t.PendingAtEnd),
	}}
	if f.TimeToEnd != nil {
		c.lines = append(c.lines, fmt.Sprintf("The median time to end was %s, and the worst %s.", lengthOf(f.TimeToEnd.Median), lengthOf(f.TimeToEnd.Worst)))
	}
	c.tables = []reportTable{
		causesTable(f),
		tableOf("How letters ended", f.Endings, endingRow, "Letters", "State", "By", "Why", "Evidence"),
		oldestTable("Pending at the end", f.Pending, t.PendingAtEnd),
		oldestTable("Lost", f.Lost, t.Lost),
		tableOf("Decisions", f.Decisions, decisionRow, "Time", "As", "Letters", "By", "Why"),
		tableOf("Incidents", f.Incidents, incidentRow, "Triggered", "Resolved", "For", "Rule", "Severity", "Delivered", "Receivers"),
		tableOf("Replays", f.Replays, replayRow, "First", "Last", "Messages", "Via", "Where", "By", "Why"),
		tableOf("Silences", f.Silences, silenceRow, "From", "To", "Rules", "By", "Why"),
	}
	return c
}

func causesTable(f *report.Family) reportTable {
	columns := columnsFor(f.Totals)
	return tableOf("What failed", f.Causes, func(c *report.Cause) []string {
		return slices.Concat([]string{string(c.Cause)}, columns.cells(c.Totals),
			[]string{strings.Join(c.Types, ", "), strings.Join(c.Consumers, ", "), failureText(c.Failure)})
	}, slices.Concat([]string{"Cause"}, columns.headings(), []string{"Types", "Consumers", "Error"})...)
}

func failureText(f report.Failure) string {
	text := f.Reason
	switch {
	case strings.HasPrefix(f.Error, f.Reason): // the reason was taken from the start of the text
		text = f.Error
	case f.Error != "":
		text += ": " + f.Error
	}
	if f.Frame != "" {
		text += " at " + f.Frame
	}
	return text
}

func endingRow(e *report.Ending) []string {
	return []string{number(e.Letters), stateText(e.State, e.How), e.By, e.Why, e.Evidence}
}

func stateText(state collectors.State, how collectors.Ending) string {
	if how == "" || string(how) == string(state) {
		return string(state)
	}
	return fmt.Sprintf("%s (%s)", state, how)
}

func oldestTable(title string, letters []*history.Letter, all int64) reportTable {
	t := tableOf(title, letters, func(l *history.Letter) []string {
		return []string{moment(l.Time).text, l.Key, l.Type, cmp.Or(string(l.Cause), l.Reason), stateText(l.State, l.How), l.Store, l.Position}
	}, "Failed", "Key", "Type", "Cause", "State now", "DLQ", "Position")
	if int64(len(letters)) < all {
		t.note = fmt.Sprintf("These are the oldest %d of %d. --limit shows more, and dlqwatch history lists all.", len(letters), all)
	}
	return t
}

func decisionRow(d report.Decision) []string {
	return []string{moment(d.Time).text, string(d.As), number(d.Letters), d.By, d.Why}
}

func incidentRow(i report.Incident) []string {
	resolved, length := "still open", ""
	if !i.Resolved.IsZero() {
		resolved, length = moment(i.Resolved).text, between(i.Triggered, i.Resolved)
	}
	if i.Outcome == timeline.FamilyRemoved {
		resolved += " (family removed)"
	}
	delivered, receivers := "no", strings.Join(i.Receivers, ", ")
	switch {
	case len(i.Receivers) == 0:
		delivered, receivers = "", "none: only in the metrics"
	case !i.Delivered.IsZero():
		delivered = "after " + between(i.Triggered, i.Delivered)
	}
	return []string{moment(i.Triggered).text, resolved, length, string(i.Rule), string(i.Severity), delivered, receivers}
}

func replayRow(r report.Replay) []string {
	return []string{moment(r.First).text, moment(r.Last).text, number(r.Messages), string(r.Via), replayPlace(r), r.By, r.Why}
}

func replayPlace(r report.Replay) string { return fmt.Sprintf("%s on %s", r.Resource, r.Source) }

func silenceRow(s report.Silence) []string {
	to := moment(cmp.Or(s.Ended, s.Until)).text
	switch {
	case s.LiftedBy != "":
		to += " (lifted by " + s.LiftedBy + ")"
	case !s.Ended.IsZero() && s.Until.Sub(s.Ended) >= time.Second:
		to += " (ended early)"
	}
	return []string{moment(s.From).text, to, cmp.Or(s.Rules, "all"), s.By, s.Why}
}

func between(from, to time.Time) string { return lengthOf(snapshot.Seconds(to.Sub(from).Seconds())) }

// lengthOf writes a length of time as the configuration does, with parts of a second only below one.
func lengthOf(seconds snapshot.Seconds) string {
	length := max(0, time.Duration(float64(seconds)*float64(time.Second))).Round(time.Millisecond)
	if length >= time.Second {
		length = length.Round(time.Second)
	}
	return model.Duration(length).String()
}
