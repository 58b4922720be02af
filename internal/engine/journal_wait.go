package engine

import (
	"encoding/json"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/poll"
	"dlqwatch/rules"
)

const (
	// longestJournalWait is how long after a start the pages for older letters wait for the journal.
	longestJournalWait = 30 * time.Second
	// silenceWait is how long after a start every page does, since a silence may have been set meanwhile.
	silenceWait = time.Second
)

// beginJournalWait comes before the first configuration. A journal that a reload adds is not waited for, since every letter has paged by then.
func (e *Engine) beginJournalWait(cfg *config.Config) {
	s := &e.journal
	_ = json.Unmarshal(e.options.Store.Get(processSection, journalKey), &s.stored) // Without it there is no copy.
	s.started = time.Now()
	s.awaited.Store(cfg.Journal != nil && e.options.OpenJournal != nil)
}

func (e *Engine) uptime() time.Duration { return time.Since(e.journal.started) }

func (e *Engine) awaitsSilences() bool {
	return e.journal.awaited.Load() && e.journal.last == nil && e.uptime() < silenceWait
}

// resultsIfReady is nil while silences are awaited. A reading can make a rule true for one evaluation only, and its
// page would be lost if it were held back then.
func (e *Engine) resultsIfReady() <-chan poll.Result {
	if e.awaitsSilences() {
		return nil
	}
	return e.results
}

// awaitsSettlements reports whether a rule may fire for letters from an earlier run that were settled while the process was away.
// That lasts until the journal has been tried, and what it had has been applied. The ledger holds back the letters that it reads for the first time.
func (e *Engine) awaitsSettlements(w *watchedFamily, signal rules.Signal) bool {
	s := &e.journal
	if !s.stored.Copied || e.uptime() >= longestJournalWait || signal == rules.DLQArrivals || !signal.MeasuresPendingLetters() {
		return false
	}
	return s.awaited.Load() || slices.ContainsFunc(w.sources, func(name collectors.SourceName) bool {
		return e.sources[name] != nil && e.sources[name].applying != nil
	})
}

func (e *Engine) endJournalWait() {
	if e.journal.awaited.Swap(false) {
		for _, s := range e.sources {
			s.runner.WakeLetters()
		}
	}
}

func (e *Engine) limitJournalWait() {
	// The last tick is left for the letters to be read and sent.
	if e.journal.awaited.Load() && e.uptime() >= longestJournalWait-tickInterval {
		e.options.Log.Warn("The journal has not been read, so older letters page now, and some of them may have been settled")
		e.endJournalWait()
	}
}
