package collectors

import (
	"context"
	"time"

	"dlqwatch/internal/message"
)

// Inspector is a Source that can list the letters that its plan counts as pending. Inspecting only looks.
type Inspector interface {
	// Inspect goes through one store after another, each oldest first, up to where it ended when it was first looked at.
	// Each request has the plan's timeout, and the time that Take needs does not count.
	// An error is of the source as a whole. A source is either inspected or collected from, never both.
	Inspect(ctx context.Context, inspection Inspection) error
}

// Inspection is what is asked of an Inspector, and where its findings go.
type Inspection struct {
	// Since allows older letters to be skipped, where that saves reading them. Some may be given all the same.
	Since time.Time
	// Payloads asks for whole payloads, where a store would otherwise leave them out.
	Payloads bool

	// Take is given a letter once for each entry that claims it, and returns false to end the inspection.
	Take func(PendingLetter) bool
	// Advance is told how many more messages have been looked at, pending or not.
	Advance func(messages int)
	// Trouble is told what makes the list incomplete, if the kind blinds, and otherwise what makes it doubtful.
	Trouble func(kind ProblemKind, detail string)
}

// PendingLetter is a letter as one entry sees it. It is valid only during the call that it is given to.
type PendingLetter struct {
	DLQ     string // the entry's label
	Store   string
	Where   string // as a page words it
	Address Address

	Message  *message.Message
	Envelope *message.Envelope
	Failure  *message.Failure
	Reason   string
	// Error stands in for the failure's text, where that is not in the message.
	Error string
}

// Address is where a letter lies, in the terms of its kind of store.
type Address struct {
	Partition *int32 `json:"partition,omitempty"`
	Offset    *int64 `json:"offset,omitempty"`
	Sequence  uint64 `json:"sequence,omitempty"`
	Row       string `json:"row,omitempty"`
}
