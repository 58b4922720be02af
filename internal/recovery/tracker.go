// Package recovery looks for evidence of how pending letters stand: that an event was replayed and consumed, that it has
// failed again, that `done_when` has found its key in order, or that a later event has superseded it.
//
// The ledger reports the letters, the traffic lanes the messages, and the lag lanes where consumers stand. Ids and keys are
// known here only by their fingerprints. The package does no I/O apart from reading the keys of records for `done_when`:
// the engine stores its changes together with the checkpoints that they follow from, and logs its conclusions as decisions.
package recovery

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// Section is the part of the state that holds what Changes returns.
const Section = "recovery"

// Storage is what a Tracker needs of the ledger's storage.
type Storage interface {
	Books() []ledger.Book
	Records([]ledger.RecordID) ([]ledger.Record, error)
}

// Tracker follows the pending letters of every family. It implements collectors.Recovery, and is safe for concurrent use.
type Tracker struct {
	storage Storage

	mu       sync.Mutex
	families map[collectors.Family]*family
	// removed has the stored entries that are to be deleted.
	removed []string
	// lettersRead is closed and replaced at each reading of letters.
	lettersRead chan struct{}
}

// New goes on from the entries of Section, which may be empty. It follows no family until Configure is called.
func New(stored map[string][]byte, storage Storage) *Tracker {
	t := &Tracker{storage: storage, lettersRead: make(chan struct{})}
	t.families, t.removed = restore(stored)
	return t
}

func (t *Tracker) lock() (unlock func()) {
	t.mu.Lock()
	return t.mu.Unlock
}

// Publish implements collectors.Recovery.
func (t *Tracker) Publish(batch collectors.Batch) {
	defer t.lock()()
	if f := t.families[batch.Family]; f != nil && f.lanes[laneID{batch.Source, collectors.TrafficLane}] != nil {
		f.publish(batch)
	}
}

// longestLetterWait bounds how long a start holds back traffic, whose own rules wait with it.
const longestLetterWait = 10 * time.Second

// AwaitLetters implements collectors.Recovery. After a long downtime a stream has more messages than are remembered,
// so a replay among them is found only if its letter is known first.
func (t *Tracker) AwaitLetters(ctx context.Context, source collectors.SourceName) {
	ctx, cancel := context.WithTimeout(ctx, longestLetterWait)
	defer cancel()
	for next := t.awaitedLetters(source); next != nil && ctx.Err() == nil; next = t.awaitedLetters(source) {
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
}

// awaitedLetters returns a channel that is closed when it is worth asking again, or nil if no letters are awaited.
func (t *Tracker) awaitedLetters(source collectors.SourceName) <-chan struct{} {
	defer t.lock()()
	for _, f := range t.families {
		if f.settings.byReplay && f.lanes[laneID{source, collectors.TrafficLane}] != nil && !f.lettersTried() {
			return t.lettersRead
		}
	}
	return nil
}

// TrafficWanted names the sources whose streams should be read soon, because letters have come since they were last read.
// Whatever a stream takes after that read is certain to be later than those letters. A source is named once in a second at most.
func (t *Tracker) TrafficWanted() []collectors.SourceName {
	defer t.lock()()
	wanted := map[collectors.SourceName]bool{}
	for _, f := range t.families {
		if !f.wantsTraffic || time.Since(f.askedForTraffic) < time.Second {
			continue
		}
		f.wantsTraffic, f.askedForTraffic = false, time.Now()
		for id := range f.lanes {
			if id.lane == collectors.TrafficLane {
				wanted[id.source] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(wanted))
}

// millis is a time in Unix milliseconds. Zero stands for no time.
type millis int64

func millisOf(t time.Time) millis {
	if t.IsZero() {
		return 0
	}
	return millis(t.UnixMilli())
}

func now() millis { return millisOf(time.Now()) }

func (m millis) time() time.Time { return time.UnixMilli(int64(m)).UTC() }
