package alerts

import (
	"time"

	"dlqwatch/rules"
)

// Skip is to be called after a gap, before the next Observe. The gap does not count as part of an outage,
// and a jump of the clock neither hastens nor delays a retry, a repeat or a further incident.
func (p *Pager) Skip(gap rules.Gap) {
	for _, a := range p.alerts {
		gap.LeaveOut(&a.outage.downAt, &a.outage.upAt)
		gap.KeepAge(&a.LastEvent)
		for _, inc := range a.Incidents {
			gap.KeepAge(&inc.Triggered, &inc.attempt.started, &inc.attempt.failingSince, &inc.attempt.retryAt)
			a.changed = true
		}
		// A replica has had the time to resolve the incident, and a level has no new events that would open it again.
		if rule := a.verdict.Rule; rule != nil && !rule.CountsEvents() && gap.Length >= rule.KeepFiring() {
			a.resendOnceTrue()
		}
	}
	for _, limiter := range p.limiters {
		limiter.keepAges(gap)
	}
}

// NoteNoState is to be called after NewPager if the process has started on an empty state folder.
func (p *Pager) NoteNoState(now time.Time) { p.lastPosts.lostAt = now }

// DistrustStored is to be called after NewPager if the earlier process may have sent events that it did not store.
// An incident that is stored as open may have been resolved, so its trigger is sent again once the rule is seen true.
// One may have been opened that is not stored, so every other rule is resolved as a precaution once it has settled.
// Neither is done for posts, which would show twice.
func (p *Pager) DistrustStored() {
	for _, a := range p.alerts {
		if len(a.Incidents) == 0 {
			set(a, &a.Reconciled, false)
		}
		a.resendOnceTrue()
		p.markActive(a)
	}
}

// resendOnceTrue has the trigger of an open incident sent again when its rule is next seen true, if the receiver pages.
func (a *alert) resendOnceTrue() {
	if newest := a.newest(); newest != nil && newest.pages() && newest.Trigger == nil && a.Deferred != deferredFurther {
		set(a, &a.Deferred, deferredResend)
	}
}
