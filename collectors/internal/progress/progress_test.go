package progress_test

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/progress"
)

var start = time.Date(2027, 1, 31, 3, 0, 0, 0, time.UTC)

type poll struct {
	at   time.Duration
	seen progress.Observation
	want collectors.Progress
}

func listed(positions ...progress.Position) progress.Observation {
	return progress.Observation{Active: true, Positions: positions}
}

func found(positions ...progress.Position) progress.Observation {
	return progress.Observation{Positions: positions}
}

func behind(partition int32, next int64) progress.Position {
	return progress.Position{Partition: partition, Next: next, Waiting: true}
}

func caughtUp(partition int32, next int64) progress.Position {
	return progress.Position{Partition: partition, Next: next}
}

func TestTimelines(t *testing.T) {
	const day = 24 * time.Hour
	for name, polls := range map[string][]poll{
		"stall time starts at the first record after an idle day": {
			{at: 0, seen: listed(caughtUp(0, 5))},
			{at: day, seen: listed(behind(0, 5))},
			{at: day + time.Minute, seen: listed(behind(0, 5)), want: collectors.Progress{Stalled: time.Minute}},
			{at: day + 2*time.Minute, seen: listed(behind(0, 6))},
		},
		"one stuck partition stalls a consumer whose others move": {
			{at: 0, seen: listed(behind(1, 5), behind(0, 5))},
			{at: time.Minute, seen: listed(behind(0, 9), behind(1, 5)), want: collectors.Progress{Stalled: time.Minute}},
		},
		"an unread partition keeps its clock": {
			{at: 0, seen: listed(behind(0, 5))},
			{at: time.Minute, seen: listed()},
			{at: 2 * time.Minute, seen: listed(behind(0, 5)), want: collectors.Progress{Stalled: 2 * time.Minute}},
		},
		"a stall goes on after the clock is set back": {
			{at: day, seen: listed(behind(0, 5))},
			{at: 0, seen: listed(behind(0, 5))},
			{at: time.Minute, seen: listed(behind(0, 5)), want: collectors.Progress{Stalled: time.Minute}},
		},
		"an acknowledgement is progress": {
			{at: 0, seen: listed(behind(0, 5))},
			{at: time.Minute, seen: listed(progress.Position{Next: 5, Settled: 1, Waiting: true})},
		},
		"a discovered consumer is dormant until it moves": {
			{at: 0, seen: found(caughtUp(0, 5)), want: collectors.Progress{Dormant: true}},
			{at: time.Minute, seen: found(caughtUp(0, 6))},
			{at: day, seen: found(caughtUp(0, 6))},
		},
		"a rewind is counted as its span is read again": {
			{at: 0, seen: listed(caughtUp(0, 100))},
			{at: time.Minute, seen: listed(behind(0, 40)), want: collectors.Progress{Rewound: true, Rewinding: new(time.Duration(0))}},
			{at: 2 * time.Minute, seen: listed(behind(0, 90)), want: collectors.Progress{Reread: 50, Rewinding: new(time.Minute)}},
			{at: 3 * time.Minute, seen: listed(caughtUp(0, 130)), want: collectors.Progress{Reread: 10}},
		},
		"a recreated stream is no rewind": {
			{at: 0, seen: listed(caughtUp(0, 100))},
			{at: time.Minute, seen: progress.Observation{Life: 2, Positions: []progress.Position{caughtUp(0, 3)}}},
		},
		"a commit that vanishes or first appears is no rewind": {
			{at: 0, seen: listed(caughtUp(0, 100), progress.Position{Partition: 1, Next: 50, Uncommitted: true})},
			{at: time.Minute, seen: listed(progress.Position{Uncommitted: true}, caughtUp(1, 7))},
			{at: 2 * time.Minute, seen: listed(caughtUp(0, 100), caughtUp(1, 7))},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var entry []byte
			for _, p := range polls {
				var got collectors.Progress
				got, entry = progress.Advance(entry, p.seen, start.Add(p.at))
				if diff := cmp.Diff(p.want, got); diff != "" {
					t.Fatalf("at %v (-want +got):\n%s", p.at, diff)
				}
			}
		})
	}
}

func TestAStillConsumerKeepsItsEntry(t *testing.T) {
	seen := listed(behind(0, 5), caughtUp(1, 9))
	_, first := progress.Advance(nil, seen, start)
	if _, second := progress.Advance(first, seen, start.Add(time.Hour)); &second[0] != &first[0] {
		t.Errorf("the entry changed from %x to %x", first, second)
	}
}

func FuzzDamagedEntry(f *testing.F) {
	_, whole := progress.Advance(nil, listed(behind(0, 5), behind(1, 7)), start)
	f.Add(whole)
	f.Add(whole[:len(whole)-2])
	f.Fuzz(func(t *testing.T, entry []byte) {
		got, _ := progress.Advance(entry, listed(behind(0, 5)), start)
		if got.Stalled < 0 || got.Dormant {
			t.Errorf("entry %x gave %+v", entry, got)
		}
	})
}

// The encoding is the state format. A change here needs a new format version, and code that reads this one.
func TestTheStoredEncodingIsTheReleasedOne(t *testing.T) {
	const released = "06" + "02" + "809efb9aed68" + // life, active, time of the rewind
		"00" + "50" + "78" + "00" + "809efb9aed68" + // partition, next, span to read again, settled, stuck since
		"04" + "12" + "00" + "00" + "00"
	seen := func(first progress.Position) progress.Observation {
		return progress.Observation{Life: 3, Active: true, Positions: []progress.Position{first, caughtUp(2, 9)}}
	}
	_, entry := progress.Advance(nil, seen(caughtUp(0, 100)), start)
	_, entry = progress.Advance(entry, seen(behind(0, 40)), start)
	if got := hex.EncodeToString(entry); got != released {
		t.Errorf("the entry is %s, want %s", got, released)
	}
}
