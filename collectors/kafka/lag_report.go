package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/progress"
)

// lagReport turns one poll into a reading.
type lagReport struct {
	now        time.Time
	time       pollTime
	from, next collectors.Checkpoint
	reading    collectors.Reading
	positions  groupPositions
	// metadataSuspect means that something was found which a change of topology would explain.
	metadataSuspect bool

	accounted map[listing]bool
	scratch   []progress.Position
}

// listing is one consumer that one entry lists, or with no name, all of them.
type listing struct {
	watch *collectors.StreamWatch
	name  string
}

func newLagReport(from collectors.Checkpoint, streams int) *lagReport {
	return &lagReport{
		from:      from,
		next:      make(collectors.Checkpoint, len(from)),
		reading:   collectors.Reading{Consumers: make([]collectors.Consumer, 0, max(len(from), streams))},
		positions: groupPositions{},
		accounted: map[listing]bool{},
	}
}

// cut keeps the same subscriptions from poll to poll, and flags the streams of the others.
func (r *lagReport) cut(all []subscription, limit int) []subscription {
	slices.SortFunc(all, func(a, b subscription) int {
		return cmp.Or(strings.Compare(a.stream.topic.name, b.stream.topic.name), strings.Compare(a.group.name, b.group.name))
	})
	detail := fmt.Sprintf("the source has more than %d pairs of group and topic, and the rest are not watched: "+
		"use `exclude_consumers`, or raise `limits.consumers`", limit)
	flagged := map[collectors.Problem]bool{}
	for _, s := range all[limit:] {
		r.account(s)
		for _, watch := range s.watches {
			if problem := watch.Problem(s.stream.topic.name, collectors.OverLimit, detail); !flagged[problem] {
				flagged[problem] = true
				r.reading.Problems = append(r.reading.Problems, problem)
			}
		}
	}
	return all[:limit]
}

// account notes that a group was found for the entries that list it, and reports whether any does.
func (r *lagReport) account(s subscription) (configured bool) {
	for _, watch := range s.stream.watches {
		if watch.Lists(s.group.name) {
			r.accounted[listing{watch, s.group.name}], configured = true, true
		}
	}
	return configured
}

func (r *lagReport) addSubscription(s subscription) {
	name, key := s.stream.topic.name, progress.Key(s.stream.topic.name, s.group.name)
	configured := r.account(s)
	if s.group.err != nil || s.stream.topic.err != nil {
		if stored := r.from[key]; stored != nil {
			r.next[key] = stored
		}
		if s.group.err != nil {
			r.flag(s, collectors.Unreadable, groupTrouble(s.group))
		}
		return
	}
	var members *int
	if s.group.members != nil {
		members = new(s.group.members[name])
	}
	delay := s.watches[0].Delay
	at := s.sumLag(delay, r.scratch)
	seen := progress.Observation{Life: s.stream.topic.idHash(), Active: configured || s.group.members[name] > 0, Positions: at.positions}
	moved, entry := progress.Advance(r.from[key], seen, r.now)
	r.next[key], r.scratch = entry, at.positions
	r.metadataSuspect = r.metadataSuspect || moved.Rewound || at.ahead != nil || len(s.commits) > len(s.stream.logs)
	r.flagCommits(s, at)
	throwaway := throwawayGroup.MatchString(s.group.name)
	if !at.partial && (configured || !throwaway) && slices.ContainsFunc(s.watches, (*collectors.StreamWatch).ReadsTraffic) {
		r.positions.add(s, at, r.time)
	}

	for _, watch := range s.watches {
		if watch.Delay != delay {
			delay, at = watch.Delay, s.sumLag(watch.Delay, r.scratch)
		}
		own := moved
		own.Dormant = moved.Dormant || throwaway && !watch.Lists(s.group.name)
		if watch.Matching == collectors.ForRecovery {
			position := s.position(watch.Family)
			position.Idle, position.Dormant = position.Idle && s.sumLag(0, nil).lag == 0, own.Dormant
			r.reading.Positions = append(r.reading.Positions, position)
		}
		r.reading.Consumers = append(r.reading.Consumers, collectors.Consumer{
			ConsumerID: collectors.ConsumerID{Family: watch.Family, Stream: watch.Label(name), Consumer: s.group.name},
			Partial:    at.partial,
			Lag:        at.lag,
			Age:        at.age(r.time, delay),
			Members:    members,
			Expired:    at.expired,
			Progress:   own,
		})
	}
}

