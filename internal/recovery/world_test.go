package recovery_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/recovery"
	"dlqwatch/internal/sources"
)

const (
	grace = 2 * time.Minute
	// enough is longer than any recovery takes.
	enough = grace + 10*time.Second

	live, retry                  = "events", "events-retry"
	projector, mailer, retrier   = "projector", "mailer", "retrier"
	book                         = ledger.BookID(1)
	recovered, failedAgain, open = collectors.ReplayPassed, collectors.ReplayFailed, collectors.Ending("")
)

const configuration = `
sources:
  main: {kafka: {brokers: [localhost:9092]}}
  orders: {postgres: {dsn: "postgres://localhost/orders"}}
limits: {backlog_messages: 1000}
families:
  booking:
    envelope: {id: "header:id", key: key, version: "header:version"}
    streams:
      - {source: main, topic: events, consumers: [{name: projector, versions: [1, 2]}, {name: mailer, versions: [1]}]}
      - {source: main, topic: events-retry, role: retry}
    dlqs: [{source: main, topic: events-dlt, closed_by: [hand, replay]}]
    done_when: {source: orders, query: "SELECT $1, $2"}
`

// topic is one partition, with the consumers' commits and the reader's position.
type topic struct {
	messages    []collectors.Published
	start, read uint64
	commits     map[string]uint64
	seen        map[collectors.Fingerprint]bool
	// next has what the next batch says beside its messages.
	next collectors.Batch
}

// world plays the lanes, the ledger and the engine around a tracker. Each second it polls all lanes that are not held.
type world struct {
	tb      testing.TB
	config  *config.Config
	family  collectors.Family
	source  collectors.SourceName
	tracker *recovery.Tracker // nil while the process is down
	stored  map[string][]byte

	topics  map[string]*topic
	records map[ledger.RecordID]ledger.Record
	changes ledger.Changes // not reported yet
	// missed counts the letters that came and went unread.
	missed uint64
	// held lanes report nothing, and failing ones report that they failed.
	held, failing map[collectors.Lane]bool

	endings  map[ledger.RecordID]collectors.Ending
	evidence map[ledger.RecordID]decision.Evidence
	entries  int
}

func timeline(t *testing.T, name string, story func(*world)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, func(t *testing.T) { story(newWorld(t)) })
	})
}

func newWorld(tb testing.TB) *world {
	tb.Helper()
	w := &world{
		tb: tb, stored: map[string][]byte{}, records: map[ledger.RecordID]ledger.Record{},
		topics: map[string]*topic{live: newTopic(projector, mailer), retry: newTopic(retrier)},
		held:   map[collectors.Lane]bool{}, failing: map[collectors.Lane]bool{},
		endings: map[ledger.RecordID]collectors.Ending{}, evidence: map[ledger.RecordID]decision.Evidence{},
	}
	w.edit()
	w.start()
	w.poll()
	return w
}

