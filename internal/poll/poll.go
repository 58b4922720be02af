// Package poll runs a source's collectors, each on its own clock.
// Timing, deadlines, retries and health are here, so that no collector has them.
package poll

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"dlqwatch/collectors"
	"dlqwatch/internal/deadline"
	"dlqwatch/internal/fault"
	"dlqwatch/internal/ledger"
)

const (
	firstRetry   = 250 * time.Millisecond
	longestRetry = 10 * time.Second
	// timeoutGrace is how long past its deadline a collector may take to say why it failed.
	timeoutGrace = time.Second
	// A flood of changes is read in batches, at most once in wakeGap, after the first few at once.
	wakeGap   = 50 * time.Millisecond
	wakeBurst = 5

	diskWaitStep    = 5 * time.Millisecond
	longestDiskWait = 50 * time.Millisecond
)

// Result is the outcome of one call to a collector.
type Result struct {
	From       *Runner
	Lane       collectors.Lane
	Reading    collectors.Reading
	Checkpoint collectors.Checkpoint
	// Changes is what the letter lane has done to the ledger. It is committed together with the checkpoint.
	Changes ledger.Changes
	Err     error
	Started time.Time
	Took    time.Duration
	// Halted marks the answer to HaltLetters, which is the outcome of no call.
	Halted bool

	// period is the one in which the read began. The lane may wait for its next read until rest ends.
	period, rest context.Context
}

// Outdated reports whether the runner's Refresh has been called since the read began.
func (r Result) Outdated() bool { return r.period != nil && r.period.Err() != nil }

// Woken reports whether the lane has been woken, or the runner refreshed, since the read began.
func (r Result) Woken() bool { return r.rest != nil && r.rest.Err() != nil }

// Runner polls one source until it is stopped.
type Runner struct {
	Plan    collectors.Plan
	Lanes   []collectors.Lane
	Ledger  *ledger.Ledger
	results chan<- Result
	cancel  context.CancelFunc
	done    chan struct{}

	running context.Context // ends with Stop
	mu      sync.Mutex
	// period lasts from one Refresh to the next. Its end cuts short the wait between two reads.
	period    context.Context
	endPeriod context.CancelFunc
	// rests has the present rest of each lane that has begun a read since it was last woken.
	rests map[collectors.Lane]rest

	// replanner is the letter lane, or nil if its DLQs cannot change.
	replanner  collectors.Replanner
	haltWanted atomic.Bool
	resumed    chan replan
	// withoutDLQs belongs to the letter lane's goroutine.
	withoutDLQs bool
}

// rest lasts until its lane is woken, and no longer than the period. Its end cuts short the lane's wait between two reads.
type rest struct {
	lasting context.Context
	end     context.CancelFunc
}

// Start polls each lane from its stored checkpoint, and sends every outcome to results.
// The runner owns the source from here on. books is the ledger that the source was opened with.
func Start(plan collectors.Plan, source collectors.Source, books *ledger.Ledger, stored func(collectors.Lane) collectors.Checkpoint, results chan<- Result) *Runner {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Runner{Plan: plan, Ledger: books, results: results, cancel: cancel, done: make(chan struct{}), running: ctx}
	r.period, r.endPeriod = context.WithCancel(ctx)
	r.rests = map[collectors.Lane]rest{}
	all := source.Collectors()
	r.replanner, _ = all[collectors.LetterLane].(collectors.Replanner)
	r.resumed, r.withoutDLQs = make(chan replan, 1), r.CanReplan() && len(plan.DLQs) == 0
	var lanes sync.WaitGroup
	for lane, collector := range all {
		r.Lanes = append(r.Lanes, lane)
		from := stored(lane)
		lanes.Go(func() { r.run(ctx, lane, collector, from) })
	}
	go func() {
		defer close(r.done)
		<-ctx.Done()
		lanes.Wait()
		source.Close()
	}()
	return r
}

// Stop returns at once, with a channel that closes when the source has been closed. A read that is
// under way is dropped with its checkpoint, so a successor reads the same again. One more result of
// this runner may still arrive, and is to be ignored.
func (r *Runner) Stop() <-chan struct{} {
	r.cancel()
	return r.done
}

