package traffic

import (
	"encoding/binary"
	"time"

	"dlqwatch/internal/varint"
)

func appendNumbers(data []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		data = binary.AppendUvarint(data, n)
	}
	return data
}

func appendFlag(data []byte, set bool) []byte {
	if set {
		return append(data, 1)
	}
	return append(data, 0)
}

func appendTime(data []byte, t time.Time) []byte { return binary.AppendVarint(data, t.UnixMilli()) }

func appendDigest(data []byte, d digest) []byte {
	data = binary.LittleEndian.AppendUint64(data, uint64(d.place)|uint64(d.high)<<32)
	return binary.LittleEndian.AppendUint32(data, d.low)
}

// decoder reads what the append functions wrote.
type decoder struct{ varint.Reader }

func newDecoder(data []byte) *decoder { return &decoder{varint.NewReader(data)} }

func (d *decoder) flag() bool { return d.Uint() == 1 }

func (d *decoder) time() time.Time { return time.UnixMilli(d.Int()) }

func (d *decoder) digest() digest { return digest{d.Fixed32(), d.Fixed32(), d.Fixed32()} }
