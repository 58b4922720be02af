package main

import (
	"context"
	"os"
	"reflect"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/api"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/snapshot"
)

// list shows a silence once, however many servers have it.
func (c *silenceCommand) list(ctx context.Context, clients []*api.Client) error {
	answers, failures := askEach(clients, func(client *api.Client) ([]snapshot.Silence, error) { return client.Silences(ctx) })
	all := []snapshot.Silence{}
	for _, silence := range slices.Concat(answers...) {
		same := func(other snapshot.Silence) bool {
			return other.ID == silence.ID && (other.ID != "" || reflect.DeepEqual(other, silence))
		}
		if c.asksFor(silence) && !slices.ContainsFunc(all, same) {
			all = append(all, silence)
		}
	}
	if len(answers) > 0 {
		if err := c.print(all); err != nil {
			return err
		}
	}
	return reportFailures(failures)
}

// asksFor keeps the silences of a source, since only the servers know which families read from it.
func (c *silenceCommand) asksFor(s snapshot.Silence) bool {
	return len(c.Names) == 0 || s.Source != "" || slices.ContainsFunc(c.Names, func(name collectors.Family) bool {
		return name == config.AllFamilies || config.Silence{Families: s.Families}.Covers(name, nil)
	})
}

func (c *silenceCommand) print(silences []snapshot.Silence) error {
	switch {
	case c.Output == jsonOutput:
		return printJSON(silences)
	case c.Output == csvOutput:
		rows := &list{out: os.Stdout, format: csvOutput}
		rows.addCSV("id", "families", "source", "rules", "from", "until", "by", "why")
		for _, s := range silences {
			rows.addCSV(s.ID, joined(s.Families), string(s.Source), joined(s.Rules), csvTime(s.From), csvTime(s.Until), s.By, s.Why)
		}
		rows.flush()
		return rows.err
	case len(silences) == 0:
		remark("", "There are no silences.")
		return nil
	}
	table := newGrid("ID", "COVERS", "RULES", "FROM", "UNTIL", "BY", "WHY")
	for _, s := range silences {
		id, from := plain(s.ID, maxFieldBytes), cell{text: "-"}
		if s.ID == "" {
			id = cell{"(file)", faint}
		}
		if !s.From.IsZero() {
			from = moment(s.From)
		}
		table.add("", id, plain(scopeOf(s), maxFieldBytes), plain(rulesOf(s), maxFieldBytes), from, moment(s.Until),
			plain(s.By, maxFieldBytes), plain(s.Why, maxErrorBytes))
	}
	return table.flush(os.Stdout)
}

func joined[T ~string](names []T) string { return strings.Join(decode.Words(names...), ",") }

func scopeOf(s snapshot.Silence) string {
	switch {
	case s.Source != "":
		return "source " + string(s.Source)
	case slices.Contains(s.Families, config.AllFamilies):
		return "all families"
	default:
		return joined(s.Families)
	}
}

func rulesOf(s snapshot.Silence) string {
	if len(s.Rules) == 0 {
		return "all rules"
	}
	return joined(s.Rules)
}
