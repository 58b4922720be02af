package kafka

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"time"

	"dlqwatch/collectors"
)

// patternPrefix starts the checkpoint entries that say a pattern has been tried, so that a topic it matches later is new.
const patternPrefix = "kafka/pattern/"

// letterLane reads the DLQ topics and reports what it finds to the ledger. A changeWatcher says when there is more.
type letterLane struct {
	client   *client
	plan     collectors.Plan
	metadata *metadataCache
	changes  *changeWatcher

	// topics has the topics whose books are open. It is nil until the cluster has first answered.
	topics map[string]*dlqTopic
	// recheckAt is when settings, rights and compaction are next looked at.
	recheckAt time.Time
	// fetchBytes is what one fetch may bring from all brokers together. It follows how densely letters are packed.
	fetchBytes int
	// backlogBrokers is how many brokers one fetch of a backlog asks. Each sends at least a whole batch, however few bytes were asked for.
	backlogBrokers int
	// backlogPutOff means that the last Collect stopped before a backlog, to report newer letters at once. The next one does not, so that the backlog is read too.
	backlogPutOff bool
}

func newLetterLane(c *client, plan collectors.Plan, changes *changeWatcher) *letterLane {
	return &letterLane{client: c, plan: plan, metadata: newDLQMetadata(plan), changes: changes, fetchBytes: leastFetchBytes, backlogBrokers: 1}
}

func newDLQMetadata(plan collectors.Plan) *metadataCache {
	var targets []collectors.Target
	for i := range plan.DLQs {
		if !plan.DLQs[i].Elsewhere || plan.Unassigned {
			targets = append(targets, plan.DLQs[i].Target)
		}
	}
	return newMetadataCache(targets, plan.Limits.Streams)
}

// Replan implements collectors.Replanner.
func (l *letterLane) Replan(plan collectors.Plan, changed func(string) bool) {
	before := l.metadata
	l.plan, l.metadata = plan, newDLQMetadata(plan)
	l.metadata.current = before.current // It has the topics that patterns have matched, which must not go unnoticed.
	maps.DeleteFunc(l.topics, func(name string, _ *dlqTopic) bool { return changed(name) })
	l.changes.replan(plan)
}

// Wait implements collectors.Watcher.
func (l *letterLane) Wait(ctx context.Context) { l.changes.wait(ctx) }

// Collect implements collectors.Collector.
func (l *letterLane) Collect(ctx context.Context, from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint, error) {
	began, r := time.Now(), l.client.newRound()
	if l.changes.acknowledge() {
		l.metadata.invalidate()
	}
	present, err := l.findTopics(ctx, r, from)
	if err != nil {
		l.changes.expect(nil)
		return collectors.Reading{}, from, err
	}
	layout := l.metadata.current

	// A topic's settings say what took the letters that have left it, so they are read before it is first measured.
	newcomers := slices.DeleteFunc(slices.Clone(present), func(d *dlqTopic) bool { return d.settings.asked() })
	readSettings(ctx, r, newcomers)
	resolvers := measureTopics(ctx, r, layout.brokers, present)
	catchingUp := l.read(ctx, r, present, time.Since(began))
	l.recheckTopics(ctx, r, present, newcomers)

	for _, d := range present {
		d.describe(ctx, r, resolvers)
		d.saveMemo()
	}
	if slices.ContainsFunc(logsOf(present), func(log *letterLog) bool { return log.err != nil }) {
		l.metadata.invalidate()
	}
	l.changes.expect(expectationOf(layout, present, resolvers))

	next := collectors.Checkpoint{} // The entries of state format 1 are left out: the books have taken them over.
	for _, target := range l.metadata.patterns {
		next[patternPrefix+target.Pattern.String()] = []byte{1}
	}
	problems := slices.Concat(l.patternProblems(layout), resolverProblems(present, resolvers))
	return collectors.Reading{CatchingUp: catchingUp, Problems: problems}, next, nil
}

