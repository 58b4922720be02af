package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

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

// letterList prints letters as they come, or their groups at the end.
type letterList struct {
	*inspectCommand
	out      io.Writer
	table    *grid
	json     []byte // the lines that are yet to be written, but for the last one's end
	grouping *inspect.Grouping

	letters, rows int
	held          int // bytes of payloads in the table
	cut           bool
	err           error
}

func (c *inspectCommand) newList(out io.Writer) *letterList {
	l := &letterList{inspectCommand: c, out: out}
	if c.GroupBy == nil {
		l.table = newGrid("DLQ", "POSITION", "TIME", "KEY", "TYPE", "VERSION", "ERROR")
	} else {
		l.table = newGrid("LETTERS", "OLDEST", "NEWEST", strings.ToUpper(string(*c.GroupBy)))
		l.grouping = &inspect.Grouping{By: *c.GroupBy}
	}
	return l
}

func (l *letterList) take(letter *inspect.Letter) bool {
	switch {
	case l.grouping != nil:
		l.grouping.Add(letter)
	case !l.admit():
		return false
	case l.wantsJSON() && l.Payload:
		addJSON(l, letter.Whole())
	case l.wantsJSON():
		addJSON(l, letter)
	default:
		l.addRow(letter)
	}
	l.letters++
	return l.err == nil
}

// admit makes room for one more row, if the limit allows it.
func (l *letterList) admit() bool {
	if l.cut = l.Limit > 0 && uint(l.rows) == l.Limit; l.cut {
		return false
	}
	if len(l.json) > 0 {
		l.json = append(l.json, ",\n"...)
	}
	if l.rows > 0 && (l.rows%partRows == 0 || l.held+len(l.json) > partBytes) {
		l.flush()
	}
	l.rows++
	return l.err == nil
}

func (l *letterList) flush() {
	if l.wantsJSON() {
		_, l.err = l.out.Write(l.json)
	} else {
		l.err = l.table.flush(l.out)
	}
	l.json, l.held = l.json[:0], 0
}

func addJSON[T any](l *letterList, value T) {
	if l.rows == 1 {
		l.json = append(l.json, "[\n"...)
	}
	l.json, l.err = appendJSON(l.json, value, "")
}

func (l *letterList) addRow(letter *inspect.Letter) {
	var payload string
	if l.Payload {
		payload = plain(string(letter.Message.Value), 3*len(letter.Message.Value)).text
		l.held += len(payload)
	}
	text := letter.Error
	if letter.Reason != message.Other && !strings.Contains(text[:min(len(text), maxErrorBytes)], letter.Reason) {
		text = strings.TrimSuffix(letter.Reason+": "+text, ": ")
	}
	l.table.add(payload, plain(letter.Store, maxFieldBytes), plain(letter.Position, maxErrorBytes), moment(letter.Time),
		plain(letter.Key, maxFieldBytes), plain(letter.Type, maxFieldBytes), plain(letter.Version, maxFieldBytes), plain(text, maxErrorBytes))
}

func moment(t time.Time) cell {
	if t.IsZero() {
		return cell{text: "unknown"}
	}
	return cell{text: t.Local().Format(time.RFC3339)}
}

func (l *letterList) finish() error {
	if l.grouping != nil {
		l.addGroups()
	}
	switch {
	case l.err != nil:
	case l.wantsJSON() && l.rows == 0:
		_, l.err = io.WriteString(l.out, "[]\n")
	case l.wantsJSON():
		l.json = append(l.json, "\n]\n"...)
		l.flush()
	case l.rows > 0:
		l.flush()
	}
	return l.err
}

func (l *letterList) addGroups() {
	for _, group := range l.grouping.Groups() {
		if l.err != nil || !l.admit() {
			break
		}
		if l.wantsJSON() {
			addJSON(l, group)
		} else {
			l.table.add("", cell{text: strconv.Itoa(group.Letters)}, moment(group.Oldest), moment(group.Newest), plain(group.Value, maxErrorBytes))
		}
	}
	if n := l.grouping.Ungrouped; n > 0 {
		remark("note: ", fmt.Sprintf("only the first %d values were grouped, which leaves out %s: narrow the list", inspect.MaxGroups, counted(n, "letter")))
	}
}

func (l *letterList) summary() string {
	filtered := l.Since != "" || l.Until != "" || len(l.Reason)+len(l.Key)+len(l.Type) > 0
	switch {
	case l.cut:
		return fmt.Sprintf("Stopped at --limit=%d; there are more.", l.Limit)
	case filtered:
		return counted(l.letters, "pending letter") + " matched."
	default:
		return counted(l.letters, "pending letter") + "."
	}
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
