package alerts

import (
	"slices"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/alerts/receivers"
	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// maxIncidents bounds the further incidents of a rule that never closes. The oldest are left to be resolved by hand.
const maxIncidents = 200

// alertID names an alert: by its receiver, and its family and rule or else the source that is down.
// A rule with no receiver that pages may page through Alertmanager, by way of the metrics. It has one more alert, without a
// receiver, which opens no incident and only works out whether the rule is suppressed.
type alertID struct {
	Family   collectors.Family     `json:"family,omitempty"`
	Rule     rules.Name            `json:"rule"`
	Source   collectors.SourceName `json:"source,omitempty"`
	Receiver string                `json:"receiver,omitempty"`
}

func (id alertID) path() string {
	if id.Source != "" {
		return "source:" + string(id.Source) + "/" + string(id.Rule)
	}
	return string(id.Family) + "/" + string(id.Rule)
}

// entry is the name under which the alert is stored.
func (id alertID) entry() string {
	if id.Receiver != "" {
		return id.path() + "/" + id.Receiver
	}
	return id.path()
}

// deferredTrigger is a trigger that is called for, and has not been queued yet.
type deferredTrigger string

const (
	// deferredRepeat sends the trigger of the open incident again, once `repeat_after` has passed.
	deferredRepeat deferredTrigger = "repeat"
	// deferredResend does the same without waiting for `repeat_after`.
	deferredResend deferredTrigger = "resend"
	// deferredFurther opens a further incident.
	deferredFurther deferredTrigger = "further"
)

// alert is one rule of one family, or one source that is down, with the incidents that it has opened at one receiver.
// Its exported fields are stored.
type alert struct {
	alertID
	// Kind names the kind of the receiver.
	Kind      string      `json:"kind,omitempty"`
	Incidents []*incident `json:"incidents,omitempty"` // oldest first
	// Reconciled means that Incidents is complete. Without it the receiver may hold one that a lost state file, or another
	// process, left open.
	Reconciled bool            `json:"known,omitempty"`
	LastEvent  time.Time       `json:"last_event,omitzero"`
	Deferred   deferredTrigger `json:"owed,omitempty"`
	// EventsInhibited means that every event in the rule's window came while an inhibitor had paged.
	EventsInhibited bool `json:"explained,omitempty"`
	// MovedTo has the families that have taken over letters while an incident was open.
	MovedTo []collectors.Family `json:"moved_to,omitempty"`
	// EndedSinceMove means that letters have ended here since then, so only some had moved.
	EndedSinceMove bool `json:"ended_since_move,omitempty"`

	changed     bool
	quietReason string
	suppressed  bool
	// pagedSeverity is the severity up to which this alert inhibits others. It is empty if it has not paged.
	pagedSeverity rules.Severity
	outage        outage
	// precautionRefused lasts until the next reload.
	precautionRefused bool
	// knownAt is when the rule could last be decided, and trueAt when it was last seen to be true.
	knownAt, trueAt time.Time
	progress        progress
	// verdict and backlog are the rule's and the family's when they were last observed. A resolve is written from them.
	verdict rules.Verdict
	backlog Backlog
}

// role is that of the alert's receiver. It is 0 without one.
func (a *alert) role() notify.Role {
	if a.Receiver == "" {
		return 0
	}
	return receivers.Named(a.Kind).Role
}

func (a *alert) pages() bool { return a.role() == notify.Pager }

// set changes a stored field of an alert, and marks the alert as changed if the value is new.
func set[T comparable](a *alert, field *T, value T) {
	if *field != value {
		*field, a.changed = value, true
	}
}

// at returns the incident with this address and suffix, which it adds if there is none.
func (a *alert) at(now time.Time, to address, suffix string) *incident {
	for _, inc := range a.Incidents {
		if inc.same(to) && inc.Suffix == suffix {
			return inc
		}
	}
	if len(a.Incidents) >= maxIncidents {
		if i := slices.IndexFunc(a.Incidents, func(inc *incident) bool { return inc.Suffix != "" && inc.Trigger == nil }); i >= 0 {
			a.forget(a.Incidents[i])
		}
	}
	inc := &incident{address: to, Suffix: suffix, Opened: now}
	a.Incidents, a.changed = append(a.Incidents, inc), true
	return inc
}

func (a *alert) forget(inc *incident) {
	a.Incidents = slices.DeleteFunc(a.Incidents, func(other *incident) bool { return other == inc })
	if len(a.Incidents) == 0 {
		a.MovedTo, a.EndedSinceMove = nil, false
	}
	a.changed = true
}

// newest returns the latest open incident, or nil.
func (a *alert) newest() *incident {
	for _, inc := range slices.Backward(a.Incidents) {
		if inc.open() {
			return inc
		}
	}
	return nil
}

func (a *alert) openAt(least rules.Severity) bool {
	return slices.ContainsFunc(a.Incidents, func(inc *incident) bool { return inc.open() && inc.Severity.AtLeast(least) })
}

// paged is the worst severity that is open, leaving out what the receiver refused.
func (a *alert) paged() rules.Severity {
	var worst rules.Severity
	for _, inc := range a.Incidents {
		if inc.open() && (inc.Delivered || inc.attempt.state != parked) && inc.Severity.AtLeast(worst) {
			worst = inc.Severity
		}
	}
	return worst
}

// trigger queues a page, in place of any that is queued, and of the resolve.
func (a *alert) trigger(now time.Time, inc *incident, page *notify.Page) {
	if inc.precaution() || inc.Resolve {
		inc.attempt.clearBackoff()
		a.LastEvent = now // the quiet before a further incident counts from the page
	}
	if inc.precaution() {
		inc.Opened = now
	}
	if !inc.pages() {
		inc.noteTrigger(now, page)
	}
	inc.Trigger, inc.Severity, inc.Triggered = page, page.Severity, now
	inc.Resolve, inc.resolveAllowed = false, false
	a.Deferred, a.Reconciled, a.changed = "", true, true
}

// keepOpen holds back the resolves. That of a former address may go once the new address has its trigger.
func (a *alert) keepOpen() {
	replaced := slices.ContainsFunc(a.Incidents, func(inc *incident) bool { return inc.open() && inc.Delivered })
	for _, inc := range a.Incidents {
		inc.resolveAllowed = inc.abandoned && replaced
	}
}

// close queues the resolve of every incident.
func (a *alert) close() {
	for _, inc := range a.Incidents {
		set(a, &inc.Resolve, true)
		inc.resolveAllowed = true
	}
	set(a, &a.Deferred, "")
	set(a, &a.EventsInhibited, false)
}

// retire closes an alert that the configuration no longer pages for.
func (a *alert) retire() {
	for _, inc := range slices.Clone(a.Incidents) {
		inc.abandoned = true
		if inc.Route.Key == "" {
			a.forget(inc)
		}
	}
	a.close()
	set(a, &a.Reconciled, false)
}

// handOver leaves an alert to another process, which may resolve its incidents and open others. Should it come back,
// a rule that fires triggers anew, and one that has settled resolves. Until then no resolve is released.
func (a *alert) handOver() {
	for _, inc := range a.Incidents {
		set(a, &inc.Resolve, true)
	}
	set(a, &a.Reconciled, false)
}

// idle reports whether a verdict leaves the alert nothing to open or to resolve.
func (a *alert) idle(v rules.Verdict) bool {
	mayBeOpen := a.pages() && !a.Reconciled && v.State == rules.StateSettled
	return !v.Firing() && len(a.Incidents) == 0 && !a.EventsInhibited && !mayBeOpen
}

// resolveAsPrecaution queues the one resolve that ends an incident which a lost state file, or another process, left open.
func (a *alert) resolveAsPrecaution(now time.Time, to address) {
	if a.Reconciled || a.precautionRefused || !a.pages() || to.Route.Key == "" {
		return
	}
	inc := a.at(now, to, "")
	inc.Resolve, inc.resolveAllowed = true, true
	a.Reconciled, a.changed = true, true
}
