package kafka

import (
	"encoding/binary"
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"dlqwatch/internal/message"
)

// batchPrefix is the offset and the length that a batch starts with.
const batchPrefix = 12

// records moves a span over an answer, and yields its committed records. Transaction markers are left out.
// It unpacks one batch at a time, so that stopping early costs little.
func (c *client) records(s *span, answer *kmsg.FetchResponseTopicPartition) iter.Seq[*kgo.Record] {
	return func(yield func(*kgo.Record) bool) {
		part, began := *answer, s.next
		for rest := answer.RecordBatches; len(rest) >= batchPrefix && !s.done(); rest = rest[len(part.RecordBatches):] {
			part.RecordBatches = rest
			if len(answer.AbortedTransactions) == 0 { // otherwise a batch's fate depends on those before it
				part.RecordBatches = rest[:min(len(rest), firstBatchSize(rest))]
			}
			options := kgo.ProcessFetchPartitionOpts{Offset: s.next, IsolationLevel: kgo.ReadCommitted()}
			decoded, next := kgo.ProcessFetchPartition(options, &part, c.decompressor, nil)
			for _, record := range decoded.Records {
				if record.Offset >= s.end {
					break
				}
				if s.next = record.Offset + 1; !yield(record) {
					return
				}
			}
			s.next = min(next, s.end)
			if decoded.Err != nil {
				if s.next == began {
					s.err = fmt.Errorf("%w at offset %d: %w", errUndecodable, s.next, decoded.Err)
				}
				return
			}
		}
	}
}

// firstBatchSize is 0 when there is no batch.
func firstBatchSize(batches []byte) int {
	if len(batches) < batchPrefix {
		return 0
	}
	return batchPrefix + int(binary.BigEndian.Uint32(batches[batchPrefix-4:]))
}

func fill(m *message.Message, record *kgo.Record) {
	m.Key, m.Value, m.Time = record.Key, record.Value, record.Timestamp
	if record.Timestamp.UnixMilli() <= 0 {
		m.Time = time.Time{}
	}
	m.Headers = m.Headers[:0]
	for _, header := range record.Headers {
		m.Headers = append(m.Headers, message.Named{Name: header.Key, Value: header.Value})
	}
}
