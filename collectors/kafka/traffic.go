package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/traffic"
	"dlqwatch/internal/message"
)

// RegistryDown is the problem of a stream whose versions or fields come from a schema registry that does not answer.
const RegistryDown collectors.ProblemKind = "registry_down"

// trafficLane follows each topic that has an envelope, with one reader however many families share it.
// It goes on from the stored position of each log, and without one starts at the end.
type trafficLane struct {
	client    *client
	plan      collectors.Plan // with only the entries whose traffic is read
	index     watchIndex      // with the retry entries, which plan lacks
	metadata  *metadataCache
	positions *positionCache
	budget    *traffic.Budget
	reserve   int // the part of the budget that is kept for live records

	layout *topology // what topics and logs were built for
	topics map[string]*trafficTopic
	logs   []*trafficLog
}

// trafficTopic is one topic whose traffic is read.
type trafficTopic struct {
	topic   *topic
	watches []collectors.StreamWatch
	counts  *traffic.Stream
	idHash  uint64
	logs    []*trafficLog
	// origin is where reading starts in the partitions that turn up next.
	origin offsetQuery
	// readable means that the last fetch was allowed.
	readable bool
	// held means that reading waits for the lag lane to say which groups use the topic.
	held bool
}

// trafficLog is one partition of a trafficTopic.
type trafficLog struct {
	extent
	parent *trafficTopic
	// origin is where next is put, until placed.
	origin offsetQuery
	placed bool
	next   int64
	// resumeEnd is the first end that was measured. The records below it were published while nothing read them.
	resumeEnd int64
	measured  bool
	// goal is an end that next has not reached, and goalAt when it was measured.
	goal   int64
	goalAt time.Time
}

func newTrafficLane(c *client, plan collectors.Plan, positions *positionCache) *trafficLane {
	index := newWatchIndex(plan.Streams)
	plan = plan.ForTraffic()
	budget := traffic.NewBudget(plan.Limits.TrafficBytesPerSecond, plan.PollInterval)
	return &trafficLane{
		client: c, plan: plan, index: index, metadata: newMetadataCache(streamTargets(plan.Streams), plan.Limits.Streams),
		positions: positions, budget: budget, reserve: budget.Left(time.Now()) / 2,
	}
}

// Wait implements collectors.Watcher. It probes and holds no fetch, so that a busy topic is read in batches.
func (l *trafficLane) Wait(ctx context.Context) {
	interval := time.Duration(pollsPerRequest(len(l.logs))) * probeInterval
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.positions.moved:
			return
		case <-time.After(time.Until(collectors.NextBeat(time.Now(), interval))):
		}
		// A request that is cut short costs its connection, and the next poll is near.
		if deadline, bounded := ctx.Deadline(); bounded && time.Until(deadline) < probeInterval/2 {
			continue
		}
		if endsMoved(ctx, l.client.newRound(), l.logs) {
			return
		}
	}
}

// Collect implements collectors.Collector.
func (l *trafficLane) Collect(ctx context.Context, from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint, error) {
	if _, err := l.metadata.refresh(ctx, l.client); err != nil {
		return collectors.Reading{}, from, err
	}
	l.arrange(l.metadata.current, from)
	positions, published := l.positions.read() // before the ends, so that nothing waits past them
	r := l.client.newRound()
	l.measure(ctx, r)
	for _, f := range l.topics {
		f.counts.SetConsumers(positions[identityOf(f.topic)])
		f.counts.SetResuming(f.resuming())
		f.held = !published && f.resuming() && f.needsSubscriptions()
		if f.counts.Rebuilding() {
			f.counts.BeginPoll(time.Now(), f.position())
		}
	}
	stop := time.Now().Add(min(trafficSlice, time.Until(halfway(ctx))))
	more := l.readLive(ctx, r, stop) || l.reread(ctx, r, stop) || l.readBacklog(ctx, r, stop)
	l.checkRights(ctx, r)

	reading := l.report()
	reading.CatchingUp, reading.Awaiting = more, !published
	return reading, l.checkpoint(from), nil
}

