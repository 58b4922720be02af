package ledger_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/message"
	"dlqwatch/internal/testing/norace"
)

const booking, settlement collectors.Family = "booking", "settlement"

// watching is a world whose store has been seen empty.
func watching(t *testing.T, entries ...collectors.DLQWatch) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t, entries...)
	w.catchUp()
	return w
}

func TestAFirstStartPagesOnlyForYoungLettersWhateverTheLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, entry(booking, "a", ""), entry(settlement, "b", ""))
	w.plan.Limits.PendingLetters = 50
	w.write("a", 7)
	w.now = w.now.Add(time.Hour)
	w.write("b", 3000)
	w.write("a", 1)
	w.write("b", 3000)
	w.catchUp()
	equal(t, "booking", []int64{int64(w.eventsOf(booking).Arrived), w.pending(booking)}, []int64{1, 8})
	equal(t, "settlement", []int64{int64(w.eventsOf(settlement).Arrived), w.pending(settlement)}, []int64{6000, 6000})
	equal(t, "the letter that the page names first", w.bookingDLQ().Newest[0].Key, "a-3007")
	equal(t, "records", len(w.records), 50)
	equal(t, "problems", w.problems(), []collectors.ProblemKind{collectors.Approximate, collectors.Approximate})
}

func TestLettersAreRecordedOnceThereIsRoom(t *testing.T) {
	w := watching(t, entry(booking, ".", ""))
	w.storage.condition.NoRecords = "the disk is full"
	w.catchUp()
	w.write("a", 2)
	w.catchUp()
	equal(t, "problems", w.problems(), []collectors.ProblemKind{collectors.Approximate})
	equal(t, "keys on the page", keysOf(w.bookingDLQ().Newest), []string{"a-1", "a-0"})

	w.storage.condition.NoRecords = ""
	w.catchUp()
	w.catchUp()
	equal(t, "records", w.recorded(booking, ""), []string{"a-0", "a-1"})
	equal(t, "problems", w.problems(), nil)
	equal(t, "arrivals", w.eventsOf(booking).Arrived, 2)
}

func TestAFullIndexStillPagesAndResolvesNothing(t *testing.T) {
	for name, table := range map[string]bool{"log": false, "table": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, entry(booking, "a", ""), entry(settlement, "b", ""))
			w.table, w.storage.condition.NoParts = table, "the disk is full"
			w.catchUp()
			w.now = w.now.Add(time.Second)
			w.write("a", 3)
			w.catchUp()
			w.catchUp()
			equal(t, "arrivals", []uint64{w.eventsOf(booking).Arrived, w.eventsOf(settlement).Arrived}, []uint64{3, 0})
			equal(t, "partial", w.bookingDLQ().Partial, true)
			equal(t, "problem", w.problems()[0], collectors.OverLimit)

			w.storage.condition.NoParts = ""
			w.catchUp()
			w.catchUp()
			equal(t, "arrivals", w.eventsOf(booking).Arrived, 3)
			equal(t, "pending", w.pending(booking), 3)
			equal(t, "partial", w.bookingDLQ().Partial, false)
		})
	}
}

func TestARestartReadsNoLetterAndKnowsThemAll(t *testing.T) {
	norace.Defer(t)
	w := watching(t, entry(booking, ".", "redrive"))
	// These are more than are kept in memory.
	w.write("a", 70_000)
	w.catchUp()
	w.now = w.now.Add(time.Hour)
	w.write("b", 2)
	w.catchUp()
	w.reads = 0
	w.restart()
	w.collect(0)
	d := w.bookingDLQ()
	equal(t, "levels", []int64{d.Pending, int64(collectors.DistinctKeys(d.Keys)), d.Reasons["Timeout"]}, []int64{70_002, 70_002, 70_002})
	equal(t, "age and time left", []time.Duration{*d.OldestAge, *d.ExpiresIn}, []time.Duration{time.Hour, 23 * time.Hour})
	equal(t, "newest", keysOf(d.Newest[:2]), []string{"b-70001", "b-70000"})
	equal(t, "position", d.Newest[0].Position, "offset 70001")
	equal(t, "partial", d.Partial, false)

	w.commits["redrive"] = 70_001
	w.collect(0)
	if n := w.eventsOf(booking).DealtWith; n == 0 || n > 10_000 || !w.reading.CatchingUp {
		t.Errorf("one report ended %d letters; it should end some, and ask for another", n)
	}
	w.restart()
	w.catchUp()
	equal(t, "handled", w.eventsOf(booking).DealtWith, 70_001)
	equal(t, "left", keysOf(w.bookingDLQ().Newest), []string{"b-70001"})
	equal(t, "letters read", w.reads, 0)
}

