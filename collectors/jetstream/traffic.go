package jetstream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/subject"
	"dlqwatch/collectors/internal/traffic"
	"dlqwatch/internal/deadline"
)

// trafficLane reads the messages of the streams that have an envelope, each stream once for all its families.
type trafficLane struct {
	plan           collectors.Plan
	link           *link
	budget         *traffic.Budget
	streams        []*watchedStream
	trafficStreams []*trafficStream
}

// trafficStream reads the traffic of one stream.
type trafficStream struct {
	*watchedStream
	counter *traffic.Stream // nil until the first Collect has brought the checkpoint
	filter  string          // covers the subjects of all its entries
	cursor  cursor
	readErr error
}

// newTrafficLane returns a lane without streams when no family has an envelope.
func newTrafficLane(plan collectors.Plan) *trafficLane {
	l := &trafficLane{
		plan:    plan,
		budget:  traffic.NewBudget(plan.Limits.TrafficBytesPerSecond, plan.PollInterval),
		streams: watchedStreams(plan.ForTraffic().Streams),
	}
	for _, w := range l.streams {
		f := &trafficStream{watchedStream: w, filter: w.watches[0].Scope()}
		for _, watch := range w.watches {
			f.filter = subject.Widen(f.filter, watch.Scope())
		}
		l.trafficStreams = append(l.trafficStreams, f)
	}
	return l
}

// Collect implements collectors.Collector. A stream without a stored position is counted from its end.
func (l *trafficLane) Collect(ctx context.Context, from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint, error) {
	for _, f := range l.trafficStreams {
		if f.counter == nil {
			f.restore(l.plan, from)
		}
	}
	var reading collectors.Reading
	err := l.link.poll(ctx, func(ctx context.Context, s *session) []error {
		surveyCtx, cancel := deadline.Share(ctx, 0.75)
		defer cancel()
		outcomes := survey(surveyCtx, s, l.link.guard, l.streams, nil)
		if l.link.guard.err() != nil {
			return outcomes
		}
		l.read(ctx, s)
		for i, f := range l.trafficStreams {
			f.report(&reading)
			outcomes[i] = cmp.Or(f.err, f.readErr)
		}
		return outcomes
	})
	next := make(collectors.Checkpoint, len(from))
	for _, f := range l.trafficStreams {
		if f.cursor.known {
			f.counter.Save(next, f.position())
		}
	}
	return reading, next, err
}

// read takes what is new in every stream first, then what checks need to be rebuilt, and last what was waiting.
func (l *trafficLane) read(ctx context.Context, s *session) {
	var trafficStreams []*trafficStream
	for _, f := range l.trafficStreams {
		f.readErr = nil
		if f.err == nil {
			f.err = f.cursor.checkLeader(f.stream, time.Now())
		}
		if f.err == nil {
			f.align()
			trafficStreams = append(trafficStreams, f)
		}
	}
	readWithinBudget(ctx, l.budget, trafficStreams, (*trafficStream).unread, func(f *trafficStream, share *readQuota) { f.readLive(ctx, s, share) })
	for _, f := range trafficStreams {
		if f.unread() == 0 {
			f.counter.SetResuming(false)
		}
	}
	readWithinBudget(ctx, l.budget, trafficStreams, (*trafficStream).toReread, func(f *trafficStream, share *readQuota) { f.reread(ctx, s, share) })
	readWithinBudget(ctx, l.budget, trafficStreams, (*trafficStream).wanted, func(f *trafficStream, share *readQuota) { f.readWaiting(ctx, s, share) })
}

func (f *trafficStream) unread() uint64 { return f.stream.last - f.cursor.last }

func (f *trafficStream) wanted() (sequences uint64) {
	for _, r := range f.counter.Wanted() {
		sequences += r.To - r.From
	}
	return sequences
}

func (f *trafficStream) align() {
	s := f.stream
	switch {
	case !f.cursor.known:
		f.cursor = cursor{known: true, last: s.last}
	case f.cursor.recreated(s):
		f.counter.Reset()
		f.cursor = cursor{known: true, last: max(s.first, 1) - 1}
	}
	f.cursor.generation = s.generation()
	f.counter.BeginPoll(time.Now(), f.position())

	consumers := make([]traffic.Consumer, len(f.watchedConsumers))
	for i := range f.watchedConsumers {
		c := &f.watchedConsumers[i]
		consumers[i] = traffic.Consumer{Name: c.name, Filters: c.filters, Lag: signed(c.lag()), Age: c.age.value}
		if waiting := c.waiting(s); !waiting.empty() {
			consumers[i].Waiting = []traffic.Range{rangeOf(waiting)}
		}
	}
	f.counter.SetConsumers(consumers)
}

