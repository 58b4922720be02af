package traffic

import (
	"slices"
	"time"
)

const (
	// gapLife is how long a skipped sequence is waited for.
	gapLife = time.Hour
	// skipSettles is how long after a skip a missing sequence may still be among the skipped messages:
	// partitions are read from different times, and a producer's own order is not strict.
	skipSettles = time.Minute
	// maxRunGaps is the most that one jump counts for, so that a sequence that was restarted high drowns nothing.
	maxRunGaps    = 1000
	maxRunsPerKey = 32
	keysPerRun    = 4 // of the limit on keys, for each run of gaps that is remembered
)

// order follows the sequence, or else the time, of each business key.
type order struct {
	keys    recent[latest]
	window  window
	runs    map[digest][]run // by key
	runRoom int
	skips   uint16
	skipped time.Time
	changes changeLog // of keys and runs
}

// latest is the message with a key's highest sequence. Its last three fields wrap around.
type latest struct {
	sequence  int64
	stamp     uint32 // Unix milliseconds; 0 without one
	skips     uint16 // order.skips when it was read
	partition uint16
}

// run is consecutive sequences of one key that have not been seen.
type run struct {
	from, to int64 // both included
	opened   time.Time
	// They may be among skipped messages if the run is excused, or order.skips has moved on.
	// They are then no gaps, and not late when they come.
	skips   uint16
	excused bool
}

func newOrder(name string, keys int, now time.Time) order {
	return order{
		changes: changeLog{prefix: name + "/order/"},
		keys:    recent[latest]{limit: keys},
		window:  window{now, now},
		runs:    map[digest][]run{},
		runRoom: max(maxRunsPerKey, keys/keysPerRun),
	}
}

// step is one message's place in the order of its key.
type step struct {
	key digest
	latest
	counted  bool // sequence is a count and not a time, so that a jump leaves gaps
	replayed bool
}

// follow reports whether a message is late.
func (o *order) follow(now time.Time, s step) bool {
	s.skips = o.skips
	if s.replayed {
		return o.followReplay(s)
	}
	if o.keys.full() {
		o.keys.turn()
		o.window.turn(now)
	}
	last, known := o.keys.touch(s.key)
	late := false
	switch {
	case !known:
		*last = s.latest
		if o.fill(s.key, s.sequence) { // The key was forgotten, and has been further than this.
			o.doubt(last)
		}
	case s.sequence < last.sequence:
		late = !o.fill(s.key, s.sequence) && !s.wasPublishedBefore(last)
	case s.sequence > last.sequence:
		if s.counted && s.sequence-1 != last.sequence {
			excused := last.skips != o.skips || now.Sub(o.skipped) < skipSettles
			o.open(s.key, run{last.sequence + 1, s.sequence - 1, now, o.skips, excused})
		}
		*last = s.latest
	}
	o.storeLatest(s.key, last)
	return late
}

// changesPartition reports whether a key was last seen in another partition.
func (o *order) changesPartition(s step) bool {
	last := o.keys.get(s.key)
	return last != nil && last.partition != s.partition
}

// doubt excuses a key's next jump, as a skip does.
func (o *order) doubt(last *latest) { last.skips = o.skips - 1 }

// followReplay lets a replay close a gap or supply the next sequence. It starts no key and opens no gap:
// the live messages that follow it would seem to have jumped.
func (o *order) followReplay(s step) bool {
	last := o.keys.get(s.key)
	switch {
	case last == nil:
	case s.sequence < last.sequence:
		return !o.fill(s.key, s.sequence)
	case s.counted && s.sequence-1 == last.sequence:
		last.sequence = s.sequence
		o.storeLatest(s.key, last)
	case s.counted && s.sequence > last.sequence:
		o.doubt(last)
		o.storeLatest(s.key, last)
	}
	return false
}

// wasPublishedBefore reports that only the reading of two partitions was out of order.
func (s step) wasPublishedBefore(last *latest) bool {
	return s.partition != last.partition && s.stamp != 0 && last.stamp != 0 && int32(s.stamp-last.stamp) <= 0
}

func (o *order) open(key digest, r run) {
	if o.runRoom > 0 && len(o.runs[key]) < maxRunsPerKey {
		o.runs[key] = append(o.runs[key], r)
		o.runRoom--
		o.storeRuns(key)
	}
}

// fill takes a sequence out of its run, and reports whether it was in one.
func (o *order) fill(key digest, sequence int64) bool {
	runs := o.runs[key]
	i := slices.IndexFunc(runs, func(r run) bool { return r.from <= sequence && sequence <= r.to })
	if i < 0 {
		return false
	}
	r := runs[i]
	o.keep(key, slices.Delete(runs, i, i+1))
	if r.from < sequence {
		o.open(key, run{r.from, sequence - 1, r.opened, r.skips, r.excused})
	}
	if sequence < r.to {
		o.open(key, run{sequence + 1, r.to, r.opened, r.skips, r.excused})
	}
	return true
}

// keep replaces a key's runs with some of them.
func (o *order) keep(key digest, runs []run) {
	o.setRuns(key, runs)
	o.storeRuns(key)
}

func (o *order) setRuns(key digest, runs []run) {
	o.runRoom += len(o.runs[key]) - len(runs)
	if len(runs) == 0 {
		delete(o.runs, key)
	} else {
		o.runs[key] = runs
	}
}

func (o *order) skip(now time.Time) {
	o.skips++
	o.skipped = now
}

// openGaps counts the sequences that are still waited for, and gives up on the old ones.
func (o *order) openGaps(now time.Time) int64 {
	var gaps uint64
	for key, runs := range o.runs {
		kept := slices.DeleteFunc(runs, func(r run) bool { return now.Sub(r.opened) >= gapLife })
		if len(kept) < len(runs) {
			o.keep(key, kept)
		}
		for _, r := range kept {
			if !r.excused && r.skips == o.skips {
				gaps += min(uint64(r.to-r.from), maxRunGaps-1) + 1
			}
		}
	}
	return int64(gaps)
}
