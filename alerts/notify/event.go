package notify

import (
	"cmp"
	"time"
)

// Secret is a part of a route that never prints. Unlike a secret of the configuration, it can be stored.
type Secret string

func (Secret) String() string { return "<secret>" }

// GoString hides the secret.
func (s Secret) GoString() string { return s.String() }

// Route is where an incident's events go. It is stored with the incident, because a resolve must reach
// the address that got the trigger after the configuration has forgotten it.
type Route struct {
	Receiver string `json:"receiver"`
	Kind     string `json:"kind"`
	// URL is the address of the service, where that is no secret.
	URL string `json:"url"`
	// Key alone says who gets the events: it is a routing key, or an address that is itself the secret.
	// It is empty until it could be read.
	Key        Secret `json:"routing_key"`
	SigningKey Secret `json:"signing_key,omitempty"`
}

// Address is where the requests go. It may be a secret.
func (r Route) Address() string { return cmp.Or(r.URL, string(r.Key)) }

// Event is one trigger or resolve.
type Event struct {
	Route    Route
	DedupKey string
	Page     *Page // nil for a resolve
	// Resolution says what has ended, and how. Only a resolve has one, and none for a Pager.
	Resolution *Page
}

// Action is "trigger" or "resolve".
func (e Event) Action() string {
	if e.Page == nil {
		return "resolve"
	}
	return "trigger"
}

// Content is what a post says, whichever its action.
func (e Event) Content() *Page { return cmp.Or(e.Page, e.Resolution) }

// Result says what became of an attempt.
type Result uint8

// The results.
const (
	// Failed is worth another attempt. The event may have arrived all the same.
	Failed Result = iota
	// Throttled means that the route is over the receiver's rate limit.
	Throttled
	// Refused means that the same event would be refused again.
	Refused
	// Accepted means that the receiver has the event.
	Accepted
)

// Outcome is the end of one attempt.
type Outcome struct {
	Result     Result
	Reason     string        // unless accepted
	RetryAfter time.Duration // how long the server asked to be left alone
}
