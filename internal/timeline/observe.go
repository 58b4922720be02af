package timeline

import (
	"slices"
	"time"

	"dlqwatch/internal/snapshot"
)

const (
	// maxUnreadable is how many unreadable things an entry names.
	maxUnreadable = 5
	// maxRunningReplays bounds a family's stored state. Past it the oldest replay ends, and its further messages begin another.
	maxRunningReplays = 100
)

func (f *familyState) observeWatch(now time.Time, unreadable []string) {
	unreadable = unreadable[:min(len(unreadable), maxUnreadable)]
	if f.Watch != nil && slices.Equal(f.Watch.Watch.Unreadable, unreadable) {
		return
	}
	f.endWatch(now, "")
	f.Watch = &Entry{Family: f.name, From: now, Watch: &Watch{Unreadable: unreadable, Added: f.Added}}
	f.Added, f.changed = false, true
}

func (f *familyState) endWatch(at time.Time, then Reason) {
	if f.Watch != nil {
		f.Watch.Watch.Then = then
		f.end(*f.Watch, at)
		f.Watch = nil
	}
}

// noteRemoval ends all but the incidents of a family that this process no longer runs.
func (f *familyState) noteRemoval(now time.Time) {
	if f.Removed {
		return
	}
	if f.Watch == nil {
		// The family went while the process was stopped. A period without length keeps what follows from passing for downtime.
		f.Watch = &Entry{Family: f.name, From: now, Watch: &Watch{Added: f.Added}}
	}
	f.endWatch(now, NotConfigured)
	f.observeSilences(now, nil)
	for _, replay := range f.Replays {
		f.end(replay, replay.To)
	}
	f.Replays, f.Removed = nil, true
}

func (f *familyState) observeReplays(now time.Time, replayed []snapshot.Replay) {
	for _, seen := range replayed {
		replay := Replay{Via: seen.Via, Source: seen.Source, Resource: seen.Resource, By: seen.Actor, Why: seen.Reason, Messages: seen.Messages}
		first, last := stamp(seen.First), stamp(seen.Last)
		f.changed = true
		i := slices.IndexFunc(f.Replays, func(e Entry) bool { return e.Replay.Same(replay) && first.Sub(e.To) < ReplayPause })
		if i >= 0 {
			f.Replays[i].To = latest(f.Replays[i].To, last)
			f.Replays[i].Replay.Messages += replay.Messages
			continue
		}
		if len(f.Replays) == maxRunningReplays {
			f.end(f.Replays[0], f.Replays[0].To)
			f.Replays = f.Replays[1:]
		}
		f.Replays = append(f.Replays, Entry{Family: f.name, From: first, To: last, Replay: &replay})
	}
	f.Replays = slices.DeleteFunc(f.Replays, func(e Entry) bool {
		over := now.Sub(e.To) >= ReplayPause
		if over {
			f.end(e, e.To)
		}
		return over
	})
}

func (f *familyState) observeSilences(now time.Time, holding []Silence) {
	f.Silences = slices.DeleteFunc(f.Silences, func(e Entry) bool {
		if slices.ContainsFunc(holding, e.Silence.Same) {
			return false
		}
		f.end(e, slices.MinFunc([]time.Time{now, stamp(e.Silence.Until)}, time.Time.Compare))
		return true
	})
	for _, silence := range holding {
		if !slices.ContainsFunc(f.Silences, func(e Entry) bool { return e.Silence.Same(silence) }) {
			f.Silences, f.changed = append(f.Silences, Entry{Family: f.name, From: now, Silence: &silence}), true
		}
	}
}