func newTopic(consumers ...string) *topic {
	t := &topic{commits: map[string]uint64{}, seen: map[collectors.Fingerprint]bool{}, next: collectors.Batch{Rebuilding: true}}
	for _, name := range consumers {
		t.commits[name] = 0
	}
	return t
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// edit loads the configuration with pairs of texts replaced, and reloads it if the process runs.
func (w *world) edit(replacements ...string) {
	w.tb.Helper()
	path := filepath.Join(w.tb.TempDir(), "dlqwatch.yml")
	check(w.tb, os.WriteFile(path, []byte(strings.NewReplacer(replacements...).Replace(configuration)), 0o600))
	var err error
	w.config, err = config.Load(path, sources.Kinds())
	check(w.tb, err)
	w.family, w.source = w.config.Families[0].Name, w.config.Families[0].DLQs[0].Source
	if w.tracker != nil {
		w.tracker.Configure(w.config)
	}
}

func (w *world) Books() []ledger.Book { return []ledger.Book{{ID: book}} }

func (w *world) Records(ids []ledger.RecordID) (found []ledger.Record, _ error) {
	for _, id := range ids {
		found = append(found, w.records[id])
	}
	return found, nil
}

func (w *world) start() {
	w.tracker = recovery.New(maps.Clone(w.stored), w)
	w.tracker.Configure(w.config)
}

func (w *world) stop() { w.tracker = nil }

func fingerprint(text string) collectors.Fingerprint { return collectors.FingerprintOf([]byte(text)) }

// keyOf gives the events "a" and "a.2" the same key.
func keyOf(event string) string {
	key, _, _ := strings.Cut(event, ".")
	return "BK-" + key
}

type messageOption func(*collectors.Published)

func stamped(at time.Time) messageOption {
	return func(m *collectors.Published) { m.Stamp = at.UnixMilli() }
}

func marked(actor, reason string) messageOption {
	return func(m *collectors.Published) {
		m.Details = &collectors.MessageDetails{Marked: true, Actor: actor, Reason: reason}
	}
}

func hiddenFrom(consumer string) messageOption {
	return func(m *collectors.Published) { m.Details = &collectors.MessageDetails{Unreached: []string{consumer}} }
}

// forgotten is a message whose original is older than what the checks remember.
func forgotten(m *collectors.Published) { m.Repeat = false }

// publish takes a millisecond, and returns when it began.
func (w *world) publish(name, event string, options ...messageOption) time.Time {
	t, at := w.topics[name], time.Now()
	m := collectors.Published{Event: fingerprint(event), Offset: uint64(len(t.messages)), Stamp: at.UnixMilli()}
	if name != retry {
		m.Key, m.Repeat, t.seen[m.Event] = fingerprint(keyOf(event)), t.seen[m.Event], true
	}
	for _, option := range options {
		option(&m)
	}
	t.messages = append(t.messages, m)
	time.Sleep(time.Millisecond)
	return at
}

// consume moves consumers to the end of their topic.
func (w *world) consume(consumers ...string) {
	for _, t := range w.topics {
		for _, name := range consumers {
			if _, uses := t.commits[name]; uses {
				t.commits[name] = uint64(len(t.messages))
			}
		}
	}
}

type letterOption func(*ledger.Followed)

func in(group string) letterOption {
	return func(f *ledger.Followed) { f.Consumer, f.ConsumerIsGroup = group, true }
}

func inHandler(name string) letterOption { return func(f *ledger.Followed) { f.Consumer = name } }

func undated(event time.Time) letterOption {
	return func(f *ledger.Followed) { f.Stamp, f.Undated = event, true }
}

// deadLetter writes a letter, which takes a millisecond.
func (w *world) deadLetter(event string, options ...letterOption) ledger.RecordID {
	id := ledger.RecordID(len(w.records) + 1)
	f := ledger.Followed{
		Family: w.family, Book: book, Record: id, Event: fingerprint(event), Key: fingerprint(keyOf(event)),
		Stamp: time.Now(), ReplayGrace: w.config.Families[0].DLQs[0].ReplayGrace, New: true, Arrived: true,
	}
	for _, option := range options {
		option(&f)
	}
	w.records[id] = ledger.Record{ID: id, Key: keyOf(event), Traits: ledger.Traits{Family: w.family, Consumer: f.Consumer}}
	w.changes.Followed = append(w.changes.Followed, f)
	time.Sleep(time.Millisecond)
	return id
}

// fail publishes an event, which both consumers pass and one sends to the DLQ.
func (w *world) fail(event string, options ...letterOption) ledger.RecordID {
	w.publish(live, event)
	defer w.consume(projector, mailer)
	return w.deadLetter(event, options...)
}

// replay publishes an event again, and both consumers pass it.
func (w *world) replay(event string, options ...messageOption) {
	w.publish(live, event, options...)
	w.consume(projector, mailer)
}

func (w *world) end(id ledger.RecordID, ending collectors.Ending) {
	w.endings[id], w.changes.Ended = ending, append(w.changes.Ended, ledger.Ended{ID: id, Ending: ending})
}

func (w *world) report(lane collectors.Lane, read func(*collectors.Reading, *ledger.Changes)) {
	if w.held[lane] {
		return
	}
	r := recovery.Report{
		Source: w.source, Lane: lane, Started: time.Now(), Reading: &collectors.Reading{}, Changes: &ledger.Changes{}, Failed: w.failing[lane],
	}
	if !r.Failed {
		read(r.Reading, r.Changes)
	}
	w.tracker.Take(r)
	for key, data := range w.tracker.Changes() {
		if w.stored[key] = data; data == nil {
			delete(w.stored, key)
		}
	}
	time.Sleep(time.Millisecond)
}

func (w *world) readLetters(reading *collectors.Reading, changes *ledger.Changes) {
	dlq := collectors.DLQ{Family: w.family, Events: collectors.DLQEvents{Arrived: w.missed}}
	for _, f := range w.changes.Followed {
		if f.Arrived {
			dlq.Events.Arrived++
		}
	}
	reading.DLQs, *changes, w.changes, w.missed = []collectors.DLQ{dlq}, w.changes, ledger.Changes{}, 0
}

func (w *world) readTraffic(reading *collectors.Reading, _ *ledger.Changes) {
	for _, name := range slices.Sorted(maps.Keys(w.topics)) {
		t, id := w.topics[name], collectors.StreamID{Family: w.family, Store: name}
		batch := t.next
		batch.Source, batch.StreamID, batch.Retry = w.source, id, name == retry
		w.tracker.Publish(batch)
		for some := range slices.Chunk(t.messages[t.read:], 100) {
			w.tracker.Publish(collectors.Batch{Source: w.source, StreamID: id, Retry: batch.Retry, Messages: some})
		}
		t.read, t.next = uint64(len(t.messages)), collectors.Batch{}
		reading.Streams = append(reading.Streams, collectors.StreamProgress{StreamID: id, Retry: batch.Retry, AtEnd: true})
	}
}

// skip has the reader pass over what it has not read of a topic.
func (w *world) skip(name string) {
	t := w.topics[name]
	t.read, t.next.Missed = uint64(len(t.messages)), time.Now()
}

func (w *world) readLag(reading *collectors.Reading, _ *ledger.Changes) {
	for name, t := range w.topics {
		for consumer, commit := range t.commits {
			reading.Positions = append(reading.Positions, collectors.ConsumerPosition{
				StreamID: collectors.StreamID{Family: w.family, Store: name}, Consumer: consumer,
				Held: []collectors.Range{{From: t.start, To: commit}}, Idle: commit == uint64(len(t.messages)),
			})
		}
	}
}

func (w *world) poll() {
	w.report(collectors.LetterLane, w.readLetters)
	w.report(collectors.TrafficLane, w.readTraffic)
	w.report(collectors.LagLane, w.readLag)
	w.tracker.Tick()
	for _, c := range w.tracker.Conclude() {
		w.entries++
		for id := range c.Records {
			w.end(id, c.Ending)
			w.evidence[id] = c.Evidence
		}
	}
}

func (w *world) wait(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Second) {
		if w.tracker != nil {
			w.poll()
		}
	}
}

func (w *world) want(ending collectors.Ending, letters ...ledger.RecordID) {
	w.tb.Helper()
	for _, id := range letters {
		if got := w.endings[id]; got != ending {
			w.tb.Fatalf("letter %d is %s, want %s", id, cmp.Or(got, "pending"), cmp.Or(ending, "pending"))
		}
	}
}

// note reads only what is stored, as `history` does.
func (w *world) note(id ledger.RecordID) recovery.Note {
	w.tb.Helper()
	note, err := recovery.NewNotes(func(key string) ([]byte, error) { return w.stored[key], nil }, nil).Of(new(w.records[id]))
	check(w.tb, err)
	return note
}

func (w *world) wantCautions(id ledger.RecordID, cautions ...recovery.Caution) {
	w.tb.Helper()
	equal(w.tb, fmt.Sprint("the cautions of letter ", id), w.note(id).Cautions, cautions)
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		tb.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
