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

// bell notices that the DLQs are no longer as the last Collect left them. It keeps a fetch held at each leader,
// in goroutines that outlive a Wait, so that a poll neither queues behind that fetch nor breaks its connection.
type bell struct {
	client  *client
	log     *slog.Logger
	timeout time.Duration
	atlas   *atlas
	rings   chan struct{}
	// reshaped means that the topology has changed.
	reshaped atomic.Bool

	life    context.Context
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

func expectationOf(layout *topology, stores []*store, resolvers map[string]*group) *expectation {
	e := &expectation{layout: layout, resolvers: resolvers, held: map[int32][]extent{}}
	for _, log := range logsOf(stores) {
		if log.err != nil || log.store.denied {
			e.polled = append(e.polled, new(log.extent))
		} else {
			e.held[log.leader()] = append(e.held[log.leader()], log.extent)
		}
	}
	return e
}

func newBell(c *client, plan collectors.Plan) *bell {
	life, end := context.WithCancel(context.Background())
	return &bell{
		client: c, log: plan.Log, timeout: plan.Timeout, atlas: newDLQAtlas(plan), rings: make(chan struct{}, 1),
		life: life, end: end, replaced: make(chan struct{}), listening: map[int32]bool{},
	}
}

func (b *bell) close() {
	b.end()
	b.running.Wait()
}

func (b *bell) expect(e *expectation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.replaced)
	b.expected, b.replaced = e, make(chan struct{})
	drain(b.rings) // whoever rang compares again, with this
}

// silence takes back a ring that the coming Collect answers, and reports whether the topology has changed.
func (b *bell) silence() (reshaped bool) {
	drain(b.rings)
	return b.reshaped.Swap(false)
}

func (b *bell) current() (*expectation, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.expected, b.replaced
}

// ring rings unless a Collect has ended since the comparison was made, and reports whether it did.
func (b *bell) ring(compared *expectation) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if compared != b.expected {
		return false
	}
	signal(b.rings)
	return true
}

func (b *bell) wait(ctx context.Context) {
	b.probing.Do(func() { b.keepRunning(b.probe) })
	b.mu.Lock()
	if b.expected != nil {
		for broker := range b.expected.held {
			if !b.listening[broker] {
				b.listening[broker] = true
				b.keepRunning(func() { b.listen(broker) })
			}
		}
	}
	b.mu.Unlock()
	select {
	case <-b.rings:
	case <-ctx.Done():
	}
}

// keepRunning starts a loop that lasts as long as the bell, and starts it again after a panic. Polls go on meanwhile.
func (b *bell) keepRunning(loop func()) {
	b.running.Go(func() {
		for b.life.Err() == nil && fault.Contain(b.log, loop) != nil {
			deadline.Pause(b.life, b.timeout)
		}
	})
}

// listen holds one fetch after another at a broker.
func (b *bell) listen(broker int32) {
	for b.life.Err() == nil {
		expected, replaced := b.current()
		if expected == nil || len(expected.held[broker]) == 0 {
			await(b.life, replaced)
			continue
		}
		began := time.Now()
		changed, failed := b.hold(expected.held[broker])
		if changed || failed {
			b.ring(expected)
			await(b.life, replaced)
		}
		if !changed {
			// A failure that Collect does not share, or a broker that holds no fetch, must not make this spin.
			deadline.Pause(b.life, time.Until(began.Add(probeInterval/2)))
		}
	}
}

// heldSpan waits at the end of a log.
type heldSpan struct {
	span
	start int64
}

func (b *bell) hold(logs []extent) (changed, failed bool) {
	spans := make([]*heldSpan, len(logs))
	for i, log := range logs {
		spans[i] = &heldSpan{span: span{partition: log.partition, next: log.end, maxBytes: 1}, start: log.start}
	}
	hold := time.Until(collectors.NextBeat(time.Now().Add(probeInterval/2), probeInterval))
	ctx, cancel := context.WithTimeout(b.life, 2*(hold+b.timeout)) // a request gets half
	defer cancel()
	fetch(ctx, b.client.newRound(), spans, fetchLimits{bytes: 1, hold: hold}, func(s *heldSpan, answer *kmsg.FetchResponseTopicPartition) {
		changed = changed || answer.LastStableOffset > s.next || answer.LogStartOffset > s.start
	})
	return changed, slices.ContainsFunc(spans, func(s *heldSpan) bool { return s.err != nil })
}

// probe compares the topics, the resolvers' commits and the partitions that may not be fetched, once a second.
func (b *bell) probe() {
	var answered *expectation
	for deadline.Pause(b.life, time.Until(collectors.NextBeat(time.Now(), probeInterval))) {
		if expected, _ := b.current(); expected != nil && expected != answered && b.differs(expected) && b.ring(expected) {
			answered = expected
		}
	}
}

func (b *bell) differs(expected *expectation) bool {
	ctx, cancel := context.WithTimeout(b.life, b.timeout)
	defer cancel()
	b.atlas.current = expected.layout
	if _, err := b.atlas.look(ctx, b.client); err != nil {
		return false // the held fetches fail too, and say so
	}
	if b.atlas.current != expected.layout {
		b.reshaped.Store(true)
		return true
	}
	r := b.client.newRound()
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
