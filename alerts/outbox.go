package alerts

import (
	"cmp"
	"maps"
	"slices"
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

// Delivery is one attempt to send one event, or a digest that begins with it.
type Delivery struct {
	notify.Event

	alert    *alert
	incident *incident
	// others are the rest of a digest.
	others []Delivery
	// claim is nil for a receiver that pages.
	claim *claim
}

// all lists the events that go in the request.
func (d Delivery) all() []Delivery { return append([]Delivery{d}, d.others...) }

// queued reports whether the incident has an event that is to be sent.
func (i *incident) queued() bool { return i.Trigger != nil || (i.Resolve && i.resolveAllowed) }

// Due returns the events to send now, each of which must be reported with Done, and when to ask again
// if nothing else happens; a zero time means no need. Call it only after the Changes were committed, or could not be.
func (p *Pager) Due(now time.Time) (due []Delivery, wake time.Time) {
	waiting, underWay := p.waiting(now)
	maps.DeleteFunc(p.limiters, func(_ notify.Secret, l *rateLimiter) bool { return l.expire(now) })
	for i, d := range waiting {
		if !p.mayGo(d) {
			continue
		}
		key, try := d.Route.Key, &d.incident.attempt
		limiter := p.limiter(key)
		at := latest(try.retryAt, limiter.freeAt(d, p.config.EventsPerMinute), fewerThan(d.concurrency(), underWay[key], stallAfter))
		if at.After(now) {
			if wake.IsZero() || at.Before(wake) {
				wake = at
			}
			continue
		}
		others := p.digestWith(d, waiting[i+1:], limiter)
		limiter.recent, underWay[key] = append(limiter.recent, now), append(underWay[key], now)
		d = p.begin(now, d)
		for _, other := range others {
			d.others = append(d.others, p.begin(now, other))
		}
		due = append(due, d)
	}
	return due, wake
}

func (p *Pager) begin(now time.Time, d Delivery) Delivery {
	d.incident.attempt.state, d.incident.attempt.started = inFlight, now
	if !d.incident.pages() {
		d.claim = p.newClaim(now, d)
	}
	return d
}

// mayGo reports whether a waiting event has not gone in a digest, and need not wait for another incident.
func (p *Pager) mayGo(d Delivery) bool {
	return d.incident.attempt.state == idle && !p.waitsForSharedKey(d) && !p.waitsForHeir(d)
}

// leastDigest is how many events must wait at once to make a digest before there is a storm.
const leastDigest = 4

// digestWith picks, from the less urgent events, those that go in one request with first.
func (p *Pager) digestWith(first Delivery, later []Delivery, limiter *rateLimiter) (others []Delivery) {
	pace := first.incident.kind().Pace
	for _, d := range later {
		if len(others)+1 >= pace.Digest {
			break
		}
		if d.Route.Key == first.Route.Key && d.Route.Kind == first.Route.Kind && p.mayGo(d) {
			others = append(others, d)
		}
	}
	if len(others)+1 < leastDigest && !limiter.storm(pace) {
		return nil
	}
	return others
}

func (p *Pager) limiter(key notify.Secret) *rateLimiter {
	if p.limiters[key] == nil {
		p.limiters[key] = &rateLimiter{senders: 1}
	}
	return p.limiters[key]
}

// waiting lists the events that could be sent, in the order in which they are to go. For each routing key,
// it also gives when the requests that are under way began, oldest first.
func (p *Pager) waiting(now time.Time) (waiting []Delivery, underWay map[notify.Secret][]time.Time) {
	underWay = map[notify.Secret][]time.Time{}
	for _, a := range p.active {
		p.dropSuperfluous(a)
		for _, inc := range a.Incidents {
			p.prepare(now, a, inc)
			switch key := inc.Route.Key; {
			case inc.attempt.state == inFlight:
				underWay[key] = append(underWay[key], inc.attempt.started)
			case inc.queued() && inc.attempt.state != parked && key != "":
				waiting = append(waiting, Delivery{Event: inc.event(), alert: a, incident: inc})
			}
		}
	}
	for _, began := range underWay {
		slices.SortFunc(began, time.Time.Compare)
	}
	slices.SortFunc(waiting, inSendingOrder)
	return waiting, underWay
}

// prepare brings the queued events of an incident up to date before any is picked.
func (p *Pager) prepare(now time.Time, a *alert, inc *incident) {
	a.writeResolution(now, inc)
	if inc.Trigger == nil || inc.attempt.state == inFlight {
		return
	}
	// The trigger may have been written for another receiver, or under other settings.
	if to, configured := p.config.Receivers[inc.Route.Receiver]; configured {
		set(a, &inc.Trigger, restricted(inc.Trigger, to.Options))
	}
	// A refused post stops no heartbeat and may stay parked for long, so an update gives way to the resolve.
	if !inc.pages() && inc.Delivered && inc.attempt.state == parked && inc.Resolve && inc.resolveAllowed {
		inc.Trigger, inc.attempt, a.changed = nil, attempt{}, true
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
		limiter.takeBack(delivery.incident.attempt.started)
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
	// No reload can mend an address that is no longer configured. A refused precaution most likely has nothing to resolve,
	// so it is not kept as a failure, and is only made again when parked events are tried again.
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
	// The way is open again, so nothing needs to sit out its backoff.
	for _, other := range p.active {
		for _, waiting := range other.Incidents {
			if waiting.Route == d.Route {
				waiting.attempt.retryAt = time.Time{}
			}
		}
	}
}
