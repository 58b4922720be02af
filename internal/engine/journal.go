package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/store"
)

// journalKey is in processSection.
const journalKey = "journal"

// ErrJournalDown is the refusal of a decision that could not be written to the journal. Nothing has changed.
var ErrJournalDown = errors.New("the journal cannot be written, so nothing was decided")

// journalState is what the engine knows of its journal. The zero value is a process without one.
type journalState struct {
	// follower and awaited are also read by other goroutines.
	follower atomic.Pointer[journal.Follower]
	// awaited is set from the start until older letters may page.
	awaited atomic.Bool
	started time.Time

	settings *config.Journal
	estate   string
	stop     context.CancelFunc
	// last is nil until the follower's first round has ended.
	last   *journal.Round
	stored storedJournal
}

// storedJournal is stored as JSON.
type storedJournal struct {
	// Copied means that a journal has been read to its end at some time.
	Copied bool `json:"copied,omitempty"`
	// DownFor is the watched time for which the journal has been down. A restart goes on from it, as for a source.
	DownFor time.Duration `json:"down_for,omitempty"`
}

// ownLog is the store's log as a Follower sees it.
type ownLog struct {
	*store.Store
	engine *Engine
}

func (l ownLog) Generation() uint64 { return l.Condition().Generation }

func (l ownLog) Record(ctx context.Context, entries ...decision.Entry) error {
	return l.engine.Record(ctx, entries...)
}

// followJournal starts, replaces or stops the follower as the configuration asks.
func (e *Engine) followJournal() {
	s, cfg := &e.journal, e.config
	if e.options.OpenJournal == nil {
		return
	}
	if cfg.Journal == nil {
		s.stored = storedJournal{}
		e.options.Store.Put(processSection, journalKey, nil)
		e.endJournalWait()
	}
	if reflect.DeepEqual(s.settings, cfg.Journal) && s.estate == cfg.Name {
		return
	}
	e.stopFollowing()
	s.settings, s.estate, s.last = cfg.Journal, cfg.Name, nil
	if cfg.Journal == nil {
		return
	}
	follower := journal.NewFollower(e.options.OpenJournal(*cfg.Journal, cfg.Name), ownLog{e.options.Store, e}, e.options.DryRun, e.options.Log)
	ctx, stop := context.WithCancel(context.Background())
	s.follower.Store(follower)
	s.stop = stop
	e.jobs.Go(func() {
		follower.Run(ctx, func(round journal.Round) {
			_ = e.do(ctx, func() { // It fails only for a follower that has been stopped.
				if ctx.Err() == nil {
					e.noteRound(round)
				}
			})
		})
	})
}

func (e *Engine) stopFollowing() {
	if e.journal.follower.Swap(nil) != nil {
		e.journal.stop()
	}
}

func (e *Engine) noteRound(round journal.Round) {
	s := &e.journal
	if round.Err != nil {
		e.options.Log.Error("The journal is down: pages go on, and new decisions are refused", "err", round.Err)
	} else {
		e.options.Log.Info("The journal has been read")
		s.stored.DownFor = 0
	}
	s.last, s.stored.Copied = &round, s.stored.Copied || round.Copied
	e.storeJournalState()
	if s.stored.Copied {
		e.endJournalWait()
	}
	e.evaluateAll(e.now)
}

func (e *Engine) storeJournalState() {
	encoded, _ := json.Marshal(e.journal.stored) // It holds a flag and a number.
	e.options.Store.Put(processSection, journalKey, encoded)
}

// decideInJournal is Decide for a process with a journal, which then needs no disk.
func (e *Engine) decideInJournal(ctx context.Context, follower *journal.Follower, entry decision.Entry) error {
	switch err := follower.Decide(ctx, entry); {
	case errors.Is(err, journal.ErrNoAnswer):
		return fmt.Errorf("the journal: %w; %w", err, ErrOutcomeUnknown)
	case err != nil:
		return fmt.Errorf("%w: %w", ErrJournalDown, err)
	}
	e.awaitApplied(ctx)
	return nil
}

// CatchUp copies the decisions that other processes have just made. If the journal is down, the copy has to do.
func (e *Engine) CatchUp(ctx context.Context) {
	if follower := e.journal.follower.Load(); follower != nil {
		_ = follower.CatchUp(ctx)
	}
}