func (r *lagReport) flagCommits(s subscription, at groupLag) {
	if at.uncommitted != nil {
		r.flag(s, collectors.Uncommitted, fmt.Sprintf(
			"group %q has no commit in partition %d of topic %s, so its lag there counts from the start of the log",
			s.group.name, at.uncommitted.id, s.stream.topic.name))
	}
	if at.ahead != nil {
		r.flag(s, collectors.AheadOfStream, aheadTrouble(s.group.name, at.ahead.partition))
	}
}

func (r *lagReport) flag(s subscription, kind collectors.ProblemKind, detail string) {
	for _, watch := range s.watches {
		r.reading.Problems = append(r.reading.Problems, watch.ConsumerProblem(s.stream.topic.name, s.group.name, kind, detail))
	}
}

// addStream flags a topic that could not be read in full. unlisted is why some groups may be unknown.
func (r *lagReport) addStream(s *lagStream, unlisted error) {
	kind, detail := s.trouble()
	r.metadataSuspect = r.metadataSuspect || kind == collectors.Unreadable && s.topic.err == nil ||
		slices.ContainsFunc(s.logs, func(l lagLog) bool { return isOutOfRange(l.headErr) })
	for _, watch := range s.watches {
		if s.topic.err != nil {
			r.accounted[listing{watch: watch}] = true
		}
		switch {
		case !kind.Blinds() && unlisted != nil && len(watch.Consumers) == 0:
			r.reading.Problems = append(r.reading.Problems, watch.Problem(s.topic.name, collectors.Unreadable, "list the groups: "+unlisted.Error()))
		case kind != "":
			r.reading.Problems = append(r.reading.Problems, watch.Problem(s.topic.name, kind, detail))
		}
	}
}

// trouble returns the worst problem of a stream, or no kind.
func (s *lagStream) trouble() (kind collectors.ProblemKind, detail string) {
	if s.topic.err != nil {
		return topicTrouble(s.topic)
	}
	for i := range s.logs {
		log := &s.logs[i]
		if log.err != nil {
			return collectors.Unreadable, partitionTrouble(log.partition, log.err)
		}
		if log.headErr != nil && !isOutOfRange(log.headErr) && kind == "" {
			kind, detail = collectors.Approximate, "lag is known only in offsets: "+partitionTrouble(log.partition, log.headErr)
			if errors.Is(log.headErr, errThrottled) {
				kind = Throttled
			}
		}
	}
	return kind, detail
}

// addAbsent flags the listed consumers that use none of their entry's topics, and patterns that match too many.
func (r *lagReport) addAbsent(plan collectors.Plan, layout *topology) {
	r.reading.Problems = append(r.reading.Problems, overLimitProblems(plan, layout)...)
	for i := range plan.Streams {
		watch := &plan.Streams[i]
		for _, consumer := range watch.Consumers {
			if r.accounted[listing{watch, consumer.Name}] || r.accounted[listing{watch: watch}] {
				continue
			}
			detail := fmt.Sprintf("group %q has neither commits nor members on this stream: it never ran, was deleted, or its commits expired", consumer.Name)
			r.reading.Problems = append(r.reading.Problems, watch.ConsumerProblem(watch.Name(), consumer.Name, collectors.Missing, detail))
		}
	}
}

// keepUnread carries over the entries of topics that exist but are not described, for which a broker hides the commits too.
func (r *lagReport) keepUnread(streams map[string]*lagStream) {
	for name, s := range streams {
		if s.topic.err == nil {
			continue
		}
		if kind, _ := topicTrouble(s.topic); kind == collectors.Missing {
			continue
		}
		for key, entry := range r.from {
			if strings.HasPrefix(key, progress.Key(name, "")) {
				r.next[key] = entry
			}
		}
	}
}
