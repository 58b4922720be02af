package engine

import (
	"time"

	"dlqwatch/internal/timeline"
	"dlqwatch/rules"
)

const (
	// The engine reads its clock at least once in a tickInterval. More than longestStep between two readings is a gap,
	// and so is a wall clock that parts from the monotonic one by more than largestJump.
	longestStep = 3 * time.Second
	largestJump = time.Second
	// hungAfter is how long the engine may go without a step before it counts as hung.
	hungAfter = 30 * time.Second
)

// Clock reads the wall clock, and a monotonic clock with any origin that may stand still while the machine is suspended.
// The engine calls it before each step, from one goroutine, so a Clock that blocks pauses the engine.
// Timers do not go by it.
type Clock func() (wall time.Time, monotonic time.Duration)

func systemClock() Clock {
	origin := time.Now()
	return func() (time.Time, time.Duration) {
		now := time.Now()
		return now, now.Sub(origin)
	}
}

// readClock sets e.now and returns it. If there was a gap since the last reading, it deals with that first,
// so that nothing is decided or sent on what was known before.
func (e *Engine) readClock() time.Time {
	wall, monotonic := e.options.Clock()
	wall = wall.Round(0) // stored times have no monotonic reading, and all times are to behave alike
	before, step := e.now, monotonic-e.monotonic
	e.now, e.monotonic = wall, monotonic
	e.steppedAt.Store(new(time.Now()))
	e.clockOffset.Store(int64(time.Until(wall).Round(largestJump)))

	gap := rules.Gap{Length: wall.Sub(before), Jump: wall.Sub(before) - step}
	if !before.IsZero() && (step > longestStep || gap.Jump.Abs() > largestJump) {
		e.skip(gap)
	}
	return e.now
}

// wallClock is the time by the engine's Clock, for other goroutines.
func (e *Engine) wallClock() time.Time { return time.Now().Add(time.Duration(e.clockOffset.Load())) }

func (e *Engine) skip(gap rules.Gap) {
	e.options.Log.Warn("The process was paused, or the clock was set: every source is read again before anything is decided",
		"clock_moved", gap.Length.Round(time.Millisecond))
	for _, s := range e.sources {
		s.runner.Refresh()
		s.health.MarkOutdated()
	}
	for _, w := range e.families {
		w.readings.Skip(gap)
		w.evaluator.Skip(gap)
	}
	e.pager.Skip(gap)
	e.timeline.Interrupt(e.now.Add(-gap.Length), timeline.Paused)
	e.evaluateAll(e.now)
}

// Hung reports whether the engine has stopped taking steps, so that nothing is evaluated or sent.
func (e *Engine) Hung() bool { return time.Since(*e.steppedAt.Load()) > hungAfter }
