package main

import (
	"fmt"
	"time"
)

// trueLag is what an estate knows of one subscription.
type trueLag struct {
	messages float64
	// came is when the oldest of them was published.
	came period
}

// A period is the bounds of a moment that is not known exactly.
type period struct{ from, to time.Time }

// check compares every lag in a scrape with the truth and, for dlqwatch, every age.
func (r *race) check(c *contestant, got scrape) error {
	lags, want := got.lags(c.lag), r.estate.lags()
	if len(lags) != len(want) {
		return fmt.Errorf("%s reports %d lags, want %d", c.name, len(lags), len(want))
	}
	for of, lag := range want {
		if lags[of] != lag.messages {
			return fmt.Errorf("%s has the lag of %v at %v, want %v", c.name, of, lags[of], lag.messages)
		}
	}
	if c != r.ours {
		return nil
	}
	return r.checkAges(got, want)
}

// checkAges allows one poll or 2%, whichever is more, and notes the largest error.
func (r *race) checkAges(got scrape, want map[subscription]trueLag) error {
	ages := got.lags(lagMetrics{[]string{"dlqwatch_consumer_lag_seconds"}, r.ours.lag.stream, r.ours.lag.consumer})
	poll, worst := got.lastPoll(), r.ageError
	for of, lag := range want {
		seconds, reported := ages[of]
		age, least, most := time.Duration(seconds*float64(time.Second)), poll.from.Sub(lag.came.to), poll.to.Sub(lag.came.from)
		off := max(least-age, age-most)
		if !reported || off > max(r.interval, most/50) {
			return fmt.Errorf("dlqwatch has the age of %v at %v (reported: %t), want from %v to %v", of, age, reported, least, most)
		}
		worst = max(worst, off)
	}
	r.ageError = worst
	return nil
}
