package family

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/message"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

const (
	// recentWindow is how long a version counts as active, a mismatch is quoted in pages, and a pause still belongs to one replay.
	recentWindow = 15 * time.Minute
	// versionStep is the precision of a version's last sight, so that steady traffic is not stored at every reading.
	versionStep = time.Minute
)

// storedState is what a family keeps across a restart. Without Blind and Versions, a restart would resolve the rules on
// them.
type storedState struct {
	// Blind is how long each source has been seen blind. The time in which dlqwatch did not run is left out:
	// a broker that stops just before it, and starts just after, is no outage of hours.
	Blind    map[collectors.SourceName]time.Duration `json:"blind_for,omitempty"`
	Versions map[message.Version]time.Time           `json:"versions_seen,omitempty"`
	// Causes is when each cause was last seen, in any store.
	Causes  map[cause.ID]time.Time           `json:"causes_seen,omitempty"`
	Outages map[collectors.SourceName]outage `json:"outages,omitempty"`
	Trail   []snapshot.Replay                `json:"replay_trail,omitempty"` // newest first
}

func decodeStored(data []byte) storedState {
	m := storedState{
		Blind:    map[collectors.SourceName]time.Duration{},
		Versions: map[message.Version]time.Time{},
		Causes:   map[cause.ID]time.Time{},
		Outages:  map[collectors.SourceName]outage{},
	}
	_ = json.Unmarshal(data, &m) // nil is a first start; the store has checked the rest
	return m
}

// Changed returns what is to be stored, or nil when that is the same as at the last call.
func (f *Family) Changed() []byte {
	if !f.storedChanged {
		return nil
	}
	f.storedChanged = false
	stored, _ := json.Marshal(f.stored) // holds only text, integers and present-day times
	return stored
}

func (f *Family) noteVersions(messages map[message.Version]uint64, now time.Time) {
	for version, n := range messages {
		if n > 0 && version != message.UnknownVersion && now.Sub(f.stored.Versions[version]) >= versionStep {
			f.stored.Versions[version], f.storedChanged = now, true
		}
	}
}

func (f *Family) activeVersions(now time.Time) int {
	maps.DeleteFunc(f.stored.Versions, func(_ message.Version, seen time.Time) bool { return now.Sub(seen) >= recentWindow })
	return len(f.stored.Versions)
}

type recentMismatch struct {
	collectors.Mismatch
	last time.Time
}

func (f *Family) noteMismatch(m collectors.Mismatch, now time.Time) {
	f.events[rules.VersionMismatch] += float64(m.Messages)
	f.mismatches = slices.DeleteFunc(f.mismatches, func(r recentMismatch) bool { return now.Sub(r.last) >= recentWindow })
	i := slices.IndexFunc(f.mismatches, func(r recentMismatch) bool { return r.Consumer == m.Consumer && r.Version == m.Version })
	if i < 0 {
		add(&f.mismatches, recentMismatch{m, now})
		return
	}
	f.mismatches[i].Messages += m.Messages
	f.mismatches[i].last = now
}

type recentRepeat struct {
	collectors.Repeat
	seen time.Time
}

func (f *Family) noteRepeats(repeats []collectors.Repeat, now time.Time) {
	for _, repeat := range repeats {
		add(&f.repeats, recentRepeat{repeat, now})
	}
	f.repeats = f.repeats[max(0, len(f.repeats)-f.limits.PageLetters):]
}

func (f *Family) noteUntraced(s *source, stream string, n uint64) {
	s.untraced[stream] += n
	f.events[rules.ReplayUntraced] += float64(n)
}

// noteReplay counts replayed messages and adds them to the trail. A rewind enters it before anything is read again.
func (f *Family) noteReplay(s *source, replay snapshot.Replay, now time.Time) {
	if replay.Messages == 0 && replay.Via != snapshot.ViaRewind {
		return
	}
	s.replayed[replay.Via] += replay.Messages
	if replay.Via != snapshot.ViaDLQ {
		f.events[rules.Replayed] += float64(replay.Messages)
	}

	f.storedChanged = true
	replay.Source, replay.First, replay.Last = s.name, now, now
	add(&f.replayed, replay)
	if i := continuedRow(f.stored.Trail, replay); i >= 0 {
		replay.First = f.stored.Trail[i].First
		replay.Messages += f.stored.Trail[i].Messages
		f.stored.Trail = slices.Delete(f.stored.Trail, i, i+1)
	} else {
		f.log.Info("Replay seen", "via", replay.Via, "source", s.name, "resource", replay.Resource,
			"messages", replay.Messages, "actor", replay.Actor, "reason", replay.Reason)
	}
	f.stored.Trail = slices.Insert(f.stored.Trail[:min(len(f.stored.Trail), f.limits.ReplayTrail-1)], 0, replay)
}

// continuedRow finds the row of the trail that a reading's replay goes on with, or gives -1. A row is over after a long
// pause, or once someone else has had a turn in the same place. Replays that come in the same readings run side by side.
func continuedRow(trail []snapshot.Replay, replay snapshot.Replay) int {
	now := replay.Last
	var others []snapshot.Replay
	for i, row := range trail {
		if row.Via != replay.Via || row.Source != replay.Source || row.Resource != replay.Resource {
			continue
		}
		if row.Actor != replay.Actor || row.Reason != replay.Reason {
			others = append(others, row)
			continue
		}
		cameBetween := func(other snapshot.Replay) bool {
			return row.Last.Equal(now) || (other.Last.After(row.Last) && other.Last.Before(now))
		}
		if now.Sub(row.Last) >= recentWindow || slices.ContainsFunc(others, cameBetween) {
			return -1
		}
		return i
	}
	return -1
}
