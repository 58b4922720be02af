package alerts

import (
	"context"
	"log/slog"

	"dlqwatch/alerts/notify"
)

// Sender makes a single attempt at a delivery. The reason of its outcome holds no secret or business key.
// It is safe for concurrent use.
type Sender interface {
	Send(ctx context.Context, d Delivery) notify.Outcome
}

// DryRun logs events, without their business keys, in place of sending them.
type DryRun struct {
	Log *slog.Logger
}

// Send logs the events and accepts them.
func (r DryRun) Send(_ context.Context, d Delivery) notify.Outcome {
	for _, each := range d.all() {
		each.logger(r.Log).Info("Dry run: the event is not sent")
	}
	return notify.Outcome{Result: notify.Accepted}
}

// logger returns log with the attributes that identify the event. None of them holds a business key.
func (d Delivery) logger(log *slog.Logger) *slog.Logger {
	log = log.With("action", d.Action(), "dedup_key", d.DedupKey, "receiver", d.Route.Receiver)
	if page := d.Content(); page != nil {
		log = log.With("severity", page.Severity, "what", page.Details.WhatHappened)
	}
	if len(d.others) > 0 {
		log = log.With("digest_of", len(d.others)+1)
	}
	return log
}
