package engine

import (
	"context"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/alerts/notify"
)

// commitTimeout is how long a page waits for its commit. Past that it goes regardless, and a crash may repeat it.
const commitTimeout = 250 * time.Millisecond

// deliver commits what is due, and starts sending it when that is done. It returns when to call again, or zero.
func (e *Engine) deliver(ctx context.Context, now time.Time) time.Time {
	due, next := e.pager.Due(now)
	if len(due) == 0 {
		return next
	}
	committed := e.commit()
	var sender alerts.Sender = e.client
	if e.options.Sender != nil {
		sender = e.options.Sender
	}
	if e.sharesPosts() {
		sender = alerts.PostOnce{Sender: sender, Claims: e.journal.follower.Load(), Log: e.options.Log}
	}
	for _, delivery := range due {
		e.start(func() func() {
			select {
			case <-committed:
			case <-time.After(commitTimeout):
			}
			outcome := sender.Send(ctx, delivery)
			return func() {
				e.pager.Done(e.now, delivery, outcome)
				if delivery.Page != nil && outcome.Result == notify.Accepted {
					e.timeline.NoteDelivery(e.now, delivery.DedupKey)
				}
			}
		})
	}
	return next
}

// sharesPosts is false for a dry run, whose claims would keep a replica from posting.
func (e *Engine) sharesPosts() bool { return e.journal.follower.Load() != nil && !e.options.DryRun }
