package collectors

import (
	"testing"
	"time"
)

func TestNextBeat(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	for after, want := range map[time.Duration]time.Duration{0: 250 * ms, 10 * ms: 250 * ms, 999 * ms: 1000 * ms, -300 * ms: -250 * ms} {
		if got := NextBeat(firstBeat.Add(after), 250*ms).Sub(firstBeat); got != want {
			t.Errorf("after %v: got %v, want %v", after, got, want)
		}
	}
}
