package kafka

import (
	"context"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/progress"
)

// lagLane measures how far the groups are behind on the watched streams.
type lagLane struct {
	client    *client
	plan      collectors.Plan
	metadata  *metadataCache
	groups    groupSelector
	positions *positionCache
	clock     func() time.Time

	layout  *topology // what streams and logs were built for
	streams map[string]*lagStream
	logs    []*lagLog
}

// lagStream is one watched topic.
type lagStream struct {
	topic   *topic
	watches []*collectors.StreamWatch
	logs    []lagLog
	ends    endHistory
	// hasGaps is set once a fetch has shown offsets that hold no record, as transactions and compaction leave them.
	hasGaps bool
	// nextSample counts down the polls until a record is fetched although it was seen to come.
	nextSample int
	// batchBytes follows the size of the topic's larger batches.
	batchBytes int
	// notDue has, for each delay, the first offset in each partition that is still meant to wait.
	notDue map[time.Duration][]int64
}

// subscription is one group on one topic.
type subscription struct {
	stream    *lagStream
	group     *group
	commits   commits
	shareLags commits
	watches   []*collectors.StreamWatch // those that report it
}

func newLagLane(c *client, plan collectors.Plan, positions *positionCache) *lagLane {
	lane := &lagLane{client: c, plan: plan, positions: positions, clock: time.Now}
	lane.metadata = newMetadataCache(streamTargets(plan.Streams), plan.Limits.Streams)
	lane.groups = groupSelector{configured: map[string]bool{}, unrelated: map[string]unrelatedGroup{}}
	for _, watch := range plan.Streams {
		lane.groups.discovers = lane.groups.discovers || len(watch.Consumers) == 0
		for _, consumer := range watch.Consumers {
			lane.groups.configured[consumer.Name] = true
		}
	}
	return lane
}

func streamTargets(watches []collectors.StreamWatch) []collectors.Target {
	targets := make([]collectors.Target, len(watches))
	for i := range watches {
		targets[i] = watches[i].Target
	}
	return targets
}

// Collect implements collectors.Collector.
func (l *lagLane) Collect(ctx context.Context, from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint, error) {
	if l.groups.related == nil {
		l.metadata.watchedBefore, l.groups.related = namesIn(from)
	}
	r := l.client.newRound()
	for {
		fresh, err := l.metadata.refresh(ctx, l.client)
		if err != nil {
			l.positions.publish(nil)
			return collectors.Reading{}, from, err
		}
		l.arrange(l.metadata.current, from)
		report := l.poll(ctx, r, from, fresh)
		// A moved leader or a recreated topic must not pass for an outage or a rewind.
		if report.metadataSuspect {
			l.metadata.invalidate()
		}
		if fresh || !report.metadataSuspect {
			l.positions.publish(report.positions)
			return report.reading, report.next, nil
		}
	}
}

// namesIn returns the topics and the groups that a checkpoint has entries for.
func namesIn(stored collectors.Checkpoint) (topics []string, groups map[string]bool) {
	groups = map[string]bool{}
	prefix, _, _ := strings.Cut(progress.Key("", ""), "/")
	for key := range stored {
		if parts := strings.SplitN(key, "/", 3); len(parts) == 3 && parts[0] == prefix { // a topic's name has no slash
			topics, groups[parts[2]] = append(topics, parts[1]), true
		}
	}
	return topics, groups
}

// arrange follows a change of topology, and keeps what is known of the topics that live on.
func (l *lagLane) arrange(layout *topology, from collectors.Checkpoint) {
	if layout == l.layout {
		return
	}
	index := newWatchIndex(l.plan.Streams)
	streams := make(map[string]*lagStream, len(layout.topics))
	l.logs = nil
	for _, t := range layout.topics {
		s := l.streams[t.name]
		if s == nil || !s.topic.growsInto(t) {
			s = &lagStream{watches: index.covering(t.name), ends: loadEnds(from, t.name)}
			clear(l.groups.unrelated)
		}
		s.topic = t
		s.logs = append(s.logs, make([]lagLog, len(t.leaders)-len(s.logs))...)
		for i := range s.logs {
			s.logs[i].partition, s.logs[i].stream = t.partition(i), s
			l.logs = append(l.logs, &s.logs[i])
		}
		streams[t.name] = s
	}
	l.layout, l.streams = layout, streams
}

