package snapshot

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// Silence is one that is in force, or is yet to begin. It has either Families, which may be "*", or a Source.
type Silence struct {
	// ID is empty for a silence of the file, which only an edit can lift.
	ID       string                `json:"id,omitempty"`
	Families []collectors.Family   `json:"families,omitempty"`
	Source   collectors.SourceName `json:"source,omitempty"`
	Rules    []rules.Name          `json:"rules,omitempty"` // empty means all
	From     time.Time             `json:"from,omitzero"`
	Until    time.Time             `json:"until"`
	By       string                `json:"by,omitempty"`
	Why      string                `json:"why,omitempty"`
}

// Journal is the health of the journal.
type Journal struct {
	// Up means that the last attempt to read it, and to write what it lacked, succeeded.
	Up    bool   `json:"up"`
	Error string `json:"error,omitempty"`
	// DecisionsUnknown means that this process has never read it, so settled letters may be counted as pending.
	DecisionsUnknown bool `json:"decisions_unknown,omitempty"`
}
