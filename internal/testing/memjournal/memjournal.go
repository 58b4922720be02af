// Package memjournal is a journal that lives in memory, for tests on a fake clock and for faults.
package memjournal

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"dlqwatch/internal/decision"
	"dlqwatch/internal/journal"
)

// Database holds the journal of one estate. The zero value is empty.
type Database struct {
	mu      sync.Mutex
	entries []decision.Logged // numbered from 1
	claims  map[string][]byte
}

// Carry stands for the network. It calls do unless the request is lost, and returns an error unless the answer arrives.
type Carry func(ctx context.Context, do func()) error

// Connect returns a process's way to the database. With a nil Carry nothing fails.
func (d *Database) Connect(carry Carry) journal.Journal {
	if carry == nil {
		carry = func(_ context.Context, do func()) error { do(); return nil }
	}
	return connection{d, carry}
}

// Entries returns all that the journal holds.
func (d *Database) Entries() []decision.Logged {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.entries)
}

// Restore takes the journal back to when it had so many entries, and drops the claims.
func (d *Database) Restore(entries int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries, d.claims = d.entries[:min(entries, len(d.entries))], nil
}

func (d *Database) head() (decision.Number, decision.Hash) {
	if len(d.entries) == 0 {
		return 0, ""
	}
	last := d.entries[len(d.entries)-1]
	return last.Number, last.Hash
}

type connection struct {
	db    *Database
	carry Carry
}

func (c connection) call(ctx context.Context, do func()) error {
	return c.carry(ctx, func() {
		c.db.mu.Lock()
		defer c.db.mu.Unlock()
		do()
	})
}

func (c connection) Head(ctx context.Context) (number decision.Number, hash decision.Hash, err error) {
	err = c.call(ctx, func() { number, hash = c.db.head() })
	return number, hash, err
}

func (c connection) After(ctx context.Context, after decision.Number, most int) (found []decision.Logged, err error) {
	err = c.call(ctx, func() {
		rest := c.db.entries[min(max(0, int(after)), len(c.db.entries)):]
		found = slices.Clone(rest[:min(most, len(rest))])
	})
	return found, err
}

func (c connection) Marks(ctx context.Context, from decision.Number, most int) (marks []journal.Mark, err error) {
	found, err := c.After(ctx, from-1, most)
	for _, e := range found {
		marks = append(marks, journal.Mark{Number: e.Number, ID: e.ID, Hash: e.Hash, Bytes: len(e.Body) + len(e.Letters)})
	}
	return marks, err
}

func (c connection) Append(ctx context.Context, entries []decision.Logged) error {
	return c.call(ctx, func() {
		known := map[decision.ID]bool{}
		for _, e := range c.db.entries {
			known[e.ID] = true
		}
		number, hash := c.db.head()
		c.db.entries = append(c.db.entries, journal.Chain(entries, known, number, hash)...)
	})
}

func (c connection) Update(ctx context.Context, keys []string, change func(time.Time, map[string][]byte)) error {
	return c.call(ctx, func() {
		values := map[string][]byte{}
		for _, key := range keys {
			if value := c.db.claims[key]; len(value) > 0 {
				values[key] = value
			}
			delete(c.db.claims, key)
		}
		change(time.Now(), values)
		maps.Copy(values, c.db.claims)
		c.db.claims = values
	})
}

func (connection) Close() {}
