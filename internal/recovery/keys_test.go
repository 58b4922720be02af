package recovery_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
)

// ask plays one poll of `done_when`, and returns the keys that it was given with their times.
func (w *world) ask(inOrder ...string) map[string]time.Time {
	w.tb.Helper()
	asked := map[string]time.Time{}
	for batch, err := range w.tracker.KeyBatches(w.family) {
		check(w.tb, err)
		if len(batch.Keys) > 1000 {
			w.tb.Fatalf("a batch has %d keys", len(batch.Keys))
		}
		for i, key := range batch.Keys {
			asked[key] = batch.Failed[i].Truncate(time.Millisecond)
		}
		batch.InOrder(inOrder)
	}
	return asked
}

func TestDoneWhen(t *testing.T) {
	timeline(t, "is given each key's latest failure, and ends all its letters", func(w *world) {
		first := w.deadLetter("a")
		latest, second := time.Now(), w.deadLetter("a.2")
		b := w.deadLetter("b", undated(time.Now().Add(-time.Hour)), func(f *ledger.Followed) { f.New = false })
		seen := time.Now()
		w.wait(time.Second)
		equal(w.tb, "what was asked", w.ask("BK-a", "BK-unknown"), map[string]time.Time{"BK-a": latest, "BK-b": seen})
		w.wait(2 * time.Second)
		w.want(collectors.DoneWhen, first, second)
		w.want(open, b)
		equal(w.tb, "the evidence", w.evidence[first], decision.Evidence{Source: "orders"})
		equal(w.tb, "what is left to ask", w.ask(), map[string]time.Time{"BK-b": seen})
	})
	timeline(t, "does not end a letter that came while it ran", func(w *world) {
		first := w.deadLetter("a")
		w.wait(time.Second)
		var second ledger.RecordID
		for batch := range w.tracker.KeyBatches(w.family) {
			second = w.deadLetter("a.2")
			w.wait(time.Second)
			batch.InOrder(batch.Keys)
		}
		w.wait(time.Second)
		w.want(collectors.DoneWhen, first)
		w.want(open, second)
	})
	timeline(t, "is not given a key that was cut short to be recorded", func(w *world) {
		a := w.deadLetter("a")
		w.records[a] = ledger.Record{ID: a, Key: "BK"}
		w.wait(time.Second)
		equal(w.tb, "what was asked", w.ask(), nil)
	})
	timeline(t, "takes turns with many keys, and reaches all", func(w *world) {
		const keys = 21_000
		for i := range keys {
			w.deadLetter(fmt.Sprint(i))
		}
		w.wait(time.Second)
		first, second := w.ask(), w.ask()
		if slices.Max([]int{len(first), len(second)}) > 20_000 || len(first)+len(second) != keys {
			w.tb.Fatalf("two turns asked about %d and %d keys", len(first), len(second))
		}
		for key := range first {
			if _, again := second[key]; again {
				w.tb.Fatalf("%s was in both turns", key)
			}
		}
	})
}
