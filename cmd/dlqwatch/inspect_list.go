package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"dlqwatch/internal/inspect"
	"dlqwatch/internal/message"
)

// letterList prints letters as they come, or their groups at the end.
type letterList struct {
	*inspectCommand
	list
	grouping *inspect.Grouping
	letters  int
	// causes and cautions are for the summary under a table of letters.
	causes   inspect.Grouping
	cautions cautionCounts
}

func (c *inspectCommand) newList(out io.Writer) *letterList {
	l := &letterList{inspectCommand: c, list: list{out: out, format: c.Output, limit: c.Limit}, causes: inspect.Grouping{By: inspect.ByCause}}
	l.cautions = cautionCounts{}
	if c.GroupBy == nil {
		l.table = newGrid("DLQ", "POSITION", "TIME", "KEY", "TYPE", "VERSION", "ERROR")
	} else {
		l.grouping = &inspect.Grouping{By: c.trait}
	}
	return l
}

func (l *letterList) take(letter *inspect.Letter) bool {
	switch {
	case l.grouping != nil:
		l.grouping.Add(letter)
	case !l.admit():
		return false
	case l.wantsJSON():
		l.addObject(letter)
	default:
		l.addRow(letter)
		l.causes.Add(letter)
	}
	l.letters++
	return l.err == nil
}

func (l *letterList) addObject(letter *inspect.Letter) {
	start := len(l.text)
	if l.Payload {
		addJSON(&l.list, letter.Whole())
	} else {
		addJSON(&l.list, letter)
	}
	l.text = append(l.text[:start], letter.WithAddress(l.text[start:])...)
}

func (l *letterList) addRow(letter *inspect.Letter) {
	var payload string
	if l.Payload {
		value := letter.Message.Value
		if decoded := letter.Decoded(); decoded != nil {
			value = decoded
		}
		payload = uncut(string(value)).text
		l.held += len(payload)
	}
	failure := plain(letter.Failure(maxErrorBytes), maxErrorBytes)
	if len(letter.Cautions) > 0 {
		failure.text = "[" + joinCautions(letter.Cautions, ", ") + "] " + failure.text
	}
	l.cautions.add(letter.Cautions)
	l.table.add(payload, plain(letter.Store, maxFieldBytes), plain(letter.Position, maxErrorBytes), moment(letter.Time),
		plain(letter.Key, maxFieldBytes), plain(letter.Type, maxFieldBytes), plain(letter.Version, maxFieldBytes),
		failure)
}

func (l *letterList) finish() error {
	if l.grouping != nil {
		l.addGroups(l.grouping)
	}
	return l.list.finish()
}

// summaryCauses is how many causes the summary describes.
const summaryCauses = 5

func (l *letterList) summary() []string {
	if l.cut {
		return []string{l.cutSummary()}
	}
	lines := []string{counted(l.letters, "pending letter") + "."}
	if l.filter.Narrows() {
		lines[0] = counted(l.letters, "pending letter") + " matched."
	}
	causes := slices.DeleteFunc(l.causes.Groups(), func(g inspect.Group) bool { return g.Value == "" })
	for _, group := range causes[:min(len(causes), summaryCauses)] {
		lines = append(lines, causeSummary(group))
	}
	if more := len(causes) - summaryCauses; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %s: see --group-by=cause", counted(more, "more cause")))
	}
	return append(lines, l.cautions.lines()...)
}

func causeSummary(group inspect.Group) string {
	line := fmt.Sprintf("  %d with cause %s", group.Letters, group.Value)
	if !group.Oldest.IsZero() {
		line += " since " + moment(group.Oldest).text
	}
	if group.Consumer != "" {
		line += ", in " + group.Consumer
	}
	var began []string
	if group.Version != "" && group.Version != string(message.UnknownVersion) {
		began = append(began, "version "+group.Version)
	}
	if group.Release != "" {
		began = append(began, "release "+group.Release)
	}
	if len(began) > 0 {
		line += ", first with " + strings.Join(began, " and ")
	}
	return line + ": " + plain(group.Error, maxErrorBytes).text
}
