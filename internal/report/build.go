package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/history"
	"dlqwatch/internal/ledger"
)

// ErrUnknownFamily means that a query names a family of which no ledger has any record.
var ErrUnknownFamily = errors.New("there is no record of a family")

// Build makes one report of what the ledgers hold, which may be those of shards, of replicas or of both.
// Without families in the query, it leaves out those that no process ran in the period and that have nothing in it.
func Build(ctx context.Context, query Query, ledgers ...Ledger) (*Report, error) {
	b := builder{query: query, ledgers: ledgers, families: map[collectors.Family]*tally{}}
	report := &Report{Since: query.Since.UTC(), Families: []*Family{}}
	for i, l := range ledgers {
		outline, err := l.Outline(ctx, query)
		if err != nil {
			return nil, err
		}
		report.Until = later(report.Until, query.end(outline.Now))
		for name, family := range outline.Families {
			t := cmp.Or(b.families[name], newTally(name, query))
			b.families[name] = t
			t.ledgers, t.outlines = append(t.ledgers, i), append(t.outlines, family)
		}
	}
	for _, name := range query.Families {
		if b.families[name] == nil {
			return nil, fmt.Errorf("%w %s: leave out the name to see those that there are", ErrUnknownFamily, decode.Quote(string(name)))
		}
	}
	if err := b.countLetters(ctx); err != nil {
		return nil, err
	}
	if err := b.listLetters(ctx); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(b.families)) {
		t := b.families[name]
		t.finish()
		t.mergeOutlines()
		if len(query.Families) > 0 || t.isOfInterest() {
			report.Families = append(report.Families, t.Family)
			report.Totals.add(t.Totals)
		}
	}
	return report, nil
}

// end is when the period ends, which is not in the future.
func (q Query) end(now time.Time) time.Time {
	if q.Until.IsZero() || q.Until.After(now) {
		return now.UTC()
	}
	return q.Until.UTC()
}

type builder struct {
	query    Query
	ledgers  []Ledger
	families map[collectors.Family]*tally
}

// isOfInterest reports whether the family belongs in a report on all. `unassigned`, which every process runs, does so only with letters.
func (t *tally) isOfInterest() bool {
	if t.Totals.letters() > 0 || len(t.Decisions) > 0 {
		return true
	}
	if t.Name == collectors.Unassigned {
		return false
	}
	return len(t.Incidents)+len(t.Replays)+len(t.Silences) > 0 || slices.ContainsFunc(t.outlines, func(o *FamilyOutline) bool { return o.Configured })
}

// listLetters asks for the details of the letters that the tallies have chosen. One that has been purged meanwhile is left out.
func (b *builder) listLetters(ctx context.Context) error {
	wanted := make([][]ledger.RecordID, len(b.ledgers))
	for _, t := range b.families {
		for _, l := range slices.Concat(t.pending.chosen(), t.lost.chosen()) {
			wanted[l.ledger] = append(wanted[l.ledger], l.record)
		}
	}
	found := make([]map[ledger.RecordID]*history.Letter, len(b.ledgers))
	for i, records := range wanted {
		found[i] = map[ledger.RecordID]*history.Letter{}
		for some := range slices.Chunk(records, MaxLetters) {
			letters, err := b.ledgers[i].Letters(ctx, some)
			if err != nil {
				return err
			}
			maps.Copy(found[i], letters)
		}
	}
	list := func(chosen []letter) []*history.Letter {
		listed := []*history.Letter{}
		for _, l := range chosen {
			if details, exists := found[l.ledger][l.record]; exists {
				listed = append(listed, details)
			}
		}
		return listed
	}
	for _, t := range b.families {
		t.Pending, t.Lost = list(t.pending.chosen()), list(t.lost.chosen())
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
