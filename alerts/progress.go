package alerts

import (
	"time"

	"dlqwatch/rules"
)

// burstGap is the least pause after which new events are more than the rest of the same burst.
const burstGap = 5 * time.Second

// progress says whether a replica may already have resolved an incident that this process holds open.
type progress uint8

const (
	// inStep means that no replica has had the time.
	inStep progress = iota
	// mayBeBehind means that a replica has had the time to resolve the incidents that this process holds open.
	mayBeBehind
	// catchingUp means the same, and that the events of the present evaluation may be old ones.
	catchingUp
)

// noteProgress updates the alert's progress. A replica may have resolved the incident if this process could not decide the
// rule for a while, or has seen it false for a while. That replica may then die, so the next new events must trigger
// here at once, without waiting for `repeat_after`.
func (a *alert) noteProgress(now time.Time, v rules.Verdict) {
	if v.Unknown {
		return
	}
	lag := max(burstGap, v.Rule.KeepFiring()/2)
	switch {
	case !v.Firing():
		a.progress = inStep
	case now.Sub(a.knownAt) >= lag:
		a.progress = catchingUp
	case a.progress == catchingUp, v.State == rules.StateKeptFiring && now.Sub(a.trueAt) >= lag:
		a.progress = mayBeBehind
	}
	a.knownAt = now
	if v.State == rules.StateFiring {
		a.trueAt = now
	}
}
