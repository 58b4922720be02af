package engine

import (
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/timeline"
)

// recordFamily tells the timeline of an evaluation, so that what it records is committed together with the incidents.
func (e *Engine) recordFamily(w *watchedFamily, now time.Time) {
	seen := timeline.Observation{
		Shown: w.shown, Replayed: w.readings.TakeReplayed(), Silences: e.silencesOf(w, now), DryRun: e.options.DryRun,
	}
	seen.Unreadable, seen.Unread = w.readings.Unreadable()
	e.timeline.Observe(now, seen)
}

// recordProcess stores a sign of life, and follows the families that this process no longer runs.
func (e *Engine) recordProcess(now time.Time) {
	e.options.Store.NoteAlive(now)
	configured := make(map[collectors.Family]bool, len(e.families))
	for _, w := range e.families {
		configured[w.settings.Name] = true
	}
	e.timeline.Tick(now, func(name collectors.Family) bool { return configured[name] }, e.pager.Incidents)
}

// silencesOf lists the silences that hold for a family now.
func (e *Engine) silencesOf(w *watchedFamily, now time.Time) (holding []timeline.Silence) {
	for _, silence := range e.silences.all {
		if silence.Holds(now, w.settings.Name, w.sources) {
			rules := strings.Join(slices.Sorted(slices.Values(decode.Words(silence.Rules...))), ",")
			holding = append(holding, timeline.Silence{ID: silence.ID, Rules: rules, By: silence.By, Why: silence.Reason, Until: silence.Until.UTC()})
		}
	}
	return holding
}
