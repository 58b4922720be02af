package family

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
)

// ageRise follows the age of a consumer's oldest waiting message, to tell a backlog that grows from one that stays as it is.
type ageRise struct {
	// mark is the age at its last movement by more than noise, and rose is when that was, if it was upwards.
	mark snapshot.Seconds
	rose time.Time
	// recent means that it rose within paceWindow of the latest reading.
	recent bool
}

// note takes a complete reading of the consumer.
func (r *ageRise) note(c *collectors.Consumer, now time.Time) {
	age := seconds(c.Age)
	switch {
	case age == nil || *age <= snapshot.LagNoise:
		*r = ageRise{}
	case r.mark == 0 || *age < r.mark-snapshot.LagNoise:
		*r = ageRise{mark: *age}
	case *age > r.mark+snapshot.LagNoise:
		r.mark, r.rose = *age, now
	}
	r.recent = !r.rose.IsZero() && now.Sub(r.rose) <= paceWindow
}

// courseOf goes by messages before age, because the oldest message of a burst grows older while the burst is drained.
func courseOf(c snapshot.Consumer, rise ageRise) snapshot.Course {
	switch {
	case c.Stale || !c.IsBehind():
		return ""
	case c.CatchUp != nil:
		return snapshot.Falling
	case rise.recent:
		return snapshot.Rising
	}
	return ""
}
