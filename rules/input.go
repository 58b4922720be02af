package rules

import (
	"math"
	"time"
)

// Quality says how far a signal's value can be trusted.
type Quality uint8

// The qualities.
const (
	// Inactive means that nothing is configured to read.
	Inactive Quality = iota
	// Unknown means that it could not be read, or has not been yet.
	Unknown
	// Partial means that the value is a lower bound. It may open an incident and never resolves one.
	Partial
	// Complete means that all of it was read.
	Complete
	// Absent means that all was read and there is no such value, as when nothing can expire.
	Absent
)

// Input is one signal at one evaluation.
type Input struct {
	// Value is the level or, for a count, the events since the last evaluation, which count at any quality.
	Value   float64
	Quality Quality
	// WarnOnly is the signal of the stores whose letters stay pending until they expire.
	// It is tested by itself, and fires as a warning at most.
	WarnOnly *Input
}

// Inputs holds a family's signals. One that is left out is Inactive.
type Inputs map[Signal]Input

// sound turns a value that is no number into an unknown one.
func (in Input) sound() Input {
	if math.IsNaN(in.Value) || math.IsInf(in.Value, 0) {
		return Input{Quality: Unknown}
	}
	return in
}

func (in Input) whole() bool    { return in.Quality == Complete || in.Quality == Absent }
func (in Input) measured() bool { return in.Quality == Complete || in.Quality == Partial }

// above is the truth of "the level is above limit".
func (in Input) above(limit float64) truth {
	return truthOf(in.measured() && in.Value > limit, in.whole())
}

type truth uint8

const (
	undecided truth = iota
	no
	yes
)

// truthOf is yes for what was seen. What was not seen is no only if everything was looked at.
func truthOf(seen, whole bool) truth {
	switch {
	case seen:
		return yes
	case whole:
		return no
	default:
		return undecided
	}
}

// Verdict is the state of one rule after an evaluation.
type Verdict struct {
	Name Name
	Rule *Rule
	// Severity is the rule's, or at most a warning while only the WarnOnly part holds.
	Severity Severity
	// Value is the number that the test compared: the level, its rise, or the events in the window.
	Value *float64
	// Inactive means that the rule has nothing to read.
	Inactive bool
	// Pending means true, but not yet for as long as `for` asks.
	Pending bool
	// Firing keeps its value while Unknown is set.
	Firing  bool
	Unknown bool
	// Since is when it began to fire or, before that, to be pending.
	Since time.Time
	// Unconfirmed means that it fires although this process last saw it false, or has not seen it at all:
	// `keep_firing_for` holds it, or the stored state does. That keeps an incident open, and opens none.
	Unconfirmed bool
	// NewEvents means that it is firing, and that this evaluation brought more of what it fires for.
	NewEvents bool
	// Settled means that this process has seen it false for its whole window and its `keep_firing_for`,
	// with any `until_zero` level at 0, and no blindness or stall that it is still timing.
	// No incident can then be open for good reason, whoever opened it.
	Settled bool
}
