package collectors

import "slices"

// State is where a letter's story stands. It is the `state` of `history` and of `dlq_ended_total`.
type State string

// The states.
const (
	Pending State = "pending"
	Handled State = "handled"
	Lost    State = "lost"
	// Recovered means that there is evidence that the work was done.
	Recovered State = "recovered"
	// FailedAgain means that the event was replayed, and that a newer letter stands for it.
	FailedAgain State = "failed_again"
	Fixed       State = "fixed"
	Compensated State = "compensated"
	Discarded   State = "discarded"
)

// EndStates lists the states of letters that have ended.
var EndStates = [...]State{Handled, Lost, Discarded, Recovered, FailedAgain, Fixed, Compensated}

// Ending is why a letter is no longer pending. The empty one means that it still is. The values are stored and shown.
type Ending string

// The endings of letters that were handled.
const (
	// Resolved means that every `resolved_by` of the letter's family has passed it.
	Resolved Ending = "resolved"
	// Deleted means that somebody removed the letter from its store.
	Deleted Ending = "deleted"
	// NoLongerPending means that the row was deleted, or has stopped matching `pending`.
	NoLongerPending Ending = "no_longer_pending"
	// Compacted means that a later record with the same key took the letter's place.
	Compacted Ending = "compacted"
)

// The endings of letters that were lost.
const (
	// Expired means that retention, a time to live or a job queue's pruner took the letter.
	Expired Ending = "expired"
	// Evicted means that a limit on the store's size pushed the letter out.
	Evicted Ending = "evicted"
	// Destroyed means that the store was deleted, made anew or cut short with the letter in it.
	Destroyed Ending = "destroyed"
)

// Ignored means that somebody moved `ignore_before` past a letter that was pending.
const Ignored Ending = "ignored"

// The endings that evidence gives.
const (
	// ReplayPassed means that the event was published again, and that its consumers have passed it without a new letter.
	ReplayPassed Ending = "replay_passed"
	// DoneWhen means that the family's `done_when` has returned the letter's key.
	DoneWhen Ending = "done_when"
	// ReplayFailed means that the event was published again, and has made a new letter.
	ReplayFailed Ending = "replay_failed"
)

// The endings that a person gives. Each is named like its state.
const (
	SettledFixed       = Ending(Fixed)
	SettledCompensated = Ending(Compensated)
	SettledDiscarded   = Ending(Discarded)
)

// State is the state that the ending leaves a letter in.
func (e Ending) State() State {
	switch e {
	case "":
		return Pending
	case Expired, Evicted, Destroyed:
		return Lost
	case Ignored:
		return Discarded
	case ReplayPassed, DoneWhen:
		return Recovered
	case ReplayFailed:
		return FailedAgain
	case SettledFixed, SettledCompensated, SettledDiscarded:
		return State(e)
	default:
		return Handled
	}
}

// TimeToEndBounds are the upper bounds, in seconds, of the buckets of `dlq_time_to_end_seconds`.
var TimeToEndBounds = [...]float64{10, 60, 300, 900, 3600, 4 * 3600, 12 * 3600, 86400, 3 * 86400, 7 * 86400, 30 * 86400}

// Endings counts letters that have ended, and how long they took.
type Endings struct {
	// Letters has a count for each of EndStates.
	Letters [len(EndStates)]uint64
	// Timed counts those whose time of failure is known, Seconds is the sum of their times to end,
	// and Within counts those that took at most each of TimeToEndBounds.
	Timed   uint64
	Seconds float64
	Within  [len(TimeToEndBounds)]uint64
}

// In returns the count of one state.
func (e *Endings) In(state State) *uint64 { return &e.Letters[slices.Index(EndStates[:], state)] }

// Time adds one letter's time to end.
func (e *Endings) Time(seconds float64) {
	e.Timed++
	e.Seconds += seconds
	for i, bound := range TimeToEndBounds {
		if seconds <= bound {
			e.Within[i]++
		}
	}
}

// Add adds other endings.
func (e *Endings) Add(other Endings) {
	for i, n := range other.Letters {
		e.Letters[i] += n
	}
	e.Timed += other.Timed
	e.Seconds += other.Seconds
	for i, n := range other.Within {
		e.Within[i] += n
	}
}
