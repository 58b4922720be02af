// Package snapshottest builds snapshots for the tests of what is made from them.
package snapshottest

import (
	"fmt"
	"math"
	"time"

	"dlqwatch/internal/snapshot"
)

// Estate is seven families on three sources, in varied states, as they stand after running for uptime.
// Levels are fixed, and some counters grow at a steady rate. Every metric has a series in it.
func Estate(now time.Time, uptime time.Duration) *snapshot.Snapshot {
	c := clock{now, uptime}
	return &snapshot.Snapshot{
		Name: "prod-eu", Time: now, Ready: true, ReloadSuccessful: true, StateWritable: true,
		Journal: &snapshot.Journal{Up: true},
		Sources: []snapshot.Source{
			{Name: "events", Kind: "nats", Up: true, LastSuccess: c.ago(2 * time.Second), PollInterval: 10, PollDuration: 0.004, Polls: c.count(1)},
			{Name: "main", Kind: "kafka", Up: true, LastSuccess: c.ago(4 * time.Second), PollInterval: 10, PollDuration: 0.031, Polls: c.count(1)},
			{
				Name: "orders", Kind: "postgres", Error: "connection refused", LastSuccess: c.ago(90 * time.Second),
				PollInterval: 10, PollDuration: 0.001, Polls: c.count(1), Failures: 9,
			},
		},
		Coverage: snapshot.Coverage{Unwatched: []snapshot.UnwatchedDLQ{{Source: "main", Store: "cars.rentals.DLT"}}},
		Receivers: []snapshot.Receiver{
			{Name: "finance", Kind: "pagerduty", Pages: true, Sent: 2, Failures: 3, Pending: 1, LastError: "PagerDuty answered 500"},
			{Name: "oncall", Kind: "pagerduty", Pages: true, Sent: 14},
		},
		Families: []*snapshot.Family{
			c.booking(), c.quiet("canonical-change", "high", "catalog-team"), c.offers(), c.cases(),
			c.quiet("quote-lifecycle", "very-high", "pricing-team"), c.settlement(), c.quiet("usage-governance", "medium-high", "platform-team"),
		},
	}
}

// Crowd is one family with many consumers, 20 to a stream. The last is the furthest behind.
func Crowd(now time.Time, consumers int) *snapshot.Snapshot {
	snap := Estate(now, time.Hour)
	family := snap.Families[1]
	family.Consumers = nil
	for i := range consumers {
		stream, name := fmt.Sprintf("stream-%03d", i/20), fmt.Sprintf("consumer-%05d", i)
		family.Consumers = append(family.Consumers, consumer(stream, name, int64(i), snapshot.Seconds(i)/8))
	}
	snap.Families = []*snapshot.Family{family}
	return snap
}

type clock struct {
	now    time.Time
	uptime time.Duration
}

func (c clock) ago(d time.Duration) time.Time { return c.now.Add(-d) }

func (c clock) count(perSecond float64) uint64 { return uint64(c.uptime.Seconds() * perSecond) }

// trend leads up to the family's totals over half an hour, rising from the given step on.
func (c clock) trend(f *snapshot.Family, rise int) *snapshot.Family {
	const steps = 30
	for i := range steps {
		share := max(0, float64(i+1-rise)/float64(steps-rise))
		wobble := 1 + math.Sin(float64(i)*1.7)/5
		f.Trend = append(f.Trend, snapshot.TrendPoint{Time: c.ago(time.Duration(steps-i) * time.Minute), Totals: snapshot.Totals{
			LagMessages: scaled(f.Totals.LagMessages, share*wobble), Lag: scaled(f.Totals.Lag, share*wobble),
			DeadLetters: scaled(f.Totals.DeadLetters, share), OldestAge: scaled(f.Totals.OldestAge, share),
			Replayed: scaled(f.Totals.Replayed, share), Mismatched: scaled(f.Totals.Mismatched, share),
		}})
	}
	return f
}

func scaled[N int64 | uint64 | snapshot.Seconds](value *N, by float64) *N {
	if value == nil {
		return nil
	}
	return new(N(float64(*value) * by))
}

func totals(lag int64, lagAge snapshot.Seconds, letters int64, oldest snapshot.Seconds, replayed, mismatched uint64) snapshot.Totals {
	return snapshot.Totals{LagMessages: &lag, Lag: &lagAge, DeadLetters: &letters, OldestAge: &oldest, Replayed: &replayed, Mismatched: &mismatched}
}
