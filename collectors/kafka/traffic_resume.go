package kafka

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/traffic"
	"dlqwatch/internal/message"
)

// patternEntry names the entry of a checkpoint that says when a pattern was last watched. No topic starts with a slash.
func patternEntry(watch *collectors.StreamWatch) string { return "/pattern/" + watch.Pattern.String() }

// checkpoint returns the position of each topic and what its checks remember.
func (l *trafficLane) checkpoint(last collectors.Checkpoint) collectors.Checkpoint {
	next := make(collectors.Checkpoint, len(last))
	for _, f := range l.topics {
		if len(f.logs) > 0 || f.origin == logStart {
			f.counts.Save(next, f.position())
		}
	}
	// The time is coarse, so that an idle source seldom writes.
	watched := binary.AppendVarint(nil, time.Now().Truncate(collectors.YoungLetter).Unix())
	for i := range l.plan.Streams {
		if watch := &l.plan.Streams[i]; watch.Pattern != nil {
			next[patternEntry(watch)] = watched
		}
	}
	return next
}

func (f *trafficTopic) position() traffic.Position {
	at := traffic.Position{Generation: f.idHash, Partitions: len(f.logs), Next: make(map[int32]uint64, len(f.logs))}
	for i, log := range f.logs {
		if log.placed {
			at.Next[int32(i)] = unsigned(log.next)
		}
	}
	return at
}

// restore puts a topic where the checkpoint left it. One that is not in there, although its pattern was watched,
// has turned up since, and is read from that time.
func (f *trafficTopic) restore(from collectors.Checkpoint, name string) {
	at, stored := traffic.StoredPosition(from, name)
	if !stored {
		for i := range f.watches {
			if watch := &f.watches[i]; watch.Pattern != nil && f.origin == lastStable {
				if seconds, size := binary.Varint(from[patternEntry(watch)]); size > 0 {
					f.origin = firstSince(time.Unix(seconds, 0))
				}
			}
		}
		return
	}
	f.idHash, f.origin = at.Generation, logStart
	for i := range at.Partitions {
		next, placed := at.Next[int32(i)]
		f.logs = append(f.logs, &trafficLog{parent: f, origin: lastStable, placed: placed, next: int64(next)})
	}
}

// resuming reports whether records that were published before a partition was first measured are still to be counted.
// A partition that cannot be read is left out, since it is reported as a problem.
func (f *trafficTopic) resuming() bool {
	return slices.ContainsFunc(f.logs, func(log *trafficLog) bool { return log.err == nil && log.next < log.resumeEnd })
}

// needsSubscriptions reports whether a version mismatch depends on which groups use the topic.
func (f *trafficTopic) needsSubscriptions() bool {
	return slices.ContainsFunc(f.watches, func(w collectors.StreamWatch) bool {
		return w.Pattern != nil && slices.ContainsFunc(w.Consumers, func(c collectors.ConsumerWatch) bool { return len(c.Versions) > 0 })
	})
}

// reread reads for the checks that are being rebuilt, with the budget that is to spare.
// It reports whether time ran out first.
func (l *trafficLane) reread(ctx context.Context, r *round, stop time.Time) (more bool) {
	for failed := map[*trafficLog]bool{}; ; {
		now := time.Now()
		spans, spare := l.rereadSpans(now, failed), l.budget.Left(now)-l.reserve
		if len(spans) == 0 || spare <= 0 {
			return false
		}
		if now.After(stop) {
			return true
		}
		l.budget.Spend(now, readSome(ctx, r, spans, int32(min(spare, brokerFetchBytes)), func(s *trafficSpan, offset int64, m *message.Message) {
			s.of.parent.counts.Reread(now, s.id, unsigned(offset), m)
		}))
		var trimmed []*trafficSpan
		for _, s := range spans {
			s.of.parent.counts.RereadUpTo(s.id, unsigned(s.next))
			if failed[s.of] = s.err != nil; isOutOfRange(s.err) {
				trimmed = append(trimmed, s)
			}
		}
		listOffsets(ctx, r, trimmed, logStart, func(s *trafficSpan, start listed) {
			if start.err == nil && start.offset > s.next {
				s.next, s.err = min(start.offset, s.end), nil
			}
		})
		for _, s := range trimmed {
			if failed[s.of] = s.err != nil; s.err == nil {
				s.of.parent.counts.RereadIncomplete(now, s.id)
				s.of.parent.counts.RereadUpTo(s.id, unsigned(s.next))
			}
		}
	}
}

func (l *trafficLane) rereadSpans(now time.Time, failed map[*trafficLog]bool) (spans []*trafficSpan) {
	for _, f := range l.topics {
		if f.topic.err != nil || !f.counts.Rebuilding() {
			continue
		}
		for _, wanted := range f.counts.Rereads(now, f.position()) {
			if log := f.logs[wanted.Partition]; log.err == nil && !failed[log] {
				spans = append(spans, log.span(int64(wanted.From), int64(wanted.To)))
			}
		}
	}
	sortShortestFirst(spans)
	return spans
}
