package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/tally"
)

// RetentionUnknown is the problem of a DLQ whose retention or size may not be read, so that no rule can warn of a loss.
const RetentionUnknown collectors.ProblemKind = "retention_unknown"

// report drains the tally's events, and says what kept the store from being read in full.
func (s *store) report(ctx context.Context, r *round, resolvers map[string]*group) ([]collectors.DLQ, []collectors.Problem) {
	if s.topic.err != nil {
		return nil, s.tally.Problems(topicTrouble(s.topic))
	}
	status := tally.Status{Retention: s.settings.retention, FillRatio: s.fillRatio(), Partial: s.settings.pending()}
	unread := slices.ContainsFunc(s.logs, func(log *letterLog) bool { return len(log.cursor.unread) > 0 })
	var counted *offsetCount
	if s.denied || s.tally.Overflowed() || unread && s.tally.Full() {
		counted = s.countOffsets(ctx, r)
		status.Count = counted.depth
		if s.denied {
			status.Why = fmt.Sprintf("not authorised to read topic %s, so its depth is counted in offsets: grant Read on it", s.topic.name)
		}
	} else if unread {
		status.Partial = true
	}

	// What retention took waits for the resolvers to be read. A whole reading would write it off as vanished.
	status.Partial = status.Partial || slices.ContainsFunc(s.logs, func(log *letterLog) bool { return log.start > max(0, log.removedBelow) })

	var problems []collectors.Problem
	if i := slices.IndexFunc(s.logs, func(log *letterLog) bool { return log.err != nil }); i >= 0 {
		status.Partial = true
		problems = s.tally.Problems(collectors.Unreadable, partitionTrouble(s.logs[i].partition, s.logs[i].err))
	}
	problems = append(append(problems, s.resolverProblems(resolvers)...), s.retentionProblems()...)

	status.Amend = func(watch *collectors.DLQWatch, dlq *collectors.DLQ) {
		if counted != nil {
			counted.amend(watch, dlq)
		}
		if g := resolvers[watch.ResolvedBy]; g != nil && g.err != nil {
			// Its oldest letter may have been dealt with since.
			dlq.Partial, dlq.OldestAge, dlq.ExpiresIn = true, nil, nil
		}
	}
	dlqs, more := s.tally.Report(time.Now(), status)
	return dlqs, append(problems, more...)
}

func (s *store) resolverProblems(resolvers map[string]*group) (problems []collectors.Problem) {
	for _, watch := range s.tally.Watches() {
		g := resolvers[watch.ResolvedBy]
		if g == nil {
			continue
		}
		if g.err != nil {
			problems = append(problems, watch.Problem(s.topic.name, collectors.Unreadable, groupTrouble(g)))
			continue
		}
		if i := slices.IndexFunc(s.logs, func(log *letterLog) bool { return s.void[g.name].at(log.id) != noCommit }); i >= 0 {
			problems = append(problems, watch.Problem(s.topic.name, collectors.AheadOfStream, aheadTrouble(g.name, s.logs[i].partition)))
		}
	}
	return problems
}

func (s *store) retentionProblems() []collectors.Problem {
	var detail string
	switch {
	case !s.settings.known && isDenied(s.settings.err):
		detail = fmt.Sprintf("not authorised to read the settings of topic %s, so expiry cannot be foreseen: grant DescribeConfigs on it", s.topic.name)
	case !s.settings.known:
		detail = fmt.Sprintf("the settings of topic %s: %v", s.topic.name, s.settings.err)
	case s.settings.maxBytes > 0 && !s.sized():
		detail = fmt.Sprintf("topic %s has `retention.bytes`, but its size cannot be read: grant Describe on the cluster", s.topic.name)
	default:
		return nil
	}
	return s.tally.Problems(RetentionUnknown, detail)
}

// fillRatio is how much of the size limit the pending letters take, in the fullest partition.
// Handled letters do not count: retention drops them first, and that is no loss.
func (s *store) fillRatio() *float64 {
	if s.settings.maxBytes == 0 || !s.sized() {
		return nil
	}
	var fullest float64
	for _, log := range s.logs {
		if log.end > log.start {
			pending := float64(log.end-log.floor()) / float64(log.end-log.start)
			fullest = max(fullest, pending*float64(log.bytes)/float64(s.settings.maxBytes))
		}
	}
	return &fullest
}

func (s *store) pendingOffsets() (offsets int64) {
	for _, log := range s.logs {
		offsets += log.end - log.floor()
	}
	return offsets
}
