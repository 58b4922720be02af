// Package report sums up a period for each family: what failed and why, how the letters ended and by whom, and the
// incidents, replays and silences. It asks one or more ledgers, and never a broker.
package report

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/history"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/timeline"
)

// Report is the answer to a Query. Its JSON form is public, and its times are in UTC.
type Report struct {
	// Since is zero for a report on all that is recorded.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until"`
	// Totals adds up those of the families, so a letter that two families claim counts twice.
	Totals   Totals    `json:"totals"`
	Families []*Family `json:"families"` // by name
}

// Totals counts letters. PendingAtStart + Arrived + Reopened is always Ended + PendingAtEnd.
type Totals struct {
	PendingAtStart int64 `json:"pending_at_start"`
	// Arrived counts the letters that failed in the period.
	Arrived int64 `json:"arrived"`
	// Reopened counts the letters that had ended before the period, and that a person made pending again in it.
	Reopened     int64 `json:"reopened"`
	Ended        int64 `json:"ended"`
	PendingAtEnd int64 `json:"pending_at_end"`
	// Lost is the part of Ended that was lost.
	Lost int64 `json:"lost"`
}

func (t *Totals) add(more Totals) {
	t.PendingAtStart += more.PendingAtStart
	t.Arrived += more.Arrived
	t.Reopened += more.Reopened
	t.Ended += more.Ended
	t.PendingAtEnd += more.PendingAtEnd
	t.Lost += more.Lost
}

// letters is how many letters were pending at some time in the period.
func (t Totals) letters() int64 { return t.PendingAtStart + t.Arrived + t.Reopened }

// Family is the report on one family. No list is nil, and those with times are in the order of their beginning.
type Family struct {
	Name   collectors.Family `json:"family"`
	Totals Totals            `json:"totals"`
	// TimeToEnd is nil if no letter ended whose time of failure is known.
	TimeToEnd *TimeToEnd `json:"time_to_end"`
	// Causes and Endings have the most letters first. The causes add up to Totals, and the endings to its Ended.
	Causes  []*Cause  `json:"causes"`
	Endings []*Ending `json:"endings"`
	// Pending has the oldest of the letters that were pending at the end, and Lost the oldest of those that were lost.
	Pending []*history.Letter `json:"pending"`
	Lost    []*history.Letter `json:"lost"`

	Decisions []Decision  `json:"decisions"`
	Incidents []Incident  `json:"incidents"`
	Replays   []Replay    `json:"replays"`
	Silences  []Silence   `json:"silences"`
	Unwatched []Unwatched `json:"unwatched"`
	Missing   []Missing   `json:"missing_records"`
}

// TimeToEnd is about the time from failure to ending, of the letters that ended in the period.
type TimeToEnd struct {
	// Median is right to four digits.
	Median snapshot.Seconds `json:"median_seconds"`
	Worst  snapshot.Seconds `json:"worst_seconds"`
}

// Failure is why letters failed. Letters without an error to make a cause of have only a reason.
type Failure struct {
	Cause  cause.ID `json:"cause"`
	Reason string   `json:"reason"`
	Frame  string   `json:"frame,omitempty"`
	// Error is the masked text of the cause.
	Error string `json:"error,omitempty"`
}

// Cause is the letters of one cause.
type Cause struct {
	Failure
	Totals
	// First and Last are when the earliest and the latest of these letters failed.
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// Types and Consumers have the first few by name.
	Types     []string `json:"types,omitempty"`
	Consumers []string `json:"consumers,omitempty"`
}

// Outcome is how letters ended. By and Why are those of the person who decided it, or of the replay that is the evidence.
type Outcome struct {
	How collectors.Ending `json:"how"`
	By  string            `json:"by,omitempty"`
	Why string            `json:"why,omitempty"`
	// Evidence says what showed that the letters were recovered, or had failed again.
	Evidence string `json:"evidence,omitempty"`
}

// Ending is the letters that ended in one way.
type Ending struct {
	State collectors.State `json:"state"`
	Outcome
	Letters int64 `json:"letters"`
}

// Decision is what a person decided about some letters, whether or not it has been undone since.
type Decision struct {
	ID      string           `json:"id"`
	Time    time.Time        `json:"time"`
	As      collectors.State `json:"as"`
	Letters int64            `json:"letters"`
	By      string           `json:"by"`
	Why     string           `json:"why"`
}

// Incident is an incident that was open at some time in the period. It is told whole, also where it reaches beyond it.
type Incident struct {
	timeline.Incident
	Triggered time.Time `json:"triggered"`
	Resolved  time.Time `json:"resolved,omitzero"`
}

// Replay is a replay that touches the period, with all its messages.
type Replay struct {
	timeline.Replay
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// Silence is a silence that held at some time in the period.
type Silence struct {
	timeline.Silence
	From time.Time `json:"from"`
	// Ended is zero while it holds, and before Until if it was lifted.
	Ended time.Time `json:"ended,omitzero"`
	// LiftedBy is empty for a silence that ran out, or was taken out of the configuration.
	LiftedBy string `json:"lifted_by,omitempty"`
}

// Unwatched is a part of the period in which no process could read all of the family.
type Unwatched struct {
	From       time.Time       `json:"from"`
	To         time.Time       `json:"to"`
	Reason     timeline.Reason `json:"reason"`
	Unreadable []string        `json:"unreadable,omitempty"`
}

// Missing says that records from before a time may be missing, so that the counts may be too low.
type Missing struct {
	Until  time.Time     `json:"until"`
	Reason MissingReason `json:"reason"`
}

// MissingReason is why records may be missing. The values are shown.
type MissingReason string

// The reasons.
const (
	// NotStarted means that the family's records begin then, with the letters that were pending.
	NotStarted MissingReason = "not_started"
	// LettersPurged means that letters which ended until then have been purged.
	LettersPurged MissingReason = "letters_purged"
	// TimelinePurged means the same of incidents, replays and silences.
	TimelinePurged MissingReason = "timeline_purged"
	// Unrecorded means that some letters were only counted.
	Unrecorded MissingReason = "unrecorded"
)
