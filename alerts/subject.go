package alerts

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// maxIncidents bounds the further incidents of a rule that never closes. The oldest are left to be resolved by hand.
const maxIncidents = 200

// subjectID names what incidents are about: a family's rule, or a source that is down as one receiver hears of it.
type subjectID struct {
	Family   collectors.Family     `json:"family,omitempty"`
	Rule     rules.Name            `json:"rule"`
	Source   collectors.SourceName `json:"source,omitempty"`
	Receiver string                `json:"receiver,omitempty"`
}

func (id subjectID) path() string {
	if id.Source != "" {
		return "source:" + string(id.Source) + "/" + string(id.Rule)
	}
	return string(id.Family) + "/" + string(id.Rule)
}

// entry is the name under which the subject is stored.
func (id subjectID) entry() string {
	if id.Source != "" {
		return id.path() + "/" + id.Receiver
	}
	return id.path()
}

// debt is a trigger that new events have earned, and that is being held back.
type debt string

const (
	repeatOwed  debt = "repeat"
	furtherOwed debt = "further"
)

// subject is the incidents of one subjectID. Its exported fields are stored.
type subject struct {
	subjectID
	Incidents []*incident `json:"incidents,omitempty"` // oldest first
	// Known means that PagerDuty has, or will have, no incident under the subject's key that is not listed here.
	Known     bool      `json:"known,omitempty"`
	LastEvent time.Time `json:"last_event,omitzero"`
	Owed      debt      `json:"owed,omitempty"`
	// Explained means that every event in the rule's window came while an inhibitor had paged.
	Explained bool `json:"explained,omitempty"`

	changed    bool
	quiet      string
	suppressed bool
	// announced is the severity at which others may take the cause as told; empty for not at all.
	announced rules.Severity
	outage    outage
}

// address is where a subject's incidents belong under the present configuration.
type address struct {
	Base  string `json:"base"` // the dedup key of the first incident
	Route Route  `json:"route"`
}

// incident is one dedup key at one routing key, with its outbox: a trigger, then a resolve.
type incident struct {
	address
	Suffix    string         `json:"suffix,omitempty"`
	Severity  rules.Severity `json:"severity,omitempty"` // empty for a resolve sent only as a precaution
	Opened    time.Time      `json:"opened"`
	Triggered time.Time      `json:"triggered,omitzero"`
	Delivered bool           `json:"delivered,omitempty"`
	Trigger   *Page          `json:"trigger,omitempty"`
	Resolve   bool           `json:"resolve,omitempty"`

	// released lets the resolve go. It is not stored: after a restart nothing is resolved before it has been seen false.
	released bool
	// abandoned means that the configuration no longer leads to this address.
	abandoned bool
	attempt   attempt
}

func (i *incident) dedupKey() string { return i.Base + i.Suffix }
func (i *incident) open() bool       { return !i.Resolve && !i.abandoned }
func (i *incident) precaution() bool { return i.Severity == "" }

// The routing key alone says which PagerDuty service is meant. Another name or URL is another way to the same one.
func (a address) same(other address) bool {
	return a.Base == other.Base && a.Route.Key == other.Route.Key
}

func set[T comparable](s *subject, field *T, value T) {
	if *field != value {
		*field, s.changed = value, true
	}
}

// at finds or adds the incident of one key.
func (s *subject) at(now time.Time, to address, suffix string) *incident {
	for _, inc := range s.Incidents {
		if inc.same(to) && inc.Suffix == suffix {
			return inc
		}
	}
	if len(s.Incidents) >= maxIncidents {
		if i := slices.IndexFunc(s.Incidents, func(inc *incident) bool { return inc.Suffix != "" && inc.Trigger == nil }); i >= 0 {
			s.forget(s.Incidents[i])
		}
	}
	inc := &incident{address: to, Suffix: suffix, Opened: now}
	s.Incidents, s.changed = append(s.Incidents, inc), true
	return inc
}

