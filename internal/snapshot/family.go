package snapshot

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/message"
)

// Family is all that is known of one family.
type Family struct {
	Name         collectors.Family `json:"name"`
	Class        string            `json:"class"`
	Criticality  string            `json:"criticality"`
	Owner        string            `json:"owner"`
	RunbookURL   string            `json:"runbook_url,omitempty"`
	DashboardURL string            `json:"dashboard_url,omitempty"`
	// Adopted means that `adopt` has made the family for a store that no other claims.
	Adopted bool `json:"adopted,omitempty"`
	// Complete means that all of it was read. Otherwise the totals are nil or stale.
	Complete     bool   `json:"complete"`
	AffectedKeys *int   `json:"affected_keys"`
	Totals       Totals `json:"totals"`
	// Endings counts the letters that have ended since the process started. It is nil for a family without DLQs.
	Endings *collectors.Endings `json:"-"`
	// Trend holds the recent totals at even steps, oldest first.
	Trend []TrendPoint `json:"trend,omitempty"`

	DLQs      []DLQ      `json:"dlqs"`
	Causes    []Cause    `json:"causes"` // the commonest first; nil while the depth is unknown
	Consumers []Consumer `json:"consumers"`
	Streams   []Stream   `json:"streams"`
	Replayed  []Replayed `json:"replayed"`
	Signals   []Signal   `json:"signals"`
	Problems  []Problem  `json:"problems"`
	Rules     []Rule     `json:"rules"`
	Incidents []Incident `json:"incidents"`
	Trail     []Replay   `json:"replay_trail"` // newest first
	Findings  []Finding  `json:"audit_findings"`
}

// Totals is a family's five measurements. A value is nil when it is unknown or the family has nothing of its kind.
type Totals struct {
	LagMessages *int64   `json:"lag_messages"`
	Lag         *Seconds `json:"lag_seconds"`
	DeadLetters *int64   `json:"dlq_messages"`
	OldestAge   *Seconds `json:"dlq_oldest_age_seconds"`
	// Replayed and Mismatched count since the process started.
	Replayed   *uint64 `json:"replayed_messages"`
	Mismatched *uint64 `json:"version_mismatches"`
}

// TrendPoint is the totals at one time.
type TrendPoint struct {
	Time time.Time `json:"time"`
	Totals
}

// DLQ is a family's share of one dead-letter store.
type DLQ struct {
	Source collectors.SourceName `json:"source"`
	Name   string                `json:"name"`
	// Stale means that the last read failed, and the levels are older or withdrawn.
	Stale          bool             `json:"stale"`
	Messages       *int64           `json:"messages"`
	OldestAge      *Seconds         `json:"oldest_age_seconds"`
	ExpiresIn      *Seconds         `json:"expires_in_seconds,omitempty"`
	FillRatio      *float64         `json:"fill_ratio,omitempty"`
	RetryDue       *int64           `json:"retry_due_messages,omitempty"`
	RetryOverdue   *Seconds         `json:"retry_overdue_seconds,omitempty"`
	RetryExhausted *int64           `json:"retry_exhausted_messages,omitempty"`
	Reasons        map[string]int64 `json:"reasons,omitempty"`

	Arrivals      uint64 `json:"arrivals"`
	Expired       uint64 `json:"expired"`
	FailedReplays uint64 `json:"failed_replays"`
}

// Cause is a family's pending letters of one cause. It has no error text.
type Cause struct {
	ID       cause.ID `json:"cause"`
	Class    string   `json:"class,omitempty"`
	Frame    string   `json:"frame,omitempty"`
	Messages int64    `json:"messages"`
	// Oldest is when the oldest pending letter failed. The rest also goes by letters that have ended.
	Oldest       time.Time `json:"oldest,omitzero"`
	Consumers    []string  `json:"consumers,omitempty"`
	FirstSeen    time.Time `json:"first_seen,omitzero"`
	LastSeen     time.Time `json:"last_seen,omitzero"`
	FirstVersion string    `json:"first_version,omitempty"`
	FirstRelease string    `json:"first_release,omitempty"`
}

// IsRest reports whether the entry stands for the letters without a cause, and for the causes past the limit.
func (c Cause) IsRest() bool { return c.ID == message.Other }

// Consumer is one consumer of one stream.
type Consumer struct {
	Source  collectors.SourceName `json:"source"`
	Stream  string                `json:"stream"`
	Name    string                `json:"name"`
	Stale   bool                  `json:"stale"`
	Dormant bool                  `json:"dormant"`
	// Course is where its backlog is heading. It is empty while the consumer keeps up.
	Course Course `json:"course,omitempty"`

	LagMessages *int64         `json:"lag_messages"`
	Lag         *Seconds       `json:"lag_seconds"`
	Stalled     *Seconds       `json:"stalled_seconds"`
	Members     *int           `json:"members,omitempty"`
	Expired     *int64         `json:"expired_messages,omitempty"`
	Unsupported *int64         `json:"backlog_unsupported_messages,omitempty"`
	Backlog     []BacklogGroup `json:"backlog,omitempty"`
	// CatchUp is the time until the lag reaches 0 at the present pace. It is 0 without a lag, and nil while the consumer does not gain.
	CatchUp *Seconds `json:"catch_up_seconds,omitempty"`
	// Mismatched is nil for a consumer that declares no versions.
	Mismatched *uint64 `json:"version_mismatches,omitempty"`
}

