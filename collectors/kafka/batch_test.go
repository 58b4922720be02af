package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

// drawBatch makes a batch with holes, nulls, any codec and either kind of stamp. Some have a byte changed under a right checksum.
func drawBatch(t *rapid.T) []byte {
	text := rapid.OneOf(rapid.Just[[]byte](nil), rapid.SliceOfN(rapid.Byte(), 0, 200))
	batch := kmsg.RecordBatch{Magic: 2, FirstOffset: 10, FirstTimestamp: 1_700_000_000_000, MaxTimestamp: 1_800_000_000_000}
	for range rapid.IntRange(0, 5).Draw(t, "records") {
		batch.LastOffsetDelta += rapid.Int32Range(1, 2).Draw(t, "step")
		record := kmsg.Record{
			OffsetDelta: batch.LastOffsetDelta, TimestampDelta64: rapid.Int64Range(-1e9, 1e9).Draw(t, "stamp"),
			Key: text.Draw(t, "key"), Value: text.Draw(t, "value"),
		}
		for range rapid.IntRange(0, 3).Draw(t, "headers") {
			record.Headers = append(record.Headers, kmsg.Header{Key: string(text.Draw(t, "name")), Value: text.Draw(t, "header")})
		}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records, batch.NumRecords = record.AppendTo(batch.Records), batch.NumRecords+1
	}
	batch.LastOffsetDelta += rapid.Int32Range(0, 1).Draw(t, "compacted tail")
	if len(batch.Records) > 0 && rapid.IntRange(0, 3).Draw(t, "sound") == 0 {
		batch.Records[rapid.IntRange(0, len(batch.Records)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "damage")
	}
	codec := rapid.SampledFrom([]kgo.CompressionCodec{kgo.NoCompression(), kgo.SnappyCompression(), kgo.Lz4Compression()}).Draw(t, "codec")
	if compressor, _ := kgo.DefaultCompressor(codec); compressor != nil {
		packed, kind := compressor.Compress(new(bytes.Buffer), batch.Records)
		batch.Records, batch.Attributes = packed, int16(kind)
	}
	batch.Attributes |= rapid.SampledFrom([]int16{0, 0, appendTimeBit, controlBit}).Draw(t, "attributes")
	return sealed(batch.AppendTo(nil))
}

// sealed gives a batch its right length and checksum.
func sealed(raw []byte) []byte {
	binary.BigEndian.PutUint32(raw[batchPrefix-4:], uint32(len(raw)-batchPrefix))
	binary.BigEndian.PutUint32(raw[checkedFrom-4:], crc32.Checksum(raw[checkedFrom:], castagnoli))
	return raw
}

func TestBatchesAreReadAsFranzGoReadsThem(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		if diff := differenceFromFranzGo(drawBatch(t), rapid.Int64Range(8, 14).Draw(t, "from")); diff != "" {
			t.Fatal(diff)
		}
	})
}

func FuzzBatchesAreReadAsFranzGoReadsThem(f *testing.F) {
	for seed := range 20 {
		f.Add(rapid.Custom(drawBatch).Example(seed), uint8(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte, from uint8) {
		if len(raw) <= checkedFrom {
			return
		}
		raw = sealed(bytes.Clone(raw))
		clear(raw[:4]) // offsets stay far from the end of their range
		if diff := differenceFromFranzGo(raw, int64(from)); diff != "" {
			t.Fatal(diff)
		}
	})
}

// differenceFromFranzGo reads a batch both ways. It is empty where they agree, or franz-go refuses the batch.
func differenceFromFranzGo(raw []byte, from int64) string {
	c := &client{decompressor: kgo.DefaultDecompressor()}
	describe := func(r *kgo.Record) string {
		return fmt.Sprintf("%d %d %q %t %q %t %q", r.Offset, r.Timestamp.UnixMilli(), r.Key, r.Key == nil, r.Value, r.Value == nil, r.Headers)
	}
	answer, s := &kmsg.FetchResponseTopicPartition{RecordBatches: raw}, &span{next: from, end: 1 << 40}
	var got, want []string
	for record := range c.records(s, answer) {
		got = append(got, describe(record))
	}
	decoded, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: from}, answer, c.decompressor, nil)
	for _, record := range decoded.Records {
		want = append(want, describe(record))
	}
	if diff := cmp.Diff(want, got); decoded.Err == nil && (diff != "" || s.next != next) {
		return fmt.Sprintf("next is %d, want %d; records (-want +got):\n%s", s.next, next, diff)
	}
	return ""
}
