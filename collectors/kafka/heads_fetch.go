package kafka

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	firstHeadBytes = 1 << 10
	headGrowth     = 8
	// readAheadBytes is fetched at least for a group that moves through records whose coming the polls did not see.
	// A broker's cost is in each partition of a fetch more than in the bytes, and the stamps in them spare the next fetches.
	readAheadBytes = 8 << 10
	// keptStamps is how many stamps of one answer a head keeps.
	keptStamps = 16
	// headFetchBytes bounds the answers that are in memory at one time.
	headFetchBytes = 6 << 20
)

// headSearch reads one log for its heads, the lowest first.
type headSearch struct {
	span
	of     *lagLog
	sought []*head
}

// fetchHeads fetches the chosen heads until a time. The rest wait for the next poll.
func fetchHeads(ctx context.Context, r *round, logs []*lagLog, t pollTime, stop time.Time) {
	var stamps []stampAt
	for searches := headSearches(logs); len(searches) > 0 && time.Now().Before(stop); {
		batch := searches[:fitting(searches)]
		moved := false
		fetch(ctx, r, batch, fetchLimits{bytes: headFetchBytes, hold: lateRecordWait}, func(s *headSearch, answer *kmsg.FetchResponseTopicPartition) {
			stamps = s.of.stream.learnFrom(answer.RecordBatches, s.next, stamps[:0])
			moved = s.take(r, answer, stamps, t) || moved
		})
		if !moved {
			giveUp(batch)
		}
		for _, s := range batch {
			s.of.headErr = s.err
		}
		searches = unfinished(searches)
	}
}

// headSearches leaves out the logs that have failed in this poll.
func headSearches(logs []*lagLog) []*headSearch {
	var searches []*headSearch
	for _, l := range logs {
		var sought []*head
		size := l.stream.headBytes()
		for i := range l.heads {
			if h := &l.heads[i]; h.chosen && h.certainty != fetched && h.offset < l.end && l.headErr == nil {
				if sought = append(sought, h); len(h.stamps) == 1 {
					size = max(size, readAheadBytes)
				}
			}
		}
		if len(sought) > 0 {
			slices.SortFunc(sought, func(a, b *head) int { return cmp.Compare(a.offset, b.offset) })
			wanted := span{partition: l.partition, next: sought[0].offset, end: l.end, maxBytes: size}
			searches = append(searches, &headSearch{span: wanted, of: l, sought: sought})
		}
	}
	return searches
}

// fitting is how many searches go into one fetch, so that none is crowded out by the limit on the whole.
func fitting(searches []*headSearch) int {
	room := int32(headFetchBytes)
	for i, s := range searches {
		if room -= s.maxBytes; room < 0 {
			return i
		}
	}
	return len(searches)
}

// take dates the heads that an answer holds, and reports whether it held anything. stamps are those of its batches.
func (s *headSearch) take(r *round, answer *kmsg.FetchResponseTopicPartition, stamps []stampAt, t pollTime) bool {
	before := s.next
	for record := range r.records(&s.span, answer) {
		for len(s.sought) > 0 && s.sought[0].offset <= record.Offset {
			s.sought[0].date(record, s.of, stamps, t)
			s.sought = s.sought[1:]
		}
		if len(s.sought) == 0 {
			s.next = s.end
			return true
		}
	}
	if s.sought[0].offset <= s.next { // The batch did not fit, or there are only markers and aborted records so far.
		s.maxBytes = min(s.maxBytes*headGrowth, partitionFetchBytes)
	}
	for _, h := range s.sought {
		if h.offset < s.next {
			h.offset, h.certainty = s.next, bounded
		}
	}
	s.next = s.sought[0].offset
	return s.next > before
}

// date takes the record's stamp, held within the time in which the polls saw it come.
// Where they leave that time wide open, it keeps the stamps that follow, for the heads that the group moves on to.
func (h *head) date(record *kgo.Record, log *lagLog, following []stampAt, t pollTime) {
	came, stamp := log.stream.ends.arrivalOf(log.id, record.Offset, t.interval), record.Timestamp.UnixMilli()
	h.certainty, h.offset, h.stamps = fetched, record.Offset, nil
	if stamp <= 0 || stamp > t.now {
		h.since = came.present
		return
	}
	h.since = max(stamp, came.absent)
	if log.topic.idHash() != 0 { // Without an id, what the polls saw there may have been an earlier topic of that name.
		h.since = min(h.since, came.present)
	}
	if t.pins(came) {
		return
	}
	kept := append(make([]stampAt, 0, keptStamps), stampAt{h.from, stamp})
	for _, next := range following {
		last := kept[len(kept)-1].stamp
		if next.offset > record.Offset && next.stamp > last+t.tolerance(last)/2 && next.stamp <= t.now && len(kept) < keptStamps {
			kept = append(kept, next)
		}
	}
	h.stamps = slices.Clone(kept)
}

// learnFrom reads the headers of the batches that were fetched from an offset: how large they are, and whether the topic has
// offsets without a record. It appends the first stamp of each batch.
func (s *lagStream) learnFrom(batches []byte, from int64, stamps []stampAt) []stampAt {
	if size := firstBatchSize(batches); size > 0 {
		s.batchBytes = max(size, s.batchBytes-s.batchBytes/16)
	}
	var batch kmsg.RecordBatch
	for ; batch.ReadFrom(batches) == nil && batch.Magic == 2; batches = batches[firstBatchSize(batches):] {
		s.hasGaps = s.hasGaps || batch.Attributes&transactionalBit != 0 || batch.FirstOffset > from || batch.NumRecords <= batch.LastOffsetDelta
		s.nextSample = pollsPerSample
		from = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
		if batch.Attributes&appendTimeBit != 0 {
			stamps = append(stamps, stampAt{batch.FirstOffset, batch.MaxTimestamp})
		} else if batch.Attributes&deleteHorizonBit == 0 {
			stamps = append(stamps, stampAt{batch.FirstOffset, batch.FirstTimestamp})
		}
	}
	return stamps
}

// headBytes is a fetch limit that most of the topic's batches fit in.
func (s *lagStream) headBytes() int32 {
	if s.batchBytes == 0 {
		return firstHeadBytes
	}
	return int32(min(s.batchBytes+s.batchBytes/2, partitionFetchBytes))
}
