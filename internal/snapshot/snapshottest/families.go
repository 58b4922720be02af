package snapshottest

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
	"dlqwatch/internal/snapshot"
)

func consumer(stream, name string, lag int64, age snapshot.Seconds) snapshot.Consumer {
	return snapshot.Consumer{
		Source: "main", Stream: stream, Name: name,
		LagMessages: &lag, Lag: &age, Stalled: new(snapshot.Seconds(0)), Members: new(2), Expired: new(int64(0)),
	}
}

// The places of the rules that every family of the estate has.
const (
	blind = iota
	dlqAge
	dlqGrowth
	lagAge
)

func (c clock) quiet(name collectors.Family, criticality, owner string) *snapshot.Family {
	return c.trend(plain(name, criticality, owner), -200)
}

func plain(name collectors.Family, criticality, owner string) *snapshot.Family {
	return &snapshot.Family{
		Name: name, Class: "domain", Criticality: criticality, Owner: owner, Complete: true, AffectedKeys: new(0),
		Totals:    snapshot.Totals{LagMessages: new(int64(3)), Lag: new(snapshot.Seconds(0.4)), DeadLetters: new(int64(0)), OldestAge: new(snapshot.Seconds(0)), Replayed: new(uint64(0))},
		DLQs:      []snapshot.DLQ{{Source: "events", Name: "DLQ", Messages: new(int64(0)), OldestAge: new(snapshot.Seconds(0))}},
		Consumers: []snapshot.Consumer{{Source: "events", Stream: "EVENTS", Name: string(name), LagMessages: new(int64(3)), Lag: new(snapshot.Seconds(0.4)), Stalled: new(snapshot.Seconds(0))}},
		Rules: []snapshot.Rule{
			blind:     {Name: "blind", Severity: "error", Receiver: "oncall", Receivers: []string{"oncall"}, Test: "blind_seconds above 2m", Value: new(0.0), InSeconds: true},
			dlqAge:    {Name: "dlq-age", Severity: "error", Receiver: "oncall", Receivers: []string{"oncall"}, Test: "dlq_oldest_age_seconds above 1h", Value: new(0.0), InSeconds: true},
			dlqGrowth: {Name: "dlq-growth", Severity: "critical", Receiver: "oncall", Receivers: []string{"oncall"}, Test: "dlq_arrivals above 0 within 15m", Value: new(0.0)},
			lagAge:    {Name: "lag-age", Severity: "warning", Receiver: "oncall", Receivers: []string{"oncall"}, Test: "lag_seconds above 5m for 2m", Value: new(0.4), InSeconds: true},
		},
	}
}

func (c clock) fire(rule *snapshot.Rule, value float64, lasted time.Duration) {
	rule.Firing, rule.Value, rule.Since = true, &value, c.ago(lasted)
}

