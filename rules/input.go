package rules

import "math"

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

// finite turns a value that is no number into an unknown one.
func (in Input) finite() Input {
	if math.IsNaN(in.Value) || math.IsInf(in.Value, 0) {
		return Input{Quality: Unknown}
	}
	return in
}

func (in Input) fullyRead() bool { return in.Quality == Complete || in.Quality == Absent }
func (in Input) measured() bool  { return in.Quality == Complete || in.Quality == Partial }

// above answers whether the level is above limit. A lower bound can answer yes, but never no.
func (in Input) above(limit float64) truth {
	return truthOf(in.measured() && in.Value > limit, in.fullyRead())
}

// truth is a condition of three values, since a reading can be missing.
type truth uint8

const (
	undecided truth = iota
	no
	yes
)

// truthOf returns yes if the condition was seen. If it was not, the answer is no only when everything was read.
func truthOf(seen, fullyRead bool) truth {
	switch {
	case seen:
		return yes
	case fullyRead:
		return no
	default:
		return undecided
	}
}
