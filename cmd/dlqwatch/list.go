package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"dlqwatch/internal/inspect"
	"dlqwatch/internal/message"
)

const (
	// A part of the list is written at either size. The first sets the widths of the columns.
	partRows  = 200
	partBytes = 1 << 20

	maxFieldBytes = 200
	maxErrorBytes = 300
)

// The values of --output.
const (
	tableOutput    = "table"
	jsonOutput     = "json"
	csvOutput      = "csv"
	markdownOutput = "markdown"
)

// list prints rows as they come, in one of the formats. Each row is first admitted, and then added in that format.
type list struct {
	out    io.Writer
	format string
	limit  uint // 0 for none
	table  *grid
	text   []byte // the JSON or CSV that is yet to be written. JSON lacks the end of its last line.

	rows int
	held int  // bytes of notes in the table
	cut  bool // set once the limit has kept a row out
	err  error
}

// admit makes room for one more row, if the limit allows it.
func (l *list) admit() bool {
	if l.cut = l.limit > 0 && uint(l.rows) == l.limit; l.cut {
		return false
	}
	if l.format == jsonOutput && l.rows == 0 {
		l.text = append(l.text, "[\n"...)
	} else if l.format == jsonOutput {
		l.text = append(l.text, ",\n"...)
	}
	if l.rows > 0 && (l.rows%partRows == 0 || l.held+len(l.text) > partBytes) {
		l.flush()
	}
	l.rows++
	return l.err == nil
}

func (l *list) flush() {
	if l.format == tableOutput {
		l.err = l.table.flush(l.out)
	} else {
		_, l.err = l.out.Write(l.text)
	}
	l.text, l.held = l.text[:0], 0
}

func addJSON[T any](l *list, value T) { l.text, l.err = appendJSON(l.text, value, "") }

func (l *list) addCSV(values ...string) {
	fields := make([]string, len(values))
	for i, value := range values {
		fields[i] = csvField(value)
	}
	text := bytes.NewBuffer(l.text)
	l.err = csv.NewWriter(text).WriteAll([][]string{fields})
	l.text = text.Bytes()
}

// csvField is text that neither a terminal nor a spreadsheet acts on. A leading apostrophe keeps it from being a formula.
func csvField(value string) string {
	if value = message.Clean(value, 3*len(value)); isFormula(value) {
		return "'" + value
	}
	return value
}

// fromCSVField takes off the apostrophe that csvField adds.
func fromCSVField(field string) string {
	if value, marked := strings.CutPrefix(field, "'"); marked && isFormula(value) {
		return value
	}
	return field
}

func isFormula(value string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimSpace(value))
	return strings.ContainsRune("=+-@＝＋－＠", first)
}

func csvTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

func moment(t time.Time) cell {
	if t.IsZero() {
		return cell{text: "unknown"}
	}
	return cell{text: t.Local().Format(time.RFC3339)}
}

// addGroups makes the list one of groups. It must have no rows yet.
func (l *list) addGroups(grouping *inspect.Grouping) {
	l.addGroupRows(grouping.By, grouping.Groups())
	if n := grouping.Ungrouped; n > 0 {
		remark("note: ", fmt.Sprintf("only the first %d values were grouped, which leaves out %s: narrow the list", inspect.MaxGroups, counted(n, "letter")))
	}
}

func (l *list) addGroupRows(by inspect.Trait, groups []inspect.Group) {
	headings := []string{"letters", "oldest", "newest", string(by)}
	if by == inspect.ByCause {
		headings = append(headings, "consumer", "version", "release", "error")
	}
	l.table = newGrid(strings.Fields(strings.ToUpper(strings.Join(headings, " ")))...)
	if l.format == csvOutput {
		l.addCSV(headings...)
	}
	for _, group := range groups {
		if l.err != nil || !l.admit() {
			break
		}
		switch letters := strconv.Itoa(group.Letters); l.format {
		case jsonOutput:
			addJSON(l, group)
		case csvOutput:
			l.addCSV([]string{
				letters, csvTime(group.Oldest), csvTime(group.Newest), group.Value, group.Consumer, group.Version, group.Release, group.Error,
			}[:len(headings)]...)
		default:
			cells := []cell{
				{text: letters},
				moment(group.Oldest), moment(group.Newest), plain(group.Value, maxErrorBytes), plain(group.Consumer, maxFieldBytes),
				plain(group.Version, maxFieldBytes), plain(group.Release, maxFieldBytes), plain(group.Error, maxErrorBytes),
			}
			l.table.add("", cells[:len(headings)]...)
		}
	}
}

// finish writes the rest. An empty table is left out, while empty JSON and CSV can still be parsed.
func (l *list) finish() error {
	switch {
	case l.err != nil:
	case l.format == jsonOutput && l.rows == 0:
		_, l.err = io.WriteString(l.out, "[]\n")
	case l.format == jsonOutput:
		l.text = append(l.text, "\n]\n"...)
		l.flush()
	case l.format == csvOutput || l.rows > 0:
		l.flush()
	}
	return l.err
}

func (l *list) cutSummary() string {
	return fmt.Sprintf("Stopped at --limit=%d; there are more.", l.limit)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
