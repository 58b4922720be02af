package report

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"dlqwatch/internal/timeline"
)

func minute(n int) time.Time { return at(60 * n) }

func merged(processes ...[]timeline.Entry) *Family {
	t := newTally("booking", Query{})
	for _, entries := range processes {
		t.outlines = append(t.outlines, &FamilyOutline{Entries: entries})
	}
	t.mergeOutlines()
	return t.Family
}

func TestIncidentsOfSeveralProcesses(t *testing.T) {
	incident := func(from, to int, outcome timeline.Outcome) timeline.Entry {
		e := timeline.Entry{From: minute(from), Incident: &timeline.Incident{Rule: "dlq-growth", DedupKey: "one", Severity: "error", Outcome: outcome}}
		if outcome != timeline.Open {
			e.To = minute(to)
		}
		return e
	}
	type entries = []timeline.Entry
	const resolved, open, removed = timeline.Resolved, timeline.Open, timeline.FamilyRemoved
	for name, c := range map[string]struct{ a, b, want entries }{
		"replicas": {entries{incident(0, 10, resolved)}, entries{incident(1, 11, resolved)}, entries{incident(0, 10, resolved)}},
		"one of them down for the resolve and for the next incident": {
			entries{incident(0, 50, resolved)},
			entries{incident(0, 20, resolved), incident(30, 40, resolved)},
			entries{incident(0, 20, resolved), incident(30, 40, resolved)},
		},
		"two in quick succession": {
			entries{incident(0, 10, resolved), incident(10, 0, open)},
			entries{incident(0, 10, resolved), incident(10, 0, open)},
			entries{incident(0, 10, resolved), incident(10, 0, open)},
		},
		"a family that moves to another shard": {entries{incident(0, 10, removed)}, entries{incident(11, 0, open)}, entries{incident(0, 0, open)}},
	} {
		var want []Incident
		for _, e := range c.want {
			want = append(want, Incident{*e.Incident, e.From, e.To})
		}
		equal(t, name, merged(c.a, c.b).Incidents, want)
	}
}

func TestAReplayThatReplicasSawCountsOnce(t *testing.T) {
	replay := func(from, to int, by string, messages uint64) timeline.Entry {
		return timeline.Entry{From: minute(from), To: minute(to), Replay: &timeline.Replay{By: by, Messages: messages}}
	}
	f := merged(
		[]timeline.Entry{replay(0, 2, "script", 200), replay(60, 60, "script", 5)},
		[]timeline.Entry{replay(1, 3, "script", 250), replay(1, 1, "oncall", 1)})
	equal(t, "replays", f.Replays, []Replay{
		{timeline.Replay{By: "script", Messages: 250}, minute(0), minute(3)},
		{timeline.Replay{By: "oncall", Messages: 1}, minute(1), minute(1)},
		{timeline.Replay{By: "script", Messages: 5}, minute(60), minute(60)},
	})
}

func TestEachHoleBetweenWatchesHasItsReason(t *testing.T) {
	watch := func(from, to int, w timeline.Watch) timeline.Entry {
		return timeline.Entry{From: minute(from), To: minute(to), Watch: &w}
	}
	down := []string{"source main"}
	watches := []timeline.Entry{
		watch(10, 20, timeline.Watch{Added: true}), watch(20, 25, timeline.Watch{Unreadable: down, Then: timeline.Killed}),
		watch(30, 40, timeline.Watch{}), watch(45, 50, timeline.Watch{Then: timeline.Stopped}),
	}
	equal(t, "unwatched", unwatchedIn(watches, minute(5), minute(60)), []Unwatched{
		{minute(5), minute(10), timeline.NotConfigured, nil},
		{minute(20), minute(25), timeline.Unreadable, down},
		{minute(25), minute(30), timeline.Killed, nil},
		{minute(40), minute(45), timeline.NoRecords, nil},
		{minute(50), minute(60), timeline.Stopped, nil},
	})
}

func TestAMinuteIsUnwatchedExactlyWhenNoProcessCouldRead(t *testing.T) {
	const minutes = 12
	rapid.Check(t, func(t *rapid.T) {
		since := rapid.IntRange(0, minutes-1).Draw(t, "since")
		until := rapid.IntRange(since+1, minutes).Draw(t, "until")
		var watched [minutes]bool
		process := func() []Unwatched {
			var watches []timeline.Entry
			for i, state := range rapid.SliceOfN(rapid.SampledFrom([]string{"up", "down", "blind"}), minutes, minutes).Draw(t, "states") {
				w := timeline.Entry{From: minute(i), To: minute(i + 1), Watch: &timeline.Watch{Then: timeline.Stopped}}
				if state == "blind" {
					w.Watch.Unreadable = []string{"source main"}
				}
				if state != "down" {
					watches = append(watches, w)
				}
				watched[i] = watched[i] || state == "up"
			}
			return unwatchedIn(watches, minute(since), minute(until))
		}
		var got, want [minutes]int
		for _, u := range unwatchedByBoth(process(), process()) {
			for m := u.From; m.Before(u.To); m = m.Add(time.Minute) {
				got[m.Sub(origin)/time.Minute]++
			}
		}
		for i := since; i < until; i++ {
			if !watched[i] {
				want[i] = 1
			}
		}
		equal(t, "how often each minute is named", got, want)
	})
}

func TestAReplayThatAReplicaSawAfterItsDowntimeCountsOnce(t *testing.T) {
	replay := func(at int, messages uint64) timeline.Entry {
		return timeline.Entry{From: minute(at), To: minute(at), Replay: &timeline.Replay{By: "script", Messages: messages}}
	}
	down := []Unwatched{{From: minute(5), To: minute(200), Reason: timeline.Stopped}, {From: minute(200), To: minute(300), Reason: timeline.Unreadable}}
	for name, c := range map[string]struct {
		late timeline.Entry
		want [][2]int // the minute and the messages
	}{
		"it catches up on both":       {replay(301, 250), [][2]int{{10, 200}, {60, 50}}},
		"only it saw some":            {replay(301, 270), [][2]int{{10, 200}, {60, 50}, {301, 20}}},
		"another one, while watching": {replay(400, 250), [][2]int{{10, 200}, {60, 50}, {400, 250}}},
	} {
		tally := newTally("booking", Query{})
		tally.outlines = []*FamilyOutline{{Entries: []timeline.Entry{replay(10, 200), replay(60, 50)}}, {Entries: []timeline.Entry{c.late}, Unwatched: down}}
		tally.mergeOutlines()
		var got [][2]int
		for _, r := range tally.Replays {
			got = append(got, [2]int{int(r.First.Sub(origin).Minutes()), int(r.Messages)})
		}
		equal(t, name, got, c.want)
	}
}
