package simulation_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/config"
	"dlqwatch/internal/testing/memjournal"
	"dlqwatch/internal/testing/memsource"
	"dlqwatch/internal/testing/servers/pagerdutytest"
)

// After its last step a run waits for the pages that are owed, then mends every cause, and waits for the incidents to close.
const (
	waitForPages    seconds = 45
	shortestClosing seconds = 30
	longestClosing  seconds = 240
	stormClosing    seconds = 1200
)

// world is the servers, PagerDuty and the machines of one run. One goroutine moves it on, a second at a time.
type world struct {
	t         *testing.T
	seed      uint64
	began     time.Time
	servers   [servers]*memsource.Server
	pagerDuty *pagerdutytest.Service
	machines  []*machine
	configs   map[setup]*config.Config
	processes sync.WaitGroup

	now      seconds
	setup    setup
	causes   map[signal]int // how many steps hold each condition true
	returned float64

	// mu guards what the processes' goroutines use too: the rest, and each machine's faults.
	mu       sync.Mutex
	history  history
	arriving *request
	journals map[int]*memjournal.Database
	// deciding has the letters for which somebody is waiting on an answer, and silences what each step has set.
	deciding map[*letter]bool
	silences map[step]*ruling
}

// play runs a timeline on a fake clock.
func play(t *testing.T, line timeline) *history {
	var w *world
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(t, line)
		defer w.close()
		w.run(line)
	})
	return &w.history
}

func newWorld(t *testing.T, line timeline) *world {
	w := &world{
		t: t, seed: line.seed, began: time.Now(), configs: map[setup]*config.Config{}, causes: map[signal]int{},
		setup:    setup{hasStorm: line.layout.hasStorm, hasJournal: line.layout.hasJournal, hasDoneWhen: line.layout.hasDecisions},
		history:  history{layout: line.layout},
		journals: map[int]*memjournal.Database{}, deciding: map[*letter]bool{}, silences: map[step]*ruling{},
		servers: [servers]*memsource.Server{memsource.NewServer(), memsource.NewServer()},
	}
	w.servers[broker].CreateLog("dlt")
	w.servers[database].CreateTable("failed")
	w.pagerDuty = pagerdutytest.NewService(pagerdutytest.Options{NoHistory: true, OnEvent: func(pagerdutytest.Event) {
		w.locked(func() { w.arriving.arrived = w.elapsed() })
	}})
	for i := range line.layout.processes {
		w.machines = append(w.machines, newMachine(w, i))
	}
	w.hold(lagging, 0)
	return w
}

func (w *world) run(line timeline) {
	for w.now <= line.end() {
		for _, s := range line.steps {
			if s.at == w.now {
				w.locked(func() { s.kind.begin(w, s) })
			}
			if s.at+s.lasts == w.now && s.kind.end != nil {
				w.locked(func() { s.kind.end(w, s) })
			}
		}
		w.passSecond()
	}
	for range waitForPages {
		w.passSecond()
	}
	if line.layout.hasDecisions {
		w.locked(w.settleAll)
	} else {
		w.handleLetters(broker)
		w.handleLetters(database)
	}
	longest := longestClosing
	if line.layout.hasStorm {
		longest = stormClosing
	}
	// The run ends only after a quiet spell, since a trigger may still be on its way while nothing is open.
	for waited, quiet := seconds(0), seconds(0); quiet < shortestClosing && (waited < longest || quiet > 0); waited++ {
		if quiet++; len(w.pagerDuty.OpenAlerts()) > 0 {
			quiet = 0
		}
		w.passSecond()
	}
}

func (w *world) passSecond() {
	f := frame{lagging: w.causes[lagging] > 0, lowStock: w.causes[lowStock] > 0, storming: w.causes[storming] > 0, setup: w.setup}
	for _, m := range w.machines {
		f.processes = append(f.processes, m.reconcile())
	}
	w.history.frames = append(w.history.frames, f)
	w.now++
	time.Sleep(w.now.duration() - w.elapsed())
}

