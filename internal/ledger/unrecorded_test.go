package ledger_test

import (
	"log/slog"
	"slices"
	"testing"

	"dlqwatch/internal/store"
)

func TestTheHistoryKnowsThatItIsIncompletePastTheLimit(t *testing.T) {
	t.Parallel()
	for limit, complete := range map[int]bool{1: false, 2: true} {
		folder := t.TempDir()
		onDisk, err := store.Open(folder, slog.New(slog.DiscardHandler))
		equal(t, "error", err, nil)
		w := newWorld(t, entry(booking, ".", ""))
		w.storage.Store, w.plan.Limits.PendingLetters = onDisk, limit
		w.write("a", 2)
		w.catchUp()
		onDisk.Close()

		history, err := store.OpenHistory(folder)
		equal(t, "error", err, nil)
		gaps, err := history.Gaps()
		equal(t, "error", err, nil)
		equal(t, "incomplete", slices.ContainsFunc(gaps, func(g store.Gap) bool { return g.Reason == store.NoRoom }), !complete)
	}
}
