package engine_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/engine"
)

const (
	lagAge     = "dlqwatch/default/booking-transitions/lag-age"
	sourceDown = "dlqwatch/default/source:main/blind"

	// timed has a `for` and a `blind` of two minutes, and a `keep_firing_for` of one.
	timed = base + "    rules: {lag-age: {above: 1m, for: 2m}, blind: {above: 2m}}\n"
)

// machine is the clock of one engine.
type machine struct {
	origin time.Time
	mu     sync.Mutex
	// wallAhead and monotonicAhead are how far each clock is ahead of the test's.
	wallAhead, monotonicAhead time.Duration
	resumed                   chan struct{} // the engine waits for it, unless it is nil
}

func (m *machine) read() (time.Time, time.Duration) {
	m.mu.Lock()
	resumed := m.resumed
	m.mu.Unlock()
	if resumed != nil {
		<-resumed
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Now().Add(m.wallAhead), time.Since(m.origin) + m.monotonicAhead
}

// stopFor holds the engine for a length of time, at the end of which meanwhile runs and the clocks are moved.
// The lanes go on until they have a result to hand over, so each has a reading from before the gap.
func (m *machine) stopFor(w *world, length, wall, monotonic time.Duration, meanwhile func()) {
	resumed := make(chan struct{})
	m.mu.Lock()
	m.resumed = resumed
	m.mu.Unlock()
	w.pass(length)
	meanwhile()
	m.mu.Lock()
	m.resumed, m.wallAhead, m.monotonicAhead = nil, m.wallAhead+wall, m.monotonicAhead+monotonic
	m.mu.Unlock()
	close(resumed)
}

func (w *world) startOnMachine() *machine {
	m := &machine{origin: time.Now()}
	w.start(load(timed), func(o *engine.Options) { o.Clock = m.read })
	return m
}

// acrossEachGap runs a story once for each kind of gap.
func acrossEachGap(t *testing.T, story func(w *world, gap func(meanwhile func()))) {
	t.Helper()
	for name, gap := range map[string]struct{ length, wall, monotonic time.Duration }{
		"a short pause":    {length: 45 * time.Second},
		"a long pause":     {length: time.Hour},
		"a suspension":     {length: time.Hour, monotonic: -time.Hour},
		"a jump forwards":  {wall: 3 * time.Minute},
		"a jump backwards": {wall: -time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				m := w.startOnMachine()
				story(w, func(meanwhile func()) { m.stopFor(w, gap.length, gap.wall, gap.monotonic, meanwhile) })
			})
		})
	}
}

func (w *world) setLag(age time.Duration) {
	w.change(func() { w.consumer.Lag, w.consumer.Age = int64(age.Seconds()), &age })
}

func TestALetterDuringAGapKeepsItsIncidentOpen(t *testing.T) {
	acrossEachGap(t, func(w *world, gap func(func())) {
		w.deadLetter()
		w.expect(poll, "trigger "+growth)
		w.redrive()
		w.expect(poll + 58*time.Second)
		gap(w.deadLetter)
		w.pass(5 * time.Minute)
		for _, event := range w.deliveries() {
			equal(w.T, "a resolve of the incident", event.Page == nil && event.DedupKey == growth, false)
		}
		equal(w.T, "firing since", w.rule("dlq-growth").Since.UTC(), time.Date(2000, 1, 1, 0, 0, 10, 0, time.UTC))
	})
}

func TestALagThatEndsDuringAGapPagesNobody(t *testing.T) {
	acrossEachGap(t, func(w *world, gap func(func())) {
		w.setLag(10 * time.Minute)
		w.expect(poll + 118*time.Second)
		gap(func() { w.setLag(0) })
		w.expect(5 * time.Minute)
	})
}

func TestALagIsTriggeredAgainAfterAPauseInWhichAReplicaCouldHaveResolvedIt(t *testing.T) {
	for length, want := range map[time.Duration][]string{45 * time.Second: nil, time.Hour: {"trigger " + lagAge}} {
		inWorld(t, func(w *world) {
			m := w.startOnMachine()
			w.setLag(10 * time.Minute)
			w.expect(3*time.Minute, "trigger "+lagAge)
			m.stopFor(w, length, 0, 0, func() {})
			w.expect(5*time.Minute, want...)
		})
	}
}

func TestAGapMovesNoForKeepFiringForOrBlind(t *testing.T) {
	// Each wait is half over when the gap comes. It may end two steps of the engine late, and never early.
	const slack = 2 * time.Second
	acrossEachGap(t, func(w *world, gap func(func())) {
		nothing := func() {}
		w.setLag(10 * time.Minute)
		w.expect(poll + time.Minute)
		gap(nothing)
		w.expect(time.Minute - time.Second)
		w.expect(time.Second+slack, "trigger "+lagAge)

		w.setLag(0)
		for *w.rule("lag-age").Value > 0 {
			w.pass(time.Second)
		}
		w.expect(30 * time.Second)
		gap(nothing)
		w.expect(29 * time.Second)
		w.expect(time.Second+slack, "resolve "+lagAge)

		w.change(func() { w.down = true })
		for w.engine.Current().Sources[0].Up {
			w.pass(time.Second)
		}
		w.expect(time.Minute)
		gap(nothing)
		w.expect(time.Minute - time.Second)
		w.expect(2*time.Second+slack, "trigger "+sourceDown)
	})
}

func TestTheCountsOfAReadingFromBeforeAGapPageOnceWithTheirKeys(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.startOnMachine()
		w.deadLetter()
		m.stopFor(w, time.Minute, 0, 0, func() {})
		w.expect(0, "trigger "+growth)
		equal(t, "keys", w.deliveries()[0].Page.Details.BusinessKeys, []string{"BK-1042"})
		w.expect(20 * time.Minute)
		equal(t, "arrivals", w.family().DLQs[0].Arrivals, 1)
	})
}

func TestAGapDelaysNoRetry(t *testing.T) {
	acrossEachGap(t, func(w *world, gap func(func())) {
		w.change(func() { w.answer = func(context.Context) notify.Result { return notify.Failed } })
		w.deadLetter()
		w.expect(poll + 2*time.Second)
		gap(func() { w.change(func() { w.answer = nil }) })
		w.expect(5*time.Second, "trigger "+growth)
	})
}

func TestAnEngineThatTakesNoStepsIsHung(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.startOnMachine()
		w.pass(time.Minute)
		equal(t, "hung while idle", w.engine.Hung(), false)
		m.stopFor(w, time.Minute, 0, 0, func() { equal(t, "hung while held", w.engine.Hung(), true) })
		w.pass(0)
		equal(t, "hung afterwards", w.engine.Hung(), false)
	})
}
