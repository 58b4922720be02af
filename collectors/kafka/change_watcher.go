package kafka

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"dlqwatch/collectors"
	"dlqwatch/internal/deadline"
	"dlqwatch/internal/fault"
)

// probeInterval is how long a fetch is held, and how often the things that no fetch shows are asked for.
const probeInterval = time.Second

// changeWatcher notices that the DLQs are no longer as the last Collect left them. It keeps a fetch held at each leader,
// in goroutines that outlive a Wait, so that a poll neither queues behind that fetch nor breaks its connection.
type changeWatcher struct {
	client   *client
	log      *slog.Logger
	timeout  time.Duration
	metadata atomic.Pointer[metadataCache]
	changed  chan struct{}
	// topologyChanged tells the next Collect that its metadata is out of date.
	topologyChanged atomic.Bool

	ctx     context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	probing sync.Once

	mu       sync.Mutex
	expected *expectation // nil while the cluster is down
	// replaced is closed when expected is.
	replaced  chan struct{}
	listening map[int32]bool
}

// expectation is what a Collect saw. It is never changed.
type expectation struct {
	layout    *topology
	resolvers map[string]*group
	held      map[int32][]extent // by leader
	// polled is the partitions that may not be fetched.
	polled []*extent
}

func expectationOf(layout *topology, topics []*dlqTopic, resolvers map[string]*group) *expectation {
	e := &expectation{layout: layout, resolvers: resolvers, held: map[int32][]extent{}}
	for _, log := range logsOf(topics) {
		if log.err != nil || log.parent.denied {
			e.polled = append(e.polled, new(log.extent))
		} else {
			e.held[log.leader()] = append(e.held[log.leader()], log.extent)
		}
	}
	return e
}

func newChangeWatcher(c *client, plan collectors.Plan) *changeWatcher {
	ctx, end := context.WithCancel(context.Background())
	w := &changeWatcher{
		client: c, log: plan.Log, timeout: plan.Timeout, changed: make(chan struct{}, 1),
		ctx: ctx, end: end, replaced: make(chan struct{}), listening: map[int32]bool{},
	}
	w.metadata.Store(newDLQMetadata(plan))
	return w
}

// replan compares nothing until a Collect has seen the topics of the new plan.
func (w *changeWatcher) replan(plan collectors.Plan) {
	w.expect(nil)
	w.metadata.Store(newDLQMetadata(plan))
}

func (w *changeWatcher) close() {
	w.end()
	w.running.Wait()
}

func (w *changeWatcher) expect(e *expectation) {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.replaced)
	w.expected, w.replaced = e, make(chan struct{})
	drain(w.changed) // Whoever found a change compares again, with the new expectation.
}

// acknowledge drops a notification that the coming Collect makes needless, and reports whether the topology has changed.
func (w *changeWatcher) acknowledge() (topologyChanged bool) {
	drain(w.changed)
	return w.topologyChanged.Swap(false)
}

func (w *changeWatcher) current() (*expectation, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.expected, w.replaced
}

// notify wakes Wait unless a Collect has ended since the comparison was made, and reports whether it did.
func (w *changeWatcher) notify(compared *expectation) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if compared != w.expected {
		return false
	}
	signal(w.changed)
	return true
}

func (w *changeWatcher) wait(ctx context.Context) {
	w.probing.Do(func() { w.keepRunning(w.probe) })
	w.mu.Lock()
	if w.expected != nil {
		for broker := range w.expected.held {
			if !w.listening[broker] {
				w.listening[broker] = true
				w.keepRunning(func() { w.listen(broker) })
			}
		}
	}
	w.mu.Unlock()
	select {
	case <-w.changed:
	case <-ctx.Done():
	}
}

// keepRunning starts a loop that lasts as long as the changeWatcher, and starts it again after a panic. Polls go on meanwhile.
func (w *changeWatcher) keepRunning(loop func()) {
	w.running.Go(func() {
		for w.ctx.Err() == nil && fault.Contain(w.log, loop) != nil {
			deadline.Pause(w.ctx, w.timeout)
		}
	})
}

