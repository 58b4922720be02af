package ledger_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
	"dlqwatch/internal/message/payload"
	"dlqwatch/internal/testing/norace"
)

// silentRegistry is a schema registry that does not answer.
type silentRegistry struct{}

func (silentRegistry) Version(message.SchemaRef) ([]byte, error) { return nil, message.ErrUnavailable }

func (silentRegistry) Schema(message.SchemaRef) (payload.Schema, error) {
	return nil, message.ErrUnavailable
}

func TestAHandledLetterArrivesOnceWhileTheRegistryIsDown(t *testing.T) {
	versioned := entry(booking, ".", "redrive")
	versioned.Envelope.Version = message.Field{{Place: message.InRegistry}}
	w := watching(t, versioned)
	w.write("a", 1)
	w.letters[0].schemas, w.commits["redrive"] = silentRegistry{}, 1
	for range 3 {
		w.catchUp()
		w.now = w.now.Add(time.Minute)
	}
	w.letters[0].schemas = nil
	w.catchUp()
	w.catchUp()
	equal(t, "events", *w.eventsOf(booking), collectors.DLQEvents{Arrived: 1, DealtWith: 1})
	equal(t, "records", w.recorded(booking, collectors.Resolved), []string{"a-0"})
}

// watchingTable is a world whose table has had so many rows arrive.
func watchingTable(t *testing.T, rows int) (*world, collectors.TableBook) {
	t.Helper()
	t.Parallel()
	w := newWorld(t, entry(booking, ".", ""))
	w.table = true
	w.catchUp()
	w.write("a", rows)
	w.catchUp()
	return w, w.book.(collectors.TableBook)
}

func TestASurveyProvesNothingIfTheIndexWasLostDuringIt(t *testing.T) {
	w, book := watchingTable(t, 3)
	book.Digests()
	w.storage.condition.Generation++
	w.reading = collectors.Reading{}
	w.report()
	book.Surveyed(w.now)
	book.Describe(collectors.Status{})
	w.reading = collectors.Reading{}
	w.report()
	equal(t, "partial", w.bookingDLQ().Partial, true)
	w.catchUp()
	equal(t, "arrivals", w.eventsOf(booking).Arrived, 3)
	equal(t, "pending", w.pending(booking), 3)
	equal(t, "partial", w.bookingDLQ().Partial, false)
}

func TestRowsInAnUnreadableBlockAreNoArrivals(t *testing.T) {
	norace.Defer(t)
	const rows = 70_000 // These are more than are kept in memory.
	w, _ := watchingTable(t, rows)
	w.catchUp()
	w.storage.readErr = errors.New("the disk does not answer")
	w.collect(100)
	w.storage.readErr = nil
	w.catchUp()
	equal(t, "arrivals", w.eventsOf(booking).Arrived, rows)
	equal(t, "pending", w.pending(booking), rows)
}

func TestLettersAreLostWithTheirStoreEvenIfTheIndexIsLostToo(t *testing.T) {
	for name, noticedEarlier := range map[string]bool{"in the same poll": false, "while the source is down": true} {
		t.Run(name, func(t *testing.T) {
			w := watching(t, entry(booking, ".", ""))
			w.write("a", 3)
			w.catchUp()
			w.storage.condition.Generation++
			if noticedEarlier {
				w.reading = collectors.Reading{}
				w.report()
			}
			w.recreate()
			w.catchUp()
			equal(t, "events", *w.eventsOf(booking), collectors.DLQEvents{Arrived: 3, Expired: 3, Destroyed: 3})
		})
	}
}

func TestHandledLettersThatWaitToBeEndedHaveNoAge(t *testing.T) {
	w := watching(t, entry(booking, ".", "redrive"))
	w.write("a", 3000)
	w.catchUp()
	w.restart()
	w.now, w.commits["redrive"], w.storage.condition.Busy = w.now.Add(23*time.Hour), 3000, true
	w.collect(math.MaxInt)
	if d := w.bookingDLQ(); d.Pending == 0 || d.OldestAge != nil || d.ExpiresIn != nil {
		t.Errorf("%d letters wait to be ended, with the age %v and %v left; some should, and neither time is known", d.Pending, d.OldestAge, d.ExpiresIn)
	}
	w.catchUp()
	equal(t, "the age", w.bookingDLQ().OldestAge, new(time.Duration(0)))
}

