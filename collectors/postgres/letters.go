package postgres

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/deadline"
	"dlqwatch/internal/fault"
)

// surveySessions is how many tables are surveyed at once.
const surveySessions = 3

// letterLane reads the tables. Surveys run beside it, on connections of their own,
// so that its probes find a new letter while a million old ones are being read.
type letterLane struct {
	plan   collectors.Plan
	tables []*table // nil before the server first answers
	// specs has all, and unopened those whose books are not open yet.
	specs, unopened []*tableSpec
	session         *session
	clock           serverClock
	// restoreWait is how long the rows of a dropped table are given to come back. Tests shorten it.
	restoreWait time.Duration

	nextProbe time.Time
	// betweenPolls is set when the next Collect comes to report news, and not as a poll of its own.
	betweenPolls bool
	// probeFailure is a failure of the whole source that a probe met, for the next Collect to return.
	probeFailure error

	// sessions has the idle ones of the sessionCount that surveys use.
	sessions     chan *session
	sessionCount int
	// changed wakes the lane when a survey has ended or has paused for a report.
	changed  chan struct{}
	lifetime context.Context
	end      context.CancelFunc
}

func newLetterLane(settings Config, plan collectors.Plan, specs []*tableSpec) *letterLane {
	l := &letterLane{
		plan: plan, specs: specs, unopened: specs, restoreWait: restoreWait,
		session:  &session{settings: settings, lockWait: probeLockWait},
		sessions: make(chan *session, surveySessions),
		changed:  make(chan struct{}, 1),
	}
	l.lifetime, l.end = context.WithCancel(context.Background())
	return l
}

// Replan implements collectors.Replanner.
func (l *letterLane) Replan(plan collectors.Plan, changed func(string) bool) {
	l.tables = slices.DeleteFunc(l.tables, func(t *table) bool {
		if changed(t.spec.name) {
			t.close()
		}
		return changed(t.spec.name)
	})
	l.specs, _ = tableSpecs(plan) // It fails only for a format that no configuration can have.
	l.unopened = slices.DeleteFunc(slices.Clone(l.specs), func(spec *tableSpec) bool {
		return slices.ContainsFunc(l.tables, func(t *table) bool { return t.spec.name == spec.name })
	})
}

func (l *letterLane) close() {
	l.end()
	for _, t := range l.tables {
		t.close()
	}
	var closing sync.WaitGroup
	closing.Go(l.session.close)
	for range l.sessionCount {
		closing.Go((<-l.sessions).close)
	}
	closing.Wait()
}

// Collect surveys the tables. It returns before they are done when there is news, or when its time is up.
// The books hold all that has to outlive the process, so the checkpoint is empty once they are open.
func (l *letterLane) Collect(ctx context.Context, from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint, error) {
	err := l.refresh(ctx, from)
	if l.tables == nil {
		return collectors.Reading{}, from, err
	}
	var reading collectors.Reading
	for _, t := range l.tables {
		if err != nil {
			t.markOutdated()
		} else if t.describeBook() == catchingUp {
			reading.CatchingUp = true
		}
	}
	l.betweenPolls, l.probeFailure = reading.CatchingUp, nil
	return reading, collectors.Checkpoint{}, err
}

func (l *letterLane) refresh(ctx context.Context, from collectors.Checkpoint) error {
	if l.probeFailure != nil {
		return l.probeFailure
	}
	server, err := l.session.check(ctx)
	if err != nil {
		return err
	}
	l.clock.set(server.time)
	if len(l.unopened) > 0 {
		l.openTables(from)
	}
	every := time.Duration(0)
	if l.betweenPolls {
		every = l.plan.PollInterval * 9 / 10
	}
	l.startSurveys(every)
	ctx, cancel := deadline.Share(ctx, 0.9)
	defer cancel()
	l.watch(ctx, func(s laneState) bool { return s.news || !s.surveying })
	if l.probeFailure != nil {
		return l.probeFailure
	}
	return l.state().failure
}

func (l *letterLane) openTables(from collectors.Checkpoint) {
	l.nextProbe = collectors.NextBeat(time.Now(), probeInterval)
	probeLocks := map[string]*sync.Mutex{}
	for _, spec := range l.unopened {
		if probeLocks[spec.name] == nil {
			probeLocks[spec.name] = new(sync.Mutex)
		}
		l.tables = append(l.tables, openTable(l, spec, from, probeLocks[spec.name]))
	}
	l.unopened = nil
	for ; l.sessionCount < min(len(l.tables), surveySessions); l.sessionCount++ {
		l.sessions <- &session{settings: l.session.settings}
	}
}

// Wait implements collectors.Watcher.
func (l *letterLane) Wait(ctx context.Context) {
	l.betweenPolls = true
	l.watch(ctx, func(s laneState) bool { return s.news })
}

// watch probes the tables until there is enough to report, or the server fails.
func (l *letterLane) watch(ctx context.Context, enough func(laneState) bool) {
	for _, t := range l.tables {
		notify(t.reported)
	}
	for l.probeFailure == nil && !enough(l.state()) {
		select {
		case <-ctx.Done():
			return
		case <-l.changed:
		case <-time.After(time.Until(l.nextProbe)):
			l.nextProbe = collectors.NextBeat(time.Now(), probeInterval)
			l.probe(ctx)
		}
		l.startSurveys(l.plan.PollInterval + probeInterval)
	}
}

// notify wakes whoever waits on a channel with room for one, now or next.
func notify(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

func (l *letterLane) probe(ctx context.Context) {
	if end, ok := ctx.Deadline(); ok && time.Until(end) < probeInterval/4 {
		return // Cutting a query short would cost the connection.
	}
	attempt, cancel := context.WithTimeout(ctx, l.plan.Timeout)
	defer cancel()
	server, err := l.session.readState(attempt)
	if err != nil {
		if ctx.Err() == nil {
			l.probeFailure = err
		}
		return
	}
	for _, t := range l.tables {
		t.probe(attempt, l.session, server)
	}
}

// laneState is where the tables stand, taken together.
type laneState struct {
	news, surveying bool
	failure         error // of the source as a whole
}

func (l *letterLane) state() laneState {
	var s laneState
	for _, t := range l.tables {
		t.mu.Lock()
		s.news, s.surveying = s.news || t.news, s.surveying || t.surveying
		if t.failure != nil && !isResourceError(t.failure) {
			s.failure = t.failure
		}
		t.mu.Unlock()
	}
	return s
}

// startSurveys surveys each table whose last survey began that long ago, or whose probe asks for one.
func (l *letterLane) startSurveys(every time.Duration) {
	for _, t := range l.tables {
		if !t.beginSurvey(every) {
			continue
		}
		t.surveys.Go(func() {
			select {
			case s := <-l.sessions:
				outcome, err := l.survey(t, s)
				l.sessions <- s
				t.finishSurvey(outcome, err)
				notify(l.changed)
			case <-t.lifetime.Done():
			}
		})
	}
}

// survey keeps one row that cannot be coped with from ending the paging for all others.
func (l *letterLane) survey(t *table, s *session) (outcome tableState, err error) {
	err = fault.Catch(l.plan.Log.With("table", t.spec.name), func() (err error) {
		outcome, err = t.survey(t.lifetime, s)
		return err
	})
	if errors.Is(err, fault.ErrPanic) {
		s.close()
		return failed, resourceError(err.Error())
	}
	return outcome, err
}
