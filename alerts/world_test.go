package alerts_test

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"dlqwatch/alerts"
	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/config"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/internal/testing/servers/slacktest"
	"dlqwatch/internal/testing/servers/webhooktest"
	"dlqwatch/rules"
)

func TestMain(m *testing.M) {
	// The timelines make much garbage and keep little, and under the race detector collecting is a third of their cost.
	debug.SetGCPercent(800)
	goleak.VerifyTestMain(m)
}

const (
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
	day    = 24 * hour
)

var (
	oncallKey  = pagerdutytest.Key("oncall")
	financeKey = pagerdutytest.Key("finance")
	rotatedKey = pagerdutytest.Key("rotated")
)

// setup is a configuration, by the parts in which the tests differ.
type setup struct {
	name     string // default prod
	key      string // oncall's routing key
	receiver string // further keys of oncall
	extra    string // one further entry of receivers
	booking  string // further keys of the family booking
	families string // in place of booking and settlement
	more     string // further top-level keys
}

func (s setup) yaml() string {
	families := cmp.Or(s.families, `
  booking: {preset: booking-transitions, owner: booking-team, dlqs: [{source: main, topic: booking-dlt}], `+s.booking+`}
  settlement: {preset: settlement-reconciliation, receiver: finance, dlqs: [{source: main, topic: settlement-dlt}]}`)
	return fmt.Sprintf(`
name: %s
sources:
  main: {kafka: {brokers: [localhost:9092]}}
  other: {kafka: {brokers: [localhost:9093]}}
receivers:
  oncall: {pagerduty: {url: "http://127.0.0.1", routing_key: %s, %s}}
  finance: {pagerduty: {url: "http://127.0.0.1", routing_key: %s}}%s
  %s
defaults: {receiver: oncall}
families: %s
%s`, cmp.Or(s.name, "prod"), cmp.Or(s.key, oncallKey), s.receiver, financeKey, postReceivers, s.extra, families, s.more)
}

// manyFamilies configures f000, f001 and so on, each with a DLQ on main and the keys that more gives it.
func manyFamilies(n int, more func(i int) string) (yaml string, names []collectors.Family) {
	for i := range n {
		names = append(names, collectors.Family(fmt.Sprintf("f%03d", i)))
		yaml += fmt.Sprintf("\n  %s: {dlqs: [{source: main, topic: dlt-%d}], %s}", names[i], i, more(i))
	}
	return yaml, names
}

// store is the truth about one family.
type store struct {
	letters []alerts.Letter // every one there has been
	handled int
	causes  []cause.ID               // of the pending letters
	events  map[rules.Signal]float64 // since the world began
	levels  map[rules.Signal]float64
	// unresolvable is a Kafka DLQ without resolved_by.
	unresolvable bool
	missing      bool
}

func (s *store) pending() []alerts.Letter { return s.letters[s.handled:] }

// world is brokers, PagerDuty and the processes between them, on a fake clock that starts at 2000-01-01T00:00:00Z.
// Its embedded process is the first, which most tests need alone.
type world struct {
	*process
	t                   *testing.T
	pagerduty           *pagerdutytest.Service
	slack               *slacktest.Service
	webhook             *webhooktest.Service
	journal             *journal // nil for none
	processes           []*process
	stores              map[collectors.Family]*store
	down                map[collectors.SourceName]bool
	parsed              map[setup]*config.Config
	stepsInAWait        int
	told                int // how many events expect has seen
	chatRead, hooksRead int // the same for expectChat and expectHooks
}

// timeline runs a story in which one process has just started for the first time.
func timeline(t *testing.T, s setup, story func(w *world)) {
	t.Helper()
	emptyWorld(t, func(w *world) {
		w.process = w.launch(s)
		story(w)
	})
}

func emptyWorld(t *testing.T, story func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, pagerduty: pagerdutytest.NewService(pagerdutytest.Options{}),
			slack: slacktest.NewService(), webhook: webhooktest.NewService(webhooktest.Secret),
			stores: map[collectors.Family]*store{}, down: map[collectors.SourceName]bool{}, parsed: map[setup]*config.Config{}, stepsInAWait: 120,
		}
		defer func() {
			for _, p := range w.processes {
				p.kill()
			}
		}()
		story(w)
	})
}

