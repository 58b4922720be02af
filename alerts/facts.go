package alerts

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/snapshot"
)

// Facts is what is known of a family when it pages. A nil number is unknown. Lists may be in any order and of any length.
type Facts struct {
	Owner       string
	Criticality string

	RunbookURL   string
	DashboardURL string
	StatusURL    string
	TraceURL     config.TraceURL
	// SilenceURL silences the rule that pages. SourceSilenceURLs has, for each source that is down, one that covers all its families.
	SilenceURL        string
	SourceSilenceURLs map[collectors.SourceName]string

	Pending      *int64
	OldestAge    *time.Duration
	AffectedKeys *int
	// Partial means that some DLQ was not read, so that these numbers are lower bounds.
	Partial bool
	// DecisionsUnknown means that the journal has never been read, so that settled letters may be among these.
	DecisionsUnknown bool
	Reasons          map[string]int64
	Letters          []Letter
	// Causes has those of the pending letters, the commonest first, and NewCauses the latest new ones, newest first.
	Causes, NewCauses []Cause
	// LacksResolver means that some pending letter lies in a topic without `resolved_by`.
	LacksResolver bool
	// Lost describes the letters that were lost last, newest first.
	Lost []Letter
	// LostRecently means that letters were lost in the last minutes, and Destroyed that the last ones went with their store.
	LostRecently, Destroyed bool

	Consumers    []snapshot.Consumer
	Mismatches   []collectors.Mismatch
	Repeats      []collectors.Repeat // newest first
	Replays      []snapshot.Replay
	Problems     []snapshot.Problem
	SourceErrors map[collectors.SourceName]string
}

// Letter is a pending letter and the store that it lies in.
type Letter struct {
	collectors.Letter
	Source collectors.SourceName
	DLQ    string
}

// Cause is one cause with its pending letters. The id "other" stands for the letters that have no listed cause.
type Cause struct {
	collectors.CauseHistory
	collectors.CauseLevel
}
