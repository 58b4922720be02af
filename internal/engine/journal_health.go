package engine

import (
	"dlqwatch/internal/config"
	"dlqwatch/internal/family"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// countJournalOutage counts ticks, so that neither a pause nor a clock that is set counts as an outage.
func (e *Engine) countJournalOutage() {
	s := &e.journal
	if s.last != nil && s.last.Err != nil {
		s.stored.DownFor += tickInterval
		e.storeJournalState()
	}
}

// addJournalHealth makes the journal count in a family's blindness as one of its sources does.
func (e *Engine) addJournalHealth(inputs rules.Inputs, reach *family.Reachability) {
	s := &e.journal
	blind, watches := inputs[rules.BlindSeconds]
	switch {
	case e.config.Journal == nil || !watches:
		return
	case s.settings == nil || (s.last != nil && s.last.Err == nil): // A command that only looks follows no journal.
		reach.Up = append(reach.Up, config.JournalSource)
		return
	case s.last != nil:
		reach.NoteDown(config.JournalSource, s.stored.DownFor)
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
	s := &e.journal
	if s.settings == nil {
		return nil
	}
	shown := &snapshot.Journal{Up: s.last != nil && s.last.Err == nil, DecisionsUnknown: !s.stored.Copied}
	if s.last != nil && s.last.Err != nil {
		shown.Error = s.last.Err.Error()
	}
	return shown
}
