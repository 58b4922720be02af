package alerts

import (
	"cmp"
	"time"

	"dlqwatch/rules"
)

const (
	// stallAfter is how long a request without an answer holds up the next.
	stallAfter = time.Second
	// criticalAtOnce is how many requests to one routing key may be under way when a new critical trigger joins them.
	criticalAtOnce = 10
)

// urgency orders events: triggers by severity, then resolves, and last the resolves that are only a precaution.
type urgency int

const (
	precautionaryResolve urgency = iota
	plainResolve
	infoTrigger
	warningTrigger
	errorTrigger
	criticalTrigger
)

func (d Delivery) urgency() urgency {
	switch {
	case d.Page != nil:
		return infoTrigger + urgency(d.Page.Severity.Rank()-rules.Info.Rank())
	case d.incident.precaution():
		return precautionaryResolve
	default:
		return plainResolve
	}
}

// budget is how many requests to a routing key in one minute hold back an event that is not critical.
// What is left of perMinute is kept for more urgent events.
func (u urgency) budget(perMinute int) int {
	switch u {
	case errorTrigger:
		return max(1, perMinute*9/10)
	case precautionaryResolve:
		return max(1, perMinute/2)
	default:
		return max(1, perMinute*8/10)
	}
}

// concurrency is how many requests under way to its routing key hold back an event. Most events go one at a time,
// which keeps their order and finds a receiver's trouble with a single request.
func (d Delivery) concurrency() int {
	if d.incident.pages() && d.urgency() == criticalTrigger && d.incident.attempt.failures == 0 {
		return criticalAtOnce
	}
	return 1
}

// inSendingOrder puts the more urgent event first, and of two equals the older. A retry keeps its place.
// Only events that keep failing take turns behind their equals, so that they cannot starve them.
func inSendingOrder(a, b Delivery) int {
	turn := func(d Delivery) time.Time {
		if d.incident.attempt.failures > toleratedFailures {
			return d.incident.attempt.started
		}
		return time.Time{}
	}
	return cmp.Or(
		cmp.Compare(b.urgency(), a.urgency()),
		turn(a).Compare(turn(b)),
		a.incident.Opened.Compare(b.incident.Opened),
		cmp.Compare(a.DedupKey, b.DedupKey),
		cmp.Compare(a.Route.Receiver, b.Route.Receiver),
	)
}
