package alerts

import (
	"maps"
	"slices"
	"time"

	"dlqwatch/alerts/notify"
)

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
	return d.incident.attempt.state == idle && !p.waitsForSharedKey(d) && !p.waitsForReplacement(d)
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