// listen holds one fetch after another at a broker.
func (w *changeWatcher) listen(broker int32) {
	for w.ctx.Err() == nil {
		expected, replaced := w.current()
		if expected == nil || len(expected.held[broker]) == 0 {
			await(w.ctx, replaced)
			continue
		}
		began := time.Now()
		outcome := w.hold(expected.held[broker])
		if outcome != logsUnchanged {
			w.notify(expected)
			await(w.ctx, replaced)
		}
		if outcome != logsChanged {
			// A failure that Collect does not share, or a broker that holds no fetch, must not make this spin.
			deadline.Pause(w.ctx, time.Until(began.Add(probeInterval/2)))
		}
	}
}

// heldSpan waits at the end of a log.
type heldSpan struct {
	span
	start int64
}

// holdOutcome is how a held fetch ended.
type holdOutcome int

const (
	logsUnchanged holdOutcome = iota
	logsChanged
	fetchFailed
)

// hold fetches at the end of some logs of one broker, which answers when a record comes or the time is up.
func (w *changeWatcher) hold(logs []extent) (outcome holdOutcome) {
	spans := make([]*heldSpan, len(logs))
	for i, log := range logs {
		spans[i] = &heldSpan{span: span{partition: log.partition, next: log.end, maxBytes: 1}, start: log.start}
	}
	hold := time.Until(collectors.NextBeat(time.Now().Add(probeInterval/2), probeInterval))
	ctx, cancel := context.WithTimeout(w.ctx, 2*(hold+w.timeout)) // ask gives a request half of the time.
	defer cancel()
	fetch(ctx, w.client.newRound(), spans, fetchLimits{bytes: 1, hold: hold}, func(s *heldSpan, answer *kmsg.FetchResponseTopicPartition) {
		if answer.LastStableOffset > s.next || answer.LogStartOffset > s.start {
			outcome = logsChanged
		}
	})
	if outcome == logsUnchanged && slices.ContainsFunc(spans, func(s *heldSpan) bool { return s.err != nil }) {
		return fetchFailed
	}
	return outcome
}

// probe compares the topics, the resolvers' commits and the partitions that may not be fetched, once a second.
func (w *changeWatcher) probe() {
	var answered *expectation
	for deadline.Pause(w.ctx, time.Until(collectors.NextBeat(time.Now(), probeInterval))) {
		if expected, _ := w.current(); expected != nil && expected != answered && w.differs(expected) && w.notify(expected) {
			answered = expected
		}
	}
}

func (w *changeWatcher) differs(expected *expectation) bool {
	ctx, cancel := context.WithTimeout(w.ctx, w.timeout)
	defer cancel()
	metadata := w.metadata.Load()
	metadata.current = expected.layout
	if _, err := metadata.refresh(ctx, w.client); err != nil {
		return false // The held fetches fail too, and report that.
	}
	if metadata.current != expected.layout {
		w.topologyChanged.Store(true)
		return true
	}
	r := w.client.newRound()
	return expected.commitsDiffer(ctx, r) || endsMoved(ctx, r, expected.polled)
}

// commitsDiffer asks the coordinators that Collect found, and looks for one only where it found none.
func (e *expectation) commitsDiffer(ctx context.Context, r *round) bool {
	var (
		groups    []*group
		unlocated []string
	)
	for name, g := range e.resolvers {
		switch {
		case g.err != nil:
		case g.coordinator == noBroker:
			unlocated = append(unlocated, name)
		default:
			groups = append(groups, &group{name: name, coordinator: g.coordinator})
		}
	}
	groups = append(groups, r.locate(ctx, e.layout.brokers, unlocated)...)
	r.fetchCommits(ctx, groups)
	return slices.ContainsFunc(groups, func(g *group) bool {
		return g.err == nil && slices.ContainsFunc(e.layout.topics, func(t *topic) bool {
			return !slices.Equal(g.commits[t.name], e.resolvers[g.name].commits[t.name])
		})
	})
}
