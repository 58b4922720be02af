package alerts

import (
	"cmp"
	"time"

	"dlqwatch/alerts/notify"
)

const (
	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
	// abandonAfter ends the attempts on an address that the configuration no longer has.
	abandonAfter = 24 * time.Hour
)

type attemptState uint8

const (
	// idle means that the event, if there is one, may be sent once its backoff has passed.
	idle attemptState = iota
	// inFlight means that a request is under way.
	inFlight
	// parked means that the receiver refused the event, which waits for the next reload.
	parked
)

// attempt is how the delivery of an incident's next event stands.
type attempt struct {
	state        attemptState
	started      time.Time
	failures     int
	failingSince time.Time
	retryAt      time.Time
	lastError    string
}

// clearBackoff lets the event be tried again at once.
func (a *attempt) clearBackoff() {
	a.retryAt = time.Time{}
	if a.state == parked {
		a.state = idle
	}
}

// Done records the outcome of a delivery.
func (p *Pager) Done(now time.Time, delivery Delivery, outcome notify.Outcome) {
	requested := false
	for _, d := range delivery.all() {
		d.incident.attempt.state = idle
		state := d.claimState()
		requested = requested || state == claimGranted
		switch {
		case state == claimTaken:
			d.incident.attempt.retryAt = now.Add(claimRetry)
		case state == claimPosted || outcome.Result == notify.Accepted:
			p.count(d.Route.Receiver, notify.Outcome{Result: notify.Accepted})
			p.notePost(now, d)
			p.delivered(now, d)
		default:
			p.count(d.Route.Receiver, outcome)
			p.failed(now, d, outcome)
		}
	}
	switch limiter := p.limiter(delivery.Route.Key); {
	case requested:
		limiter.noteAnswer(now, delivery.incident.kind().Pace)
	case delivery.claimState() == claimTaken:
		limiter.cancel(delivery.incident.attempt.started)
	}
}

func (p *Pager) failed(now time.Time, d Delivery, outcome notify.Outcome) {
	a, inc := d.alert, d.incident
	try := &inc.attempt
	try.failures++
	try.failingSince, try.lastError = cmp.Or(try.failingSince, now), outcome.Reason
	try.retryAt = now.Add(min(maxBackoff, firstBackoff<<min(try.failures-1, 10)))
	superseded := d.Page != inc.Trigger
	if outcome.Result == notify.Refused && !superseded {
		try.state = parked
	}
	if outcome.Result == notify.Throttled {
		// The whole key pauses. A backoff of its own would let less urgent events take this one's place.
		try.retryAt = time.Time{}
	}
	p.limiter(d.Route.Key).noteFailure(now, d, outcome)
	// No reload can fix an address that is no longer configured. A refused precaution most likely has nothing to resolve,
	// so it does not count as a parked event, and is made again after the next reload.
	givenUp := inc.abandoned && (try.state == parked || now.Sub(try.failingSince) >= abandonAfter)
	switch {
	case superseded:
	case givenUp:
		a.forget(inc)
	case try.state == parked && inc.precaution():
		a.forget(inc)
		a.Reconciled, a.precautionRefused = false, true
	}
}

func (p *Pager) delivered(now time.Time, d Delivery) {
	a, inc := d.alert, d.incident
	inc.attempt = attempt{}
	inc.Delivered, a.changed = d.Page != nil, true
	switch {
	case d.Page == nil && inc.Trigger == nil:
		a.forget(inc)
	case d.Page != nil && inc.Trigger == d.Page:
		inc.Trigger = nil
		if d.claim == nil || !d.claim.reminder {
			inc.Triggered = now
		}
	}
	p.markActive(a)
	// The receiver answers again, so its other events need not wait for their backoff.
	for _, other := range p.active {
		for _, waiting := range other.Incidents {
			if waiting.Route == d.Route {
				waiting.attempt.retryAt = time.Time{}
			}
		}
	}
}
