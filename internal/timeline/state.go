package timeline

import (
	"encoding/json"
	"slices"
	"time"

	"dlqwatch/collectors"
)

const (
	// AliveInterval is how often a running process stores a sign of life, and so how exactly the time of a kill is known.
	AliveInterval = 10 * time.Second
	// deadAfter is the age of that sign at which a reader takes the process for gone.
	deadAfter = 2 * AliveInterval
)

// familyState is the entries of one family that may still change. Its exported fields are stored.
type familyState struct {
	Watch     *Entry  `json:"watch,omitempty"` // nil while it is not watched
	Incidents []Entry `json:"incidents,omitempty"`
	Replays   []Entry `json:"replays,omitempty"`
	Silences  []Entry `json:"silences,omitempty"`
	// Added is set from when an edit brings the family until it is first watched.
	Added bool `json:"added,omitempty"`
	// Removed is set while only its incidents keep the family here.
	Removed bool `json:"removed,omitempty"`

	name collectors.Family
	// observed is when its incidents were last looked at in this run.
	observed time.Time
	// changed and ended are what has yet to be given to the storage.
	changed bool
	ended   []Entry
}

// decodeState takes a value that cannot be decoded for none.
func decodeState(stored map[string][]byte) map[collectors.Family]*familyState {
	families := map[collectors.Family]*familyState{}
	for name, value := range stored {
		if f := (&familyState{name: collectors.Family(name)}); json.Unmarshal(value, f) == nil {
			families[f.name] = f
		}
	}
	return families
}

func (r *Recorder) save(f *familyState) {
	if !f.changed {
		return
	}
	for _, entry := range f.ended {
		r.storage.AppendTimeline(entry)
	}
	f.changed, f.ended = false, nil
	encoded, _ := json.Marshal(f) // It holds only text, whole numbers and readings of the clock.
	r.storage.PutTimelineState(f.name, encoded)
}

// end gives an entry its last form. A clock that was set back cannot make it end before it began.
func (f *familyState) end(entry Entry, at time.Time) {
	entry.To = latest(entry.From, at)
	f.ended, f.changed = append(f.ended, entry), true
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// Unfinished returns the entries in a Recorder's stored state, as they stand now. The period in which a family is watched
// reaches to now if the process has lately given a sign of life, and otherwise ends with the last one, alive.
func Unfinished(stored map[string][]byte, alive, now time.Time) (entries []Entry) {
	for _, f := range decodeState(stored) {
		if watch := f.Watch; watch != nil {
			watch.To = latest(watch.From, stamp(now))
			if last := latest(watch.From, alive); now.Sub(last) >= deadAfter {
				watch.To, watch.Watch.Then = last, Killed
			}
			entries = append(entries, *watch)
		}
		for i, entry := range f.Silences {
			if entry.Silence.Until.Before(now) {
				f.Silences[i].To = latest(entry.From, entry.Silence.Until)
			}
		}
		entries = append(entries, slices.Concat(f.Incidents, f.Replays, f.Silences)...)
	}
	return entries
}
