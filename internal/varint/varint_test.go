package varint_test

import (
	"encoding/binary"
	"math"
	"testing"

	"dlqwatch/internal/varint"
)

func TestAReaderGivesWhatWasWrittenAndNoticesEveryCut(t *testing.T) {
	for _, n := range []int64{0, 1, -1, 300, math.MaxInt64, math.MinInt64} {
		data := binary.AppendUvarint(binary.AppendVarint(nil, n), uint64(n))
		data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(append(data, "text"...), uint64(n)), uint32(n))
		for size := range len(data) + 1 {
			r := varint.NewReader(data[:size])
			signed, unsigned, text, wide, narrow := r.Int(), r.Uint(), string(r.Bytes(4)), r.Fixed64(), r.Fixed32()
			same := signed == n && unsigned == uint64(n) && text == "text" && wide == uint64(n) && narrow == uint32(n)
			if whole := size == len(data); r.Short() == whole || r.More() || (whole && !same) {
				t.Errorf("%d, from %d of %d bytes: short is %t, more is %t, and the same values %t", n, size, len(data), r.Short(), r.More(), same)
			}
		}
	}
}