func (c clock) booking() *snapshot.Family {
	f := plain("booking-transitions", "maximal", "booking-team")
	f.RunbookURL, f.DashboardURL = "https://wiki.example.com/booking", "https://grafana.example.com/d/dlqwatch-family?var-family=booking-transitions"
	f.AffectedKeys, f.Totals = new(9), totals(1240, 245, 12, 4500, 36, 4)
	f.Endings = &collectors.Endings{}
	*f.Endings.In(collectors.Handled), *f.Endings.In(collectors.Lost) = 2, 1
	for _, seconds := range []float64{42, 1800, 604800} {
		f.Endings.Time(seconds)
	}
	f.DLQs = []snapshot.DLQ{{
		Source: "main", Name: "booking.events-dlt", Messages: new(int64(12)), OldestAge: new(snapshot.Seconds(4500)), ExpiresIn: new(snapshot.Seconds(600300)),
		FillRatio: new(0.25), Reasons: map[string]int64{"SupplierTimeoutError": 8, "DeserializationException": 3, "other": 1},
		Arrivals: 15, FailedReplays: 1,
	}}
	f.Causes = []snapshot.Cause{
		{
			ID: "c1-3fa9c2d17b", Class: "SupplierTimeoutError", Frame: "com.example.booking.SupplierClient.confirm", Messages: 8,
			Oldest: c.ago(75 * time.Minute), Consumers: []string{"booking-projector"},
			FirstSeen: c.ago(50 * time.Hour), LastSeen: c.ago(2 * time.Minute), FirstVersion: "2", FirstRelease: "4.17.0",
		},
		{
			ID: "c1-80be41c95d", Class: "DeserializationException", Frame: "com.example.booking.Events.read", Messages: 3,
			Oldest: c.ago(9 * time.Minute), Consumers: []string{"booking-projector", "booking-mailer"},
			FirstSeen: c.ago(9 * time.Minute), LastSeen: c.ago(time.Minute), FirstVersion: "3", FirstRelease: "4.18.0",
		},
		{ID: message.Other, Messages: 1, Oldest: c.ago(time.Hour)},
	}
	projector := consumer("booking.events", "booking-projector", 1200, 245)
	projector.Stalled, projector.Unsupported, projector.Mismatched = new(snapshot.Seconds(180)), new(int64(4)), new(uint64(4))
	projector.Backlog = []snapshot.BacklogGroup{
		{EventType: "booking.confirmed", Producer: "checkout", Messages: 12, Age: 245},
		{EventType: "booking.created", Producer: "checkout", Messages: 1188, Age: 230},
	}
	mailer := consumer("booking.events", "booking-mailer", 40, 3)
	mailer.CatchUp = new(snapshot.Seconds(20))
	f.Consumers = []snapshot.Consumer{mailer, projector}
	f.Streams = []snapshot.Stream{{Source: "main", Name: "booking.events", Untraced: 1, Traffic: c.traffic()}}
	f.Replayed = []snapshot.Replayed{{Source: "main", Via: snapshot.ViaDLQ, Messages: 3}, {Source: "main", Via: snapshot.ViaMarker, Messages: 33}}
	f.Signals = []snapshot.Signal{{Name: "confirmed_failures", Events: new(uint64(1))}, {Name: "unknown_state_backlog", Level: new(2.0)}}
	c.bookingVerdicts(f)
	return c.trend(f, 14)
}

func (c clock) traffic() *snapshot.Traffic {
	return &snapshot.Traffic{
		Live: snapshot.TrafficCounts{
			Messages: map[message.Version]uint64{"1": c.count(10), "2": c.count(90), "3": 4}, DuplicateEvents: 2, Late: 5,
			Unchecked: map[collectors.Check]uint64{collectors.OperationCheck: 7},
		},
		Replayed: snapshot.TrafficCounts{Messages: map[message.Version]uint64{"2": 33}, DuplicateEvents: 33},
		OpenGaps: new(int64(1)), Windows: map[collectors.Check]snapshot.Seconds{collectors.EventCheck: 3600, collectors.OperationCheck: 3000},
	}
}

func (c clock) bookingVerdicts(f *snapshot.Family) {
	c.fire(&f.Rules[dlqGrowth], 5, 75*time.Minute)
	c.fire(&f.Rules[dlqAge], 4500, 15*time.Minute)
	f.Rules[dlqAge].Suppressed, f.Rules[dlqAge].Quiet = true, "inhibited by dlq-growth"
	f.Rules[lagAge].Value = new(245.0)
	f.Rules = append(f.Rules, snapshot.Rule{
		Name: "support-divergence", Severity: "critical", Test: "support_divergence above 0", Inactive: true, Quiet: "the signal support_divergence is not bound",
	})
	f.Incidents = []snapshot.Incident{{
		DedupKey: "dlqwatch/prod-eu/booking-transitions/dlq-growth", Rule: "dlq-growth", Severity: "critical",
		Receiver: "oncall", Opened: c.ago(75 * time.Minute), Delivery: "delivered",
	}}
	f.Trail = []snapshot.Replay{
		{
			Via: snapshot.ViaMarker, Source: "main", Resource: "stream/booking.events", First: c.ago(9 * time.Minute), Last: c.ago(8 * time.Minute),
			Messages: 32, Actor: "booking-redrive", Reason: "supplier is back",
		},
		{Via: snapshot.ViaMarker, Source: "main", Resource: "stream/booking.events", First: c.ago(time.Hour), Last: c.ago(time.Hour), Messages: 1},
	}
	f.Findings = []snapshot.Finding{
		{Family: f.Name, Check: "coverage", Resource: "signal/support_divergence", Result: snapshot.Fail, Found: "not bound", Wanted: "a query", Mend: "Add support_divergence to the family's signals."},
		{Family: f.Name, Source: "main", Resource: "dlq/booking.events-dlt", Check: "dlq-retention", Result: snapshot.Fail, Found: "7d", Wanted: "at least 30d", Mend: "Set retention.ms=2592000000."},
		{Family: f.Name, Source: "main", Resource: "stream/booking.events", Check: "failure-domains", Result: snapshot.Unknown, Found: "no right to look", Wanted: "distinct racks"},
		{Family: f.Name, Check: "owner", Result: snapshot.Pass, Found: "booking-team", Wanted: "an owner"},
		{Family: f.Name, Source: "main", Resource: "stream/booking.events", Check: "replicas", Result: snapshot.Waived, Found: "1", Wanted: "3", Waiver: "single-node staging"},
	}
}

