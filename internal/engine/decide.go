package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
)

// applyTimeout is how long Decide waits for the records to show a settlement. A larger one is finished afterwards.
const applyTimeout = 5 * time.Second

var (
	// ErrUnknownFamily is the error for a family that this process does not run.
	ErrUnknownFamily = errors.New("this process runs no such family")
	// ErrNotStored is the refusal of a decision that could not be made durable. Nothing has changed.
	ErrNotStored = errors.New("the state folder cannot be written, so the decision would not outlast a restart")
	// ErrOutcomeUnknown means that a decision may or may not hold. It is safe to repeat it with the same id.
	ErrOutcomeUnknown = errors.New("it is not known whether the decision was stored, and it is safe to repeat")

	errStopping = errors.New("dlqwatch is stopping")
)

// do runs a function on the engine's goroutine, and waits for it.
func (e *Engine) do(ctx context.Context, call func()) error {
	done := make(chan struct{})
	select {
	case e.calls <- func() { call(); close(done) }:
		<-done
		return nil
	case <-e.stopped:
		return errStopping
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Select finds letters in all the sources of a family. It changes nothing, and delays no page.
func (e *Engine) Select(ctx context.Context, selection ledger.Selection) (*ledger.Selected, error) {
	selected, known := &ledger.Selected{}, false
	var ledgers []*ledger.Ledger
	err := e.do(ctx, func() {
		known = slices.ContainsFunc(e.families, func(w *watchedFamily) bool { return w.settings.Name == selection.Family })
		for _, name := range slices.Sorted(maps.Keys(e.sources)) {
			s := e.sources[name]
			claims := func(w collectors.DLQWatch) bool { return w.Family == selection.Family }
			selected.Incomplete = selected.Incomplete || (s.lettersUnread && slices.ContainsFunc(s.plan.DLQs, claims))
			ledgers = append(ledgers, s.runner.Ledger)
		}
	})
	if err != nil {
		return nil, err
	}
	if !known {
		return nil, fmt.Errorf("%s: %w", selection.Family, ErrUnknownFamily)
	}
	selected.Family = selection.Family
	for _, books := range ledgers {
		if err := books.Select(ctx, &selection, selected); err != nil {
			return nil, fmt.Errorf("the pending letters cannot be read: %w", err)
		}
	}
	return selected, nil
}

// Decide makes a person's decision durable, and applies it. An entry whose id is in the log already is not added again.
// It gives the entry its time and its order. With a journal, that is where it is written first.
func (e *Engine) Decide(ctx context.Context, entry decision.Entry) error {
	entry.Time = e.wallClock()
	entry.Order = e.options.Store.NextOrder(entry.Time)
	if follower := e.journal.follower.Load(); follower != nil {
		return e.decideInJournal(ctx, follower, entry)
	}
	if !e.options.Store.Writable() {
		return ErrNotStored
	}
	if err := e.Record(ctx, entry); err != nil {
		return err
	}
	if err := e.awaitCommit(ctx); err != nil || !e.options.Store.Writable() {
		return ErrOutcomeUnknown
	}
	e.awaitApplied(ctx)
	return nil
}

// Decision returns the entry of the log that has an id, or nil.
func (e *Engine) Decision(id decision.ID) (*decision.Entry, error) {
	logged, err := e.options.Store.Decision(id)
	if logged == nil {
		return nil, err
	}
	entry, err := logged.Entry()
	return &entry, err
}

// Record appends the entries that the log does not have yet, and has them applied. It waits neither for that nor for the disk.
// It must not be called on the engine's goroutine.
func (e *Engine) Record(ctx context.Context, entries ...decision.Entry) error {
	e.recording.Lock()
	defer e.recording.Unlock()
	var added []decision.Entry
	for _, entry := range entries {
		// Where the log cannot be read an entry may be added twice, which changes no outcome.
		if earlier, _ := e.options.Store.Decision(entry.ID); earlier == nil {
			e.options.Store.Append(entry)
			added = append(added, entry)
		}
	}
	return e.do(context.WithoutCancel(ctx), func() {
		for _, entry := range added {
			e.apply(entry)
		}
		e.applySilences(added)
		e.commit()
	})
}

// apply follows an entry that has just been appended. The books find a settlement in the log by themselves.
func (e *Engine) apply(entry decision.Entry) {
	settlement := entry.Settlement
	if settlement == nil {
		return
	}
	e.options.Log.Info("Letters were settled", "family", settlement.Family, "state", settlement.Ending.State(),
		"letters", settlement.Count, "by", entry.By, "decision", entry.ID)
	for _, s := range e.sources {
		covered := func(store string) bool {
			return slices.ContainsFunc(s.plan.DLQs, func(w collectors.DLQWatch) bool { return w.Covers(store) })
		}
		if slices.ContainsFunc(entry.Stores(), covered) {
			s.runner.WakeLetters()
			if s.applying == nil {
				s.applying = make(chan struct{})
			}
		}
	}
}

func (e *Engine) awaitCommit(ctx context.Context) error {
	var committed <-chan struct{}
	if err := e.do(ctx, func() { committed = e.commit() }); err != nil {
		return err
	}
	select {
	case <-committed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *Engine) awaitApplied(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	_ = e.AwaitApplied(ctx) // The decision holds whether or not this is waited for.
}

// AwaitApplied waits until the saved records show every settlement so far, so that `history` agrees with what was just done.
func (e *Engine) AwaitApplied(ctx context.Context) error {
	var applying []chan struct{}
	err := e.do(ctx, func() {
		for _, s := range e.sources {
			if s.applying != nil {
				applying = append(applying, s.applying)
			}
		}
	})
	for _, done := range applying {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return cmp.Or(err, e.awaitCommit(ctx))
}

// noteApplied ends the wait for a source's books.
func (s *source) noteApplied() {
	if s.applying != nil {
		close(s.applying)
		s.applying = nil
	}
}
