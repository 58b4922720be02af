package family_test

import (
	"math"
	"testing"
	"time"
)

func TestCatchUpTime(t *testing.T) {
	const absent = -1
	// sawtooth is a consumer that commits every so many seconds, on a stream that grows by 100 messages a second.
	sawtooth := func(every, perSecond int64) func(int64) int64 {
		return func(s int64) int64 { return 100_000 + 100*s - perSecond*(s-s%every) }
	}
	for name, c := range map[string]struct {
		poll         int64
		lag, expired func(second int64) int64
		want         map[int64]float64 // by second
	}{
		"a steady drain": {poll: 10, lag: func(s int64) int64 { return max(0, 1000-10*s) }, want: map[int64]float64{0: absent, 20: 80, 90: 10, 100: 0}},
		"a stop of two minutes, then a drain": {
			poll: 5, lag: func(s int64) int64 { return min(10*s, 1200-4*(s-120)) },
			want: map[int64]float64{60: absent, 120: absent, 130: 290, 300: 120},
		},
		"a drain that stops": {
			poll: 5, lag: func(s int64) int64 { return 1000 - 10*min(s, 50) },
			want: map[int64]float64{50: 50, 65: absent, 600: absent},
		},
		"a stalled consumer that takes one message an hour": {
			poll: 10, lag: func(s int64) int64 { return 1000 - s/3600 },
			want: map[int64]float64{7200: absent, 9000: absent},
		},
		"a drain that doubles its pace": {
			poll: 10, lag: func(s int64) int64 { return 10_000 - 10*s - 10*max(0, s-100) },
			want: map[int64]float64{100: 900, 160: 390},
		},
		"a burst in the middle of a drain": {
			poll: 10, lag: func(s int64) int64 { return 1000 - 10*s + 5000*min(1, s/50) },
			want: map[int64]float64{40: 60, 70: 530},
		},
		"gaining, with rare commits":          {poll: 1, lag: sawtooth(30, 200), want: map[int64]float64{60: 940, 89: 969, 90: 910}},
		"holding its lag, with rare commits":  {poll: 1, lag: sawtooth(5, 100), want: map[int64]float64{60: absent, 62: absent}},
		"falling behind, with rare commits":   {poll: 1, lag: sawtooth(5, 90), want: map[int64]float64{60: absent, 62: absent}},
		"a backlog that retention takes away": {poll: 10, lag: func(s int64) int64 { return 1000 - s }, expired: func(s int64) int64 { return s }, want: map[int64]float64{60: absent}},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(booking, nil)
			for second, left := int64(0), len(c.want); left > 0; second += c.poll {
				reading := consumer("events", "projector", c.lag(second))
				if c.expired != nil {
					reading.Expired = c.expired(second)
				}
				s.lag(reading)
				if want, checked := c.want[second]; checked {
					left--
					got := float64(absent)
					if seconds := s.View(s.now).Consumers[0].CatchUp; seconds != nil {
						got = float64(*seconds)
					}
					if math.Abs(got-want) > 0.01 {
						t.Errorf("after %d s: got %v, want %v", second, got, want)
					}
				}
				s.after(time.Duration(c.poll) * time.Second)
			}
		})
	}
}

func TestAPartialReadingIsNoGain(t *testing.T) {
	s := start(booking, nil)
	s.lag(consumer("events", "projector", 900))
	for _, lag := range []int64{600, 300} {
		partial := consumer("events", "projector", lag)
		partial.Partial = true
		s.after(time.Second).lag(partial)
	}
	s.after(time.Second).lag(consumer("events", "projector", 900))
	if got := s.View(s.now).Consumers[0].CatchUp; got != nil {
		t.Errorf("catches up in %v s", *got)
	}
}
