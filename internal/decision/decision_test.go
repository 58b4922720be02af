package decision_test

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
)

func TestRunsHoldExactlyTheLettersThatWereAdded(t *testing.T) {
	positions := rapid.Custom(func(t *rapid.T) collectors.Position {
		offset := rapid.OneOf(rapid.Uint64Range(0, 12), rapid.Uint64Range(math.MaxUint64-2, math.MaxUint64)).Draw(t, "offset")
		return collectors.Position{Partition: rapid.Int32Range(0, 1).Draw(t, "partition"), Offset: offset}
	})
	rapid.Check(t, func(t *rapid.T) {
		added := rapid.SliceOf(positions).Draw(t, "added")
		if rapid.Bool().Draw(t, "sorted") {
			slices.SortFunc(added, collectors.Position.Compare)
		}
		stampOf := func(at collectors.Position) int64 { return 1000 + int64(at.Offset%5) }
		var builder decision.RunBuilder
		for _, at := range added {
			builder.Add(at, stampOf(at))
		}
		runs, asked := slices.Collect(builder.Runs().All()), positions.Draw(t, "asked")
		has := func(stamp int64) bool {
			return slices.ContainsFunc(runs, func(r decision.Run) bool { return r.Has(asked, stamp) })
		}
		if got, want := has(stampOf(asked)), slices.Contains(added, asked); got != want || has(2000) {
			t.Fatalf("%v has %v: %v, want %v; with a later stamp: %v", runs, asked, got, want, has(2000))
		}
	})
}

func TestAChangedEntryDoesNotOpen(t *testing.T) {
	entry := decision.Entry{
		ID: decision.NewID(), Time: time.Date(2027, 1, 31, 4, 0, 0, 0, time.UTC), By: "oncall", Why: "refunded",
		Settlement: &decision.Settlement{Family: "booking", Ending: collectors.SettledCompensated, Letters: []decision.Letters{{Store: "dlt", Runs: decision.Runs{0}}}},
	}
	logged := decision.Encode(entry)
	logged.Follow("earlier")
	opened, err := logged.Entry()
	if diff := cmp.Diff(entry, opened); err != nil || diff != "" {
		t.Fatalf("the entry opens with error %v, and (-want +got):\n%s", err, diff)
	}
	for name, change := range map[string]func(*decision.Logged){
		"why":      func(l *decision.Logged) { l.Body = bytes.ReplaceAll(l.Body, []byte("refunded"), []byte("resolved")) },
		"letters":  func(l *decision.Logged) { l.Letters = bytes.ReplaceAll(l.Letters, []byte("dlt"), []byte("dlq")) },
		"previous": func(l *decision.Logged) { l.Previous = "" },
	} {
		changed := logged
		change(&changed)
		if _, err := changed.Entry(); !errors.Is(err, decision.ErrChanged) {
			t.Errorf("with another %s the error is %v", name, err)
		}
	}
}
