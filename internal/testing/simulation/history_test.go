package simulation_test

import (
	"fmt"
	"slices"
	"time"
)

// history is all that the judge is given: what was true, how each process stood, and what PagerDuty was sent.
type history struct {
	layout   layout
	frames   []frame // one for each second
	letters  []*letter
	events   []*event
	rulings  []*ruling
	requests []*request // in the order in which they reached PagerDuty
}

// layout is the processes of a run, each with the families that it runs.
type layout struct {
	name      string
	processes [][]family // nil runs all
	hasStorm  bool
	// hasDecisions means that people settle letters and set silences. Several processes then have a journal, and one alone may.
	hasDecisions, hasJournal bool
}

func (l layout) runs(process int, f family) bool {
	return (f != storm || l.hasStorm) && (l.processes[process] == nil || slices.Contains(l.processes[process], f))
}

// frame is how the world stood during one second.
type frame struct {
	lagging, lowStock, storming bool
	setup                       setup // as the file has it
	processes                   []processFrame
}

type processFrame struct {
	// running is unset while the process is down or paused.
	running bool
	setup   setup // as the process last loaded it
	// loads counts the starts and the reloads that succeeded.
	loads    int
	cutOff   [servers + 1]bool // the journal is the last
	diskWell bool
	// forgot says what the process has lost in this second.
	forgot forgetting
	// began is set in the second of a start, and exists while there is a process, even a paused one.
	began, exists bool

	// These are noted only in a run with decisions. offered has the ids in the process's journal, and
	// pending the depth that it shows for each family, where it shows one.
	offered    map[string]bool
	pending    map[family]int
	clockError seconds
}

type forgetting int

const (
	forgotNothing forgetting = iota
	// forgotUnsaved means that it ended while its disk was full or behind.
	forgotUnsaved
	// forgotAll means that its state was deleted.
	forgotAll
)

// letter is the life of one dead letter.
type letter struct {
	key   string
	topic topic
	born  seconds
	// ended is when it was handled or lost, and removed when it left its store.
	ended, removed seconds
	arrival, loss  *event
	rulings        []*ruling // in order
}

func (l *letter) pendingAt(t seconds) bool { return l.born <= t && t < l.ended }

// event is something that a count or a rise pages for.
type event struct {
	signal signal
	server server
	at     seconds
	letter *letter // nil unless it is an arrival or a loss
	// A process can tell of the event until traceUntil, if it has a look at the server between lookedSince and the event
	// to compare with.
	lookedSince, traceUntil seconds
}

func (e *event) String() string {
	if e.letter != nil {
		return fmt.Sprintf("the %s of %s at %ds", e.signal, e.letter.key, e.at)
	}
	return fmt.Sprintf("the %s at %ds", e.signal, e.at)
}

// address is one incident at PagerDuty.
type address struct{ routingKey, dedupKey string }

// request is one attempt to send an event.
type request struct {
	address
	process   int
	isTrigger bool
	severity  string
	summary   string
	// arrived is zero unless the event took effect, and answered if the process did not live to get an answer.
	sent, arrived, answered time.Duration
	status                  int // 0 without an answer
	retryAfter              seconds
}

func (r *request) String() string {
	action := "resolve"
	if r.isTrigger {
		action = r.severity + " trigger"
	}
	return fmt.Sprintf("%14.9fs process %d: %s of %s at key %s, status %d, took effect %t %s",
		r.sent.Seconds(), r.process, action, r.dedupKey, r.routingKey[30:], r.status, r.arrived != 0, r.summary)
}

func secondOf(d time.Duration) seconds    { return seconds(d / time.Second) }
func (s seconds) duration() time.Duration { return time.Duration(s) * time.Second }
