package kafka

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"
)

const (
	// fewHeads is how many records are simply all fetched in a poll, since choosing among them would save nothing.
	fewHeads = 64
	// longStand is how long a group may stand at an offset before it is fetched in any case. What lies there could be
	// only markers and aborted records, which must not pass for a stall.
	longStand = 30 * time.Second
	// pollsPerSample is how often a topic with lag is fetched from in any case, to see whether its offsets all hold records.
	pollsPerSample = 6
)

// certainty is how much is known of when the record at a head began to wait.
type certainty uint8

const (
	// bounded means that it did not wait before since, which may be 0.
	bounded certainty = iota
	// seenComing means that it came within the tolerance of since, unless the offset holds no record.
	seenComing
	// fetched means that the record was read.
	fetched
)

// head is the first real record at or after an offset where some group stands.
type head struct {
	from int64
	// offset is the record's or, until it is fetched, how far the log is known to hold none.
	offset int64
	// since is when the record began to wait, in Unix milliseconds, as far as certainty says.
	since int64
	// reached is the first poll that found a group here.
	reached int64
	// stamps is what a fetch at or below this offset showed of the log. The first is at or below it, and they rise.
	stamps    []stampAt
	certainty certainty
	wanted    bool // Some group stands here in this poll.
	chosen    bool // It is to be fetched.
}

// stampAt is the timestamp of one record. No later record of the log came before that time.
type stampAt struct{ offset, stamp int64 }

// lagLog is one partition of a watched stream.
type lagLog struct {
	extent
	stream *lagStream
	// lowestCommit is that of the group furthest behind, and at most the end.
	lowestCommit int64
	heads        []head // sorted by from
	// headErr is why some head could not be fetched in this poll.
	headErr error
}

// pollTime is when a poll measured the ends, and how far apart polls are, in milliseconds.
type pollTime struct{ now, interval int64 }

// tolerance is how far the age of a record that has waited since a time may be off.
func (t pollTime) tolerance(since int64) int64 { return max(t.interval, (t.now-since)/ageShare) }

// pins reports whether the polls date a record closely enough. An age may be off either way, so they may be twice the tolerance
// apart, and a broker that makes polls late is not burdened with fetches as well.
func (t pollTime) pins(came arrival) bool {
	return came.present-came.absent <= 2*t.tolerance(came.present)
}

func (l *lagLog) headIndex(from int64) (int, bool) {
	return slices.BinarySearchFunc(l.heads, from, func(h head, from int64) int { return cmp.Compare(h.from, from) })
}

// want notes that a group stands at an offset. A new head takes over the stamps of the one below it.
func (l *lagLog) want(from, now int64) {
	i, known := l.headIndex(from)
	if !known {
		h := head{from: from, offset: from, reached: now}
		if i > 0 {
			h.stamps = l.heads[i-1].stamps
		}
		for len(h.stamps) > 1 && h.stamps[1].offset <= from {
			h.stamps = h.stamps[1:]
		}
		l.heads = slices.Insert(l.heads, i, h)
	}
	l.heads[i].wanted = true
}

func (s subscription) wantHeads(now int64) {
	for i := range s.stream.logs {
		if log := &s.stream.logs[i]; log.err == nil && s.group.err == nil && s.waitingFrom(log) < log.end {
			log.want(s.waitingFrom(log), now)
		}
	}
}

// waitingHead returns the head at which a group waits in a log, or nil where it does not.
func (s subscription) waitingHead(log *lagLog) *head {
	if log.err != nil || s.group.err != nil {
		return nil
	}
	i, known := log.headIndex(s.waitingFrom(log))
	if !known || log.heads[i].offset >= log.end {
		return nil
	}
	return &log.heads[i]
}

// prepare drops the heads that no group stands at, dates the others without a fetch, and counts those that were never fetched.
func (l *lagLog) prepare(t pollTime) (open int) {
	l.heads, l.headErr = slices.DeleteFunc(l.heads, func(h head) bool { return !h.wanted }), nil
	for i := range l.heads {
		h := &l.heads[i]
		if h.wanted, h.chosen = false, false; h.certainty == fetched || h.offset >= l.end {
			continue
		}
		open++
		came := l.stream.ends.arrivalOf(l.id, h.offset, t.interval)
		h.since, h.certainty = came.absent, bounded
		switch {
		case t.pins(came) && h.reached == t.now && !l.stream.hasGaps:
			h.since, h.certainty = max(came.absent, came.present-t.tolerance(came.present)), seenComing
		case len(h.stamps) > 0:
			h.since = max(h.since, min(h.stamps[0].stamp, came.present))
		}
		// Behind a transaction, a lone offset is the marker.
		h.chosen = l.end-h.offset == 1 || t.now-h.reached >= longStand.Milliseconds()
		if h.certainty == seenComing && l.stream.nextSample <= 0 {
			h.chosen, l.stream.nextSample = true, 1 // A fetch that succeeds puts it off further.
		}
	}
	return open
}

// findHeads learns enough about the records at which groups wait to know the worst age of each, until half the time is gone.
// It first fetches the record that may have waited longest for each group, and then those that could still be older than that.
func findHeads(ctx context.Context, r *round, logs []*lagLog, subscriptions []subscription, t pollTime) {
	for _, s := range subscriptions {
		s.wantHeads(t.now)
	}
	open := 0
	for _, l := range logs {
		open += l.prepare(t)
	}
	stop := halfway(ctx)
	switch {
	case open == 0:
	case open <= fewHeads:
		for _, l := range logs {
			for i := range l.heads {
				l.heads[i].chosen = true
			}
		}
		fetchHeads(ctx, r, logs, t, stop)
	default:
		for _, s := range subscriptions {
			if doubtful := s.doubtfulHeads(t); len(doubtful) > 0 {
				slices.MinFunc(doubtful, func(a, b *head) int { return cmp.Compare(a.since, b.since) }).chosen = true
			}
		}
		fetchHeads(ctx, r, logs, t, stop)
		for _, s := range subscriptions {
			for _, h := range s.doubtfulHeads(t) {
				h.chosen = true
			}
		}
		fetchHeads(ctx, r, logs, t, stop)
	}
}

// doubtfulHeads returns the heads of a group that could change its worst age by more than the tolerance.
func (s subscription) doubtfulHeads(t pollTime) (doubtful []*head) {
	oldest := int64(never)
	for i := range s.stream.logs {
		h := s.waitingHead(&s.stream.logs[i])
		if h == nil {
			continue
		}
		// A fetch earlier in this poll may have shown the topic to have gaps.
		if h.certainty == seenComing && s.stream.hasGaps {
			h.since, h.certainty = s.stream.ends.arrivalOf(int32(i), h.offset, t.interval).absent, bounded
		}
		if h.certainty == bounded {
			doubtful = append(doubtful, h)
		} else {
			oldest = min(oldest, h.since)
		}
	}
	return slices.DeleteFunc(doubtful, func(h *head) bool { return !t.couldBeOlder(h.since, oldest) })
}

// never is since when records have waited where none does.
const never = math.MaxInt64

// couldBeOlder reports whether a record that has waited at most since a bound could be older than another by more than the tolerance.
func (t pollTime) couldBeOlder(bound, since int64) bool { return bound < since-t.tolerance(since) }
