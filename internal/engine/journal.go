package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/family"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/store"
	"dlqwatch/rules"
)

const (
	// journalKey is in processSection.
	journalKey = "journal"
	// longestJournalWait is how long after a start the pages for older letters wait for the journal.
	longestJournalWait = 30 * time.Second
	// silenceWait is how long after a start every page does, since a silence may have been set meanwhile.
	silenceWait = time.Second
)

// ErrJournalDown is the refusal of a decision that could not be written to the journal. Nothing has changed.
var ErrJournalDown = errors.New("the journal cannot be written, so nothing was decided")

// sharing is what the engine knows of its journal. The zero value is a process without one.
type sharing struct {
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
	stored storedSharing
}

// storedSharing is stored as JSON.
type storedSharing struct {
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

// awaitJournal comes before the first configuration. A journal that a reload adds is not waited for, since every letter has paged by then.
func (e *Engine) awaitJournal(cfg *config.Config) {
	s := &e.sharing
	_ = json.Unmarshal(e.options.Store.Get(processSection, journalKey), &s.stored) // Without it there is no copy.
	s.started = time.Now()
	s.awaited.Store(cfg.Journal != nil && e.options.OpenJournal != nil)
}

func (e *Engine) uptime() time.Duration { return time.Since(e.sharing.started) }

func (e *Engine) awaitsSilences() bool {
	return e.sharing.awaited.Load() && e.sharing.last == nil && e.uptime() < silenceWait
}

// awaitsSettlements reports whether a rule may fire for letters from an earlier run that were settled while the process was away.
// That lasts until the journal has been tried, and what it had has been applied. The ledger holds back the letters that it reads for the first time.
func (e *Engine) awaitsSettlements(w *watchedFamily, signal rules.Signal) bool {
	s := &e.sharing
	if !s.stored.Copied || e.uptime() >= longestJournalWait || signal == rules.DLQArrivals || !signal.MeasuresPendingLetters() {
		return false
	}
	return s.awaited.Load() || slices.ContainsFunc(w.sources, func(name collectors.SourceName) bool {
		return e.sources[name] != nil && e.sources[name].applying != nil
	})
}

// followJournal starts, replaces or stops the follower as the configuration asks.
func (e *Engine) followJournal() {
	s, cfg := &e.sharing, e.config
	if e.options.OpenJournal == nil {
		return
	}
	if cfg.Journal == nil {
		s.stored = storedSharing{}
		e.options.Store.Put(processSection, journalKey, nil)
		e.endJournalWait()
	}
	if reflect.DeepEqual(s.settings, cfg.Journal) && s.estate == cfg.Name {
		return
	}
	e.stopFollowing()
	if s.settings, s.estate, s.last, e.claims = cfg.Journal, cfg.Name, nil, nil; cfg.Journal == nil {
		return
	}
	follower := journal.NewFollower(e.options.OpenJournal(*cfg.Journal, cfg.Name), ownLog{e.options.Store, e}, e.options.DryRun, e.options.Log)
	ctx, stop := context.WithCancel(context.Background())
	s.follower.Store(follower)
	s.stop, e.claims = stop, follower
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
	if e.sharing.follower.Swap(nil) != nil {
		e.sharing.stop()
	}
}

func (e *Engine) noteRound(round journal.Round) {
	s := &e.sharing
	if round.Err != nil {
		e.options.Log.Error("The journal is down: pages go on, and new decisions are refused", "err", round.Err)
	} else {
		e.options.Log.Info("The journal has been read")
		s.stored.DownFor = 0
	}
	s.last, s.stored.Copied = &round, s.stored.Copied || round.Copied
	e.storeSharing()
	if s.stored.Copied {
		e.endJournalWait()
	}
	e.evaluateAll(e.now)
}

// tickJournal counts ticks, so that neither a pause nor a clock that is set counts as an outage.
func (e *Engine) tickJournal() {
	s := &e.sharing
	if s.last != nil && s.last.Err != nil {
		s.stored.DownFor += tickInterval
		e.storeSharing()
	}
	// The last tick is left for the letters to be read and sent.
	if s.awaited.Load() && e.uptime() >= longestJournalWait-tickInterval {
		e.options.Log.Warn("The journal has not been read, so older letters page now, and some of them may have been settled")
		e.endJournalWait()
	}
}

func (e *Engine) endJournalWait() {
	if e.sharing.awaited.Swap(false) {
		for _, s := range e.sources {
			s.runner.WakeLetters()
		}
	}
}

func (e *Engine) storeSharing() {
	encoded, _ := json.Marshal(e.sharing.stored) // It holds a flag and a number.
	e.options.Store.Put(processSection, journalKey, encoded)
}

// addJournalHealth makes the journal count in a family's blindness as one of its sources does.
func (e *Engine) addJournalHealth(inputs rules.Inputs, reach *family.Reachability) {
	s := &e.sharing
	blind, watches := inputs[rules.BlindSeconds]
	switch {
	case e.config.Journal == nil || !watches:
		return
	case s.settings == nil || (s.last != nil && s.last.Err == nil): // A command that only looks follows no journal.
		reach.Up = append(reach.Up, config.JournalSource)
		return
	case s.last != nil:
		reach.Down = append(reach.Down, config.JournalSource)
		blind.Value = max(blind.Value, s.stored.DownFor.Seconds())
		if blind.Quality != rules.Complete {
			blind.Quality = rules.Partial
		}
	case blind.Quality == rules.Complete:
		blind.Quality = rules.Partial
	}
	inputs[rules.BlindSeconds] = blind
}

// showJournal returns nil for a process that follows none.
func (e *Engine) showJournal() *snapshot.Journal {
	s := &e.sharing
	if s.settings == nil {
		return nil
	}
	shown := &snapshot.Journal{Up: s.last != nil && s.last.Err == nil, DecisionsUnknown: !s.stored.Copied}
	if s.last != nil && s.last.Err != nil {
		shown.Error = s.last.Err.Error()
	}
	return shown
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
	if follower := e.sharing.follower.Load(); follower != nil {
		_ = follower.CatchUp(ctx)
	}
}
