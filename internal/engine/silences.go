package engine

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/family"
	"dlqwatch/internal/snapshot"
)

// endedSilenceKept is how long a silence stays in memory after its end, in case the clock turns out to be wrong.
const endedSilenceKept = 24 * time.Hour

// silences joins those of the file with those of the decision log. It does not depend on the order of the entries.
type silences struct {
	set    map[decision.ID]config.Silence
	lifted map[decision.ID]bool
	// all has those of the file, and then those that are set and not lifted, oldest first.
	all []config.Silence
}

// restoreSilences takes up the silences and lifts of the stored log.
func (e *Engine) restoreSilences(now time.Time) {
	e.silences = silences{set: map[decision.ID]config.Silence{}, lifted: map[decision.ID]bool{}}
	stored, err := e.options.Store.Silences()
	if err != nil {
		e.options.Log.Error("The stored silences cannot be read, so they hold nothing back", "err", err)
	}
	for i := range stored {
		if entry, err := stored[i].Entry(); err != nil {
			e.options.Log.Error("A stored decision is damaged, and is ignored", "decision", stored[i].ID, "err", err)
		} else {
			e.silences.take(entry, now)
		}
	}
}

func (s *silences) take(entry decision.Entry, now time.Time) {
	if entry.Lift != "" {
		s.lifted[entry.Lift] = true
	}
	if entry.Silence == nil || now.Sub(entry.Silence.Until) > endedSilenceKept {
		return
	}
	silence := config.Silence{
		ID: string(entry.ID), Families: entry.Silence.Families, Source: entry.Silence.Source, Rules: entry.Silence.Rules,
		From: entry.Time, Until: entry.Silence.Until, By: entry.By, Reason: entry.Why,
	}
	if silence.From.After(now) { // It holds at once, even if it comes from a machine whose clock is ahead.
		silence.From = now
	}
	if len(silence.Families) == 0 && silence.Source == "" {
		silence.Families = []collectors.Family{config.AllFamilies}
	}
	s.set[entry.ID] = silence
}

// join works out all anew, and returns it.
func (s *silences) join(ofFile []config.Silence, now time.Time) []config.Silence {
	var set []config.Silence
	for id, silence := range s.set {
		if s.lifted[id] || now.Sub(silence.Until) > endedSilenceKept {
			delete(s.set, id)
		} else {
			set = append(set, silence)
		}
	}
	slices.SortFunc(set, func(a, b config.Silence) int { return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.ID, b.ID)) })
	s.all = slices.Concat(ofFile, set)
	return s.all
}

// applySilences follows the silences and lifts among some new entries. They are taken together, since a rule
// must not page between the lift of one silence and the next entry, which sets another.
func (e *Engine) applySilences(entries []decision.Entry) {
	changed := false
	for _, entry := range entries {
		switch s := entry.Silence; {
		case s != nil:
			e.options.Log.Info("A silence was set", "families", s.Families, "source", s.Source, "rules", s.Rules, "until", s.Until, "by", entry.By, "decision", entry.ID)
		case entry.Lift != "":
			e.options.Log.Info("A silence was lifted", "silence", entry.Lift, "by", entry.By, "decision", entry.ID)
		default:
			continue
		}
		e.silences.take(entry, e.now)
		changed = true
	}
	if changed {
		e.pager.SetSilences(e.silences.join(e.config.Silences, e.now))
		e.evaluateAll(e.now)
		e.publish(e.now) // Whoever set it looks at the snapshot next.
	}
}

// warnOfSilencedNamesThatWent logs the silences that name a family or a source which an edit has just removed or renamed.
// A silence does not follow a rename: the letters may have gone to a family whose pages its author had no right to hold back.
func (e *Engine) warnOfSilencedNamesThatWent(now time.Time) {
	before, _ := storedInstance(e.options.Store) // At a first start there is none, and nothing has gone.
	remaining := slices.Concat(e.config.Families, e.config.Elsewhere)
	went := func(name collectors.Family) bool {
		return slices.Contains(before.Families, name) && !slices.ContainsFunc(remaining, func(f *config.Family) bool { return f.Name == name })
	}
	for id, s := range e.silences.set {
		_, hadSource := before.Sources[s.Source]
		_, hasSource := e.config.Sources[s.Source]
		if now.Before(s.Until) && !e.silences.lifted[id] && (slices.ContainsFunc(s.Families, went) || (hadSource && !hasSource)) {
			e.options.Log.Warn("A silence names a family or a source that has gone: if that was renamed, silence the new name",
				"silence", s.ID, "families", s.Families, "source", s.Source)
		}
	}
}

// announcement finds the latest silence that holds for a family, whichever rules it names.
func (e *Engine) announcement(w *watchedFamily, now time.Time) *family.Announcement {
	for _, silence := range slices.Backward(e.silences.all) {
		if silence.Holds(now, w.settings.Name, w.sources) {
			return &family.Announcement{By: silence.By, Reason: silence.Reason}
		}
	}
	return nil
}

// showSilences lists those that have not ended.
func (e *Engine) showSilences(now time.Time) []snapshot.Silence {
	shown := []snapshot.Silence{}
	for _, s := range e.silences.all {
		if now.Before(s.Until) {
			shown = append(shown, snapshot.Silence{
				ID: s.ID, Families: s.Families, Source: s.Source, Rules: s.Rules, From: s.From.UTC(), Until: s.Until.UTC(), By: s.By, Why: s.Reason,
			})
		}
	}
	return shown
}
