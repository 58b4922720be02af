package rules

import "time"

// Gap is a stretch of time that the process did not watch, because it was paused, its machine was suspended,
// or the wall clock was set.
type Gap struct {
	// Length is how far the wall clock moved during the gap. It is negative if the clock was set back.
	Length time.Duration
	// Jump is the part of Length that the monotonic clock did not see. It is 0 for a mere pause.
	Jump time.Duration
}

// KeepAge moves times that were read before the gap, so that the jump of the clock makes them no older and no younger.
// A zero time stays zero.
func (g Gap) KeepAge(times ...*time.Time) { shift(g.Jump, times) }

// LeaveOut moves times that were read before the gap, so that no part of the gap counts as having passed since.
// A zero time stays zero.
func (g Gap) LeaveOut(times ...*time.Time) { shift(g.Length, times) }

func shift(by time.Duration, times []*time.Time) {
	for _, t := range times {
		if !t.IsZero() {
			*t = t.Add(by)
		}
	}
}

// Skip is to be called before the first evaluation after a gap. The gap counts towards no `for` and no
// `keep_firing_for`, and a rule that fires opens no incident until it has been seen true again.
func (e *Evaluator) Skip(gap Gap) {
	for _, r := range e.rules {
		r.stored.Main.skip(gap)
		r.stored.WarnOnly.skip(gap)
	}
}

func (t *tracker) skip(gap Gap) {
	t.evaluated, t.wasFullyRead, t.lastTruth, t.lastDecided = time.Time{}, false, undecided, undecided
	// What is stored may hold times that have left the window since. After a jump they would seem to be in it again.
	t.changed = true
	for i := range t.Events {
		gap.KeepAge(&t.Events[i].First, &t.Events[i].Last)
	}
	if t.Lows == nil {
		return
	}
	for i := range t.Lows.Earlier {
		gap.KeepAge(&t.Lows.Earlier[i].Until)
	}
}
