package alerts

import (
	"slices"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/rules"
)

const (
	// maxPause bounds what a receiver can ask for with Retry-After.
	maxPause = 5 * time.Minute
	// maxSenders bounds how far a receiver that throttles everything can slow a key down.
	maxSenders = 4
)

// rateLimiter paces the requests to one routing key. Posts keep to the Pace of their kind. At a receiver that pages, all
// but critical triggers stay well under its limit, so that there is room for those. They wait only when the receiver
// itself has turned a request away.
type rateLimiter struct {
	recent []time.Time // when the last minute's requests began, oldest first
	// pausedUntil holds back every event after the receiver has throttled one, or has just answered a post.
	pausedUntil time.Time
	// criticalRetryAt spaces the retries of critical triggers while the receiver fails them.
	criticalRetryAt time.Time
	// senders is how many processes seem to use the key. Replicas do not talk to each other, so each learns of the
	// others by being throttled. The estimate lasts until the key has been idle for a minute.
	senders  int
	raisedAt time.Time
}

// freeAt returns when the event may be sent.
func (l *rateLimiter) freeAt(d Delivery, perMinute int) time.Time {
	if kind := d.incident.kind(); !kind.Pages() {
		interval := kind.Pace.Interval
		if l.storm(kind.Pace) {
			interval = kind.Pace.StormInterval
		}
		return latest(l.pausedUntil, fewerThan(1, l.recent, interval))
	}
	if d.urgency() == criticalTrigger {
		if d.incident.attempt.failures > 0 {
			return latest(l.pausedUntil, l.criticalRetryAt)
		}
		return l.pausedUntil
	}
	budget := d.urgency().budget(perMinute)
	at := latest(l.pausedUntil, fewerThan(budget, l.recent, time.Minute))
	if l.senders > 1 {
		// Even spacing matters as much as the smaller share: a burst would take all the room
		// that the receiver has, just when another process has a critical trigger waiting for it.
		spacing := time.Minute * time.Duration(l.senders) / time.Duration(budget)
		at = latest(at, fewerThan(1, l.recent, min(spacing, time.Minute)))
	}
	return at
}

func (l *rateLimiter) storm(pace notify.Pace) bool {
	return pace.Digest > 0 && len(l.recent) >= pace.Burst
}

// noteAnswer counts the interval from the answer too. A request may arrive well after it began, and the receiver goes by that.
func (l *rateLimiter) noteAnswer(now time.Time, pace notify.Pace) {
	if pace.Interval > 0 {
		l.pausedUntil = latest(l.pausedUntil, now.Add(pace.Interval))
	}
}

// cancel forgets a request that was not made after all.
func (l *rateLimiter) cancel(began time.Time) { l.recent = slices.DeleteFunc(l.recent, began.Equal) }

func (l *rateLimiter) noteFailure(now time.Time, d Delivery, outcome notify.Outcome) {
	if d.urgency() == criticalTrigger {
		l.criticalRetryAt = now.Add(firstBackoff)
	}
	if outcome.Result == notify.Throttled || outcome.RetryAfter > 0 {
		l.pausedUntil = latest(l.pausedUntil, now.Add(min(maxPause, max(firstBackoff, outcome.RetryAfter))))
	}
	// A slower pace takes a minute to show in the receiver's count.
	if outcome.Result == notify.Throttled && now.Sub(l.raisedAt) > time.Minute {
		l.senders, l.raisedAt = min(l.senders+1, maxSenders), now
	}
}

// expire forgets the requests that are over a minute old, and reports whether nothing is left to remember.
func (l *rateLimiter) expire(now time.Time) bool {
	l.recent = slices.DeleteFunc(l.recent, func(at time.Time) bool { return now.Sub(at) >= time.Minute })
	return len(l.recent) == 0 && !now.Before(l.pausedUntil)
}

func (l *rateLimiter) keepAges(gap rules.Gap) {
	gap.KeepAge(&l.pausedUntil, &l.criticalRetryAt, &l.raisedAt)
	for i := range l.recent {
		gap.KeepAge(&l.recent[i])
	}
}

// fewerThan returns when fewer than limit of the sorted times will lie within the last span, or zero if there are not so many.
func fewerThan(limit int, times []time.Time, span time.Duration) time.Time {
	if len(times) < limit {
		return time.Time{}
	}
	return times[len(times)-limit].Add(span)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