func TestAnIndexThatCannotBeReadIsMadeAgainWithoutArrivals(t *testing.T) {
	w := watching(t, entry(booking, ".", ""))
	w.write("a", 3)
	w.catchUp()
	w.write("a", 1)
	w.storage.readErr = errors.New("the disk does not answer")
	w.restart()
	w.catchUp()
	equal(t, "arrivals", w.eventsOf(booking).Arrived, 4)
	equal(t, "records", w.recorded(booking, ""), []string{"a-0", "a-1", "a-2", "a-3"})
}

func TestADestroyedStoreNamesItsLettersAndItsNewOnesArrive(t *testing.T) {
	w := watching(t, entry(booking, ".", ""))
	w.write("a", 2)
	w.catchUp()
	w.recreate()
	w.write("b", 1)
	w.restart()
	w.catchUp()
	equal(t, "events", *w.eventsOf(booking), collectors.DLQEvents{Arrived: 3, Expired: 2, Destroyed: 2})
	equal(t, "lost", w.lost, []string{"a-1", "a-0"})
	equal(t, "pending", keysOf(w.bookingDLQ().Newest), []string{"b-0"})
}

func TestAStoreDestroyedDuringARenameIsTheNewFamilysLoss(t *testing.T) {
	w := watching(t, entry(booking, ".", ""))
	w.write("a", 1)
	w.catchUp()
	w.recreate()
	w.restart(entry(settlement, ".", ""))
	w.catchUp()
	equal(t, "destroyed", w.eventsOf(settlement).Destroyed, 1)
	equal(t, "taken over", w.inherited, []string{"settlement<booking"})
}

func TestALogThatWasCutShortLosesOnlyWhatIsGone(t *testing.T) {
	w := watching(t, entry(booking, ".", ""))
	w.write("a", 5)
	w.catchUp()
	w.letters, w.end, w.now = w.letters[:2], 2, w.now.Add(time.Minute)
	w.write("b", 1)
	w.catchUp()
	equal(t, "lost", w.recorded(booking, collectors.Destroyed), []string{"a-2", "a-3", "a-4"})
	equal(t, "pending", w.recorded(booking, ""), []string{"a-0", "a-1", "b-2"})
	equal(t, "arrivals", w.eventsOf(booking).Arrived, 6)
}

func TestLettersThatCameAndWentUnreadAreCounted(t *testing.T) {
	w := watching(t, entry(booking, ".", "redrive"))
	w.write("a", 10)
	w.commits["redrive"] = 4
	w.expireBelow(9)
	w.catchUp()
	equal(t, "events", *w.eventsOf(booking), collectors.DLQEvents{Arrived: 10, DealtWith: 4, Expired: 5})
}

func TestTwoConsumersFailingOnOneEventIsNoReplay(t *testing.T) {
	spring, _ := message.FindFormat("spring")
	e := entry(booking, ".", "")
	e.Failure = spring.Failure
	w := watching(t, e)
	for i, group := range []string{"mailer", "projector", "mailer"} {
		w.write("a", 1)
		w.letters[i].id, w.letters[i].headers = "event-1", []message.Named{{Name: "kafka_dlt-original-consumer-group", Value: []byte(group)}}
		w.restart()
		w.catchUp()
		equal(t, "failed replays after "+group, w.eventsOf(booking).FailedReplays, uint64(i/2))
	}
}

func TestIgnoreBefore(t *testing.T) {
	e := entry(booking, ".", "")
	w := watching(t, e)
	w.write("a", 2)
	w.catchUp()
	e.IgnoreBefore = w.now.Add(24 * time.Hour)
	w.write("a", 1)
	w.restart(e)
	w.catchUp()
	equal(t, "events", *w.eventsOf(booking), collectors.DLQEvents{Arrived: 2})
	equal(t, "pending", w.pending(booking), 0)
	equal(t, "written off", w.recorded(booking, collectors.Ignored), []string{"a-0", "a-1"})
}

func TestAProcessThatCannotDateALetterDoesNotVouchForAnEmptyDLQ(t *testing.T) {
	e := entry(booking, ".", "redrive")
	e.Failure.KeepsOriginalTime, e.IgnoreBefore = true, time.Date(2027, 1, 30, 0, 0, 0, 0, time.UTC)
	first := watching(t, e)
	first.write("a", 1)
	first.letters[0].stamp = e.IgnoreBefore.Add(-time.Hour)
	first.catchUp()
	first.restart()
	first.catchUp()
	equal(t, "pending where it was seen to come", first.pending(booking), 1)

	second := newWorld(t, e)
	second.letters, second.end = first.letters, first.end
	second.catchUp()
	equal(t, "undated", second.bookingDLQ().Undated, true)
	second.commits["redrive"] = 1
	second.catchUp()
	equal(t, "undated once it was handled", second.bookingDLQ().Undated, false)
}

