package tally

import (
	"time"

	"dlqwatch/collectors"
)

// tick is a time, in tenths of a second since 1970.
type tick uint64

const tickMillis = 100

func tickOf(t time.Time) tick { return tick(max(0, t.UnixMilli()/tickMillis)) }

func (t tick) time() time.Time { return time.UnixMilli(int64(t) * tickMillis) }

// record is all that is remembered of a pending letter, in 24 bytes.
type record struct {
	offset uint64
	key    collectors.KeyHash // 0 without a key
	// packed holds, from the top: when it failed, by how much the store's stamp is older, and its kind.
	packed uint64
}

const (
	kindBits = 12
	leadBits = 16
	leadUnit = tick(5 * 60 * 1000 / tickMillis)
)

func newRecord(offset uint64, key collectors.KeyHash, failed, stamp tick, kind kindID) record {
	lead := min((failed-min(stamp, failed))/leadUnit, 1<<leadBits-1)
	return record{offset, key, uint64(failed)<<(leadBits+kindBits) | uint64(lead)<<kindBits | uint64(kind)}
}

func (r record) failed() tick { return tick(r.packed >> (leadBits + kindBits)) }

func (r record) stamp() tick { return r.failed() - tick(r.packed>>kindBits&(1<<leadBits-1))*leadUnit }

func (r record) kind() kindID { return kindID(r.packed & (1<<kindBits - 1)) }

// earliest is the oldest failure and the oldest stamp among some records.
type earliest struct{ failed, stamp tick }

var never = earliest{^tick(0), ^tick(0)}

func (e earliest) and(other earliest) earliest {
	return earliest{min(e.failed, other.failed), min(e.stamp, other.stamp)}
}

func (r record) times() earliest { return earliest{r.failed(), r.stamp()} }
