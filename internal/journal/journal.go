// Package journal shares the log of decisions between processes.
//
// A Journal is one more hash-chained log, which every process adds to and reads. A Follower keeps a process's own log and
// the journal equal as sets of entries, by copying to each what only the other has. That one rule covers a new process,
// decisions from before there was a journal, recoveries during an outage, and a journal that has lost entries.
package journal

import (
	"context"
	"errors"
	"time"

	"dlqwatch/internal/decision"
)

// Journal is the shared log of one estate. It is safe for concurrent use, and its errors are fit to show.
type Journal interface {
	// Head and After make it a log that can be verified.
	Head(context.Context) (decision.Number, decision.Hash, error)
	After(ctx context.Context, after decision.Number, most int) ([]decision.Logged, error)
	// Marks lists the first entries from a number on, without their content, so many at most.
	Marks(ctx context.Context, from decision.Number, most int) ([]Mark, error)
	// Append adds those of the entries whose ids it lacks, in order, all or none. It gives each its own number and hashes.
	// Entries become visible in the order of their numbers.
	Append(ctx context.Context, entries []decision.Logged) error
	// Update implements alerts.Claims.
	Update(ctx context.Context, keys []string, change func(now time.Time, values map[string][]byte)) error
	// Close waits for the calls that are under way.
	Close()
}

// Mark says which entry a journal has at one place.
type Mark struct {
	Number decision.Number
	ID     decision.ID
	Hash   decision.Hash
	// Bytes is the size of its content.
	Bytes int
}

// ErrNoAnswer is wrapped by the error of a write that may have taken effect.
var ErrNoAnswer = errors.New("no answer")

// Chain returns the entries that are not known, each once, as they follow the entry with a number and a hash.
// It adds their ids to known.
func Chain(entries []decision.Logged, known map[decision.ID]bool, number decision.Number, hash decision.Hash) (chained []decision.Logged) {
	for _, entry := range entries {
		if !known[entry.ID] {
			entry.Follow(hash)
			entry.Number = number + 1
			known[entry.ID], number, hash = true, entry.Number, entry.Hash
			chained = append(chained, entry)
		}
	}
	return chained
}
