// Package timeline records what happened to each family apart from its letters: its incidents, replays and silences,
// and when it was watched. It does no I/O, and time is an argument. No entry holds a business key.
package timeline

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// Kind is what an entry is about. The values are stored.
type Kind string

// The kinds of entries.
const (
	Incidents Kind = "incident"
	Replays   Kind = "replay"
	Silences  Kind = "silence"
	Watches   Kind = "watch"
)

// Entry is one period in the life of a family. Exactly one of its pointers is set. It is stored as JSON.
type Entry struct {
	Family collectors.Family `json:"family"`
	From   time.Time         `json:"from"`
	// To is zero while an incident or a silence lasts. For a replay it is when a message of it was last seen.
	To time.Time `json:"to,omitzero"`

	Incident *Incident `json:"incident,omitempty"`
	Replay   *Replay   `json:"replay,omitempty"`
	Silence  *Silence  `json:"silence,omitempty"`
	Watch    *Watch    `json:"watch,omitempty"`
}

// Kind says which of the pointers is set.
func (e Entry) Kind() Kind {
	switch {
	case e.Incident != nil:
		return Incidents
	case e.Replay != nil:
		return Replays
	case e.Silence != nil:
		return Silences
	default:
		return Watches
	}
}

// Overlaps reports whether some of the entry lies at or after since, and before until. A zero time is no bound.
func (e Entry) Overlaps(since, until time.Time) bool {
	return (e.To.IsZero() || !e.To.Before(since)) && (until.IsZero() || e.From.Before(until))
}

// Incident is one dedup key from its trigger to its resolve, at however many receivers. For a rule that has
// no receiver, and so pages by way of the metrics, it is the time for which the rule fired.
type Incident struct {
	Rule      rules.Name     `json:"rule"`
	DedupKey  string         `json:"dedup_key,omitempty"`
	Severity  rules.Severity `json:"severity"` // the worst that it had
	Receivers []string       `json:"receivers,omitempty"`
	// Delivered is when a receiver first accepted the trigger.
	Delivered time.Time `json:"delivered,omitzero"`
	Outcome   Outcome   `json:"outcome"`
}

// Outcome is how an incident stands. The values are stored and shown.
type Outcome string

// The outcomes.
const (
	Open     Outcome = "open"
	Resolved Outcome = "resolved"
	// FamilyRemoved means that the incident ended here because its family was renamed, removed or given to another shard.
	FamilyRemoved Outcome = "family_removed"
)

// ReplayPause is the longest pause between two messages of one replay.
const ReplayPause = 15 * time.Minute

// Replay is the messages that one actor replayed in one place for one reason.
type Replay struct {
	Via      snapshot.Via          `json:"via"`
	Source   collectors.SourceName `json:"source"`
	Resource collectors.Resource   `json:"resource"`
	By       string                `json:"by,omitempty"`
	Why      string                `json:"why,omitempty"`
	Messages uint64                `json:"messages"`
}

// Same reports whether two replays differ in no more than their count.
func (r Replay) Same(other Replay) bool {
	other.Messages = r.Messages
	return r == other
}

// Silence is a silence that held for the family.
type Silence struct {
	// ID is that of its entry in the decision log. It is empty for a silence in the configuration.
	ID string `json:"id,omitempty"`
	// Rules is the names of the rules with commas between them, or empty for all.
	Rules string `json:"rules,omitempty"`
	By    string `json:"by,omitempty"`
	Why   string `json:"why,omitempty"`
	// Until is when it was set to end.
	Until time.Time `json:"until"`
}

// Same reports whether two silences are one.
func (s Silence) Same(other Silence) bool {
	return s.ID == other.ID && s.Rules == other.Rules && s.By == other.By && s.Why == other.Why && s.Until.Equal(other.Until)
}

// Watch is a period in which this process ran the family, and could read the same parts of it throughout.
type Watch struct {
	// Unreadable names the first few sources and resources that could not be read. It is empty if all could.
	Unreadable []string `json:"unreadable,omitempty"`
	// Added means that the family was not in this process's configuration before.
	Added bool `json:"added,omitempty"`
	// Then is why no period follows at once. It is empty if one does.
	Then Reason `json:"then,omitempty"`
}

// Reason is why a family was not watched. The values are stored and shown.
type Reason string

// The reasons.
const (
	Stopped Reason = "stopped"
	// Killed means that the process ended without a clean stop, hung, or could no longer write its state.
	Killed Reason = "killed"
	// Paused means that the process stood still, or that the clock was set.
	Paused        Reason = "paused"
	Unreadable    Reason = "unreadable"
	NotConfigured Reason = "not_configured"
	// NoRecords means that it is not known whether the family was watched.
	NoRecords Reason = "no_records"
)