// Refresh makes every read that has begun so far Outdated, and has each lane read again as soon as it is free.
// A read that is under way goes on, so that its counts and its checkpoint are not lost.
func (r *Runner) Refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endPeriod()
	r.period, r.endPeriod = context.WithCancel(r.running)
	clear(r.rests)
}

// WakeLetters wakes the letter lane.
func (r *Runner) WakeLetters() { r.Wake(collectors.LetterLane) }

// Wake has a lane read and report again as soon as it is free.
func (r *Runner) Wake(lane collectors.Lane) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if present, rests := r.rests[lane]; rests {
		present.end()
		delete(r.rests, lane)
	}
}

// begin returns the result of a read that begins now.
func (r *Runner) begin(lane collectors.Lane, from collectors.Checkpoint) Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	present, rests := r.rests[lane]
	if !rests {
		present.lasting, present.end = context.WithCancel(r.period)
		r.rests[lane] = present
	}
	return Result{From: r, Lane: lane, Checkpoint: from, Started: time.Now(), period: r.period, rest: present.lasting}
}

func (r *Runner) run(ctx context.Context, lane collectors.Lane, own collectors.Collector, from collectors.Checkpoint) {
	wakes := rate.NewLimiter(rate.Every(wakeGap), wakeBurst)
	retry := firstRetry
	if lane == collectors.TrafficLane && r.Plan.Recovery != nil {
		r.Plan.Recovery.AwaitLetters(ctx, r.Plan.Source)
	}
	for ctx.Err() == nil {
		if r.haltIfWanted(ctx, lane) {
			continue
		}
		started, collector := time.Now(), r.active(lane, own)
		result := r.collect(ctx, lane, collector, from)
		r.send(ctx, result)
		from = result.Checkpoint

		if r.haltIfWanted(ctx, lane) {
			continue
		}
		if result.Err != nil {
			deadline.Pause(result.rest, min(retry, r.Plan.PollInterval))
			retry = min(2*retry, longestRetry)
			continue
		}
		retry = firstRetry
		if result.Reading.CatchingUp {
			if lane == collectors.LetterLane {
				r.awaitDisk(result.period)
			}
			continue
		}
		pause, cancel := context.WithDeadline(result.rest, started.Add(r.Plan.PollInterval))
		if watcher, ok := collector.(collectors.Watcher); ok {
			if r.guarded(lane, func() { watcher.Wait(pause) }) != nil {
				<-pause.Done()
			}
			deadline.Pause(pause, wakes.Reserve().Delay())
		} else {
			<-pause.Done()
		}
		cancel()
	}
}

// awaitDisk lets a disk that is behind catch up before more of a backlog is read. It waits only briefly, since new letters wait too.
func (r *Runner) awaitDisk(ctx context.Context) {
	for waited := time.Duration(0); waited < longestDiskWait && r.Ledger.Busy(); waited += diskWaitStep {
		deadline.Pause(ctx, diskWaitStep)
	}
}

// collect reports a collector that ignores its deadline as failed, and goes on waiting for it.
func (r *Runner) collect(ctx context.Context, lane collectors.Lane, collector collectors.Collector, from collectors.Checkpoint) Result {
	started := time.Now()
	attempt, cancel := context.WithTimeout(ctx, r.Plan.Timeout)
	defer cancel()
	result := r.begin(lane, from)
	late := result
	finished := make(chan Result, 1)
	go func() {
		if err := r.guarded(lane, func() { result.Reading, result.Checkpoint, result.Err = collector.Collect(attempt, from) }); err != nil {
			result.Err = err
		}
		if lane == collectors.LetterLane {
			result.Err = cmp.Or(r.guarded(lane, func() { result.Changes = r.Ledger.Report(&result.Reading) }), result.Err)
		}
		result.Took = time.Since(started)
		finished <- result
	}()

	select {
	case result := <-finished:
		return result
	case <-time.After(r.Plan.Timeout + timeoutGrace):
		late.Err, late.Took = fmt.Errorf("no answer within the timeout of %v", r.Plan.Timeout), time.Since(started)
		r.send(ctx, late)
		return <-finished
	}
}

func (r *Runner) guarded(lane collectors.Lane, call func()) error {
	return fault.Contain(r.Plan.Log.With("lane", lane), call)
}

func (r *Runner) send(ctx context.Context, result Result) {
	if ctx.Err() != nil {
		return
	}
	select {
	case r.results <- result:
	case <-ctx.Done():
	}
}
