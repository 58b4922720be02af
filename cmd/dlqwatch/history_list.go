package main

import (
	"cmp"
	"context"
	"fmt"

	"dlqwatch/collectors"
	"dlqwatch/internal/history"
	"dlqwatch/internal/inspect"
)

// maxWhyBytes keeps one long reason from pushing the last columns of every row off the screen.
const maxWhyBytes = 100

// read adds the letters, or their groups, to the list. It returns the number of letters.
func (c *historyCommand) read(ctx context.Context, source historySource, rows *list) (letters int, err error) {
	if c.GroupBy != nil {
		grouping := &inspect.Grouping{By: *c.GroupBy}
		if letters, err = source.group(ctx, grouping); err == nil {
			rows.addGroups(grouping)
		}
		return letters, err
	}

	rows.table = newGrid("TIME", "FAMILY", "KEY", "TYPE", "STATE", "ENDED", "WHY", "DLQ", "POSITION", "ERROR")
	c.cautions = cautionCounts{}
	if rows.format == csvOutput {
		rows.addCSV(historyColumns...)
	}
	err = source.list(ctx, func(letter *history.Letter) bool {
		if !rows.admit() {
			return false
		}
		addHistoryRow(rows, letter)
		c.cautions.add(letter.Cautions)
		return rows.err == nil
	})
	return rows.rows, err
}

// historyColumns has the names that the JSON has.
var historyColumns = []string{
	"letter", "id", "family", "source", "dlq", "store", "position", "time", "key", "type", "version", "producer", "release",
	"consumer", "origin", "reason", "cause", "error", "frame", "trace_id", "state", "cautions", "ended", "how", "decision", "by", "why", "evidence",
}

func addHistoryRow(rows *list, l *history.Letter) {
	switch rows.format {
	case jsonOutput:
		addJSON(rows, l)
	case csvOutput:
		rows.addCSV(l.LetterID, l.ID, string(l.Family), string(l.Source), l.DLQ, l.Store, l.Position, csvTime(l.Time), l.Key, l.Type, l.Version,
			l.Producer, l.Release, l.Consumer, l.Origin, l.Reason, string(l.Cause), l.Error, l.Frame, l.TraceID,
			string(l.State), joinCautions(l.Cautions, " "), csvTime(l.Ended), string(l.How), string(l.Decision), l.By, l.Why, l.DescribeEvidence())
	default:
		state, ended := plain(string(l.State), maxFieldBytes), cell{text: "-"}
		switch {
		case l.By != "":
			state, ended = plain(fmt.Sprintf("%s by %s", l.State, l.By), maxFieldBytes), moment(l.Ended)
		case len(l.Cautions) > 0:
			state = plain(fmt.Sprintf("%s (%s)", l.State, joinCautions(l.Cautions, ", ")), maxFieldBytes)
		case l.How != "":
			state, ended = plain(fmt.Sprintf("%s (%s)", l.State, l.How), maxFieldBytes), moment(l.Ended)
		}
		state.colour = map[collectors.State]colour{collectors.Pending: yellow, collectors.Lost: red}[l.State]
		rows.table.add("", moment(l.Time), plain(string(l.Family), maxFieldBytes), plain(l.Key, maxFieldBytes), plain(l.Type, maxFieldBytes),
			state, ended, plain(cmp.Or(l.Why, l.DescribeEvidence()), maxWhyBytes),
			plain(l.Store, maxFieldBytes), plain(l.Position, maxErrorBytes), plain(l.Failure(maxErrorBytes), maxErrorBytes))
	}
}

// summary says of an empty list whether there was no such letter, or whether its record may be missing.
func (c *historyCommand) summary(rows *list, letters int, coverage historyCoverage) (lines []string) {
	// A period that ended before the stop lacks no letter, though their states may have changed since.
	missesLater := !coverage.stopped.IsZero() && (c.filter.Until.IsZero() || c.filter.Until.After(coverage.stopped))
	complete := coverage.Purged.IsZero() && coverage.Unrecorded.IsZero() && !missesLater
	switch {
	case rows.cut:
		lines = append(lines, rows.cutSummary())
	case letters > 0 && rows.format == tableOutput:
		lines = append(lines, counted(letters, "letter")+".")
		lines = append(lines, c.cautions.lines()...)
	case letters > 0:
	case !complete:
		lines = append(lines, "No such letter is in the history, but there may have been one.")
	case coverage.Began.IsZero():
		lines = append(lines, "No such letter was seen, and the history of that time is complete.")
	default:
		lines = append(lines, fmt.Sprintf("No such letter was seen. The history begins at %s, and is complete since.", moment(coverage.Began).text))
	}
	if !coverage.Purged.IsZero() {
		lines = append(lines, fmt.Sprintf("note: letters that failed until %s may be older than what is kept: some have been purged", moment(coverage.Purged).text))
	}
	if !coverage.Unrecorded.IsZero() {
		lines = append(lines, fmt.Sprintf("note: letters that failed until %s may not be recorded: some were only counted", moment(coverage.Unrecorded).text))
	}
	if !coverage.stopped.IsZero() {
		lines = append(lines, fmt.Sprintf("note: serve has not watched since %s, so letters that failed or ended later are not shown as such", moment(coverage.stopped).text))
	}
	return lines
}