// arrange follows a change of topology. What turns up after the first look is new, and is read from its start.
func (l *trafficLane) arrange(layout *topology, from collectors.Checkpoint) {
	if layout == l.layout {
		return
	}
	now := time.Now()
	origin := lastStable
	if l.layout != nil {
		// A pattern also starts to match an old topic when the right to describe it is granted.
		origin = firstSince(now.Add(-collectors.YoungLetter))
	}
	topics := make(map[string]*trafficTopic, len(layout.topics))
	l.logs = nil
	for _, t := range layout.topics {
		f := l.topics[t.name]
		if f == nil {
			own := l.plan
			if own.Streams = l.index.reading(t.name); len(own.Streams) == 0 {
				continue
			}
			f = &trafficTopic{watches: own.Streams, counts: traffic.New(own, t.name, from, now), origin: origin}
			f.restore(from, t.name)
		}
		f.follow(t)
		if topics[t.name] = f; t.err == nil {
			l.logs = append(l.logs, f.logs...)
		}
	}
	l.layout, l.topics = layout, topics
}

func (f *trafficTopic) follow(t *topic) {
	f.topic = t
	if t.err != nil {
		if errors.Is(t.err, kerr.UnknownTopicOrPartition) {
			if f.origin = logStart; f.idHash == 0 { // without ids, nothing else will show that it is another when it returns
				f.beginAnew()
			}
		}
		return
	}
	if f.idHash != 0 && t.idHash() != 0 && f.idHash != t.idHash() || len(f.logs) > len(t.leaders) {
		f.beginAnew()
	}
	for len(f.logs) < len(t.leaders) {
		f.logs = append(f.logs, &trafficLog{parent: f, origin: f.origin})
	}
	for i, log := range f.logs {
		log.partition = t.partition(i)
	}
	f.idHash, f.origin = t.idHash(), logStart
}

func (f *trafficTopic) beginAnew() {
	f.counts.Reset()
	f.logs = nil
}

// measure finds the ends, and where reading starts in the logs that are new.
func (l *trafficLane) measure(ctx context.Context, r *round) {
	measureEnds(ctx, r, l.logs)
	unplaced := map[offsetQuery][]*trafficLog{}
	for _, log := range l.logs {
		if log.err == nil && !log.measured {
			log.resumeEnd, log.measured = log.end, true
		}
		switch {
		case log.err != nil:
		case log.placed && log.end < log.next: // truncated
			log.parent.counts.Reset()
			log.next, log.goal, log.resumeEnd = log.end, log.end, 0
		case log.placed:
		case log.origin == lastStable:
			log.next, log.placed = log.end, true
		default:
			unplaced[log.origin] = append(unplaced[log.origin], log)
		}
	}
	for origin, logs := range unplaced {
		listOffsets(ctx, r, logs, origin, func(log *trafficLog, first listed) {
			log.next, log.placed, log.err = log.end, first.err == nil, first.err
			if first.offset >= 0 {
				log.next = min(first.offset, log.end)
			}
		})
	}
}

func (l *trafficLane) report() (reading collectors.Reading) {
	now := time.Now()
	for _, t := range l.layout.topics {
		f := l.topics[t.name]
		if f == nil {
			continue
		}
		kind, detail := f.trouble()
		if t.err == nil {
			f.counts.SetResuming(f.resuming())
			counted, backlogs := f.counts.Report(now)
			reading.Traffic, reading.Backlogs = append(reading.Traffic, counted...), append(reading.Backlogs, backlogs...)
			reading.Streams = append(reading.Streams, f.counts.Progress(!slices.ContainsFunc(f.logs, (*trafficLog).isBehind))...)
			if kind != "" {
				l.metadata.invalidate()
			}
		}
		for _, watch := range f.watches {
			if kind != "" {
				reading.Problems = append(reading.Problems, watch.Problem(t.name, kind, detail))
			}
			if err := l.client.schemas.Err(); err != nil && (watch.Envelope.Version.Reads(message.InRegistry) || f.counts.NeedsRegistry()) {
				reading.Problems = append(reading.Problems, watch.Problem(t.name, RegistryDown, "records with new schemas lack their version and fields: "+err.Error()))
			}
		}
	}
	reading.Problems = append(reading.Problems, overLimitProblems(l.plan, l.layout)...)
	return reading
}

func (l *trafficLog) isBehind() bool { return l.err != nil || !l.placed || l.next < l.end }

// trouble returns what keeps a part of the topic from being read, or no kind.
func (f *trafficTopic) trouble() (kind collectors.ProblemKind, detail string) {
	if f.topic.err != nil {
		return topicTrouble(f.topic)
	}
	if i := slices.IndexFunc(f.logs, func(log *trafficLog) bool { return log.err != nil }); i >= 0 {
		return partitionProblem(f.logs[i].partition, f.logs[i].err)
	}
	return "", ""
}
