package kafka

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"dlqwatch/internal/fault"
	"dlqwatch/internal/message"
)

// haul is one fetch of live traffic. The next is asked for before this one is counted, so that the brokers
// and the counting do not wait for each other.
type haul struct {
	spans   []*feedSpan
	answers map[*feedSpan]*kmsg.FetchResponseTopicPartition
	bytes   int
}

// startHaul returns a function that waits for the haul.
func startHaul(ctx context.Context, r *round, spans []*feedSpan, budget int) func() haul {
	sortShortestFirst(spans)
	h := haul{spans: spans, answers: map[*feedSpan]*kmsg.FetchResponseTopicPartition{}}
	var hauling fault.Group
	hauling.Go(func() {
		limits := fetchLimits{bytes: int32(min(budget, brokerFetchBytes)), hold: lateRecordWait}
		h.bytes = fetch(ctx, r, spans, limits, func(s *feedSpan, answer *kmsg.FetchResponseTopicPartition) { h.answers[s] = answer })
	})
	return func() haul {
		hauling.Wait()
		return h
	}
}

// fits reports whether the logs stand where they were expected to.
func (h haul) fits() bool {
	return !slices.ContainsFunc(h.spans, func(s *feedSpan) bool { return s.of.err != nil || s.of.next != s.next })
}

// following returns what should be left after the haul, going by the batches' headers, or nil after any trouble.
func (h haul) following() (spans []*feedSpan) {
	if h.bytes == 0 {
		return nil
	}
	for _, s := range h.spans {
		if s.err != nil {
			return nil
		}
		next := s.next
		if answer := h.answers[s]; answer != nil {
			next = max(next, endOfBatches(answer.RecordBatches))
		}
		if next < s.end {
			spans = append(spans, s.of.span(next, s.end))
		}
	}
	return spans
}

// endOfBatches is the offset after the last whole batch, or 0.
func endOfBatches(batches []byte) (end int64) {
	const lastDeltaAt = 23
	for size := firstBatchSize(batches); lastDeltaAt+4 <= size && size <= len(batches); size = firstBatchSize(batches) {
		end = int64(binary.BigEndian.Uint64(batches)) + int64(binary.BigEndian.Uint32(batches[lastDeltaAt:])) + 1
		batches = batches[size:]
	}
	return end
}

func (h haul) count(r *round, now time.Time) {
	m, moved := message.Message{Schemas: r.schemas}, false
	for _, s := range h.spans {
		if answer := h.answers[s]; answer != nil {
			moved = r.visit(&s.span, answer, &m, func(offset int64) { s.of.feed.counts.Observe(now, s.id, unsigned(offset), &m) }) || moved
		}
	}
	if !moved {
		giveUp(h.spans)
	}
}