func rangeOf(s span) traffic.Range { return traffic.Range{From: s.first, To: s.last + 1} }

// waiting is where a consumer's unfinished messages lie. The server does not say which are in flight:
// where some past the floor are settled, the latest deliveries are taken for them.
func (f *watchedConsumer) waiting(s *stream) span {
	first := f.firstUnfinished()
	switch {
	case f.lag() == 0:
		return span{first: 1}
	case f.age.doubt != "" || (s.keepsAcked() && slices.ContainsFunc(f.filters, s.within)):
		first = max(first, f.delivered+1-min(f.delivered, f.inFlight))
	}
	return span{max(first, s.first), s.last}
}

// readLive counts what was published since the last poll, and skips what does not fit.
func (f *trafficStream) readLive(ctx context.Context, s *session, share *readQuota) {
	tail := span{f.cursor.last + 1, f.stream.last}
	if tail.empty() {
		return
	}
	// Where consumers remove messages, every subject is read, so that each gap is known to be a message missed.
	sel := selection{f.stream, f.filter, span{max(tail.first, f.stream.first), tail.last}, share.until}
	if !f.stream.keepsAcked() {
		sel.filter = ""
	}
	gapless := f.stream.within(sel.filter) && !f.stream.mirrors
	now, expected := time.Now(), tail.first
	skipTo := func(sequence uint64) {
		if sequence > expected {
			f.counter.Skip(now, sequence-expected)
			expected = sequence
		}
	}
	next := min(sel.span.first, tail.last+1)
	skipTo(next)
	if f.stream.messages > 0 && share.hasRoom() {
		next, f.readErr = s.scan(ctx, sel, func(m *stored) bool {
			if gapless {
				skipTo(m.sequence)
			}
			expected = m.sequence + 1
			f.counter.Observe(now, 0, m.sequence, &m.Message)
			return share.spend(m)
		})
	}
	f.counter.Cover(rangeOf(span{tail.first, next - 1}))
	if _, disconnected := errors.AsType[*sourceError](f.readErr); disconnected {
		f.cursor.last = next - 1 // The rest is read once the server is back.
		return
	}
	if !gapless {
		expected = next
	}
	skipTo(tail.last + 1)
	f.cursor.last = tail.last
}

// readWaiting fills in the backlog that was there before the start, or that was skipped.
func (f *trafficStream) readWaiting(ctx context.Context, s *session, share *readQuota) {
	for _, wanted := range f.counter.Wanted() {
		if f.readErr != nil || !share.hasRoom() {
			return
		}
		var next uint64
		sel := selection{f.stream, f.filter, span{wanted.From, wanted.To - 1}, share.until}
		next, f.readErr = s.scan(ctx, sel, func(m *stored) bool {
			f.counter.Remember(0, m.sequence, &m.Message)
			return share.spend(m)
		})
		f.counter.Cover(traffic.Range{From: wanted.From, To: next})
		if next < wanted.To {
			return
		}
	}
}

func (f *trafficStream) report(into *collectors.Reading) {
	if f.err == nil {
		counts, backlogs := f.counter.Report(time.Now())
		into.Traffic, into.Backlogs = append(into.Traffic, counts...), append(into.Backlogs, backlogs...)
		into.Streams = append(into.Streams, f.counter.Progress(f.readErr == nil && f.unread() == 0)...)
	} else if problemKind(f.err) == collectors.Missing {
		f.cursor.missing()
	}
	f.stream, f.watchedConsumers = nil, nil
	// Running out of time is a skip like any other.
	if err := cmp.Or(f.err, f.readErr); f.err != nil || (err != nil && !errors.Is(err, errNoAnswer)) {
		for _, watch := range f.watches {
			into.Problems = append(into.Problems, watch.Problem(f.name, problemKind(err), streamProblem(f.name, err)))
		}
	}
}