func (w *world) parse(s setup) *config.Config {
	if w.parsed[s] == nil {
		loaded, err := config.Parse("dlqwatch.yml", []byte(s.yaml()), sources.Kinds())
		servers.Check(w.t, err)
		w.parsed[s] = loaded
	}
	return w.parsed[s]
}

func (w *world) store(family collectors.Family) *store {
	if w.stores[family] == nil {
		w.stores[family] = &store{events: map[rules.Signal]float64{}, levels: map[rules.Signal]float64{}}
	}
	return w.stores[family]
}

// write adds a dead letter that no process has seen yet.
func (w *world) write(family collectors.Family, key string) *alerts.Letter {
	s := w.store(family)
	s.events[rules.DLQArrivals]++
	s.letters = append(s.letters, alerts.Letter{Source: "main", DLQ: string(family) + "-dlt", Letter: collectors.Letter{
		Position: fmt.Sprint("partition 0 offset ", len(s.letters)), FailedAt: time.Now(), Key: key, Reason: "SupplierTimeout",
	}})
	return &s.letters[len(s.letters)-1]
}

func (w *world) letter(family collectors.Family) {
	w.write(family, fmt.Sprint("BK-", 1001+len(w.store(family).letters)))
	w.step()
}

func (w *world) redrive(family collectors.Family) {
	w.store(family).handled = len(w.store(family).letters)
	w.step()
}

// event counts one event of the family booking.
func (w *world) event(signal rules.Signal) {
	w.store("booking").events[signal]++
	w.step()
}

// level sets a level of the family booking.
func (w *world) level(signal rules.Signal, value float64) {
	w.store("booking").levels[signal] = value
	w.step()
}

func (w *world) setDown(source collectors.SourceName, down bool) {
	w.down[source] = down
	w.step()
}

func (w *world) step() {
	for _, p := range w.processes {
		p.step()
	}
}

// wait lets time pass. Rules are evaluated every second, or in a long wait up to a minute apart.
func (w *world) wait(d time.Duration) {
	tick := min(max(d/time.Duration(w.stepsInAWait), second), minute).Truncate(second)
	for end := time.Now().Add(d); time.Now().Before(end); w.step() {
		next := min(tick, time.Until(end))
		for _, p := range w.processes {
			if p.running() && !p.wake.IsZero() {
				next = min(next, time.Until(p.wake))
			}
		}
		time.Sleep(next)
	}
}

func describe(e pagerdutytest.Event) string {
	text := fmt.Sprint(e.Effect, " ", strings.TrimPrefix(e.DedupKey, "dlqwatch/prod/"))
	if e.RoutingKey != oncallKey {
		text += " at " + strings.TrimRight(e.RoutingKey, "0")
	}
	return text
}

// news returns what has become of alerts since it was last asked. A resolve that found none is left out.
func (w *world) news() []string {
	var news []string
	events := w.pagerduty.Events()
	for _, e := range events[w.told:] {
		if e.Effect != pagerdutytest.Dropped {
			news = append(news, describe(e))
		}
	}
	w.told = len(events)
	return news
}

// expect holds the news against lines such as "opened booking/dlq-growth", in order. With none it expects quiet.
func (w *world) expect(want ...string) {
	w.t.Helper()
	equal(w.t, w.news(), want)
}

func (w *world) expectInAnyOrder(want ...string) {
	w.t.Helper()
	equal(w.t, slices.Sorted(slices.Values(w.news())), slices.Sorted(slices.Values(want)))
}

// requests returns the attempts for one dedup key, accepted or not.
func (w *world) requests(path string) []pagerdutytest.Event {
	return slices.DeleteFunc(w.pagerduty.Requests(), func(e pagerdutytest.Event) bool { return e.DedupKey != "dlqwatch/prod/"+path })
}

func (w *world) lastTrigger() pagerdutytest.Event {
	w.t.Helper()
	for _, e := range slices.Backward(w.pagerduty.Events()) {
		if e.Action == pagerdutytest.Trigger {
			return e
		}
	}
	w.t.Fatal("no trigger was accepted")
	return pagerdutytest.Event{}
}

func (w *world) byHand(action pagerdutytest.Action, path string) {
	w.pagerduty.ByHand(action, oncallKey, "dlqwatch/prod/"+path)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in:\n%s", part, text)
	}
}
