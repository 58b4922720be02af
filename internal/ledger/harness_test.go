package ledger_test

import (
	"fmt"
	"log/slog"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
	"dlqwatch/internal/store"
)

// tester is a test, or one run of a property.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func equal[T any](t tester, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// letter is a dead letter of the fake store.
type letter struct {
	offset  uint64
	stamp   time.Time
	topic   string // what `match` goes by
	key, id string
	reason  string
	version int64 // rises when a row is updated
	headers []message.Named
	schemas message.Schemas // if set, the letter's value names a schema in it
}

func (l letter) seen(table bool) collectors.SeenLetter {
	m := &message.Message{Time: l.stamp, Headers: slices.Concat(l.headers, []message.Named{
		{Name: "topic", Value: []byte(l.topic)},
		{Name: "key", Value: []byte(l.key)},
		{Name: "id", Value: []byte(l.id)},
		{Name: "class", Value: []byte(l.reason)},
	})}
	if l.schemas != nil {
		m.Schemas, m.Value = l.schemas, []byte{0, 0, 0, 0, 1, 0}
	}
	if table {
		return collectors.SeenLetter{At: collectors.RowPosition(l.offset), Message: m, Version: l.version}
	}
	return collectors.SeenLetter{At: collectors.Position{Offset: l.offset}, Message: m}
}

// entry claims the letters whose topic a pattern matches.
func entry(family collectors.Family, topics, resolver string) collectors.DLQWatch {
	return collectors.DLQWatch{
		Target: collectors.Target{Store: "dlq"}, Family: family, ResolvedBy: resolver,
		Match:    message.Field{{Place: message.InHeader, Name: "topic", Pattern: regexp.MustCompile(topics)}},
		Envelope: message.Envelope{Key: message.Headers("key"), ID: message.Headers("id")},
		Failure:  message.Failure{Class: message.Headers("class")},
	}
}

// faultyStorage is a storage whose condition a test sets, and whose reads it can fail.
type faultyStorage struct {
	*store.Store
	condition ledger.Condition
	readErr   error
}

func (s *faultyStorage) Condition() ledger.Condition { return s.condition }

func (s *faultyStorage) Part(book ledger.BookID, part ledger.PartID) ([]byte, error) {
	if s.readErr != nil {
		return nil, s.readErr
	}
	return s.Store.Part(book, part)
}

// record is a ledger's record with its ending.
type record struct {
	ledger.Record
	ending collectors.Ending
}

// world is one store, the least collector that can read it, and all that its ledgers have reported.
type world struct {
	t     tester
	now   time.Time
	table bool

	letters    []letter // by offset
	start, end uint64
	commits    map[string]uint64
	life       byte

	plan    collectors.Plan
	options ledger.Options
	store   collectors.Store
	basis   string
	storage *faultyStorage
	ledger  *ledger.Ledger
	book    collectors.Book

	// reads counts the letters that were read from the store.
	reads   int
	reading collectors.Reading
	events  map[collectors.Family]*collectors.DLQEvents
	lost    []string
	// inherited has "FAMILY<EARLIER" for each takeover.
	inherited []string
	records   map[ledger.RecordID]record
	// carriedOver has the entries that the ledger has asked to be logged.
	carriedOver []decision.Entry
	undone      []ledger.Undo
}

func newWorld(t tester, entries ...collectors.DLQWatch) *world {
	w := &world{
		t: t, now: time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC), commits: map[string]uint64{}, life: 1,
		plan:    collectors.Plan{Source: "main", DLQs: entries, Limits: limits.Default(), Unassigned: true, Log: slog.New(slog.DiscardHandler)},
		store:   collectors.Store{Name: "dlq", Wording: "offset {offset}"},
		storage: &faultyStorage{Store: store.InMemory()},
		events:  map[collectors.Family]*collectors.DLQEvents{}, records: map[ledger.RecordID]record{},
	}
	w.options.Now = func() time.Time { return w.now }
	return w
}

