package ledger_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
	"dlqwatch/internal/testing/norace"
)

const discarded = collectors.SettledDiscarded

// decide logs a settlement of the family's letters with these keys, or of all. The empty ending takes earlier ones back.
func (w *world) decide(family collectors.Family, ending collectors.Ending, keys ...string) decision.Entry {
	w.t.Helper()
	selection := ledger.Selection{Family: family, Settled: ending == "", Keys: map[collectors.KeyHash]bool{}}
	for _, key := range keys {
		selection.Keys[ledger.HashKey([]byte(key))] = true
	}
	return w.decideOn(selection, ending)
}

func (w *world) decideOn(selection ledger.Selection, ending collectors.Ending) decision.Entry {
	w.t.Helper()
	var selected ledger.Selected
	if err := w.ledger.Select(context.Background(), &selection, &selected); err != nil {
		w.t.Fatalf("select: %v", err)
	}
	selected.Ending = ending
	entry := decision.Entry{ID: decision.NewID(), Time: w.now, By: "oncall", Settlement: &selected.Settlement}
	w.log(entry)
	return entry
}

func (w *world) log(entries ...decision.Entry) {
	for _, entry := range entries {
		w.storage.Append(entry)
	}
	w.storage.Commit()
}

// newVolume starts a process that has nothing but the decisions.
func (w *world) newVolume(entries ...decision.Entry) {
	w.storage.Store, w.book = store.InMemory(), nil
	clear(w.records)
	clear(w.events)
	w.log(entries...)
}

func onLogAndTable(t *testing.T, story func(*testing.T, bool)) {
	t.Helper()
	t.Parallel()
	t.Run("log", func(t *testing.T) { story(t, false) })
	t.Run("table", func(t *testing.T) { story(t, true) })
}

func TestASettlementHoldsInItsOwnFamilyAndFollowsARename(t *testing.T) {
	onLogAndTable(t, func(t *testing.T, table bool) {
		w := newWorld(t, entry(booking, "a", ""), entry("audit", "a", ""))
		w.table = table
		w.catchUp()
		w.write("a", 3)
		w.catchUp()
		settlement := w.decide(booking, discarded, "a-0", "a-2")
		w.catchUp()
		equal(t, "pending", []int64{w.pending(booking), w.pending("audit")}, []int64{1, 3})
		equal(t, "events", *w.eventsOf(booking), collectors.DLQEvents{Arrived: 3})

		w.restart(entry("renamed", "a", ""), entry("audit", "a", ""))
		w.catchUp()
		equal(t, "pending after the rename", []int64{w.pending("renamed"), w.pending("audit")}, []int64{1, 3})
		equal(t, "records under the old name", w.recorded(booking, discarded), []string{"a-0", "a-2"})
		equal(t, "records under the new name", w.recorded("renamed", discarded), nil)

		w.plan.Source, w.options.Sources = "renamed", []collectors.SourceName{"renamed"}
		w.newVolume(settlement)
		w.catchUp()
		equal(t, "pending on a new volume", []int64{w.pending("renamed"), w.pending("audit")}, []int64{1, 3})

		w.options.Sources = append(w.options.Sources, "main")
		w.newVolume(settlement)
		w.catchUp()
		equal(t, "pending in another source", w.pending("renamed"), 3)
	})
}

func TestASettlementFollowsALetterThatMovesBetweenTheFamiliesOfOneStore(t *testing.T) {
	onLogAndTable(t, func(t *testing.T, table bool) {
		for _, inShards := range []bool{false, true} {
			other := entry("payments", "c", "")
			other.Elsewhere = inShards
			w := newWorld(t, entry(booking, "a|b", ""), other)
			w.table = table
			w.catchUp()
			w.write("a", 2)
			w.catchUp()
			settlement := w.decide(booking, discarded, "a-0")

			// The process reads the letters under their new family before it learns of the settlement.
			former := entry(booking, "b", "")
			former.Elsewhere = inShards
			w.restart(former, entry("payments", "a|c", ""))
			w.newVolume()
			w.catchUp()
			w.log(settlement)
			w.catchUp()
			equal(t, "pending in the family that has taken them over", w.pending("payments"), 1)
		}
	})
}

func TestASettlementThatComesLateLeavesAnotherShardsClaimPending(t *testing.T) {
	onLogAndTable(t, func(t *testing.T, table bool) {
		w := newWorld(t, entry(booking, "a", ""))
		w.table = table
		w.catchUp()
		w.write("a", 1)
		w.catchUp()
		settlement := w.decide(booking, discarded)

		former := entry(booking, "a", "")
		former.Elsewhere = true
		w.restart(former, entry("audit", "a", ""))
		w.newVolume()
		w.catchUp()
		w.log(settlement)
		w.catchUp()
		equal(t, "pending in the family that claims it too", w.pending("audit"), 1)
	})
}

