// Package ledgertest gives a collector under test what the engine would: a ledger, and a report after each Collect.
package ledgertest

import (
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
)

// Storage outlives the sources that are opened on it, as the state folder does.
type Storage struct{ *store.Store }

// NewStorage returns an empty one.
func NewStorage() Storage { return Storage{store.InMemory()} }

// Copy returns what a crash would leave of the storage now.
func (s Storage) Copy() Storage { return Storage{s.Reopen()} }

// attached is a ledger with its storage.
type attached struct {
	*ledger.Ledger
	storage Storage
}

// Attach returns the plan with a new ledger, which knows what earlier ones on this storage have reported.
func (s Storage) Attach(plan collectors.Plan) collectors.Plan {
	plan.Ledger = attached{ledger.New(plan, ledger.Options{Storage: s}), s}
	return plan
}

// Report is to be called after each Collect of the letter lane of a plan from Attach, whether or not that failed.
// It completes the reading, commits the ledger's changes and returns them.
func Report(plan collectors.Plan, reading *collectors.Reading) ledger.Changes {
	l := plan.Ledger.(attached)
	changes := l.Report(reading)
	l.storage.Queue(changes)
	l.storage.Commit()
	return changes
}

// Settle logs a decision that discards the selected letters of a plan from Attach. The next report applies it.
func Settle(tb testing.TB, plan collectors.Plan, selection ledger.Selection) {
	tb.Helper()
	l := plan.Ledger.(attached)
	selected := ledger.Selected{Settlement: decision.Settlement{Ending: collectors.SettledDiscarded}}
	if err := l.Select(tb.Context(), &selection, &selected); err != nil {
		tb.Fatal(err)
	}
	l.storage.Append(decision.Entry{ID: decision.NewID(), Time: time.Now(), Settlement: &selected.Settlement})
}