// findTopics follows the cluster's metadata, and returns the topics that can be read. The books of the others are told why not.
func (l *letterLane) findTopics(ctx context.Context, r *round, from collectors.Checkpoint) (present []*dlqTopic, _ error) {
	if l.topics == nil {
		l.metadata.watchedBefore = slices.Concat(l.plan.Ledger.Stores(), namesAfter(bookmarkPrefix, from))
	}
	if _, err := l.metadata.refresh(ctx, l.client); err != nil {
		return nil, err
	}
	layout := l.metadata.current
	l.openTopics(layout, from)
	for _, name := range slices.Sorted(maps.Keys(l.topics)) {
		d, t := l.topics[name], layout.find(name)
		if t == nil && layout.overLimit {
			continue // It may only have been crowded out.
		}
		if d.topic = t; t == nil {
			d.topic = missingTopic(name)
		}
		d.checkIdentity(ctx, r, layout.brokers)
		switch {
		case d.topic.err == nil:
			d.followPartitions()
			present = append(present, d)
		case t == nil && d.memo.Partitions == 0: // Only a pattern matched it, so nobody expects it back.
			d.book.Close()
			delete(l.topics, name)
		default:
			d.book.Trouble(topicTrouble(d.topic))
		}
		if d.topic.err != nil && d.memo.Partitions > 0 {
			l.metadata.invalidate()
		}
	}
	return present, nil
}

// openTopics opens the book of each topic in the layout and, the first time, of each that an earlier run watched.
func (l *letterLane) openTopics(layout *topology, from collectors.Checkpoint) {
	if l.topics == nil {
		l.topics = map[string]*dlqTopic{}
		for _, name := range l.metadata.watchedBefore {
			if l.topics[name] == nil && l.metadata.covers(name) {
				l.topics[name] = l.openTopic(name, from, false)
			}
		}
	}
	var tried []*regexp.Regexp
	for _, t := range layout.topics {
		if l.topics[t.name] != nil {
			continue
		}
		if tried == nil {
			tried = triedPatterns(from)
		}
		isNew := slices.ContainsFunc(tried, func(pattern *regexp.Regexp) bool { return pattern.MatchString(t.name) })
		l.topics[t.name] = l.openTopic(t.name, from, isNew)
	}
}

// triedPatterns returns the patterns of the last poll, which may have run under another configuration.
func triedPatterns(from collectors.Checkpoint) (patterns []*regexp.Regexp) {
	for _, text := range namesAfter(patternPrefix, from) {
		if pattern, err := regexp.Compile(text); err == nil {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func logsOf(topics []*dlqTopic) (logs []*letterLog) {
	for _, d := range topics {
		logs = append(logs, d.logs...)
	}
	return logs
}

// measureTopics reads the logs' starts, the resolvers' commits and the logs' ends, and reports them. In that order, a resolver
// that moves meanwhile is never falsely caught up, and what it deletes once handled never passes for expired.
func measureTopics(ctx context.Context, r *round, brokers []int32, topics []*dlqTopic) map[string]*group {
	var names []string
	for _, d := range topics {
		names = append(names, d.resolvers...)
	}
	slices.Sort(names)
	logs := logsOf(topics)
	listOffsets(ctx, r, logs, logStart, func(log *letterLog, start listed) {
		log.removed = collectors.Range{}
		if log.err = start.err; start.err == nil {
			log.start = start.offset
		}
	})
	resolvers := r.readResolvers(ctx, brokers, slices.Compact(names))
	logs = slices.DeleteFunc(logs, func(log *letterLog) bool { return log.err != nil })
	measureEnds(ctx, r, logs)
	measureHighs(ctx, r, slices.DeleteFunc(slices.Clone(logs), func(log *letterLog) bool { return !log.passedByAny(resolvers) }))
	for _, log := range logs {
		if log.err == nil {
			log.checkLength(ctx, r, brokers)
		}
		if log.err == nil {
			log.start = min(log.start, log.end)
			log.report(resolvers)
		}
	}
	return resolvers
}

func (r *round) readResolvers(ctx context.Context, brokers []int32, names []string) map[string]*group {
	groups := r.findResolvers(ctx, brokers, names)
	byName := make(map[string]*group, len(groups))
	for _, g := range groups {
		byName[g.name] = g
	}
	return byName
}

// passedByAny reports whether one of the topic's resolvers has committed past the log's end.
func (l *letterLog) passedByAny(resolvers map[string]*group) bool {
	return l.err == nil && slices.ContainsFunc(l.parent.resolvers, func(name string) bool {
		return resolvers[name].commits[l.topic.name].at(l.id) > l.end
	})
}
