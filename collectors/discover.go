package collectors

import (
	"context"

	"dlqwatch/internal/message"
)

// Discoverer is a Source that can tell what it holds, whatever its plan. Discovering only looks.
// Each request has the plan's timeout.
type Discoverer interface {
	// Discover lists the stores that the login can see, without the server's own. An error is of the source as a whole.
	Discover(ctx context.Context) (Estate, error)
	// Sample reads some messages of a store that Discover found, the newest where that is cheap.
	Sample(ctx context.Context, wanted Sample) ([]*message.Message, error)
}

// Estate is what one source holds.
type Estate struct {
	Stores []FoundStore
	// Gaps says what could not be listed, and what to do about it.
	Gaps []string
}

// FoundStore is a topic, stream or table.
type FoundStore struct {
	Name      string   // as a configuration gives it
	Subjects  []string // JetStream only
	Consumers []string
	Columns   []Column // PostgreSQL only
}

// Column is a column of a table.
type Column struct {
	Name    string         `json:"name"`
	SQL     SQL            `json:"sql"` // the name, quoted if it has to be
	Kind    ColumnCategory `json:"kind"`
	Primary bool           `json:"primary"` // a part of the primary key
}

// ColumnCategory is PostgreSQL's letter for a category of types.
type ColumnCategory string

// The categories that are told apart.
const (
	BooleanColumn ColumnCategory = "B"
	TimeColumn    ColumnCategory = "D"
	NumberColumn  ColumnCategory = "N"
)

// Sample asks for at most Count messages.
type Sample struct {
	Store   string
	Count   int
	Subject string // JetStream only; empty means all
	Column  SQL    // PostgreSQL only: what becomes the message's value
}
