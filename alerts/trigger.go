package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/rules"
)

// noteEvents works out which trigger new events call for while an incident is open: a repeat, an immediate one if a replica
// may have resolved the incident, or after a long quiet a further incident. triggerIfDue queues it when its time has come.
func (e *evaluation) noteEvents() {
	a := e.alert
	if !e.NewEvents {
		return
	}
	if slices.ContainsFunc(a.Incidents, func(inc *incident) bool { return !inc.abandoned && !inc.precaution() }) {
		a.Deferred = cmp.Or(a.Deferred, deferredRepeat)
		othersResolve := a.pages() || e.sharesPosts
		if othersResolve && a.Deferred == deferredRepeat && a.progress != inStep && e.now.Sub(a.LastEvent) >= burstGap {
			a.Deferred = deferredResend
			if a.progress == mayBeBehind {
				a.progress = inStep
			}
		}
		delivered := slices.ContainsFunc(a.Incidents, func(inc *incident) bool { return !inc.abandoned && inc.Delivered })
		if delivered && e.now.Sub(a.LastEvent) >= e.Rule.ReopenInterval() {
			a.Deferred = deferredFurther
		}
	}
	a.LastEvent, a.changed = e.now, true
}

func (e *evaluation) triggerIfDue() {
	a := e.alert
	newest := a.newest()
	if newest != nil && newest.Reported == nil && !e.backlog.Partial {
		e.noteReported(newest) // State format 1 did not store it, and an upgrade is no reason to send anything.
	}
	var inc *incident
	reminder := false
	switch {
	case a.Deferred == deferredFurther && a.role() == notify.Chat:
		// A chat gets a new message under the first key, so that one resolve ends them all.
		inc = a.at(e.now, e.to, "")
	case a.Deferred == deferredFurther:
		inc = a.at(e.now, e.to, furtherSuffix(e.now, e.Rule.ReopenInterval()))
	case newest == nil:
		inc = a.at(e.now, e.to, "")
	case a.pages() && e.Severity.AtLeast(rules.Error) && !a.openAt(rules.Error):
		// A pager does not notify again when an open alert turns urgent.
		inc = a.at(e.now, e.to, "/"+string(e.Severity))
	case !a.openAt(e.Severity) || e.triggersAgain(newest):
		inc = newest
	case e.sharesPosts && a.Deferred == deferredResend && newest.Trigger == nil:
		inc, reminder = newest, true
	default:
		return
	}
	page := e.page()
	if first := a.Incidents[0]; first != inc && first.same(e.to) && !first.precaution() {
		page.Details.Earlier = fmt.Sprintf("An incident for this rule was opened at %s. All of them resolve together.", stamp(first.Opened))
	}
	if reminder {
		a.remind(inc, page)
		return
	}
	e.noteReported(inc)
	a.trigger(e.now, inc, page)
}

// triggersAgain reports whether the trigger of an open incident is to be queued once more.
func (e *evaluation) triggersAgain(open *incident) bool {
	if e.outdated(open) && e.waited(open, updateAfter) {
		return true
	}
	mayRepeat := e.now.Sub(open.Triggered) >= e.Rule.RepeatInterval()
	if e.alert.Source != "" {
		mayRepeat = e.waited(open, sharedRepeatAfter)
	}
	// A repeat reopens an incident that was resolved by hand. A chat has none, so it gets repeats only if the rule asks for them.
	chat := e.alert.role() == notify.Chat
	switch {
	case e.alert.Deferred == "":
		// A replica or a shard that can read the source resolves the shared incident, so one that still cannot repeats its trigger.
		return e.alert.pages() && mayRepeat && open.Trigger == nil && e.Rule.Signal == rules.BlindSeconds
	case chat:
		return (mayRepeat && e.Rule.RepeatAfter != nil) || (open.unsent() && !open.Posts.Reminder)
	default:
		return e.alert.Deferred == deferredResend || mayRepeat || open.unsent()
	}
}

// sharedRepeatAfter is how often a source's incident is triggered while the source cannot be seen. It bounds the time
// for which another process's resolve leaves nothing open.
const sharedRepeatAfter = 2 * time.Minute

// waited reports whether the rule's own `repeat_after` has passed since the last trigger or, if it has none, the usual time.
func (e *evaluation) waited(open *incident, usual time.Duration) bool {
	if e.Rule.RepeatAfter != nil {
		usual = e.Rule.RepeatInterval()
	}
	return e.now.Sub(open.Triggered) >= usual
}

// furtherSuffix names a further incident after the period in which it opens. A period is no longer than
// reopenAfter, so that two incidents get two names, and otherwise as long as may be, so that replicas choose the same.
func furtherSuffix(now time.Time, reopenAfter time.Duration) string {
	if reopenAfter >= time.Hour {
		return now.UTC().Format("/2006-01-02T15")
	}
	return now.UTC().Truncate(reopenAfter).Format("/2006-01-02T15:04:05")
}