func (s *subject) forget(inc *incident) {
	s.Incidents = slices.DeleteFunc(s.Incidents, func(other *incident) bool { return other == inc })
	s.changed = true
}

// newest returns the latest open incident, or nil.
func (s *subject) newest() *incident {
	for _, inc := range slices.Backward(s.Incidents) {
		if inc.open() {
			return inc
		}
	}
	return nil
}

func (s *subject) openAt(least rules.Severity) bool {
	return slices.ContainsFunc(s.Incidents, func(inc *incident) bool { return inc.open() && inc.Severity.AtLeast(least) })
}

// paged is the worst severity that is open, leaving out what PagerDuty refused.
func (s *subject) paged() rules.Severity {
	var worst rules.Severity
	for _, inc := range s.Incidents {
		if inc.open() && (inc.Delivered || !inc.attempt.parked) && inc.Severity.AtLeast(worst) {
			worst = inc.Severity
		}
	}
	return worst
}

// follow makes the subject's incidents follow a changed configuration. A trigger that is still queued moves
// to the new address, and what is left at the old one is to be resolved.
func (s *subject) follow(to address) {
	for _, inc := range slices.Clone(s.Incidents) {
		inc.abandoned = !inc.same(to)
		if !inc.abandoned {
			set(s, &inc.Route, to.Route)
			continue
		}
		if inc.Trigger != nil {
			moved := s.at(inc.Opened, to, inc.Suffix)
			moved.Trigger, moved.Severity, moved.Resolve = inc.Trigger, inc.Severity, inc.Resolve
			set(s, &inc.Trigger, nil)
		}
		set(s, &inc.Resolve, true)
		if inc.Route.Key == "" || (inc.attempt.parked && !inc.Delivered) {
			s.forget(inc)
		}
	}
}

// trigger queues a page, in place of any that is queued, and of the resolve.
func (s *subject) trigger(now time.Time, inc *incident, page *Page) {
	if inc.precaution() || inc.Resolve {
		inc.attempt.rearm()
		s.LastEvent = now // the quiet before a further incident counts from the page
	}
	if inc.precaution() {
		inc.Opened = now
	}
	inc.Trigger, inc.Severity, inc.Triggered = page, page.Severity, now
	inc.Resolve, inc.released = false, false
	s.Owed, s.Known, s.changed = "", true, true
}

// keepOpen holds back every resolve but that of an old address whose successor has been delivered.
func (s *subject) keepOpen() {
	replaced := slices.ContainsFunc(s.Incidents, func(inc *incident) bool { return inc.open() && inc.Delivered })
	for _, inc := range s.Incidents {
		inc.released = inc.abandoned && replaced
	}
}

// close queues the resolve of every incident.
func (s *subject) close() {
	for _, inc := range s.Incidents {
		set(s, &inc.Resolve, true)
		inc.released = true
	}
	set(s, &s.Owed, "")
	set(s, &s.Explained, false)
}

// retire closes a subject that the configuration no longer pages for.
func (s *subject) retire() {
	for _, inc := range slices.Clone(s.Incidents) {
		inc.abandoned = true
		if inc.Route.Key == "" {
			s.forget(inc)
		}
	}
	s.close()
	set(s, &s.Known, false)
}

// handOver leaves a subject to another process, which may resolve its incidents and open others. Should it come back,
// a rule that fires triggers anew, and one that has settled resolves. Until then no resolve is released.
func (s *subject) handOver() {
	for _, inc := range s.Incidents {
		set(s, &inc.Resolve, true)
	}
	set(s, &s.Known, false)
}

// sweep queues the one resolve that ends an incident which a lost state file, or another process, left open.
func (s *subject) sweep(now time.Time, to address) {
	if s.Known || to.Route.Key == "" {
		return
	}
	inc := s.at(now, to, "")
	inc.Resolve, inc.released = true, true
	s.Known, s.changed = true, true
}