// poll reads commits before ends, so that a consumer that moves in between is never ahead or falsely caught up.
func (l *lagLane) poll(ctx context.Context, r *round, from collectors.Checkpoint, freshMetadata bool) *lagReport {
	report := newLagReport(from, len(l.streams))
	subscriptions := l.subscriptions(l.groups.choose(ctx, r, l.layout.brokers), from)
	if limit := l.plan.Limits.Consumers; len(subscriptions) > limit {
		subscriptions = report.cut(subscriptions, limit)
	}
	report.now = l.clock()
	report.time = pollTime{now: report.now.UnixMilli(), interval: l.plan.PollInterval.Milliseconds()}
	measureEnds(ctx, r, l.logs)
	behind, ahead := l.outliers(subscriptions, freshMetadata)
	measureStarts(ctx, r, behind)
	measureHighs(ctx, r, ahead)
	l.measureDelays(ctx, r, report.now)

	for _, s := range l.streams {
		s.noteEnds(report.time.now)
	}
	storeEnds(report.next, l.streams, report.time.now)
	findHeads(ctx, r, l.logs, subscriptions, report.time)

	for _, s := range subscriptions {
		report.addSubscription(s)
	}
	for _, t := range l.layout.topics {
		report.addStream(l.streams[t.name], l.groups.unlisted)
	}
	report.addAbsent(l.plan, l.layout)
	report.keepUnread(l.streams)
	return report
}

// subscriptions pairs groups with the watched topics that they use. A group that could not be read
// is paired with those that it was last seen on, or is listed for.
func (l *lagLane) subscriptions(groups []*group, from collectors.Checkpoint) []subscription {
	var all []subscription
	for _, g := range groups {
		before := len(all)
		for _, s := range l.streamsOf(g, from) {
			if watches := reporting(s.watches, g.name); len(watches) > 0 {
				all = append(all, subscription{stream: s, group: g, commits: g.commits[s.topic.name], shareLags: g.shareLags[s.topic.name], watches: watches})
			}
		}
		l.groups.note(g, len(all) > before)
	}
	return all
}

func (l *lagLane) streamsOf(g *group, from collectors.Checkpoint) (streams []*lagStream) {
	if g.err != nil {
		if !l.groups.related[g.name] && !l.groups.configured[g.name] {
			return nil
		}
		for name, s := range l.streams {
			if from[progress.Key(name, g.name)] != nil || slices.ContainsFunc(s.watches, func(w *collectors.StreamWatch) bool { return w.Lists(g.name) }) {
				streams = append(streams, s)
			}
		}
		return streams
	}
	for name := range g.commits {
		if s := l.streams[name]; s != nil {
			streams = append(streams, s)
		}
	}
	for name := range g.members {
		if s := l.streams[name]; s != nil && g.commits[name] == nil {
			streams = append(streams, s)
		}
	}
	return streams
}

// noteEnds adds this poll to the history, which begins anew with each life of the topic. A topic that has an id keeps
// its history while it is missing, since a broker that has just started may not know of it yet.
func (s *lagStream) noteEnds(now int64) {
	s.nextSample--
	life := s.ends.life
	if s.topic.err == nil {
		life = s.topic.idHash()
	}
	if life == 0 && s.topic.missing() {
		s.ends = endHistory{}
		return
	}
	if life != s.ends.life || s.ends.outdatedBy(s.logs, now) {
		s.ends = endHistory{life: life}
		for i := range s.logs {
			s.logs[i].heads = nil
		}
	}
	s.ends.add(s.logs, now)
}

// outliers returns the logs whose start is needed because some group stands before the end, and those in which one stands
// past the end. A start seldom moves, so it is read only as often as the metadata, and when a group is further back than before.
func (l *lagLane) outliers(subscriptions []subscription, freshMetadata bool) (behind, ahead []*lagLog) {
	byStream := map[*lagStream][]commits{}
	for _, s := range subscriptions {
		byStream[s.stream] = append(byStream[s.stream], s.commits)
	}
	for _, stream := range l.streams {
		positions := byStream[stream]
		for i := range stream.logs {
			log := &stream.logs[i]
			if log.err != nil {
				continue
			}
			lowest, highest := log.end, log.end
			for _, c := range positions {
				lowest, highest = min(lowest, c.at(log.id)), max(highest, c.at(log.id))
			}
			if lowest < log.end && (freshMetadata || lowest < log.lowestCommit) {
				behind = append(behind, log)
			}
			if highest > log.end {
				ahead = append(ahead, log)
			}
			log.lowestCommit = lowest
		}
	}
	return behind, ahead
}

// measureDelays finds where the records of retry topics stop being due.
func (l *lagLane) measureDelays(ctx context.Context, r *round, now time.Time) {
	byDelay := map[time.Duration][]*lagLog{}
	for _, s := range l.streams {
		s.notDue = nil
		for _, watch := range s.watches {
			if watch.Delay == 0 || s.notDue[watch.Delay] != nil {
				continue
			}
			if s.notDue == nil {
				s.notDue = map[time.Duration][]int64{}
			}
			s.notDue[watch.Delay] = make([]int64, len(s.logs))
			for i := range s.logs {
				byDelay[watch.Delay] = append(byDelay[watch.Delay], &s.logs[i])
			}
		}
	}
	for delay, logs := range byDelay {
		listOffsets(ctx, r, logs, firstSince(now.Add(-delay)), func(log *lagLog, a listed) {
			if log.err == nil {
				log.err = a.err
			}
			if a.offset < 0 {
				a.offset = log.end
			}
			log.stream.notDue[delay][log.id] = a.offset
		})
	}
}
