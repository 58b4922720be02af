// Package snapshot is what the engine publishes: the one immutable value from which metrics,
// the status page and `dlqwatch status` are made. It holds no payload, business key, error text
// of a message or secret. Its JSON form is public.
//
// A nil level is unknown or withdrawn, and never to be shown as 0. Every list is sorted by name.
package snapshot

import (
	"time"

	"dlqwatch/collectors"
)

// Snapshot is everything that dlqwatch knows at one time.
type Snapshot struct {
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Ready is set after the first poll of each source, whatever its outcome.
	Ready            bool       `json:"ready"`
	DryRun           bool       `json:"dry_run"`
	ReloadSuccessful bool       `json:"config_last_reload_successful"`
	StateWritable    bool       `json:"state_writable"`
	Sources          []Source   `json:"sources"`
	Receivers        []Receiver `json:"receivers"`
	Families         []*Family  `json:"families"`
	Coverage
	// Silences has those of the file, and then those that people have set, oldest first.
	Silences []Silence `json:"silences"`
	// Journal is nil without one.
	Journal *Journal `json:"journal,omitempty"`
}

// Seconds is a length of time.
type Seconds float64

// Source is the health of one source, over all its lanes.
type Source struct {
	Name         collectors.SourceName `json:"name"`
	Kind         string                `json:"kind"`
	Up           bool                  `json:"up"`
	Error        string                `json:"error,omitempty"`
	LastSuccess  time.Time             `json:"last_success,omitzero"`
	PollInterval Seconds               `json:"poll_interval_seconds"`
	PollDuration Seconds               `json:"poll_duration_seconds"`
	Polls        uint64                `json:"polls"`
	Failures     uint64                `json:"failures"`
}

// Receiver is the state of delivery to one receiver.
type Receiver struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Pages is false for a receiver that only gets posts.
	Pages     bool   `json:"pages"`
	Sent      uint64 `json:"sent"`
	Failures  uint64 `json:"failures"`
	Pending   int    `json:"pending"`
	LastError string `json:"last_error,omitempty"`
}
