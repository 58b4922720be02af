package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"dlqwatch/internal/snapshot"
)

// auditResults is the order of the table.
var auditResults = []struct {
	result snapshot.Result
	colour colour
}{{snapshot.Fail, red}, {snapshot.Unknown, yellow}, {snapshot.Gap, faint}, {snapshot.Waived, faint}, {snapshot.Pass, green}}

// auditRow is a line of the table, and the notes beneath it.
type auditRow struct {
	colour colour
	cells  [6]string
	notes  []string
}

// auditTable lists sorted findings, the worst first, and ends with their counts.
func auditTable(findings []snapshot.Finding, withPasses bool, colours palette) string {
	var rows []auditRow
	var counts []string
	for _, kind := range auditResults {
		same := slices.DeleteFunc(slices.Clone(findings), func(f snapshot.Finding) bool { return f.Result != kind.result })
		counts = append(counts, fmt.Sprintf("%d %s", len(same), kind.result))
		for len(same) > 0 && (withPasses || kind.result != snapshot.Pass) {
			row, taken := nextAuditRow(same)
			row.colour = kind.colour
			rows, same = append(rows, row), same[taken:]
		}
	}
	var text strings.Builder
	if len(rows) > 0 {
		header := auditRow{colour: faint, cells: [...]string{"RESULT", "FAMILY", "SOURCE", "RESOURCE", "CHECK", "FOUND"}}
		writeAuditRows(&text, append([]auditRow{header}, rows...), colours)
		text.WriteString("\n")
	}
	return text.String() + "Checks: " + strings.Join(counts, ", ") + ".\n"
}

// nextAuditRow takes one finding, or all of a resource's checks that are unknown for one reason.
func nextAuditRow(findings []snapshot.Finding) (row auditRow, taken int) {
	f := findings[0]
	var checks []string
	for _, next := range findings {
		if len(checks) > 0 && (f.Result != snapshot.Unknown ||
			next.Family != f.Family || next.Source != f.Source || next.Resource != f.Resource || next.Found != f.Found) {
			break
		}
		checks = append(checks, next.Check)
	}
	check := f.Check
	switch {
	case len(checks) > 1:
		check, row.notes = fmt.Sprintf("%d checks", len(checks)), []string{"checks: " + strings.Join(checks, ", ")}
	case f.Result == snapshot.Fail:
		row.notes = []string{"wanted: " + f.Wanted, "mend:   " + f.Mend}
	case f.Result == snapshot.Gap:
		row.notes = []string{"mend:   " + f.Mend}
	case f.Result == snapshot.Waived:
		row.notes = []string{"waiver: " + f.Waiver}
	}
	row.cells = [...]string{string(f.Result), string(f.Family), cmp.Or(string(f.Source), "-"), string(f.Resource), check, f.Found}
	return row, len(checks)
}

// writeAuditRows pads by itself, since a tabwriter would start its columns afresh after each note.
func writeAuditRows(text *strings.Builder, rows []auditRow, colours palette) {
	var widths [len(auditRow{}.cells) - 1]int
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(row.cells[i])+2)
		}
	}
	for _, row := range rows {
		for i, width := range widths {
			row.cells[i] = fmt.Sprintf("%-*s", width, row.cells[i])
		}
		row.cells[0] = colours.paint(row.colour, row.cells[0])
		fmt.Fprintln(text, strings.Join(row.cells[:], ""))
		for _, note := range row.notes {
			fmt.Fprintf(text, "%*s%s\n", widths[0], "", note)
		}
	}
}
