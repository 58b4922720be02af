package report

import (
	"context"
	"errors"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/history"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/timeline"
)

// Query says what a report is about.
type Query struct {
	Families []collectors.Family `json:"families,omitempty"` // empty for all
	// The period begins at Since and ends before Until. A zero time is no bound.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Listed is how many pending letters, and how many lost ones, are listed for each family.
	Listed int `json:"-"`
}

// DefaultListed is the usual Listed.
const DefaultListed = 20

// CheckPeriod refuses a period in which nothing can have happened.
func (q Query) CheckPeriod(now time.Time) error {
	switch {
	case !q.Until.IsZero() && !q.Since.Before(q.Until):
		return errors.New("since must be before until, and a day means its start: all of yesterday is from yesterday until today")
	case q.Since.After(now):
		return errors.New("since is in the future")
	}
	return nil
}

// Ledger is the records of one process, in its state folder or behind its API. The values that it returns travel as JSON.
type Ledger interface {
	// Outline returns all that the ledger knows of the period, apart from the letters.
	Outline(context.Context, Query) (*Outline, error)
	// Page returns the next of the letters that a report has to count.
	Page(context.Context, PageQuery) (*Page, error)
	// Letters returns those of the records that still exist. It takes MaxLetters at most.
	Letters(context.Context, []ledger.RecordID) (map[ledger.RecordID]*history.Letter, error)
}

// MaxLetters is how many letters one call of Letters describes, and how many a report lists of one kind for one family.
const MaxLetters = 1000

// Outline is what one ledger knows of a period, apart from the letters.
type Outline struct {
	// Now is the time by the ledger's clock.
	Now time.Time `json:"now"`
	// Families has each wanted family of which the ledger has any record, whether or not in the period.
	Families map[collectors.Family]*FamilyOutline `json:"families"`
}

// FamilyOutline is one family in an Outline.
type FamilyOutline struct {
	// Records counts its letters of all times.
	Records int64 `json:"records"`
	// Configured reports whether the process ran the family at some time in the period, or may have.
	Configured bool `json:"configured"`
	// Entries has its incidents, replays and silences, in the order of their beginning.
	Entries   []timeline.Entry `json:"entries,omitempty"`
	Decisions []Decision       `json:"decisions,omitempty"`
	Unwatched []Unwatched      `json:"unwatched,omitempty"`
	Missing   []Missing        `json:"missing,omitempty"`
	// LiftedBy says who lifted a silence, by its id.
	LiftedBy map[string]string `json:"lifted_by,omitempty"`
}

// PageQuery asks for the letters of some families that were pending at some time from Since until before Until.
type PageQuery struct {
	Query
	// AnyTime also asks for the letters that were not pending in the period.
	AnyTime bool `json:"any_time"`
	// Passes, if it is above 1, splits the letters into so many parts by their ids. Only part number Pass, from 0, is wanted.
	Pass   uint64 `json:"pass"`
	Passes uint64 `json:"passes"`
	// After is 0, or the Next of the page before.
	After ledger.RecordID `json:"after"`
}

// Page is some letters. It may be empty even though more follow.
type Page struct {
	Groups []Group `json:"groups"`
	Rows   []Row   `json:"rows"`
	// Next is 0 on the last page.
	Next ledger.RecordID `json:"next"`
}

// Group is what many letters have in common. Its Outcome is empty for pending ones.
type Group struct {
	Family   collectors.Family `json:"family"`
	Type     string            `json:"type,omitempty"`
	Consumer string            `json:"consumer,omitempty"`
	// Reopened means that the letters had ended when the period began, and that this was undone since.
	Reopened bool `json:"reopened,omitempty"`
	Failure
	Outcome
}

// Row is one letter in one family. It is an array so that a million of them are quick to send. Times are Unix milliseconds.
type Row [5]int64

// The places in a Row.
const (
	// rowIdentity is a hash of the letter's id and its family, and so the same on every replica.
	rowIdentity = iota
	rowRecord
	rowGroup  // an index into the page's Groups
	rowFailed // 0 if it is not known
	rowEnded  // 0 while it is pending
)
