package report

import (
	"testing"
	"testing/synctest"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
)

func TestAnUndoLeavesEarlierPeriodsAsTheyWere(t *testing.T) {
	var folder Folder
	parent := t
	synctest.Test(t, func(*testing.T) {
		folder = folderWith(parent, func(s *store.Store) {
			record(s, []fact{{offset: 0, family: "booking", failed: 1}, {offset: 1, family: "booking", failed: 1}, {offset: 2, family: "booking", failed: 1}})
			settle := func(second int, ending collectors.Ending, offsets ...uint64) {
				var runs decision.RunBuilder
				for _, offset := range offsets {
					runs.Add(collectors.Position{Offset: offset}, at(1).UnixMilli())
				}
				number := s.Append(decision.Entry{ID: decision.NewID(), Time: at(second), By: "ana", Settlement: &decision.Settlement{
					Family: "booking", Ending: ending, Letters: []decision.Letters{{Source: "main", Store: "dlt", Runs: runs.Runs()}},
				}})
				for _, offset := range offsets {
					s.Queue(ledger.Changes{Ended: []ledger.Ended{{ID: ledger.RecordID(offset + 2), Ending: ending, Time: at(second), Decision: number}}})
				}
			}
			settle(5, collectors.SettledDiscarded, 0, 1, 2)
			settle(25, "", 1, 2)
			settle(27, collectors.SettledFixed, 2)
		})
	})

	for name, c := range map[string]struct {
		query Query
		want  Totals
	}{
		"the period of the write-off": {Query{Until: at(10)}, Totals{Arrived: 3, Ended: 3}},
		"a period between the two":    {Query{Since: at(10), Until: at(20)}, Totals{}},
		"the period of the undo":      {Query{Since: at(20), Until: at(30)}, Totals{Reopened: 2, Ended: 1, PendingAtEnd: 1}},
		"a later period":              {Query{Since: at(30)}, Totals{PendingAtStart: 1, PendingAtEnd: 1}},
		"a period with both":          {Query{Since: at(0), Until: at(30)}, Totals{Arrived: 3, Ended: 2, PendingAtEnd: 1}},
	} {
		for _, ledgers := range [][]Ledger{{folder}, {folder, folder}} {
			r, err := Build(t.Context(), c.query, ledgers...)
			must(t, err)
			equal(t, name, r.Totals, c.want)
		}
	}
	r, err := Build(t.Context(), Query{Until: at(10)}, folder)
	must(t, err)
	equal(t, "the endings", r.Families[0].Endings, []*Ending{{collectors.Discarded, Outcome{How: collectors.SettledDiscarded, By: "ana"}, 3}})
}
