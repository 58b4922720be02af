package snapshot

// Course is where a level is heading. It is empty for one that is steady or unknown.
type Course string

// The two courses.
const (
	Rising  Course = "rising"
	Falling Course = "falling"
)

// LagNoise is how far the lag of a healthy consumer wanders between polls.
const LagNoise Seconds = 10

// IsBehind reports whether a consumer that is in use has a lag of more than noise.
func (c Consumer) IsBehind() bool { return !c.Dormant && c.Lag != nil && *c.Lag > LagNoise }