func TestAFloodInOneStoreDoesNotHoldBackTheLossOfAnother(t *testing.T) {
	for ending, lose := range map[collectors.Ending]func(collectors.LogBook){
		collectors.Destroyed: collectors.LogBook.Destroyed,
		collectors.Expired: func(book collectors.LogBook) {
			book.RemoveBelow(collectors.Position{Offset: 1}, collectors.Because(collectors.Expired))
		},
	} {
		t.Run(string(ending), func(t *testing.T) {
			inOther := entry(settlement, ".", "")
			inOther.Store = "other"
			w := watching(t, entry(booking, ".", ""), inOther)
			other := w.ledger.OpenLog(collectors.Store{Name: "other"})
			other.Measure(collectors.Range{To: 1})
			other.Add(letter{stamp: w.now, topic: "b", key: "b-0"}.seen(false))
			w.catchUp()

			w.write("a", 1500)
			w.storage.condition.Busy = true
			w.report()
			w.readLog(w.book.(collectors.LogBook), math.MaxInt)
			lose(other)
			w.report()
			equal(t, "the lost letters", w.lost, []string{"b-0"})
		})
	}
}

func TestALogThatWasCutShortRecordsNoLetterTwice(t *testing.T) {
	w := watching(t, entry(booking, ".", "redrive"))
	w.write("a", 3)
	w.commits["redrive"] = 1
	w.catchUp()
	w.letters, w.end = w.letters[:2], 2
	w.catchUp()
	equal(t, "handled", w.recorded(booking, collectors.Resolved), []string{"a-0"})
}

func TestALetterThatIsHandledDuringARenameKeepsItsRecord(t *testing.T) {
	w := watching(t, entry(booking, "a", "redrive"), entry(settlement, "b", ""))
	w.write("a", 1)
	w.catchUp()
	w.restart(entry("trips", "a", "redrive"), entry(settlement, "b", ""))
	w.commits["redrive"] = 1
	w.catchUp()
	equal(t, "handled", w.recorded(booking, collectors.Resolved), []string{"a-0"})
}

// countWithoutReading is one poll of a log that may be listed and not read.
func (w *world) countWithoutReading() {
	w.open()
	w.book.(collectors.LogBook).Measure(collectors.Range{To: w.end})
	w.book.Describe(collectors.Status{Counts: &collectors.Counts{
		Pending: func(*collectors.DLQWatch) int64 { return int64(len(w.letters)) },
		Arrived: func(_ *collectors.DLQWatch, s collectors.Stretch) uint64 { return s.Len() },
	}})
	w.reading = collectors.Reading{}
	w.report()
}

func TestLettersThatWereOnlyCountedAreLostWithAStoreDestroyedInDowntime(t *testing.T) {
	for _, family := range []collectors.Family{booking, "renamed"} {
		t.Run(string(family), func(t *testing.T) {
			w := watching(t, entry(booking, ".", ""))
			w.write("a", 3)
			w.countWithoutReading()
			w.restart(entry(family, ".", ""))
			w.recreate()
			w.catchUp()
			w.restart()
			w.recreate()
			w.catchUp()
			equal(t, "lost", w.eventsOf(family).Destroyed, 3)
		})
	}
}

func TestAnIncidentFollowsEachRenameInAStoreThatMayNotBeRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t, entry(booking, ".", ""))
	w.write("a", 2)
	for _, family := range []collectors.Family{booking, settlement, "trips"} {
		w.restart(entry(family, ".", ""))
		w.countWithoutReading()
	}
	equal(t, "takeovers", w.inherited, []string{"settlement<booking", "trips<settlement"})
}
