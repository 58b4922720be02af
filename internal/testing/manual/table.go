package manual

import (
	"slices"
	"strings"
)

// A Table is a Markdown table.
type Table struct {
	columns []string
	rows    [][]string
}

// NewTable starts a table with these headings.
func NewTable(columns ...string) *Table { return &Table{columns: columns} }

// Row adds a row, which has a cell for each column.
func (t *Table) Row(cells ...string) { t.rows = append(t.rows, cells) }

// String returns the Markdown, without the columns that are empty in every row.
func (t *Table) String() string {
	var text strings.Builder
	rule := slices.Repeat([]string{"---"}, len(t.columns))
	for _, cells := range slices.Concat([][]string{t.columns, rule}, t.rows) {
		for i, cell := range cells {
			if slices.ContainsFunc(t.rows, func(row []string) bool { return row[i] != "" }) {
				text.WriteString(strings.TrimRight("| "+strings.ReplaceAll(cell, "|", `\|`), " ") + " ")
			}
		}
		text.WriteString("|\n")
	}
	return text.String()
}

// Code lists names in the type for code, with commas between them.
func Code[T ~string](names ...T) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = "`" + string(name) + "`"
	}
	return strings.Join(quoted, ", ")
}
