package notify

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// Page is what a trigger or a resolve says. It is stored until delivered, and never changed.
type Page struct {
	Summary   string         `json:"summary"`
	Severity  rules.Severity `json:"severity"`
	Time      time.Time      `json:"time"`
	Instance  string         `json:"instance"`
	Component string         `json:"component"`
	Rule      rules.Name     `json:"rule"`
	Details   Details        `json:"details"`
	Links     []Link         `json:"links,omitempty"`
	StatusURL string         `json:"status_url,omitempty"`
	// Keys and Errors are the settings under which it was written. Without Keys, it may hold plain ones.
	Keys   PageKeys   `json:"page_keys,omitempty"`
	Errors PageErrors `json:"page_errors,omitempty"`
}

// Details is what a page says beside its summary. That of a trigger is flat, so that a service can show it as a table.
type Details struct {
	// WhatHappened holds no business key, so it may be logged.
	WhatHappened string   `json:"what_happened"`
	Family       string   `json:"family,omitempty"`
	Families     []string `json:"families,omitempty"`
	Owner        string   `json:"owner,omitempty"`
	Criticality  string   `json:"criticality,omitempty"`
	Rule         string   `json:"rule,omitempty"`
	Since        string   `json:"since,omitempty"`
	Resolves     string   `json:"resolves,omitempty"`
	Incomplete   string   `json:"incomplete,omitempty"`
	Earlier      string   `json:"earlier_incident,omitempty"`

	Depth         *int64   `json:"dlq_depth,omitempty"`
	OldestAge     string   `json:"oldest_age,omitempty"`
	AffectedKeys  *int     `json:"affected_keys,omitempty"`
	TopReasons    []string `json:"top_reasons,omitempty"`
	Causes        []string `json:"causes,omitempty"`
	NewCauses     []string `json:"new_causes,omitempty"`
	BusinessKeys  []string `json:"business_keys,omitempty"`
	NewestLetters []string `json:"newest_letters,omitempty"`
	Inspect       string   `json:"inspect,omitempty"`

	Consumers  []string `json:"consumers_behind,omitempty"`
	Mismatches []string `json:"version_mismatches,omitempty"`
	Repeats    []string `json:"repeated_operations,omitempty"`
	Replays    []string `json:"replays,omitempty"`
	Problems   []string `json:"problems,omitempty"`

	// Only a resolve has these. Endings counts the letters that have ended since the trigger, by their state.
	Closure Closure                     `json:"closure,omitempty"`
	Lasted  string                      `json:"lasted,omitempty"`
	Endings map[collectors.State]uint64 `json:"endings,omitempty"`
}

// Closure says why an incident has ended.
type Closure string

// The closures.
const (
	// Cleared means that the rule no longer fires.
	Cleared Closure = "cleared"
	// Moved means that another family or receiver has taken the incident over. The trouble may go on.
	Moved Closure = "moved"
	// Downgraded means that the rule still fires, with a severity below the receiver's min_severity.
	Downgraded Closure = "downgraded"
	// Unconfigured means that the rule, its family or its receiver was removed. The trouble may go on.
	Unconfigured Closure = "unconfigured"
)

// Link is shown on the incident.
type Link struct {
	Href string `json:"href"`
	Text string `json:"text"`
}
