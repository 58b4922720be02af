package alerts

import (
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/alerts/receivers"
	"dlqwatch/rules"
)

// address is where an alert's incidents belong under the present configuration.
type address struct {
	Base  string       `json:"base"` // the dedup key of the first incident
	Route notify.Route `json:"route"`
}

// incident is one dedup key at one routing key, with its outbox: a trigger, then a resolve.
type incident struct {
	address
	Suffix    string         `json:"suffix,omitempty"`
	Severity  rules.Severity `json:"severity,omitempty"` // empty for a resolve sent only as a precaution
	Opened    time.Time      `json:"opened"`
	Triggered time.Time      `json:"triggered,omitzero"`
	Delivered bool           `json:"delivered,omitempty"`
	Trigger   *notify.Page   `json:"trigger,omitempty"`
	Resolve   bool           `json:"resolve,omitempty"`
	// Reported is what its triggers have said about the pending letters, for a rule that is about them.
	Reported *Backlog `json:"reported,omitempty"`
	// Posts is nil for a receiver that pages.
	Posts *postHistory `json:"posts,omitempty"`

	// resolveAllowed lets the resolve go. It is not stored: after a restart nothing is resolved before it has been seen false.
	resolveAllowed bool
	// abandoned means that the configuration no longer leads to this address.
	abandoned bool
	// replaced means that it was abandoned for a receiver of another kind, while its rule fires.
	replaced bool
	attempt  attempt
}

// dedupKey is the key under which the receiver merges the events of the incident.
func (i *incident) dedupKey() string { return i.Base + i.Suffix }
func (i *incident) open() bool       { return !i.Resolve && !i.abandoned }
func (i *incident) precaution() bool { return i.Severity == "" }

func (a address) kind() *notify.Kind { return receivers.Named(a.Route.Kind) }
func (i *incident) pages() bool      { return i.kind().Pages() }

// same reports whether two addresses lead to one incident. The routing key alone says which service is meant, so the name
// and the URL of the receiver do not count.
func (a address) same(other address) bool {
	return a.Base == other.Base && a.Route.Key == other.Route.Key
}

// event is the trigger if one is queued, and otherwise the resolve.
func (i *incident) event() notify.Event {
	event := notify.Event{Route: i.Route, DedupKey: i.dedupKey(), Page: i.Trigger}
	if i.Trigger == nil && i.Posts != nil {
		event.Resolution = i.Posts.Resolution
	}
	return event
}

// unsent reports whether a queued trigger can still be replaced by a newer one.
func (i *incident) unsent() bool { return i.Trigger != nil && i.attempt.state != inFlight }
