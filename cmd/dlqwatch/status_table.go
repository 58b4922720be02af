package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

var (
	unknownCell = cell{"unknown", yellow}
	flaggedCell = cell{"flagged", yellow}
	heldCell    = cell{"held-back", faint}
	absentCell  = cell{"-", faint}
	unseenCell  = cell{"n/a", faint}

	// familyStates is the order of the table.
	familyStates = []cell{
		{string(rules.Critical), red},
		{string(rules.Error), red},
		unknownCell,
		{string(rules.Warning), yellow},
		{string(rules.Info), faint},
		flaggedCell,
		heldCell,
		{"ok", green},
	}
)

func stateRank(name string) int {
	return slices.IndexFunc(familyStates, func(state cell) bool { return state.text == name })
}

// firingRules returns the most severe first.
func firingRules(f *snapshot.Family) []snapshot.Rule {
	firing := slices.DeleteFunc(slices.Clone(f.Rules), func(rule snapshot.Rule) bool { return !rule.Firing })
	slices.SortStableFunc(firing, func(a, b snapshot.Rule) int { return stateRank(a.Severity) - stateRank(b.Severity) })
	return firing
}

func familyRank(f *snapshot.Family) int {
	rank := len(familyStates) - 1
	if !f.Complete {
		rank = stateRank(unknownCell.text)
	} else if len(f.Problems) > 0 {
		rank = stateRank(flaggedCell.text)
	}
	for _, rule := range firingRules(f) {
		state := rule.Severity
		if rule.Suppressed {
			state = heldCell.text
		}
		rank = min(rank, stateRank(state))
	}
	return rank
}

func worseFamily(a, b *snapshot.Family) int {
	letters := func(f *snapshot.Family) int64 { return *cmp.Or(f.Totals.DeadLetters, new(int64)) }
	return cmp.Or(familyRank(a)-familyRank(b), cmp.Compare(letters(b), letters(a)))
}

func printStatus(out io.Writer, cfg *config.Config, snap *snapshot.Snapshot) error {
	table := newGrid("FAMILY", "STATE", "LAG", "LAG AGE", "DEAD LETTERS", "OLDEST", "REPLAYED", "MISMATCHED", "FIRING")
	var notes []string
	listed := 0
	for _, f := range snap.Families {
		settings := cfg.Family(f.Name)
		if hasLetters := f.Totals.DeadLetters != nil && *f.Totals.DeadLetters > 0; settings.Configured || hasLetters || len(firingRules(f)) > 0 {
			table.add("", statusRow(f, settings)...)
			notes = append(notes, statusNotes(f)...)
			listed++
		}
	}
	if err := table.flush(out); err != nil {
		return err
	}
	notes = append(notes, coverageNotes(snap)...)
	if listed == 0 && len(notes) == 0 && len(unreadParts(snap)) == 0 {
		remark("note: ", "no DLQ has been found yet. `serve` adopts each as it appears, and a `pattern` under `adopt` takes those with other names")
		return nil
	}
	remark("note: ", append(notes, "replays are counted over time, by `dlqwatch serve`; one read shows n/a")...)
	return nil
}

// coverageNotes has one note for each source with DLQs that nobody watches, and for each that is up and may not be listed.
func coverageNotes(snap *snapshot.Snapshot) (notes []string) {
	bySource := map[collectors.SourceName][]string{}
	for _, dlq := range snap.Unwatched {
		bySource[dlq.Source] = append(bySource[dlq.Source], dlq.Store)
	}
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		notes = append(notes, fmt.Sprintf("source %s has DLQs that no family watches, which `adopt` can cover: %s", source, decode.Join(bySource[source])))
	}
	for _, unlisted := range snap.Unlisted {
		if !slices.ContainsFunc(snap.Sources, func(s snapshot.Source) bool { return s.Name == unlisted.Source && !s.Up }) {
			notes = append(notes, fmt.Sprintf("it is not known whether source %s has DLQs that no family watches: %s", unlisted.Source, unlisted.Why))
		}
	}
	return notes
}

func statusRow(f *snapshot.Family, settings *config.Family) []cell {
	hasLag := len(f.Consumers) > 0 || len(settings.Streams) > 0 && !f.Complete
	hasLetters := len(settings.DLQs) > 0 || f.Name == collectors.Unassigned && (len(f.DLQs) > 0 || !f.Complete)
	hasVersions := slices.ContainsFunc(settings.Streams, func(s config.Stream) bool {
		return slices.ContainsFunc(s.Consumers, func(c collectors.ConsumerWatch) bool { return len(c.Versions) > 0 })
	})
	oldest := measured(hasLetters, f.Totals.OldestAge, age)
	if n := f.Totals.DeadLetters; n != nil && *n == 0 {
		oldest = absentCell
	}
	replayed := unseenCell
	if f.Totals.Replayed != nil {
		replayed = cell{text: number(*f.Totals.Replayed)}
	}
	var firing []string
	for _, rule := range firingRules(f) {
		if rule.Suppressed {
			rule.Name += " (held back)"
		}
		firing = append(firing, rule.Name)
	}
	return []cell{
		{text: string(f.Name)},
		familyStates[familyRank(f)],
		measured(hasLag, f.Totals.LagMessages, number), measured(hasLag, lagAge(f), age),
		measured(hasLetters, f.Totals.DeadLetters, number), oldest,
		replayed, measured(hasVersions, f.Totals.Mismatched, number),
		plain(strings.Join(firing, ", "), maxNoteBytes),
	}
}

// lagAge takes in the dormant consumers, as the count of messages beside it does.
func lagAge(f *snapshot.Family) *snapshot.Seconds {
	worst := f.Totals.Lag
	for _, consumer := range f.Consumers {
		if worst == nil || consumer.Lag == nil {
			return nil
		}
		worst = new(max(*worst, *consumer.Lag))
	}
	return worst
}

func statusNotes(f *snapshot.Family) (notes []string) {
	var idle []string
	for _, consumer := range f.Consumers {
		if consumer.Dormant && consumer.LagMessages != nil && *consumer.LagMessages > 0 {
			idle = append(idle, consumer.Name)
		}
	}
	if len(idle) > 0 {
		notes = append(notes, fmt.Sprintf("%s: no rule sees the lag of a consumer that is not running, unless `consumers` lists it: %s",
			f.Name, strings.Join(idle, ", ")))
	}
	for _, p := range f.Problems {
		if !p.Kind.Blinds() {
			notes = append(notes, fmt.Sprintf("%s: %s", f.Name, p.Detail))
		}
	}
	return notes
}

func measured[N any](applies bool, value *N, show func(N) string) cell {
	switch {
	case !applies:
		return absentCell
	case value == nil:
		return unknownCell
	}
	return cell{text: show(*value)}
}

func number[N int64 | uint64](n N) string { return fmt.Sprint(n) }

// age keeps the two largest units.
func age(seconds snapshot.Seconds) string {
	const day = 24 * time.Hour
	d := (time.Duration(seconds) * time.Second).Truncate(time.Second)
	switch {
	case d >= day:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		d = d.Truncate(time.Minute)
	}
	return model.Duration(d).String()
}
