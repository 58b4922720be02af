package slack

import (
	"fmt"
	"strings"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// These keep a message to about one screen of a phone. Its links lead to the rest.
const (
	maxListed    = 3
	maxKeys      = 5
	maxLineBytes = 300
	maxLeadBytes = 600
)

func messageFor(events []notify.Event) message {
	if len(events) > 1 {
		return digest(events)
	}
	event, page := events[0], events[0].Content()
	details, status := page.Details, statusOf(event)
	blocks := []block{
		header(status.String() + ": " + subject(page)),
		section(shorten(details.WhatHappened, maxLeadBytes), details.Incomplete),
	}
	if event.Page != nil {
		blocks = append(blocks, section(numbers(details), keys(details.BusinessKeys)), section(evidence(details)...))
	}
	about := join(" · ", labelled("Rule ", string(page.Rule)), labelled("owner ", details.Owner), labelled("since ", details.Since), details.Inspect)
	blocks = append(blocks, linkRow(page.Links), smallPrint(labelled("Resolves: ", details.Resolves)), smallPrint(about))
	return newMessage(status.sign+" "+page.Summary, blocks...)
}

// status is the first thing that a reader sees of an event. It has a word too, for those who cannot tell the colours apart.
type status struct{ sign, word string }

func (s status) String() string { return s.sign + " " + s.word }

var triggerStatuses = map[rules.Severity]status{
	rules.Critical: {"🔴", "Critical"},
	rules.Error:    {"🟠", "Error"},
	rules.Warning:  {"🟡", "Warning"},
	rules.Info:     {"🔵", "Info"},
}

// statusOf keeps the green sign for an incident that has ended well.
func statusOf(event notify.Event) status {
	switch page := event.Content(); {
	case event.Page != nil:
		return triggerStatuses[page.Severity]
	case page.Details.Closure == notify.Moved:
		return status{"➡️", "Moved"}
	case page.Details.Closure == notify.Unconfigured || page.Details.Closure == notify.Downgraded:
		return status{"⚪", "No longer reported"}
	case page.Details.Endings[collectors.Lost] > 0:
		return status{"⚫", "Ended with losses"}
	case page.Details.Depth != nil:
		return status{"☑️", "Ended with letters pending"}
	default:
		return status{"✅", "Resolved"}
	}
}

// subject names the family or the source, and the instance if that has a name.
func subject(page *notify.Page) string {
	if page.Instance == "default" {
		return page.Component
	}
	return page.Component + " (" + page.Instance + ")"
}

func numbers(details notify.Details) string {
	if details.Depth == nil || *details.Depth == 0 {
		return ""
	}
	line := join(" · ", fmt.Sprint("Pending: ", *details.Depth), labelled("oldest: ", details.OldestAge))
	if details.AffectedKeys != nil {
		line += fmt.Sprint(" · keys affected: ", *details.AffectedKeys)
	}
	return line
}

func keys(all []string) string {
	line := strings.Join(all[:min(len(all), maxKeys)], ", ")
	if len(all) > maxKeys {
		line += " and more"
	}
	return labelled("Keys: ", shorten(line, maxLeadBytes))
}

// evidence lists the first few of each kind of fact. The causes say all that the reasons do.
func evidence(details notify.Details) (lines []string) {
	why := details.TopReasons
	if len(details.NewCauses) > 0 {
		why = details.NewCauses
	} else if len(details.Causes) > 0 {
		why = details.Causes
	}
	for _, facts := range [][]string{why, details.Problems, details.Consumers, details.Mismatches, details.Repeats, details.Replays} {
		for _, fact := range facts[:min(len(facts), maxListed)] {
			lines = append(lines, "• "+shorten(fact, maxLineBytes))
		}
		if len(facts) > maxListed {
			lines = append(lines, fmt.Sprintf("• and %d more", len(facts)-maxListed))
		}
	}
	return lines
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}