func TestARowArrivesWhenItMovesAndNotWhenItsIdentityIsEdited(t *testing.T) {
	t.Parallel()
	w := newWorld(t, entry(booking, "a", ""), entry(settlement, "b", ""))
	w.table = true
	w.catchUp()
	w.write("a", 2)
	w.catchUp()
	w.letters[0].topic, w.letters[0].version = "b", 2
	w.catchUp()
	equal(t, "arrivals after the move", []uint64{w.eventsOf(booking).Arrived, w.eventsOf(settlement).Arrived}, []uint64{2, 1})

	w.now = w.now.Add(20 * time.Minute)
	w.write("a", 1)
	w.now = w.now.Add(20 * time.Minute)
	for i := range w.letters {
		w.letters[i].offset += 1000
	}
	w.basis, w.store.Variant = "another id", "another way"
	w.restart()
	w.catchUp()
	equal(t, "events after the edit", *w.eventsOf(booking), collectors.DLQEvents{Arrived: 3})
	equal(t, "records", w.recorded(booking, ""), []string{"a-1", "a-2"})
	equal(t, "all records", len(w.records), 3)
}

func TestAStoreThatMayNotBeReadIsCounted(t *testing.T) {
	w := watching(t, entry(booking, ".", ""))
	book := w.book.(collectors.LogBook)
	count := func(lost uint64) {
		book.Measure(collectors.Range{From: w.start, To: w.end})
		book.Describe(collectors.Status{Counts: &collectors.Counts{
			Why:     "not authorised",
			Pending: func(*collectors.DLQWatch) int64 { return int64(len(w.letters)) },
			Arrived: func(_ *collectors.DLQWatch, s collectors.Stretch) uint64 { return s.Len() },
			Lost:    func(*collectors.DLQWatch) uint64 { return lost },
		}})
		w.reading = collectors.Reading{}
		w.report()
	}
	w.write("a", 5)
	count(0)
	w.expireBelow(2)
	count(2)
	d := w.bookingDLQ()
	equal(t, "pending", d.Pending, 3)
	equal(t, "partial, unread and without an age", []bool{d.Partial, d.Unread, d.OldestAge == nil}, []bool{false, true, true})
	w.catchUp()
	equal(t, "events", *w.eventsOf(booking), collectors.DLQEvents{Arrived: 5, Expired: 2})
	equal(t, "records once it may", w.recorded(booking, ""), []string{"a-2", "a-3", "a-4"})
}

func TestHashedKeysAreNotRecorded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, entry(booking, ".", ""))
	w.options.HashKeys = true
	w.write("a", 1)
	w.catchUp()
	equal(t, "recorded", w.recorded(booking, ""), []string{""})
	equal(t, "on the first page", keysOf(w.bookingDLQ().Newest), []string{"a-0"})
	w.restart()
	w.collect(math.MaxInt)
	equal(t, "after a restart", keysOf(w.bookingDLQ().Newest), []string{"sha256:68571817c96c5c83"})
}

func TestBooksFollowARenamedSourceAndOutliveARemovedOne(t *testing.T) {
	w := watching(t, entry(booking, ".", ""))
	follow := func(sources ...ledger.Source) map[collectors.SourceName]collectors.SourceName {
		changes, renamed := ledger.Follow(w.storage, sources, w.now)
		w.storage.Queue(changes)
		w.storage.Commit()
		w.restart()
		return renamed
	}
	w.write("a", 1)
	w.now, w.plan.Source = w.now.Add(time.Hour), "renamed"
	equal(t, "renames", follow(ledger.Source{Name: "renamed", Plan: w.plan}), map[collectors.SourceName]collectors.SourceName{"main": "renamed"})
	w.catchUp()
	equal(t, "arrivals during the rename", w.eventsOf(booking).Arrived, 1)

	follow()
	equal(t, "unwatched since", w.storage.Books()[0].Unwatched, w.now)
	w.write("a", 5)
	w.now = w.now.Add(time.Hour)
	w.write("a", 1)
	w.catchUp()
	equal(t, "arrivals when it is watched again", w.eventsOf(booking).Arrived, 2)
	equal(t, "pending", w.pending(booking), 7)
	equal(t, "unwatched since", w.storage.Books()[0].Unwatched, time.Time{})
}
