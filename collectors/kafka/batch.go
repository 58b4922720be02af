package kafka

import (
	"hash/crc32"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Where a batch keeps its format and what its checksum covers, and the bits of its attributes.
const (
	magicAt          = 16
	checkedFrom      = 21
	codecBits        = 0b0000_0111
	appendTimeBit    = 0b0000_1000
	transactionalBit = 0b0001_0000
	controlBit       = 0b0010_0000
	deleteHorizonBit = 0b0100_0000 // Compaction has put another time in the place of the first stamp.
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// plainBatch reads a sound batch of ordinary records in place. franz-go allocates each record and the name of each header,
// so it is left with the batches that are anything else. With franz-go alone, a message in the traffic benchmark takes
// 7 more allocations and a quarter more CPU: 2.7 times as much as a bare consumer, in place of 2.1.
type plainBatch struct {
	header kmsg.RecordBatch
	rest   []byte
	left   int32
	record kgo.Record
}

// open reports whether raw is one whole plain batch.
func (b *plainBatch) open(raw []byte, decompressor kgo.Decompressor) bool {
	h := &b.header
	if len(raw) <= checkedFrom || raw[magicAt] != 2 || h.ReadFrom(raw) != nil || h.Attributes&controlBit != 0 || h.NumRecords <= 0 ||
		int32(crc32.Checksum(raw[checkedFrom:], castagnoli)) != h.CRC {
		return false
	}
	b.rest, b.left = h.Records, h.NumRecords
	var err error
	if codec := kgo.CompressionCodecType(h.Attributes & codecBits); codec != kgo.CodecNone {
		b.rest, err = decompressor.Decompress(h.Records, codec)
	}
	return err == nil
}

// next overwrites record. It reports false after the last one, and at one that is malformed.
func (b *plainBatch) next() bool {
	outer := kbin.Reader{Src: b.rest}
	in := kbin.Reader{Src: outer.VarintBytes()}
	r := &b.record
	in.Int8() // a record's attributes are unused
	stamp := b.header.FirstTimestamp + in.Varlong()
	if b.header.Attributes&appendTimeBit != 0 {
		stamp = b.header.MaxTimestamp
	}
	r.Timestamp, r.Offset = time.UnixMilli(stamp), b.header.FirstOffset+int64(in.Varint())
	r.Key, r.Value, r.Headers = in.VarintBytes(), in.VarintBytes(), r.Headers[:0]
	for n := in.VarintArrayLen(); n > 0 && in.Ok(); n-- {
		name := in.VarintBytes() // nothing writes to an answer, so its bytes can be a string's
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: unsafe.String(unsafe.SliceData(name), len(name)), Value: in.VarintBytes()})
	}
	if b.left == 0 || !in.Ok() {
		return false
	}
	b.rest, b.left = outer.Src, b.left-1
	return true
}

// yieldTo moves a span over the batch, and reports whether yield wants more.
func (b *plainBatch) yieldTo(s *span, yield func(*kgo.Record) bool) bool {
	end := b.header.FirstOffset + int64(b.header.LastOffsetDelta) + 1
	if end <= s.next {
		return true
	}
	for b.next() {
		switch offset := b.record.Offset; {
		case offset >= s.end:
			s.next = s.end
			return true
		case offset >= s.next:
			if s.next = offset + 1; !yield(&b.record) {
				return false
			}
		}
	}
	if b.left == 0 { // compaction may have removed the last records
		s.next = max(s.next, min(end, s.end))
	}
	return true
}
