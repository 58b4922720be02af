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

// record is all that is remembered of a pending letter.
type record struct {
	offset uint64
	key    collectors.KeyHash // 0 without a key
	times
	kind kindID
}

// times is when a letter failed, and the store's stamp, which is never later. Of several letters it is the earliest of each.
type times struct{ failed, stamp tick }

var never = times{^tick(0), ^tick(0)}

func (t times) and(other times) times {
	return times{min(t.failed, other.failed), min(t.stamp, other.stamp)}
}
