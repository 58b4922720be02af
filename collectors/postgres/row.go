package postgres

import (
	"encoding/hex"
	"strconv"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// row is the row that was read last. Its slices last until the next is read.
type row struct {
	spec   *tableSpec
	layout *layout

	at         collectors.Position
	version    int64
	xmin       uint32 // 0 where the table does not show it
	pending    bool
	id         []byte
	retries    int
	retryAfter time.Time
	meets      []bool // each claimant's condition
	message    message.Message
	decoded    []byte
}

func newRow(spec *tableSpec, l *layout) *row { return &row{spec: spec, layout: l} }

// A row's version in the book has two halves. The lower is layout.version, so the lower half of a sum of versions can be
// compared with the server's. The upper is layout.shortID, by which the row can be looked for once it is no longer pending.
func versionOf(id, content int32) int64 { return int64(id)<<32 | int64(uint32(content)) }
func contentOf(version int64) int32     { return int32(version) }

func positionOf(value []byte) collectors.Position {
	return collectors.RowPosition(uint64(integer(value)))
}

// read takes the values of layout.letterColumns.
func (r *row) read(values [][]byte) {
	l := r.layout
	r.at, r.version = positionOf(values[positionAt]), versionOf(int32(integer(values[shortIDAt])), int32(integer(values[versionAt])))
	r.xmin, r.pending, r.id = uint32(integer(values[xminAt])), isTrue(values[pendingAt]), values[idAt]
	r.retries, r.retryAfter = int(integer(values[retryCountAt])), instant(values[retryAfterAt])

	m := &r.message
	m.Time, m.Value = instant(values[failedAt]), values[payloadAt]
	if l.binaryPayload {
		r.decoded, _ = hex.AppendDecode(r.decoded[:0], m.Value)
		m.Value = r.decoded
	}
	if l.unwrap != nil {
		m.Value = l.unwrap(m.Value)
	}
	r.meets = r.meets[:0]
	for i := range l.conditions {
		r.meets = append(r.meets, isTrue(values[conditionsAt+i]))
	}
	m.Columns = append(m.Columns[:0], message.Named{Name: reasonColumn, Value: values[reasonAt]}, message.Named{Name: stackColumn, Value: values[stackAt]})
	for i, value := range values[conditionsAt+len(l.conditions):] {
		if value != nil {
			m.Columns = append(m.Columns, message.Named{Name: l.fieldColumns[i], Value: value})
		}
	}
}

// letter is the row as the ledger takes it. One that is not pending is taken to have been.
func (r *row) letter() collectors.SeenLetter {
	letter := collectors.SeenLetter{
		At: r.at, Message: &r.message, Where: collectors.RowPrefix + string(r.id), Version: r.version, Claims: r.claimedBy, Retry: r.retryFor,
	}
	if !r.pending {
		letter.Ended = collectors.NoLongerPending
	}
	return letter
}

func isTrue(value []byte) bool { return string(value) == "t" }

// integer reads what the server wrote as one. NULL is 0.
func integer(value []byte) int64 {
	if value == nil {
		return 0
	}
	n, _ := strconv.ParseInt(string(value), 10, 64)
	return n
}

// instant reads Unix seconds. NULL, infinity and what is not between 1970 and 2100 give the zero time.
func instant(value []byte) time.Time {
	const year2100 = 4102444800
	if value == nil {
		return time.Time{}
	}
	seconds, _ := strconv.ParseFloat(string(value), 64)
	if seconds < 1 || seconds > year2100 {
		return time.Time{}
	}
	return time.UnixMicro(int64(seconds * 1e6))
}

func unixSeconds(t time.Time) string {
	return strconv.FormatFloat(float64(t.UnixMicro())/1e6, 'f', -1, 64)
}