// restart is also what a reload does. Entries, if any, replace the configuration's.
func (w *world) restart(entries ...collectors.DLQWatch) {
	if entries != nil {
		w.plan.DLQs = entries
	}
	w.storage.Store, w.book = w.storage.Reopen(), nil
}

func (w *world) write(topic string, count int) {
	for range count {
		w.letters = append(w.letters, letter{
			offset: w.end, stamp: w.now, topic: topic, key: fmt.Sprintf("%s-%d", topic, w.end), id: fmt.Sprint(w.life, "/", w.end), reason: "Timeout", version: 1,
		})
		w.end++
	}
}

func (w *world) expireBelow(offset uint64) {
	w.start = max(w.start, offset)
	w.letters = slices.DeleteFunc(w.letters, func(l letter) bool { return l.offset < offset })
}

func (w *world) recreate() {
	w.life++
	w.letters, w.commits = nil, map[string]uint64{}
	if !w.table {
		w.start, w.end = 0, 0
	}
}

// catchUp collects until the ledger has caught up.
func (w *world) catchUp() {
	w.t.Helper()
	for range 10_000 {
		if w.collect(math.MaxInt); !w.reading.CatchingUp {
			return
		}
	}
	w.t.Fatalf("the ledger never catches up")
}

// collect reads at most so many letters.
func (w *world) collect(most int) {
	w.open()
	if memo := w.book.Memo(); memo != nil && memo[0] != w.life {
		w.book.Destroyed()
	}
	w.book.SetMemo([]byte{w.life})
	w.reading = collectors.Reading{}
	switch book := w.book.(type) {
	case collectors.LogBook:
		w.readLog(book, most)
	case collectors.TableBook:
		w.reading.CatchingUp = !w.survey(book, most)
	}
	w.book.Describe(collectors.Status{Retention: 24 * time.Hour, Partial: w.reading.CatchingUp})
	w.report()
}

func (w *world) open() {
	if w.book != nil {
		return
	}
	w.options.Storage = w.storage
	w.ledger = ledger.New(w.plan, w.options)
	if w.table {
		w.book = w.ledger.OpenTable(w.store)
	} else {
		w.book = w.ledger.OpenLog(w.store)
	}
}

func (w *world) readLog(book collectors.LogBook, most int) {
	missed := book.Measure(collectors.Range{From: w.start, To: w.end})
	for _, watch := range book.Watches() {
		book.Resolve(watch.ResolvedBy, collectors.Position{Offset: w.commits[watch.ResolvedBy]})
	}
	for _, r := range missed {
		book.Missed(r, r.Len(), collectors.Expired, nil)
	}
	book.RemoveBelow(collectors.Position{Offset: w.start}, collectors.Because(collectors.Expired))
	const fetch = 500
	for s, more := book.Next(0); more && most > 0; s, more = book.Next(0) {
		s.To = min(s.To, s.From+uint64(min(most, fetch)))
		most -= int(s.Len())
		first, _ := slices.BinarySearchFunc(w.letters, s.From, func(l letter, offset uint64) int { return int(l.offset - offset) })
		for _, l := range w.letters[first:] {
			if l.offset >= s.To {
				break
			}
			w.reads++
			book.Add(l.seen(false))
		}
		book.Reached(s.Range)
	}
}

// survey reports whether it got through.
func (w *world) survey(book collectors.TableBook, most int) bool {
	book.SetBasis(w.basis, "")
	held := map[uint64]collectors.HeldLetter{}
	for bucket, digest := range book.Digests() {
		if digest.Rows > 0 {
			for _, l := range book.Letters(collectors.Whole(int32(bucket)), math.MaxInt) {
				held[l.At.Offset] = l
			}
		}
	}
	for _, l := range w.letters {
		if known := held[l.offset]; known.Version != l.version || known.Stale {
			if most--; most < 0 {
				return false
			}
			w.reads++
			book.Add(l.seen(true))
		}
		delete(held, l.offset)
	}
	for _, l := range held {
		book.Remove(l.At, collectors.Because(collectors.NoLongerPending))
	}
	book.Surveyed(w.now)
	return true
}

