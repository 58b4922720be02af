package kafka

import (
	"time"

	"dlqwatch/collectors/internal/progress"
)

// recentAge is the most that is reported for a record that had to be fetched and could not be.
const recentAge = 30 * time.Second

// groupLag is how far one group is behind in one topic.
type groupLag struct {
	lag, expired int64
	// oldest is when the oldest of the dated records began to wait, and bound the earliest that any other can have begun.
	// Both are Unix milliseconds, or never.
	oldest, bound int64
	partial       bool
	// uncommitted and ahead are a partition in that state, if any is.
	uncommitted, ahead *lagLog
	positions          []progress.Position
}

// waitingFrom is the first offset that the group has not finished, and at most the end.
func (s subscription) waitingFrom(log *lagLog) int64 {
	from := max(s.commits.at(log.id), log.start)
	// A share group's start offset is stored late, so the record there may long be acknowledged.
	if unfinished := s.shareLags.at(log.id); unfinished != noCommit {
		from = max(from, log.end-unfinished)
	}
	return min(from, log.end)
}

// sumLag sums up a subscription's partitions. It builds the positions in scratch.
func (s subscription) sumLag(delay time.Duration, scratch []progress.Position) groupLag {
	result := groupLag{oldest: never, bound: never, positions: scratch[:0]}
	notDue := s.stream.notDue[delay]
	for i := range s.stream.logs {
		log := &s.stream.logs[i]
		if log.err != nil {
			result.partial = true
			continue
		}
		commit := s.commits.at(log.id)
		position := progress.Position{Partition: log.id, Next: commit, Uncommitted: commit == noCommit}
		if commit > log.high {
			// Such a commit is no position: when the group is reset from there, it has not been rewound.
			result.ahead, position.Uncommitted = log, true
		}
		if commit != noCommit && commit < log.end {
			result.expired += max(0, log.start-commit)
		}
		if first := s.waitingHead(log); first != nil {
			lag := log.end - first.offset
			if notDue != nil {
				lag = min(lag, notDue[i]-first.offset)
			}
			position.Waiting = result.add(lag, first)
		}
		if position.Waiting && commit == noCommit {
			result.uncommitted = log
		}
		result.positions = append(result.positions, position)
	}
	return result
}

// add counts one partition's lag, and reports whether there is any.
func (s *groupLag) add(lag int64, first *head) bool {
	s.lag += max(0, lag)
	// A record that is not yet due counts towards the age too: it may be the one that spared the others a fetch.
	if first.certainty == bounded {
		s.bound = min(s.bound, first.since)
	} else {
		s.oldest = min(s.oldest, first.since)
	}
	return lag > 0
}

// age is nil when a record that could not be fetched may be the oldest, unless that record is recent in any case.
func (s *groupLag) age(t pollTime, delay time.Duration) *time.Duration {
	since := s.oldest
	switch {
	case s.lag == 0 && s.ahead != nil: // Past the end is not caught up.
		return nil
	case s.lag == 0:
		return new(time.Duration)
	case t.couldBeOlder(s.bound, s.oldest):
		if since = s.bound; t.now-since > recentAge.Milliseconds() {
			return nil
		}
	}
	return new(max(0, time.Duration(t.now-since)*time.Millisecond-delay))
}