func (w *world) close() {
	for _, m := range w.machines {
		w.locked(m.kill)
	}
	w.processes.Wait()
	// The bubble's clock stops when the test returns, so what is still asleep has to wake first.
	time.Sleep(time.Minute)
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) elapsed() time.Duration { return time.Since(w.began) }

// delay waits for up to longest. How long depends only on the seed, the time and who waits, and is exact to the nanosecond.
// So goroutines that were woken together go on one after another, in an order that is the same in every run of the seed.
func (w *world) delay(longest time.Duration, who string) {
	hash := xxhash.Sum64String(who) ^ w.seed*0x9e3779b97f4a7c15 ^ uint64(w.elapsed())
	for range 2 {
		hash = (hash ^ hash>>31) * 0xbf58476d1ce4e5b9
	}
	time.Sleep(1 + time.Duration((hash>>8)%uint64(longest)))
}

func (w *world) config() *config.Config {
	if w.configs[w.setup] == nil {
		parsed, err := config.Parse("simulation.yml", []byte(w.setup.yaml()), []*descriptor.Kind{memsource.Kind})
		if err != nil {
			w.t.Fatalf("%v in:\n%s", err, w.setup.yaml())
		}
		w.configs[w.setup] = parsed
	}
	return w.configs[w.setup]
}

// hold adds to the steps that hold a condition true, or takes from them.
func (w *world) hold(condition signal, steps int) {
	w.causes[condition] += steps
	w.servers[broker].SetLag("events", "projector", 500*int64(w.causes[lagging]))
	w.servers[database].SetAnswer("on_hand", 50-50*float64(w.causes[lowStock]))
	w.servers[database].SetAnswer("flood", float64(w.causes[storming]))
}

func (w *world) happen(what signal, on server) *event {
	e := &event{signal: what, server: on, at: w.now, traceUntil: never}
	w.history.events = append(w.history.events, e)
	return e
}

var storeOf = [servers]string{"dlt", "failed"}

func (w *world) writeLetter(t topic) {
	l := &letter{key: fmt.Sprint(t, "-", len(w.history.letters)), topic: t, born: w.now, ended: never, removed: never}
	l.arrival = w.happen(arrival, t.server())
	l.arrival.letter = l
	w.history.letters = append(w.history.letters, l)
	w.servers[t.server()].Write(storeOf[t.server()], memsource.Letter{Topic: string(t), Key: l.key})
}

func (w *world) lettersOn(s server) (letters []*letter) {
	for _, l := range w.history.letters {
		if l.topic.server() == s {
			letters = append(letters, l)
		}
	}
	return letters
}

func (w *world) handleLetters(on server) {
	for _, l := range w.lettersOn(on) {
		switch {
		case on == database && l.ended == never:
			w.servers[on].Delete(storeOf[on], l.key)
			l.removed, l.arrival.traceUntil = w.now, w.now
		case on == broker && l.loss != nil:
			// Once the resolver has passed its offset, an expired letter looks like one that was handled in time.
			l.loss.traceUntil = min(l.loss.traceUntil, w.now)
		}
		l.ended = min(l.ended, w.now)
	}
	if on == broker {
		w.servers[on].Commit(storeOf[on], "redrive")
	}
}

func (w *world) remove(l *letter) {
	l.removed = min(l.removed, w.now)
	if l.ended == never {
		l.ended, l.loss = w.now, w.happen(loss, l.topic.server())
		l.loss.letter, l.loss.lookedSince = l, l.born
	}
}

func (w *world) expire(retention seconds) {
	w.servers[broker].Expire(storeOf[broker], retention.duration())
	for _, l := range w.lettersOn(broker) {
		if w.now-l.born >= retention {
			w.remove(l)
		}
	}
}

func (w *world) destroy(on server) {
	w.servers[on].Destroy(storeOf[on])
	for _, l := range w.lettersOn(on) {
		w.remove(l)
		l.arrival.traceUntil = min(l.arrival.traceUntil, w.now)
	}
}

// roundTripper makes a function an http.RoundTripper.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
