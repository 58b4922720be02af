package kafka

import (
	"context"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/tally"
)

// offsetCount describes a store by its offsets alone, for when its letters may not be read or are too many to remember.
type offsetCount struct {
	store *store
	// firsts has, for each `ignore_before`, the first record from then on in each partition.
	firsts map[time.Time][]listed
}

func (s *store) countOffsets(ctx context.Context, r *round) *offsetCount {
	count := &offsetCount{store: s, firsts: map[time.Time][]listed{}}
	for _, watch := range s.tally.Watches() {
		if count.firsts[watch.IgnoreBefore] == nil {
			count.firsts[watch.IgnoreBefore] = s.findFirsts(ctx, r, watch.IgnoreBefore)
		}
	}
	if s.denied {
		count.countArrivals(ctx, r)
	}
	return count
}

// findFirsts gives the end for a partition with no record since the time.
func (s *store) findFirsts(ctx context.Context, r *round, since time.Time) []listed {
	firsts := make([]listed, len(s.logs))
	listOffsets(ctx, r, s.logs, firstSince(since), func(log *letterLog, first listed) {
		if log.err == nil {
			log.err = first.err
		}
		if first.offset < 0 {
			first = listed{offset: log.end}
		}
		firsts[log.id] = first
	})
	return firsts
}

func (c *offsetCount) countArrivals(ctx context.Context, r *round) {
	s := c.store
	var young []listed
	if slices.ContainsFunc(s.logs, func(log *letterLog) bool {
		return slices.ContainsFunc(log.cursor.unread, func(u stretch) bool { return u.novelty == tally.Found })
	}) {
		young = s.findFirsts(ctx, r, time.Now().Add(-tally.YoungLetter))
	}
	for _, log := range s.logs {
		if log.err != nil {
			continue
		}
		for _, uncounted := range log.cursor.demote() {
			for _, watch := range s.tally.Watches() {
				from := uncounted.from
				if uncounted.novelty == tally.Found {
					from = max(from, young[log.id].offset, c.pendingFrom(log, watch))
				}
				if from < uncounted.to {
					s.tally.AddUnread(unsigned(uncounted.to-from), func(w *collectors.DLQWatch) bool { return w == watch })
				}
			}
		}
	}
}

func (c *offsetCount) pendingFrom(log *letterLog, watch *collectors.DLQWatch) int64 {
	from := log.pendingFrom(watch.ResolvedBy)
	if !watch.IgnoreBefore.IsZero() {
		from = max(from, min(log.end, c.firsts[watch.IgnoreBefore][log.id].offset))
	}
	return from
}

// depth is an upper bound: it includes transaction markers, gaps, and the letters of other families.
func (c *offsetCount) depth(watch *collectors.DLQWatch) (offsets int64) {
	for _, log := range c.store.logs {
		if log.err == nil {
			offsets += log.end - c.pendingFrom(log, watch)
		}
	}
	return offsets
}

// amend gives the oldest letter's age where the broker can tell it, which is when no resolver has passed the first record.
func (c *offsetCount) amend(watch *collectors.DLQWatch, dlq *collectors.DLQ) {
	if dlq.Pending == 0 || watch.Family == collectors.Unassigned {
		return
	}
	dlq.OldestAge, dlq.ExpiresIn = nil, nil
	var age time.Duration
	for _, log := range c.store.logs {
		first, from := c.firsts[watch.IgnoreBefore][log.id], c.pendingFrom(log, watch)
		if log.err != nil || from == log.end {
			continue
		}
		if first.offset < from || first.stamp <= 0 {
			return
		}
		age = max(age, time.Since(time.UnixMilli(first.stamp)))
	}
	dlq.OldestAge = &age
	if retention := c.store.settings.retention; retention > 0 {
		dlq.ExpiresIn = new(max(0, retention-age))
	}
}
