package jetstream

import (
	"context"
	"errors"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/deadline"
)

const (
	// maxReplayLookups is how many messages of one stream a poll asks for. The others wait for a later poll.
	maxReplayLookups = 4096
	// replayLookupShare is the part of a poll's remaining time that they may use.
	replayLookupShare = 0.25
)

// findStoredReplays asks which awaited messages a stream with holes still has, since a consumer also moves past one
// that was deleted before it got it. It comes after the consumers have been read, and is nil where there is no such doubt.
func (l *lagLane) findStoredReplays(ctx context.Context, s *session, w *watchedStream) map[uint64]bool {
	if l.recovery == nil || w.stream.holes == 0 {
		return nil
	}
	var furthest uint64
	for i := range w.watchedConsumers {
		furthest = max(furthest, w.watchedConsumers[i].passed(w.stream).To)
	}
	var sequences []uint64
	for _, watch := range w.watches {
		if watch.Matching == collectors.ForRecovery {
			sequences = append(sequences, l.recovery.Awaited(l.source, collectors.StreamID{Family: watch.Family, Store: w.name})...)
		}
	}
	slices.Sort(sequences)
	sequences = slices.DeleteFunc(slices.Compact(sequences), func(sequence uint64) bool { return sequence >= furthest })

	leaderOnly := *w.stream
	leaderOnly.allowsDirect = false // A replica may still hold what was deleted.
	lookups := make([]lookup, min(len(sequences), maxReplayLookups))
	for i := range lookups {
		lookups[i] = lookup{stream: &leaderOnly, sequence: sequences[i]}
	}
	ctx, cancel := deadline.Share(ctx, replayLookupShare)
	defer cancel()
	found := make(map[uint64]bool, len(lookups))
	s.getAll(ctx, lookups, func(i int, _ *stored, err error) {
		if err == nil || errors.Is(err, errNoMessage) {
			found[sequences[i]] = err == nil
		}
	})
	return found
}
