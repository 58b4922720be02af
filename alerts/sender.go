package alerts

import (
	"context"
	"log/slog"
	"time"
)

// Sender makes one attempt at a delivery. It is safe for concurrent use.
type Sender interface {
	Send(ctx context.Context, d Delivery) Outcome
}

// Result says what became of an attempt.
type Result uint8

// The results.
const (
	// Failed is worth another attempt. The event may have arrived all the same.
	Failed Result = iota
	// Throttled means that the routing key is over PagerDuty's rate limit.
	Throttled
	// Refused means that the same event would be refused again.
	Refused
	// Accepted means that PagerDuty has the event.
	Accepted
)

// Outcome is the end of one attempt.
type Outcome struct {
	Result     Result
	Reason     string        // unless accepted; it holds no secret or business key
	RetryAfter time.Duration // how long the server asked to be left alone
}

// Action is "trigger" or "resolve".
func (d Delivery) Action() string {
	if d.Page == nil {
		return "resolve"
	}
	return "trigger"
}

func (d Delivery) logger(log *slog.Logger) *slog.Logger {
	log = log.With("action", d.Action(), "dedup_key", d.DedupKey, "receiver", d.Route.Receiver)
	if d.Page != nil {
		log = log.With("severity", d.Page.Severity, "what", d.Page.Details.WhatHappened)
	}
	return log
}

// DryRun logs events, without their business keys, in place of sending them.
type DryRun struct {
	Log *slog.Logger
}

// Send logs the event and accepts it.
func (r DryRun) Send(_ context.Context, d Delivery) Outcome {
	d.logger(r.Log).Info("Dry run: the event is not sent")
	return Outcome{Result: Accepted}
}
