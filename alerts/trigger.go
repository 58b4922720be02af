package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/rules"
)

// burstGap is the least pause after which new events are more than the rest of the same burst.
const burstGap = 5 * time.Second

// noteProgress finds out whether a replica may be further on with the rule than this process. That is so when this one
// has not seen the rule for a while, and learns of its events late, or when it has seen the rule false for a while.
// A replica that has resolved the incident may then die, so the next new events cannot wait for `repeat_after`.
func (a *alert) noteProgress(now time.Time, v rules.Verdict) {
	if v.Unknown {
		return
	}
	lag := max(burstGap, v.Rule.KeepFiring()/2)
	switch {
	case !v.Firing():
		a.progress = inStep
	case now.Sub(a.knownAt) >= lag:
		a.progress = catchingUp
	case a.progress == catchingUp, v.State == rules.StateKeptFiring && now.Sub(a.trueAt) >= lag:
		a.progress = mayBeBehind
	}
	a.knownAt = now
	if v.State == rules.StateFiring {
		a.trueAt = now
	}
}

// noteEvents defers a trigger for new events when an incident may already be open, since the receiver would not notify
// anyone of them.
func (d *decision) noteEvents() {
	a := d.alert
	if !d.NewEvents {
		return
	}
	if slices.ContainsFunc(a.Incidents, func(inc *incident) bool { return !inc.abandoned && !inc.precaution() }) {
		a.Deferred = cmp.Or(a.Deferred, deferredRepeat)
		othersResolve := a.pages() || d.sharesPosts
		if othersResolve && a.Deferred == deferredRepeat && a.progress != inStep && d.now.Sub(a.LastEvent) >= burstGap {
			a.Deferred = deferredResend
			if a.progress == mayBeBehind {
				a.progress = inStep
			}
		}
		told := slices.ContainsFunc(a.Incidents, func(inc *incident) bool { return !inc.abandoned && inc.Delivered })
		if told && d.now.Sub(a.LastEvent) >= d.Rule.ReopenInterval() {
			a.Deferred = deferredFurther
		}
	}
	a.LastEvent, a.changed = d.now, true
}

func (d *decision) triggerIfDue() {
	a := d.alert
	newest := a.newest()
	if newest != nil && newest.Told == nil && !d.backlog.Partial {
		d.noteTold(newest) // State format 1 did not store it, and an upgrade is no reason to send anything.
	}
	var inc *incident
	reminder := false
	switch {
	case a.Deferred == deferredFurther && a.role() == notify.Chat:
		// People need to hear of it, but not to be told of several incidents when the trouble ends.
		inc = a.at(d.now, d.to, "")
	case a.Deferred == deferredFurther:
		inc = a.at(d.now, d.to, furtherSuffix(d.now, d.Rule.ReopenInterval()))
	case newest == nil:
		inc = a.at(d.now, d.to, "")
	case a.pages() && d.Severity.AtLeast(rules.Error) && !a.openAt(rules.Error):
		// A pager does not notify again when an open alert turns urgent.
		inc = a.at(d.now, d.to, "/"+string(d.Severity))
	case !a.openAt(d.Severity) || d.triggersAgain(newest):
		inc = newest
	case d.sharesPosts && a.Deferred == deferredResend && newest.Trigger == nil:
		inc, reminder = newest, true
	default:
		return
	}
	page := d.page()
	if first := a.Incidents[0]; first != inc && first.same(d.to) && !first.precaution() {
		page.Details.Earlier = fmt.Sprintf("An incident for this rule was opened at %s. All of them resolve together.", stamp(first.Opened))
	}
	if reminder {
		a.remind(inc, page)
		return
	}
	d.noteTold(inc)
	a.trigger(d.now, inc, page)
}

// triggersAgain reports whether the trigger of an open incident is to be queued once more.
func (d *decision) triggersAgain(open *incident) bool {
	if d.outdated(open) && d.waited(open, updateAfter) {
		return true
	}
	mayRepeat := d.now.Sub(open.Triggered) >= d.Rule.RepeatInterval()
	if d.alert.Source != "" {
		mayRepeat = d.waited(open, sharedRepeatAfter)
	}
	// Nobody can resolve a post by hand, so in a chat more of the same is worth one only if the rule asks for it.
	chat := d.alert.role() == notify.Chat
	switch {
	case d.alert.Deferred == "":
		// Blindness is this process's own. A replica or a shard that can see resolves the incident, and may then die.
		return d.alert.pages() && mayRepeat && open.Trigger == nil && d.Rule.Signal == rules.BlindSeconds
	case chat:
		return (mayRepeat && d.Rule.RepeatAfter != nil) || (open.unsent() && !open.Thread.Reminder)
	default:
		return d.alert.Deferred == deferredResend || mayRepeat || open.unsent()
	}
}

// sharedRepeatAfter is how often a source's incident is triggered while the source cannot be seen. It bounds the time
// for which another process's resolve leaves nothing open.
const sharedRepeatAfter = 2 * time.Minute

// waited reports whether the rule's own `repeat_after` has passed since the last trigger or, if it has none, the usual time.
func (d *decision) waited(open *incident, usual time.Duration) bool {
	if d.Rule.RepeatAfter != nil {
		usual = d.Rule.RepeatInterval()
	}
	return d.now.Sub(open.Triggered) >= usual
}

// furtherSuffix names a further incident after the period in which it opens. A period is no longer than
// reopenAfter, so that two incidents get two names, and otherwise as long as may be, so that replicas choose the same.
func furtherSuffix(now time.Time, reopenAfter time.Duration) string {
	if reopenAfter >= time.Hour {
		return now.UTC().Format("/2006-01-02T15")
	}
	return now.UTC().Truncate(reopenAfter).Format("/2006-01-02T15:04:05")
}
