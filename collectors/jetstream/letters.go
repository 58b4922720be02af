package jetstream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/deadline"
)

// letterLane reads the dead-letter streams.
type letterLane struct {
	link   *link
	stores []*store
	failed bool // the last Collect could not read the source
}

// A Collect is kept short, so that a new letter never waits long behind older ones.
const (
	tailSlice    = 200 * time.Millisecond // for each stream
	backlogSlice = 50 * time.Millisecond  // for all streams
	// silentTimeout is the wait for a stream that did not answer last time.
	silentTimeout = 100 * time.Millisecond
)

// Collect implements collectors.Collector. All that the lane remembers is in the books, so its checkpoint is empty.
func (l *letterLane) Collect(ctx context.Context, from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint, error) {
	for _, st := range l.stores {
		st.open(from)
	}
	var reading collectors.Reading
	err := l.link.poll(ctx, func(ctx context.Context, s *session) []error {
		outcomes := l.look(ctx, s)
		if l.link.guard.err() != nil {
			return outcomes
		}
		l.read(ctx, s)
		for i, st := range l.stores {
			st.report(&reading)
			outcomes[i] = cmp.Or(outcomes[i], st.readErr)
		}
		return outcomes
	})
	for _, st := range l.stores {
		st.save()
	}
	l.failed = err != nil
	reading.CatchingUp = reading.CatchingUp && !l.failed
	return reading, collectors.Checkpoint{}, err
}

// Replan implements collectors.Replanner.
func (l *letterLane) Replan(plan collectors.Plan, changed func(string) bool) {
	kept := map[string]*store{}
	for _, st := range l.stores {
		if changed(st.name) {
			st.expectLate(nil)
		} else {
			kept[st.name] = st
		}
	}
	l.stores = newStores(plan)
	for i, st := range l.stores {
		l.stores[i] = cmp.Or(kept[st.name], st)
	}
	l.link.guard.watch(plan)
}

// look gets the state of every stream and of its resolvers in one round trip.
func (l *letterLane) look(ctx context.Context, s *session) []error {
	ctx, cancel := deadline.Share(ctx, 0.5)
	defer cancel()
	brief, cancelBrief := context.WithTimeout(ctx, silentTimeout)
	defer cancelBrief()

	calls := make([]*call, len(l.stores))
	for i, st := range l.stores {
		st.readErr = nil
		calls[i] = s.askStream(st.name)
		for _, r := range st.resolvers {
			r.asked = s.askConsumer(st.name, r.name)
		}
	}
	outcomes := make([]error, len(l.stores))
	for i, st := range l.stores {
		wait := ctx
		if st.silent() {
			wait = brief
		}
		st.stream, st.err = st.awaitState(wait, calls[i])
		if st.err == nil {
			l.link.guard.notice(st.stream)
		}
		st.checkIdentity(s)
		outcomes[i] = st.err
	}
	l.awaitResolvers(ctx)
	return outcomes
}

func (l *letterLane) awaitResolvers(ctx context.Context) {
	brief, cancel := context.WithTimeout(ctx, silentTimeout)
	defer cancel()
	for _, st := range l.stores {
		for _, r := range st.resolvers {
			wait := ctx
			if st.err != nil || errors.Is(r.err, errNoAnswer) {
				wait = brief
			}
			r.consumer, r.err = r.asked.consumer(wait)
		}
	}
}

// read takes what is new in every stream before any of what is old.
func (l *letterLane) read(ctx context.Context, s *session) {
	var readable []*store
	for _, st := range l.stores {
		if st.err == nil {
			readable = append(readable, st)
			st.measure(s.account)
			st.read(ctx, s, collectors.TailOfBulk, time.Now().Add(tailSlice))
			st.reportRemovals(ctx, s)
			st.resolve()
		}
	}
	until := time.Now().Add(backlogSlice)
	for _, st := range readable {
		st.read(ctx, s, collectors.Bulk, until)
		st.reportGaps(0)
		st.countIfDenied(ctx, s)
		st.settleResolvers()
	}
}
