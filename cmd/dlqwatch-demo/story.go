package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"dlqwatch/internal/api"
)

// pageWait is how long the story waits for a trigger or a resolve.
const pageWait = 45 * time.Second

// A story breaks and mends the platform, round after round. It waits for each page
// that it announces, so what it says stays true on a slow machine.
type story struct {
	*platform
	*terminal
	standIn *standIn
	pause   time.Duration
	// exporter is nil if the demo runs only the workload.
	exporter *api.Client
	// failed has the keys that have failed in this round, in order.
	failed map[*flow][]businessKey
}

type step func(context.Context) error

func (s story) tell(ctx context.Context) error {
	round := []step{
		s.say("Most of the platform is well. On the status page, offer-publication lags under a silence, post-booking-case " +
			"falls behind now and then, usage-governance has a signal that cannot be read, and the audit has findings."),
		s.loseMetric(true),
		s.fail(catalog, 0, "MappingError: room type is not in the catalog", ""),
		s.rest(0.3),

		s.fail(bookings, 2, "DeserializationError: price is text, not a number",
			"Booking %s is poison: booking-projector fails on it three times, and dead-letters it."),
		s.awaitOpen(bookings, "dlq-growth"),
		s.rest(1),
		s.fail(bookings, 1, "SupplierTimeout: no answer in 20s",
			"Booking %s fails too. The incident is already open, so nobody is paged twice. "+
				"`dlqwatch inspect booking-transitions` lists both."),
		s.rest(2),
		s.closeBookings,
		s.awaitResolved(bookings, "dlq-growth"),
		s.rest(0.5),

		s.fail(settlements, 0, "LedgerClosed: the period is locked", "Settlement %s fails: the ledger has closed its period."),
		s.awaitOpen(settlements, "dlq-growth"),
		s.rest(1),

		s.say("Pricing releases version 3 of its quotes, but quote-guard knows only 1 and 2. No dead letter shows that."),
		s.releaseTooEarly,
		s.awaitOpen(quotes, "version-mismatch"),
		s.rest(1),

		s.say("The catalog team replays its latest changes, saying who and why. That pages nobody: " +
			"see the replay trail of canonical-change."),
		func(ctx context.Context) error {
			return s.replayLast(ctx, catalog, 120, replay{"catalog-team", "rebuild offers after a mapping change"})
		},
		s.awaitResolved(quotes, "version-mismatch"),
		s.rest(1),

		s.say("The metric that usage-governance lacked is back. Its rule was unknown meanwhile, never healthy."),
		s.loseMetric(false),
		s.rest(1),
		s.postTwice,
		s.awaitOpen(settlements, "duplicate-suspicion"),
		s.awaitResolved(settlements, "duplicate-suspicion"),
		s.rest(1),

		s.say("The settlement's incident has stayed open, because its letter is still there. Finance reopens the period and redrives it."),
		s.mend(settlements, 1, replay{"finance-team", "period reopened, not refunded"}),
		s.mend(catalog, 1, replay{"catalog-team", "room type added"}),
		s.awaitResolved(settlements, "dlq-growth"),
		s.say("No incident is open, and `dlqwatch report` accounts for every letter. The story starts again shortly."),
		s.rest(2),
	}
	for {
		clear(s.failed)
		for _, step := range round {
			if err := step(ctx); err != nil {
				return err
			}
		}
	}
}

func (s story) say(text string) step {
	return func(context.Context) error {
		s.narrate(text)
		return nil
	}
}

func (s story) rest(pauses float64) step {
	return func(ctx context.Context) error { return sleep(ctx, time.Duration(pauses*float64(s.pause))) }
}

func (s story) loseMetric(lost bool) step {
	return func(context.Context) error {
		s.standIn.metricLost.Store(lost)
		return nil
	}
}

// fail publishes an object whose event at this index is poison. The narration, if any, takes its key.
func (s story) fail(f *flow, index int, failure, narration string) step {
	return func(ctx context.Context) error {
		key, events := s.newObject(f, f.version)
		s.failed[f] = append(s.failed[f], key)
		if narration != "" {
			s.narrate(fmt.Sprintf(narration, key))
		}
		s.poison(events[index], failure)
		return s.publish(ctx, events[:index+1]...)
	}
}

func (s story) mend(f *flow, letters uint64, r replay) step {
	return func(ctx context.Context) error {
		if err := s.awaitLetters(ctx, f, letters); err != nil {
			return err
		}
		return s.redrive(ctx, f, r)
	}
}

func (s story) releaseTooEarly(ctx context.Context) error {
	for range 6 {
		_, events := s.newObject(quotes, quotes.version+1)
		if err := s.publish(ctx, events...); err != nil {
			return err
		}
	}
	return nil
}

func (s story) postTwice(ctx context.Context) error {
	key, events := s.newObject(settlements, settlements.version)
	s.narrate(fmt.Sprintf("Clearing retries after a timeout, and posts settlement %s twice: a new event id, the same idempotency key.", key))
	if err := s.publish(ctx, events...); err != nil {
		return err
	}
	posting := events[len(events)-1]
	posting.Header.Set(idHeader, rand.Text())
	return s.publish(ctx, posting)
}

func (s story) awaitOpen(f *flow, rule string) step     { return s.await(f, rule, true) }
func (s story) awaitResolved(f *flow, rule string) step { return s.await(f, rule, false) }

// await gives up in the end, because a dlqwatch that starts late never sees the traffic that it missed.
func (s story) await(f *flow, rule string, open bool) step {
	return func(ctx context.Context) error {
		for start := time.Now(); s.standIn.isOpen(f.family, rule) != open; {
			if time.Since(start) > pageWait {
				s.narrate(fmt.Sprintf("dlqwatch has sent nothing for %s of %s in %s. Is it running? The story goes on.", rule, f.family, pageWait))
				return nil
			}
			if err := sleep(ctx, 50*time.Millisecond); err != nil {
				return err
			}
		}
		return nil
	}
}