func (c clock) offers() *snapshot.Family {
	f := plain("offer-publication", "high", "offers-team")
	f.Totals = totals(48210, 410, 0, 0, c.count(20), 0)
	f.Consumers = []snapshot.Consumer{consumer("offers", "old-export", 210, 90000), consumer("offers", "search-indexer", 48000, 410)}
	f.Consumers[0].Dormant, f.Consumers[0].Members = true, new(0)
	f.Replayed = []snapshot.Replayed{{Source: "main", Via: snapshot.ViaRewind, Messages: c.count(20)}}
	c.fire(&f.Rules[lagAge], 410, 4*time.Minute)
	return c.trend(f, 20)
}

// cases has a source that is down, so some of it is stale and some withdrawn.
func (c clock) cases() *snapshot.Family {
	f := plain("post-booking-case", "high", "support-team")
	f.Complete, f.AffectedKeys = false, nil
	c.trend(f, -200)
	f.Totals.DeadLetters, f.Totals.OldestAge = nil, nil
	f.DLQs = []snapshot.DLQ{{Source: "orders", Name: "dlq_events", Stale: true, Arrivals: 2}}
	f.Problems = []snapshot.Problem{{Source: "orders", Resource: "dlq/dlq_events", Kind: collectors.Unreadable, Detail: "connection refused"}}
	f.Rules[blind].Value = new(90.0)
	f.Rules = append(f.Rules, snapshot.Rule{Name: "version-mismatch", Severity: "warning", Test: "version_mismatch above 0 within 15m", Inactive: true})
	for _, i := range []int{dlqAge, dlqGrowth} {
		f.Rules[i].Unknown, f.Rules[i].Value = true, nil
	}
	return f
}

func (c clock) settlement() *snapshot.Family {
	f := plain("settlement-reconciliation", "maximal", "finance-team")
	f.AffectedKeys, f.Totals = new(2), totals(3, 0.4, 2, 130, 0, 0)
	f.DLQs = []snapshot.DLQ{{
		Source: "main", Name: "settlement-dlq", Messages: new(int64(2)), OldestAge: new(snapshot.Seconds(130)), Reasons: map[string]int64{"LedgerLocked": 2},
		RetryDue: new(int64(1)), RetryOverdue: new(snapshot.Seconds(20)), RetryExhausted: new(int64(0)), Arrivals: 2,
	}}
	f.Rules[dlqGrowth].Receiver, f.Rules[dlqGrowth].Receivers = "finance", []string{"finance"}
	c.fire(&f.Rules[dlqGrowth], 2, 130*time.Second)
	f.Incidents = []snapshot.Incident{{
		DedupKey: "dlqwatch/prod-eu/settlement-reconciliation/dlq-growth", Rule: "dlq-growth", Severity: "critical",
		Receiver: "finance", Opened: c.ago(130 * time.Second), Delivery: "retrying", LastError: "PagerDuty answered 500",
	}}
	return c.trend(f, 26)
}
