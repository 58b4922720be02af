package collectors

import "time"

var firstBeat = time.Now()

// NextBeat is the next multiple of an interval on a clock that the whole process shares. Waking up is most of
// what an idle process pays for, so the probes of all sources wake together.
func NextBeat(after time.Time, interval time.Duration) time.Time {
	return after.Add(interval - (after.Sub(firstBeat)%interval+interval)%interval)
}