func TestALetterThatIsReadAfterItsSettlementPagesNobody(t *testing.T) {
	onLogAndTable(t, func(t *testing.T, table bool) {
		w := newWorld(t, entry(booking, "a", ""))
		w.table = table
		w.catchUp()
		lagging := w.storage.Reopen()
		w.write("a", 2)
		w.catchUp()
		settlement := w.decide(booking, discarded, "a-0")

		w.storage.Store, w.book = lagging, nil
		clear(w.records)
		w.log(settlement)
		w.collect(10)
		d := w.bookingDLQ()
		equal(t, "arrivals for the metrics and for the rules", []uint64{d.Events.Arrived, d.Pageable.Events.Arrived}, []uint64{2, 1})
		equal(t, "endings", *d.Endings.In(collectors.Discarded), 1)
		equal(t, "named in a page", keysOf(d.Newest), []string{"a-1"})
		equal(t, "records", w.recorded(booking, discarded), []string{"a-0"})
	})
}

func TestASettlementDoesNotEndALaterLetterAtItsPosition(t *testing.T) {
	onLogAndTable(t, func(t *testing.T, table bool) {
		w := newWorld(t, entry(booking, "a", ""))
		w.table = table
		w.write("a", 1)
		if table {
			w.letters[0].stamp = time.Time{}
		}
		w.catchUp()
		settlement := w.decide(booking, discarded)
		w.now = w.now.Add(time.Hour)
		if w.letters[0].version++; !table {
			w.letters[0].stamp = w.now
		}
		w.newVolume(settlement)
		w.catchUp()
		equal(t, "pending", w.pending(booking), 1)
	})
}

func TestEvidenceFromBeforeAnUpdateDoesNotEndARowWithoutATime(t *testing.T) {
	t.Parallel()
	followed := entry(booking, "a", "")
	followed.Followed = true
	w := newWorld(t, followed)
	w.table = true
	w.write("a", 1)
	w.letters[0].stamp = time.Time{}
	w.catchUp()
	selects := func(evidenceAfter time.Time) int {
		selected := ledger.Selected{Settlement: decision.Settlement{Family: booking}}
		for id, r := range w.records {
			w.ledger.SelectRecords([]ledger.Record{r.Record}, map[ledger.RecordID]time.Time{id: evidenceAfter}, &selected)
		}
		return int(selected.Count)
	}
	failed := w.now
	equal(t, "selected before the update", selects(failed), 1)
	w.now = w.now.Add(time.Hour)
	w.letters[0].version++
	w.catchUp()
	equal(t, "selected by the old evidence, and by new", []int{selects(failed), selects(w.now)}, []int{0, 1})
}

func TestEvidenceDoesNotOverruleAPerson(t *testing.T) {
	t.Parallel()
	w := newWorld(t, entry(booking, "a", ""))
	w.write("a", 1)
	w.catchUp()
	byHand := w.decide(booking, discarded)
	recovered := *byHand.Settlement
	recovered.Ending, recovered.Evidence = collectors.ReplayPassed, &decision.Evidence{}
	byEvidence := decision.Entry{ID: decision.NewID(), Time: w.now, Settlement: &recovered}
	for _, order := range [][]decision.Entry{{byHand, byEvidence}, {byEvidence, byHand}} {
		w.newVolume(order[0])
		w.catchUp()
		w.log(order[1])
		w.catchUp()
		equal(t, "discarded", w.recorded(booking, discarded), []string{"a-0"})
	}
}

func TestAnUndoIsReportedForALetterThatGetsItsRecordLater(t *testing.T) {
	onLogAndTable(t, func(t *testing.T, table bool) {
		followed := entry(booking, "a", "")
		followed.Followed = true
		w := newWorld(t, followed)
		w.table, w.storage.condition.NoRecords = table, "the disk is full"
		w.catchUp()
		w.write("a", 1)
		w.catchUp()
		for _, ending := range []collectors.Ending{discarded, ""} {
			w.decide(booking, ending)
			for range 3 {
				w.catchUp()
			}
		}
		w.storage.condition.NoRecords = ""
		for range 3 {
			w.now = w.now.Add(time.Minute)
			w.catchUp()
		}
		equal(t, "letters whose evidence from before the undo is void", len(w.undone), 1)
	})
}

