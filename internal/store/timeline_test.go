package store

import (
	"testing"
	"testing/synctest"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/timeline"
)

func TestAFloodOfOneKindOfEntryPushesOutOnlyItsOwnOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const room, flood = 2*recordsPerRead + 96, 3 * recordsPerRead
		folder, start := t.TempDir(), time.Now().UTC()
		s, _ := open(t, folder)
		s.AppendTimeline(timeline.Entry{Family: "noisy", From: start, To: start, Incident: &timeline.Incident{Severity: "critical"}})
		s.AppendTimeline(timeline.Entry{Family: "quiet", From: start, To: start, Replay: &timeline.Replay{}})
		for i := range time.Duration(flood) {
			s.AppendTimeline(timeline.Entry{Family: "noisy", From: start.Add(i * time.Second), To: start.Add(i * time.Second), Replay: &timeline.Replay{}})
		}
		<-s.Commit()
		s.SetRetention(Retention{Default: time.Hour, MaxSize: room * sizePerTimelineEntry})
		synctest.Wait()

		recorded, err := OpenHistory(folder)
		must(t, err)
		entries, err := recorded.Timeline(t.Context(), TimelineSearch{}, start)
		must(t, err)
		equal(t, "entries", len(entries), room)
		equal(t, "the oldest", []collectors.Family{entries[0].Family, entries[1].Family}, []collectors.Family{"noisy", "quiet"})
		equal(t, "the kind of the oldest", entries[0].Kind(), timeline.Incidents)
		firstKept := start.Add((flood - room + 2) * time.Second)
		equal(t, "the oldest that is left of the flood", entries[2].From, firstKept)
		gaps, err := recorded.Gaps()
		must(t, err)
		equal(t, "the gap", gaps[1:], []Gap{{"noisy", PurgedTimeline, firstKept.Add(-time.Second)}})
	})
}
