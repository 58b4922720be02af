package kafka

import (
	"context"
	"slices"
	"time"

	"dlqwatch/internal/message"
	"dlqwatch/internal/tally"
)

const (
	// sliceWork is how much one Collect reads, in letters plus KiB: about 10 ms, after which new letters are looked for.
	sliceWork = 8000
	// longestSlice is how many times that it may read where the brokers are far, and looking costs more than reading.
	longestSlice    = 4
	leastFetchBytes = 32 << 10
)

// letterSpan is one stretch that is being read.
type letterSpan struct {
	span
	of      *letterLog
	stretch stretch
}

// read works through a slice of what is unread, and reports whether more could be read at once.
// looking is how long it took to find out what is unread.
func (l *letterLane) read(ctx context.Context, r *round, stores []*store, looking time.Duration) (more bool) {
	for _, s := range stores {
		if s.tally.Overflowed() && s.pendingOffsets() < int64(l.plan.Limits.PendingLetters/2) {
			s.forget()
		}
		s.askForNewest()
	}
	work, began, stop := 0, time.Now(), halfway(ctx)
	for logs := logsOf(stores); ; {
		spans := nextSpans(logs)
		enough := work >= longestSlice*sliceWork || work >= sliceWork && time.Since(began) >= looking
		if len(spans) == 0 || enough || time.Now().After(stop) {
			return len(spans) > 0
		}
		work += l.readOnce(ctx, r, spans)
	}
}

// readOnce moves spans on by one fetch, and returns the work that it was.
func (l *letterLane) readOnce(ctx context.Context, r *round, spans []*letterSpan) (work int) {
	now, share := time.Now(), min(brokerFetchBytes, l.fetchBytes/len(byLeader(spans)))
	bytes := readSome(ctx, r, spans, int32(share), func(s *letterSpan, offset int64, m *message.Message) {
		work++
		s.of.store.tally.Add(now, tally.Letter{At: s.of.position(offset), Message: m, Novelty: s.stretch.novelty})
	})
	work += bytes >> 10
	if work > 0 && slices.ContainsFunc(spans, func(s *letterSpan) bool { return !s.done() }) {
		// It grows by steps, because the bytes may be those of a large batch of which little was wanted.
		l.fetchBytes = max(leastFetchBytes, min(2*l.fetchBytes, bytes*sliceWork/work))
	}
	for _, s := range spans {
		s.of.cursor.advance(s.stretch.from, s.next)
		if isDenied(s.err) {
			s.of.store.setDenied(true)
		} else {
			s.of.err = s.err
		}
	}
	return work
}

// nextSpans returns only the most urgent, because a broker fills its answer with the partitions that come first.
func nextSpans(logs []*letterLog) (spans []*letterSpan) {
	most := bulk
	for _, log := range logs {
		if log.err != nil || log.store.denied {
			continue
		}
		s, found := log.cursor.pick(log.store.tally.Full())
		if !found || s.urgency() < most {
			continue
		}
		if s.urgency() > most {
			most, spans = s.urgency(), nil
		}
		spans = append(spans, &letterSpan{span: span{partition: log.partition, next: s.from, end: s.to}, of: log, stretch: s})
	}
	sortShortestFirst(spans)
	return spans
}

// urgency is how likely a stretch is to hold a letter that has not paged yet.
type urgency int

const (
	bulk urgency = iota
	tailOfBulk
	justWritten
)

func (s stretch) urgency() urgency {
	switch {
	case s.to-s.from > 2*tailOffsets:
		return bulk
	case s.novelty == tally.Fresh:
		return justWritten
	default:
		return tailOfBulk
	}
}
