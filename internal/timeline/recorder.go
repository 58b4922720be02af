package timeline

import (
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
)

// Storage takes what a Recorder writes, and must save the calls between two commits together.
type Storage interface {
	// PutTimelineState sets the value that NewRecorder is given under the family's name after a restart. Nil deletes it.
	PutTimelineState(family collectors.Family, value []byte)
	// AppendTimeline adds an entry that has ended.
	AppendTimeline(Entry)
}

// Recorder turns observations into entries. It holds only those that have not ended. It is not safe for concurrent use.
type Recorder struct {
	storage  Storage
	families map[collectors.Family]*familyState
	// firstRun means that there was no stored state, so the families that are there at the start may have been watched before.
	firstRun bool
}

// NewRecorder resumes from the stored state. A family that is still watched in it means that the last process was killed,
// so that period ends at alive, the last time at which the process was known to run.
func NewRecorder(storage Storage, stored map[string][]byte, alive time.Time) *Recorder {
	r := &Recorder{storage: storage, families: decodeState(stored), firstRun: len(stored) == 0}
	r.Interrupt(alive, Killed)
	return r
}

// Observation is one evaluation of one family.
type Observation struct {
	Shown *snapshot.Family
	// Replayed has what was seen since the last observation.
	Replayed []snapshot.Replay
	// Silences has those that hold now.
	Silences []Silence
	// Unreadable names what cannot be read. It means nothing while Unread is set.
	Unreadable []string
	// Unread means that some source has not been tried since a start, an edit or a pause.
	Unread bool
	// DryRun leaves the incidents as they were, as the pager does.
	DryRun bool
}

// Observe is to be called after every evaluation.
func (r *Recorder) Observe(now time.Time, seen Observation) {
	now = stamp(now)
	f := r.families[seen.Shown.Name]
	if f == nil {
		f = &familyState{name: seen.Shown.Name, Added: !r.firstRun, changed: true}
		r.families[f.name] = f
		// The trail is all that an earlier release kept of replays. It includes those that were just seen.
		seen.Replayed = slices.Clone(seen.Shown.Trail)
		slices.SortStableFunc(seen.Replayed, func(a, b snapshot.Replay) int { return a.First.Compare(b.First) })
	}
	if !seen.Unread {
		f.observeWatch(now, seen.Unreadable)
	}
	if !seen.DryRun {
		f.observeIncidents(now, seen.Shown.Incidents, seen.Shown.Rules, Resolved)
	}
	f.observeReplays(now, seen.Replayed)
	f.observeSilences(now, seen.Silences)
	f.Removed = false
	r.save(f)
}

// Tick is to be called once a second, after the configured families have been observed. It ends the entries of the other
// families, apart from the incidents that incidentsOf still lists.
func (r *Recorder) Tick(now time.Time, configured func(collectors.Family) bool, incidentsOf func(collectors.Family) []snapshot.Incident) {
	now, r.firstRun = stamp(now), false
	for name, f := range r.families {
		if configured(name) {
			continue
		}
		f.noteRemoval(now)
		f.observeIncidents(now, incidentsOf(name), nil, FamilyRemoved)
		r.save(f)
		if len(f.Incidents) == 0 {
			delete(r.families, name)
			r.storage.PutTimelineState(name, nil)
		}
	}
}

// Interrupt notes that no family has been watched since a time. Each is watched again once its sources have been tried.
func (r *Recorder) Interrupt(since time.Time, why Reason) {
	for _, name := range slices.Sorted(maps.Keys(r.families)) {
		r.families[name].endWatch(stamp(since), why)
		r.save(r.families[name])
	}
}

// stamp gives a time the precision of the ledger's.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
