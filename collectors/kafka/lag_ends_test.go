package kafka

import (
	"errors"
	"math/rand/v2"
	"testing"

	"dlqwatch/collectors"
)

// restarted returns a history as the next process finds it.
func restarted(h endHistory, now int64) endHistory {
	stored := collectors.Checkpoint{}
	storeEnds(stored, map[string]*lagStream{"topic": {ends: h}}, now)
	return loadEnds(stored, "topic")
}

func endingAt(ends ...int64) []lagLog {
	logs := make([]lagLog, len(ends))
	for i, end := range ends {
		if logs[i].end = end; end == unknownEnd {
			logs[i].err = errors.ErrUnsupported
		}
	}
	return logs
}

func TestAWeekOfEndsDatesEveryWaitingRecord(t *testing.T) {
	t.Parallel()
	const interval, polls = 10_000, 7 * 8640
	random := rand.New(rand.NewPCG(1, 0))
	var history endHistory
	var came []int64 // by offset
	now := int64(1 << 40)
	for range polls {
		history.add(endingAt(int64(len(came))), now)
		if random.IntN(500) == 0 {
			history = restarted(history, now)
		}
		for range random.IntN(3) {
			came = append(came, now+interval/2)
		}
		now += interval
	}
	history.add(endingAt(int64(len(came))), now)
	for offset, at := range came {
		got := history.arrivalOf(0, int64(offset), interval)
		if got.absent > at || got.present < at || got.present-got.absent > max(interval, (now-at)/50) {
			t.Fatalf("offset %d came %d ms ago, and is put between %d and %d", offset, now-at, now-got.absent, now-got.present)
		}
	}
	if rows := len(history.rows); rows > 700 {
		t.Errorf("%d rows are kept", rows)
	}

	for range 2 * recentRows { // The group has caught up.
		came, now = append(came, now), now+interval
		logs := endingAt(int64(len(came)))
		logs[0].lowestCommit = logs[0].end
		history.add(logs, now)
	}
	if rows := len(history.rows); rows > 40 {
		t.Errorf("%d rows are kept where nothing waits", rows)
	}
}

func TestWhatEndsTellOfARecord(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		polls [][]lagLog // one a second, from second 1
		want  arrival    // of offset 5 in partition 0, in seconds
	}{
		"there from the start":        {[][]lagLog{endingAt(9), endingAt(12)}, arrival{0, 1}},
		"after an idle time":          {[][]lagLog{endingAt(5), endingAt(5), endingAt(5), endingAt(6)}, arrival{3, 4}},
		"while it had no leader":      {[][]lagLog{endingAt(5, 0), endingAt(unknownEnd, 1), endingAt(unknownEnd, 2), endingAt(6, 2)}, arrival{1, 4}},
		"while another had none":      {[][]lagLog{endingAt(5, 0), endingAt(5, unknownEnd), endingAt(6, unknownEnd)}, arrival{2, 3}},
		"while the topic was denied":  {[][]lagLog{endingAt(5), nil, nil, endingAt(6)}, arrival{1, 4}},
		"after the log was cut short": {[][]lagLog{endingAt(1), endingAt(9), endingAt(3), endingAt(6)}, arrival{3, 4}},
	} {
		var history endHistory
		for i, logs := range c.polls {
			history.add(logs, int64(i+1))
			history = restarted(history, int64(i+1))
		}
		if got := history.arrivalOf(0, 5, 1); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func FuzzDamagedEnds(f *testing.F) {
	whole := encodeEnds(7, []pastEnds{{1, 2, []int64{3, unknownEnd}}, {5, 5, []int64{8, 1}}})
	f.Add(whole, whole)
	f.Add(whole, whole[:len(whole)-1])
	f.Fuzz(func(t *testing.T, older, recent []byte) {
		history := loadEnds(collectors.Checkpoint{olderEndsKey("topic"): older, recentEndsKey("topic"): recent}, "topic")
		history.add(endingAt(10, 10), 100)
		history.arrivalOf(1, 9, 1)
		if got := restarted(history, 100); len(got.rows) != len(history.rows) {
			t.Errorf("%d rows came back, of %d", len(got.rows), len(history.rows))
		}
	})
}
