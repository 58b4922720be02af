package engine_test

import (
	"errors"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/testing/memsource"
	"dlqwatch/internal/testing/servers"
)

// settleAll ends all that is pending in a family. The empty ending takes that back.
func (w ledgerWorld) settleAll(family collectors.Family, ending collectors.Ending) decision.Entry {
	w.Helper()
	selected, err := w.engine.Select(w.Context(), ledger.Selection{Family: family, Settled: ending == ""})
	servers.Check(w, err)
	selected.Ending = ending
	entry := decision.Entry{ID: decision.NewID(), By: "oncall", Why: "tried by hand", Settlement: &selected.Settlement}
	servers.Check(w, w.engine.Decide(w.Context(), entry))
	return entry
}

func TestSettlingResolvesAndUndoingOpensAgain(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(edited())
		w.bus.Write("dlt", memsource.Letter{Key: "BK-1"})
		w.expect(time.Minute, "trigger "+ordersGrowth)

		before := time.Now()
		settlement := w.settleAll("orders", collectors.SettledDiscarded)
		equal(w.T, "wait for the books", time.Since(before) < time.Second, true)
		w.folder = w.copyOfState()
		w.start(edited())
		w.pass(10 * time.Minute)
		events := w.newEvents()
		equal(w.T, "last event after a crash", events[len(events)-1], "resolve "+ordersGrowth)

		w.settleAll("orders", "")
		w.expect(time.Minute, "trigger "+ordersGrowth)
		servers.Check(w, w.engine.Decide(w.Context(), settlement)) // a repeat of the first request
		w.expect(10 * time.Minute)

		_, err := w.engine.Select(w.Context(), ledger.Selection{Family: "sales"})
		equal(w.T, "another family is unknown", errors.Is(err, engine.ErrUnknownFamily), true)
	})
}