func (w *world) report() {
	changes := w.ledger.Report(&w.reading)
	w.apply(changes)
	for i := range changes.CarriedOver {
		w.carriedOver = append(w.carriedOver, decision.Entry{ID: decision.NewID(), Time: w.now, Settlement: &changes.CarriedOver[i]})
	}
	changes.Generation = 0 // That of the store beneath never rises.
	w.storage.Queue(changes)
	w.storage.Commit()
	for _, d := range w.reading.DLQs {
		total := w.eventsOf(d.Family)
		total.Arrived += d.Events.Arrived
		total.DealtWith += d.Events.DealtWith
		total.Expired += d.Events.Expired
		total.Destroyed += d.Events.Destroyed
		total.FailedReplays += d.Events.FailedReplays
		w.lost = append(w.lost, keysOf(d.Lost)...)
		for _, earlier := range d.InheritedFrom {
			w.inherited = append(w.inherited, fmt.Sprintf("%s<%s", d.Family, earlier))
		}
	}
}

// apply keeps the records as Changes says a storage has to.
func (w *world) apply(changes ledger.Changes) {
	w.undone = append(w.undone, changes.Undone...)
	type story struct {
		at     collectors.Position
		stamp  int64
		family collectors.Family
	}
	storyOf := func(r ledger.Record) story { return story{r.At, r.Stamp.UnixMilli(), r.Family} }
	endedBefore := map[story]ledger.RecordID{}
	for id, r := range w.records {
		if r.ending != "" {
			endedBefore[storyOf(r.Record)] = id
		} else if slices.Contains(changes.Cleared, r.Book) {
			delete(w.records, id)
		}
	}
	for _, written := range changes.Written {
		if written.Again {
			delete(w.records, endedBefore[storyOf(written.Record)])
		}
		w.records[written.ID] = record{Record: written.Record}
	}
	for _, ended := range changes.Ended {
		r, exists := w.records[ended.ID]
		if byStore := ended.Decision == 0; byStore && (!exists || r.ending != "" || ended.Ending == "") {
			w.t.Fatalf("record %d (%+v) cannot end as %q", ended.ID, r, ended.Ending)
		}
		if exists { // That of a settled letter may have been purged or replaced.
			w.records[ended.ID] = record{r.Record, ended.Ending}
		}
	}
	for _, id := range changes.Withdrawn {
		delete(w.records, id)
	}
}

func (w *world) eventsOf(family collectors.Family) *collectors.DLQEvents {
	if w.events[family] == nil {
		w.events[family] = &collectors.DLQEvents{}
	}
	return w.events[family]
}

// bookingDLQ is the booking family's first DLQ in the last reading.
func (w *world) bookingDLQ() collectors.DLQ {
	for _, d := range w.reading.DLQs {
		if d.Family == booking {
			return d
		}
	}
	return collectors.DLQ{}
}

func (w *world) pending(family collectors.Family) (letters int64) {
	for _, d := range w.reading.DLQs {
		if d.Family == family {
			letters += d.Pending
		}
	}
	return letters
}

// recorded lists the keys of a family's records with one ending, sorted.
func (w *world) recorded(family collectors.Family, ending collectors.Ending) (keys []string) {
	for _, r := range w.records {
		if r.Family == family && r.ending == ending {
			keys = append(keys, r.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (w *world) problems() (kinds []collectors.ProblemKind) {
	for _, p := range w.reading.Problems {
		kinds = append(kinds, p.Kind)
	}
	return kinds
}

func keysOf(letters []collectors.Letter) (keys []string) {
	for _, l := range letters {
		keys = append(keys, l.Key)
	}
	return keys
}
