// Package ledger gives every dead letter a record, and draws all conclusions from what the collectors report:
// arrivals, depth, age and endings.
//
// Each store has a book. A book holds an index of the store's pending letters and, for a log, the offsets that are
// still to be read. Every number comes from that index, and the records are only written. So paging never waits
// for a write to the disk, and a letter that finds no room for its record is still counted exactly.
//
// A letter belongs to its store. The entries of the configuration are claims on it: when they change,
// the pending letters are read again and change hands, and none of that is an arrival.
package ledger

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dlqwatch/collectors"
)

// Options is what a ledger needs beside its source's plan.
type Options struct {
	Storage Storage
	// Kind is the kind of the source. A book is never given to a source of another kind.
	Kind string
	// Sources names every source of the configuration, which tells a source that was renamed from another one.
	Sources []collectors.SourceName
	// HashKeys keeps business keys out of the records.
	HashKeys bool
	// AwaitsDecisions reports whether letters that are older than Uptime may have been settled by entries that the log
	// does not have yet. It is nil if they cannot have been.
	AwaitsDecisions func() bool
	Uptime          func() time.Duration
	// Now is this machine's clock. Nil means time.Now.
	Now func() time.Time
}

// reportWork is how many letters may be ended or recorded for one report before a backlog has to wait for the next.
// It keeps each transaction short, so that a page from another store does not wait long for its own.
const reportWork = 4096

// Ledger holds the books of one source, from the time that it is opened until it is closed. It implements collectors.Ledger.
type Ledger struct {
	plan    collectors.Plan
	options Options
	// lastListed is in millis.
	lastListed atomic.Int64

	mu        sync.Mutex
	books     []*book
	cache     cache
	condition Condition
	// awaitsDecisions is asked before the log is read for a report, so that the end of a wait comes with all its entries.
	awaitsDecisions bool
	// changes holds what is to be written with the next report.
	changes Changes
	// updatedRows has when followed rows without a time of failure were seen to change, for updateKept.
	updatedRows map[RecordID]millis
	// work counts the letters that have been ended or recorded since the last report.
	work int
}

// New returns the ledger of a source. It reads nothing until a book is opened.
func New(plan collectors.Plan, options Options) *Ledger {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.AwaitsDecisions == nil {
		options.AwaitsDecisions = func() bool { return false }
	}
	return &Ledger{
		plan: plan, options: options, cache: cache{storage: options.Storage, reports: 1}, condition: options.Storage.Condition(),
		awaitsDecisions: options.AwaitsDecisions(), updatedRows: map[RecordID]millis{},
	}
}

// OpenLog implements collectors.Ledger.
func (l *Ledger) OpenLog(store collectors.Store) collectors.LogBook {
	defer l.lock()()
	return logBook{l.open(store, true)}
}

// OpenTable implements collectors.Ledger.
func (l *Ledger) OpenTable(store collectors.Store) collectors.TableBook {
	defer l.lock()()
	return tableBook{l.open(store, false)}
}

// Stores implements collectors.Ledger.
func (l *Ledger) Stores() []string {
	var names []string
	for _, stored := range l.stored() {
		if stored.Unwatched.IsZero() && covers(l.plan, stored.Store) {
			names = append(names, stored.Store)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *Ledger) lock() (unlock func()) {
	l.mu.Lock()
	return l.mu.Unlock
}

// stored lists the source's books, as of the last report that the engine has taken.
func (l *Ledger) stored() []Book {
	var own []Book
	for _, stored := range l.options.Storage.Books() {
		if stored.Source == l.plan.Source && stored.Kind == l.options.Kind {
			own = append(own, stored)
		}
	}
	slices.SortFunc(own, func(a, b Book) int { return cmp.Compare(a.ID, b.ID) })
	return own
}

// covers reports whether the process has to read a store: for a family of its own, or to find unassigned letters.
func covers(plan collectors.Plan, store string) bool {
	for i := range plan.DLQs { // An entry is too large to copy for each of a thousand books.
		if w := &plan.DLQs[i]; (plan.Unassigned || !w.Elsewhere) && w.Covers(store) {
			return true
		}
	}
	return false
}

func (l *Ledger) busy() bool { return l.work >= reportWork || l.condition.Busy }

// Busy reports whether the disk is behind. A backlog is then better left alone for a moment.
func (l *Ledger) Busy() bool { return l.options.Storage.Condition().Busy }

// Report follows each Collect of the letter lane, whether or not it failed. It adds every book's DLQs and problems
// to the reading, and returns what has to be committed together with whatever follows from that reading.
// The caller queues those changes before it takes the report after the next.
func (l *Ledger) Report(reading *collectors.Reading) Changes {
	defer l.lock()()
	before := l.condition
	l.condition, l.awaitsDecisions = l.options.Storage.Condition(), l.options.AwaitsDecisions()
	if l.condition.Generation != before.Generation {
		l.changes = Changes{}
		for _, b := range l.books {
			b.forget()
		}
	}
	for _, b := range l.books {
		b.report(reading)
	}
	l.books = slices.DeleteFunc(l.books, (*book).finished)
	changes := l.changes
	changes.Generation, changes.Applied, changes.Provisional = l.condition.Generation, l.applied(), l.provisional()
	l.changes, l.work = Changes{}, 0
	l.forgetUpdates()
	l.cache.reports++
	l.cache.trim()
	return changes
}