func TestManyLettersAreSettledInShortSteps(t *testing.T) {
	t.Parallel()
	w := newWorld(t, entry(booking, "a", ""))
	w.plan.Limits.PendingLetters = 100 // The rest have no record.
	w.write("a", 20_000)
	w.catchUp()
	settlement := w.decide(booking, discarded)
	equal(t, "runs", len(slices.Collect(settlement.Settlement.Letters[0].Runs.All())), 1)
	w.collect(0)
	if left := w.pending(booking); left < 10_000 || left == 20_000 || !w.reading.CatchingUp {
		t.Fatalf("one report leaves %d letters, and CatchingUp is %v", left, w.reading.CatchingUp)
	}
	w.restart()
	w.expireBelow(w.end)
	w.catchUp()
	equal(t, "pending", w.pending(booking), 0)
	equal(t, "lost", w.eventsOf(booking).Expired, 0)
}

// Whatever happens to the process, a letter is settled exactly if the last decision about it says so.
func TestAnyHistoryOfDecisionsHolds(t *testing.T) {
	norace.Defer(t)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		family, log, settled := booking, []decision.Entry{}, map[string]bool{}
		w := newWorld(t, entry(family, "a", "redrive"))
		w.table = rapid.Bool().Draw(t, "table")
		keys := func(isSettled bool) (found []string) {
			for _, l := range w.letters {
				if settled[l.key] == isSettled && l.offset >= w.commits["redrive"] {
					found = append(found, l.key)
				}
			}
			return slices.Sorted(slices.Values(found))
		}
		check := func(t *rapid.T) {
			w.catchUp()
			equal(t, "pending", w.pending(family), int64(len(keys(false))))
			equal(t, "pending records", w.recorded(family, ""), keys(false))
		}
		decide := func(ending collectors.Ending) func(*rapid.T) {
			return func(t *rapid.T) {
				check(t)
				among := keys(ending == "")
				if len(among) == 0 {
					t.Skip()
				}
				chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(among), 1, -1, rapid.ID).Draw(t, "keys")
				log = append(log, w.decide(family, ending, chosen...))
				equal(t, "selected", log[len(log)-1].Settlement.Count, int64(len(chosen)))
				for _, key := range chosen {
					settled[key] = ending != ""
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				w.now = w.now.Add(time.Second)
				w.write("a", rapid.IntRange(1, 4).Draw(t, "letters"))
			},
			"settle":        decide(discarded),
			"undo":          decide(""),
			"restart":       func(*rapid.T) { w.restart() },
			"read a little": func(t *rapid.T) { w.collect(rapid.IntRange(0, 2).Draw(t, "letters")) },
			"new volume":    func(*rapid.T) { w.newVolume(log...) },
			"lose the index": func(t *rapid.T) {
				check(t)
				w.storage.condition.Generation++
				w.collect(0)
			},
			"rename": func(t *rapid.T) {
				family = rapid.SampledFrom(families).Draw(t, "name")
				w.restart(entry(family, "a", "redrive"))
			},
			"move the resolver": func(t *rapid.T) {
				if !w.table {
					w.commits["redrive"] = rapid.Uint64Range(0, w.end).Draw(t, "commit")
				}
			},
			"check": check,
		})
		check(t)
		for _, name := range slices.Sorted(maps.Keys(w.events)) {
			equal(t, "lost", w.events[name].Expired, 0)
		}
	})
}

func TestASettledRowWithoutATimeArrivesWhenItIsUpdated(t *testing.T) {
	t.Parallel()
	w := newWorld(t, entry(booking, "a", ""))
	w.table = true
	w.write("a", 1)
	w.letters[0].stamp = time.Time{}
	w.catchUp()
	w.decide(booking, discarded)
	w.catchUp()

	w.letters[0].version++ // An edit changes the columns that a version is made of.
	w.restart(entry(booking, "a|b", ""))
	w.catchUp()
	equal(t, "pending after an edit", w.pending(booking), 0)

	w.letters[0].version++
	w.catchUp()
	equal(t, "pending after an update", w.pending(booking), 1)
	equal(t, "arrivals", w.eventsOf(booking).Arrived, 1)
}

func TestALetterWithoutATimeThatCameDuringDowntimeWaitsForTheJournal(t *testing.T) {
	onLogAndTable(t, func(t *testing.T, table bool) {
		w := newWorld(t, entry(booking, "a", ""))
		w.table = table
		arrivals := func() (pageable uint64) {
			w.write("a", 1)
			w.letters[len(w.letters)-1].stamp = time.Time{}
			w.collect(10)
			if d := w.bookingDLQ(); d.Pageable != nil {
				return d.Pageable.Events.Arrived
			}
			return w.bookingDLQ().Events.Arrived
		}
		w.catchUp()
		w.options.AwaitsDecisions, w.options.Uptime = func() bool { return true }, func() time.Duration { return time.Second }
		w.restart()
		equal(t, "arrivals that page at the first read", arrivals(), 0)
		equal(t, "arrivals that page at the next", arrivals(), 1)
	})
}
