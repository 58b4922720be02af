package engine

import (
	"time"

	"dlqwatch/internal/family"
	"dlqwatch/internal/snapshot"
)

// announcement finds a silence that holds for a family, whichever rules it names.
func (e *Engine) announcement(w *watchedFamily, now time.Time) *family.Announcement {
	for _, silence := range e.config.Silences {
		if silence.Holds(now, w.settings.Name, w.sources) {
			return &family.Announcement{By: silence.By, Reason: silence.Reason}
		}
	}
	return nil
}

// showSilences lists those that have not ended.
func (e *Engine) showSilences(now time.Time) []snapshot.Silence {
	shown := []snapshot.Silence{}
	for _, s := range e.config.Silences {
		if now.Before(s.Until) {
			shown = append(shown, snapshot.Silence{
				ID: s.ID, Families: s.Families, Source: s.Source, Rules: s.Rules, From: s.From, Until: s.Until, By: s.By, Why: s.Reason,
			})
		}
	}
	return shown
}
