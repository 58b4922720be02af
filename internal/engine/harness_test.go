package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"dlqwatch/alerts"
	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/serve"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/store"
	"dlqwatch/internal/testing/servers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	booking = "booking-transitions"
	growth  = "dlqwatch/default/booking-transitions/dlq-growth"

	base = `
dashboard_url: https://grafana.example.com
sources:
  main: {kafka: {brokers: [never-dialled.invalid:9092]}}
receivers:
  oncall: {pagerduty: {routing_key: 0123456789abcdef0123456789abcdef}}
families:
  booking-transitions:
    owner: booking-team
    receiver: oncall
    dlqs: [{source: main, topic: dlt}]
    streams: [{source: main, topic: events}]
`
)

// world is a broker and a PagerDuty that outlive the engines of one test, on the test's fake clock.
type world struct {
	*testing.T
	folder string
	engine *engine.Engine
	stop   func()

	mu               sync.Mutex
	written, pending int
	consumer         collectors.Consumer
	down, frozen     bool
	opens, audits    int
	openErr          error
	answer           func(context.Context) notify.Result
	accepted         []alerts.Delivery
	told             int
}

func inWorld(t *testing.T, story func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, folder: t.TempDir(), stop: func() {}}
		w.consumer = collectors.Consumer{ConsumerID: collectors.ConsumerID{Family: booking, Stream: "events", Consumer: "projector"}, Age: new(time.Duration(0))}
		defer func() { w.stop() }()
		story(w)
	})
}

func load(text string, families ...string) func() (*config.Config, error) {
	return func() (*config.Config, error) {
		cfg, err := config.Parse("dlqwatch.yml", []byte(text), sources.Kinds())
		if err != nil {
			return nil, err
		}
		return cfg.Select(families)
	}
}

// start stops the engine that runs, if any, and starts one on the same state folder.
func (w *world) start(from func() (*config.Config, error), edits ...func(*engine.Options)) {
	w.Helper()
	w.stop()
	log := slog.New(slog.DiscardHandler)
	cfg, err := from()
	servers.Check(w, err)
	stored, err := store.Open(w.folder, log)
	servers.Check(w, err)
	options := engine.Options{Store: stored, Log: log, Open: w.open, Sender: w, Links: serve.Links{External: &url.URL{Scheme: "https", Host: "dlqwatch.example.com"}}}
	for _, edit := range edits {
		edit(&options)
	}
	w.engine, err = engine.New(cfg, options)
	servers.Check(w, err)

	ctx, cancel := context.WithCancel(w.Context())
	var running sync.WaitGroup
	running.Go(func() { w.engine.Run(ctx) })
	w.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		stored.Close()
	})
	synctest.Wait()
}

func (w *world) reload(from func() (*config.Config, error)) error {
	defer synctest.Wait()
	return w.engine.Reload(w.Context(), from)
}

func (w *world) change(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) deadLetter() { w.change(func() { w.written++; w.pending++ }) }
func (w *world) redrive()    { w.change(func() { w.pending = 0 }) }

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// expect lets time pass, and checks the new events.
func (w *world) expect(d time.Duration, want ...string) {
	w.Helper()
	w.pass(d)
	equal(w.T, "events", w.newEvents(), want)
}

// newEvents returns what PagerDuty has got since the last call. It leaves out the resolves
// for incidents that were never opened, which follow a start without state.
func (w *world) newEvents() (got []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, event := range w.accepted[w.told:] {
		opened := slices.ContainsFunc(w.accepted, func(e alerts.Delivery) bool { return e.Page != nil && e.DedupKey == event.DedupKey })
		if opened {
			got = append(got, event.Action()+" "+event.DedupKey)
		}
	}
	w.told = len(w.accepted)
	return got
}

// deliveries returns all that PagerDuty has accepted so far.
func (w *world) deliveries() (all []alerts.Delivery) {
	w.change(func() { all = slices.Clone(w.accepted) })
	return all
}

func (w *world) family() *snapshot.Family {
	families := w.engine.Current().Families
	return families[slices.IndexFunc(families, func(f *snapshot.Family) bool { return f.Name == booking })]
}

func (w *world) rule(name string) snapshot.Rule {
	all := w.family().Rules
	return all[slices.IndexFunc(all, func(r snapshot.Rule) bool { return r.Name == name })]
}

// copyOfState is the state folder as a crash at this moment would leave it.
func (w *world) copyOfState() string {
	folder := w.TempDir()
	servers.Check(w, os.CopyFS(folder, os.DirFS(w.folder)))
	return folder
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) Send(ctx context.Context, d alerts.Delivery) notify.Outcome {
	var answer func(context.Context) notify.Result
	w.change(func() { answer = w.answer })
	if answer != nil {
		if result := answer(ctx); result != notify.Accepted {
			return notify.Outcome{Result: result, Reason: "made to fail"}
		}
	}
	w.change(func() { w.accepted = append(w.accepted, d) })
	return notify.Outcome{Result: notify.Accepted}
}

func (w *world) open(config.Source, collectors.Plan) (collectors.Source, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opens++
	return w, w.openErr
}

func (w *world) Close() {}

func (w *world) Collectors() map[collectors.Lane]collectors.Collector {
	return map[collectors.Lane]collectors.Collector{collectors.LetterLane: lane{w, w.letters}, collectors.LagLane: lane{w, w.lag}}
}

type lane struct {
	*world
	read func(collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint)
}

func (l lane) Collect(ctx context.Context, from collectors.Checkpoint) (reading collectors.Reading, next collectors.Checkpoint, err error) {
	next, frozen := from, false
	l.change(func() {
		if frozen = l.frozen; l.down {
			err = errors.New("connection refused")
		} else if !frozen {
			reading, next = l.read(from)
		}
	})
	if frozen {
		<-ctx.Done()
		err = ctx.Err()
	}
	return reading, next, err
}

// letters counts as arrivals only what follows a stored position, so a lost position is a lost page.
func (w *world) letters(from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint) {
	dlq := collectors.DLQ{Family: booking, Name: "dlt", Pending: int64(w.pending), OldestAge: new(time.Duration(0))}
	if seen, err := strconv.Atoi(string(from["dlt"])); err == nil {
		dlq.Events.Arrived = uint64(w.written - seen)
	}
	if w.pending > 0 {
		dlq.OldestAge, dlq.Reasons = new(time.Minute), map[string]int64{"TimeoutError": dlq.Pending}
		dlq.Keys = dlq.Keys.With([]collectors.KeyHash{1}, nil)
		dlq.Newest = []collectors.Letter{{Position: "partition 0 offset 7", Key: "BK-1042", Reason: "TimeoutError"}}
	}
	return collectors.Reading{DLQs: []collectors.DLQ{dlq}}, collectors.Checkpoint{"dlt": []byte(strconv.Itoa(w.written))}
}

func (w *world) lag(collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint) {
	reading := collectors.Reading{Consumers: []collectors.Consumer{w.consumer}}
	w.consumer.Rewound = false
	return reading, nil
}
