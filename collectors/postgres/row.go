package postgres

import (
	"encoding/hex"
	"strconv"
	"time"

	"dlqwatch/internal/message"
)

// row is a letter as it was just read. Its slices last until the next is read.
type row struct {
	rowVersion
	pending    bool
	id         []byte
	retries    int
	retryAfter time.Time
	meets      []bool // each claimant's condition
	message    message.Message
	decoded    []byte
}

// rowVersion is the least that tells whether a row has to be read.
type rowVersion struct {
	position uint64
	version  int32
}

func readVersion(values [][]byte) rowVersion {
	return rowVersion{uint64(integer(values[positionAt])), int32(integer(values[versionAt]))}
}

// read takes the values of layout.letterColumns.
func (r *row) read(l *layout, values [][]byte) {
	r.rowVersion, r.pending, r.id = readVersion(values), isTrue(values[pendingAt]), values[idAt]
	r.retries, r.retryAfter = int(integer(values[retryCountAt])), instant(values[retryAfterAt])

	m := &r.message
	m.Time, m.Value = instant(values[failedAt]), values[payloadAt]
	if l.binaryPayload {
		r.decoded, _ = hex.AppendDecode(r.decoded[:0], m.Value)
		m.Value = r.decoded
	}
	r.meets = r.meets[:0]
	for i := range l.conditions {
		r.meets = append(r.meets, isTrue(values[conditionsAt+i]))
	}
	m.Columns = append(m.Columns[:0], message.Named{Name: reasonColumn, Value: values[reasonAt]})
	for i, value := range values[conditionsAt+len(l.conditions):] {
		if value != nil {
			m.Columns = append(m.Columns, message.Named{Name: l.fieldColumns[i], Value: value})
		}
	}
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