// BacklogGroup is the waiting messages of one type from one producer.
type BacklogGroup struct {
	EventType string  `json:"event_type"`
	Producer  string  `json:"producer"`
	Messages  int64   `json:"messages"`
	Age       Seconds `json:"age_seconds"`
}

// Stream is the counts of one stream since the process started.
type Stream struct {
	Source   collectors.SourceName `json:"source"`
	Name     string                `json:"name"`
	Untraced uint64                `json:"replay_untraced"`
	// Traffic is nil for a stream whose messages are not read.
	Traffic *Traffic `json:"traffic,omitempty"`
}

// Traffic is what was published on a stream.
type Traffic struct {
	Live     TrafficCounts                `json:"live"`
	Replayed TrafficCounts                `json:"replay"`
	Skipped  uint64                       `json:"skipped"`
	OpenGaps *int64                       `json:"open_gaps"`
	Windows  map[collectors.Check]Seconds `json:"window_seconds,omitempty"`
}

// TrafficCounts counts the messages of one kind.
type TrafficCounts struct {
	Messages            map[message.Version]uint64  `json:"messages,omitempty"`
	DuplicateEvents     uint64                      `json:"duplicate_events"`
	DuplicateOperations uint64                      `json:"duplicate_operations"`
	Late                uint64                      `json:"late_events"`
	Unchecked           map[collectors.Check]uint64 `json:"unchecked,omitempty"`
}

// Via is the way in which a replay was seen.
type Via string

// The three ways.
const (
	ViaMarker Via = "marker"
	ViaRewind Via = "rewind"
	ViaDLQ    Via = "dlq"
)

// Replayed counts a family's replayed messages on one source.
type Replayed struct {
	Source   collectors.SourceName `json:"source"`
	Via      Via                   `json:"via"`
	Messages uint64                `json:"messages"`
}

// Replay is one entry of the replay trail.
type Replay struct {
	Via      Via                   `json:"via"`
	Source   collectors.SourceName `json:"source"`
	Resource collectors.Resource   `json:"resource"`
	First    time.Time             `json:"first"`
	Last     time.Time             `json:"last"`
	Messages uint64                `json:"messages"`
	Actor    string                `json:"actor,omitempty"`
	Reason   string                `json:"reason,omitempty"`
}

// Signal is one of a family's own signals. Events is set for a match on events; the others are levels.
type Signal struct {
	Name   collectors.SignalName `json:"name"`
	Level  *float64              `json:"level,omitempty"`
	Events *uint64               `json:"events,omitempty"`
}

// Problem is something wrong with one resource.
type Problem struct {
	Source   collectors.SourceName  `json:"source"`
	Resource collectors.Resource    `json:"resource"`
	Kind     collectors.ProblemKind `json:"problem"`
	Detail   string                 `json:"detail"`
}

// Rule is the state of one rule.
type Rule struct {
	Name     string `json:"name"`
	Severity string `json:"severity"`
	// Receiver is the first of Receivers that pages, or else the first.
	Receiver  string   `json:"receiver,omitempty"`
	Receivers []string `json:"receivers,omitempty"`
	// Test is the rule in words, with its threshold: "dlq_arrivals above 0 within 15m".
	Test string `json:"test"`
	// Value is the number that the test compared, in seconds where InSeconds is set.
	Value     *float64 `json:"value"`
	InSeconds bool     `json:"-"`
	// Inactive means that the rule has nothing to read. It then has no series.
	Inactive bool `json:"inactive"`
	// Pending means true, but not yet for as long as `for` asks.
	Pending bool `json:"pending"`
	// Firing keeps its value while Unknown is set.
	Firing     bool      `json:"firing"`
	Since      time.Time `json:"since,omitzero"`
	Unknown    bool      `json:"unknown"`
	Suppressed bool      `json:"suppressed"`
	// Quiet says in words why the rule pages nobody now, where that is not simply because it is false.
	Quiet string `json:"quiet,omitempty"`
}

// Incident is an incident that is open, or whose resolve is still to be delivered.
type Incident struct {
	DedupKey string    `json:"dedup_key"`
	Rule     string    `json:"rule"`
	Severity string    `json:"severity"`
	Receiver string    `json:"receiver"`
	Opened   time.Time `json:"opened"`
	// Delivery is "queued", "retrying", "parked", "delivered" or "resolving".
	Delivery  string `json:"delivery"`
	LastError string `json:"last_error,omitempty"`
	// Delivered means that the receiver has taken a trigger, whatever became of later events.
	Delivered bool `json:"delivered"`
	// Next is the event that Delivery is about: "trigger" or "resolve". It is empty when none waits.
	Next string `json:"next,omitempty"`
}

// Result is the outcome of an audit check.
type Result string

// The outcomes. A setting that cannot be read gives Unknown.
const (
	Pass    Result = "pass"
	Fail    Result = "fail"
	Unknown Result = "unknown"
	Waived  Result = "waived"
	// Gap is a rule that has nothing to read, where the policy does not demand that it has.
	Gap Result = "gap"
)

// Finding is one audit check of one resource.
type Finding struct {
	Family   collectors.Family     `json:"family"`
	Source   collectors.SourceName `json:"source"`
	Resource collectors.Resource   `json:"resource"`
	Check    string                `json:"check"`
	Result   Result                `json:"result"`
	Found    string                `json:"found"`
	Wanted   string                `json:"wanted"`
	Mend     string                `json:"mend,omitempty"`
	Waiver   string                `json:"waiver,omitempty"`
}
