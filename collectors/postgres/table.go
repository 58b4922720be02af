package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"dlqwatch/collectors"
)

// tableState is how far a table's book can be relied on.
type tableState int

const (
	// catchingUp lasts until a survey has ended, from the start and after a failure of the source.
	catchingUp tableState = iota
	complete
	// awaitingRestore means that the table was made anew, and that pending rows of the old one may yet come back.
	awaitingRestore
	failed
)

// table keeps the book of one spec in line with the server. A survey and the probes add to it side by side.
type table struct {
	lane *letterLane
	spec *tableSpec
	book collectors.TableBook
	// reported wakes a survey that waits for the ledger to make room.
	reported chan struct{}
	// lifetime ends with close, and surveys has the survey that must have stopped by then.
	lifetime context.Context
	end      context.CancelFunc
	surveys  sync.WaitGroup

	// These belong to the lane's goroutine.
	surveyBegan time.Time
	lastProbe   serverState

	// These belong to the survey that is running.
	lastSurvey  serverState
	lastDigests *digests
	drop        drop
	// replaced means that the table is another than the last one that was read to its end. No time or snapshot from then
	// says anything of its rows, so all that the book does not hold are new.
	replaced bool

	// probeLock is held by a probe, and by a survey in the steps that must not overlap one. It is taken before mu.
	// The specs of one table share it, so that only one query at a time waits for a lock on the table.
	probeLock *sync.Mutex

	mu        sync.Mutex
	state     tableState
	failure   error   // set in the state failed
	layout    *layout // nil until the table has been described
	memo      memo
	uncounted string // the detail of UncountedState, or empty
	probes    probes // none while the table does not answer
	// probed has the rows that probes have read since a survey took its snapshot, which is too old to say anything of them.
	// It is nil while no survey has one.
	probed map[collectors.Position]struct{}

	surveying    bool
	surveyWanted bool // a probe has asked for a survey
	news         bool // the next report would differ from the last
}

// memo is what is kept with a table's book, as JSON.
type memo struct {
	// Table is the table whose rows the book holds.
	Table tableID `json:"table"`
	Mark  idMark  `json:"mark,omitzero"`
	// Surveyed is from the last survey, for a table without `failed_at`. After an edit nothing else can tell which rows are new.
	Surveyed snapshot `json:"surveyed,omitempty"`
}

func openTable(lane *letterLane, spec *tableSpec, from collectors.Checkpoint, probeLock *sync.Mutex) *table {
	store := spec.store()
	store.Now, store.Format1 = lane.clock.now, from
	t := &table{
		lane: lane, spec: spec, book: lane.plan.Ledger.OpenTable(store), probeLock: probeLock,
		reported: make(chan struct{}, 1), lastProbe: serverState{time: lane.clock.now()},
	}
	t.lifetime, t.end = context.WithCancel(lane.lifetime)
	if json.Unmarshal(t.book.Memo(), &t.memo) != nil {
		t.memo = memo{}
		t.takeOverFormat1(from)
	}
	return t
}

// close returns once nothing uses the table's book any more.
func (t *table) close() {
	t.end()
	t.surveys.Wait()
}

func (t *table) remembered() memo {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.memo
}

func (t *table) remember(change func(*memo)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.memo)
	encoded, _ := json.Marshal(t.memo) // It holds only text, numbers and times that are in range.
	t.book.SetMemo(encoded)
}

// beginSurvey reports whether a survey is due, and then takes it as begun.
func (t *table) beginSurvey(every time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.surveying || (!t.surveyWanted && time.Since(t.surveyBegan) < every) {
		return false
	}
	t.surveying, t.surveyWanted, t.surveyBegan = true, false, time.Now()
	return true
}

func (t *table) finishSurvey(outcome tableState, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		outcome, t.probes = failed, probes{}
	}
	t.news = t.news || t.state != outcome || fmt.Sprint(err) != fmt.Sprint(t.failure)
	t.surveying, t.probed, t.state, t.failure = false, nil, outcome, err
}

// announce has the lane report soon.
func (t *table) announce() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.news = true
	notify(t.lane.changed)
}

// markOutdated follows a failure of the source. What the book holds may be out of date until a survey has succeeded.
func (t *table) markOutdated() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state, t.failure, t.news = catchingUp, nil, false
}

// describeBook tells the book how the table stands for the coming report, and returns that state.
func (t *table) describeBook() tableState {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.news = false
	switch {
	case errors.Is(t.failure, errMissing):
		t.book.Trouble(collectors.Missing, t.failure.Error())
	case t.failure != nil:
		t.book.Trouble(collectors.Unreadable, t.failure.Error())
	default:
		if t.uncounted != "" {
			t.book.Trouble(UncountedState, t.uncounted)
		}
		t.book.Describe(t.status())
	}
	return t.state
}

func (t *table) status() collectors.Status {
	status := collectors.Status{Partial: t.state != complete}
	// A format's own retention is a guess. It is good enough to explain a row that has gone, but not to warn of one that may go.
	if retention := t.spec.shape.Retention; retention != nil {
		status.Retention = time.Duration(*retention)
	}
	if l := t.layout; l != nil {
		status.Retries = func(w *collectors.DLQWatch) (due, exhausted bool) {
			return l.retryAfter.sql != "", t.spec.claimantOf(w).maxRetries != nil
		}
	}
	return status
}
