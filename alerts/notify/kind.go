// Package notify is all that the outbox and a kind of receiver know of each other: what a kind says about itself, the
// events that it is given, and how an attempt to send them can end.
package notify

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"dlqwatch/internal/clientconfig"
	"dlqwatch/rules"
)

// Kind describes one kind of receiver.
type Kind struct {
	// Name is its key in the configuration. It is stored with its incidents.
	Name string
	// Title names it in the middle of a sentence.
	Title string
	Role  Role
	// Settings is a nil pointer to the struct that its keys are decoded onto.
	Settings Settings
	// Pace is for a kind that does not page. One that does keeps to `limits.events_per_minute`.
	Pace   Pace
	Advice Advice
	// Placeholder is the key that examples hold in place of a real one, if there is such a key.
	Placeholder Secret
	// Send makes a single request, and classifies how it ended: the outbox owns the order, the pace and the retries.
	// The events share a route, and there is only one unless Pace allows digests. It is safe for concurrent use.
	Send func(ctx context.Context, client *http.Client, events []Event) Outcome
}

// Subject is the Title at the start of a sentence.
func (k *Kind) Subject() string { return strings.ToUpper(k.Title[:1]) + k.Title[1:] }

// Pages reports whether the kind's role is Pager.
func (k *Kind) Pages() bool { return k != nil && k.Role == Pager }

// Role says what a receiver does with an event, and so which events are worth sending to it.
type Role uint8

// The roles. An event for a receiver that is no Pager is called a post.
const (
	// Pager wakes somebody, and merges the events of one dedup key. So it is also sent triggers and resolves that are
	// only a precaution. Its incidents inhibit any other, and the heartbeat stops while it cannot be reached.
	Pager Role = iota + 1
	// Program acts on each event, in a way that is not known here. It is sent every event that has a reason.
	Program
	// Chat shows each event to people. It is sent only what is news to them.
	Chat
)

// Pace is how fast one address takes requests.
type Pace struct {
	// Interval is the least time between two requests.
	Interval time.Duration
	// Digest is the most events that one request can carry. If it is 0, there are no digests and no storms.
	Digest int
	// A storm lasts while there have been Burst requests in the last minute. StormInterval then takes the place of Interval.
	Burst         int
	StormInterval time.Duration
}

// Advice tells the user what to do about each kind of trouble, in words that can follow a colon.
type Advice struct {
	Unreadable, Refused, Throttled string
}

// Settings is the configuration of one receiver.
type Settings interface {
	// Common returns the keys that every kind has.
	Common() Options
	// Route reads the secrets as they are now, and leaves Receiver and Kind to the caller. It gives the URL even with an error.
	Route() (Route, error)
}

// Options holds the keys that every kind has. A kind's settings embed it.
type Options struct {
	// MinSeverity is the mildest severity that is sent to it.
	// Default: `error` for PagerDuty, else `warning`.
	MinSeverity rules.Severity `yaml:"min_severity"`
	// PageKeys says how it is shown business keys: `plain`, `hash` or `none`.
	// Default: `none` for Slack, else `plain`.
	PageKeys PageKeys `yaml:"page_keys"`
	// PageErrors is `none`, or `masked` to add the masked error text of each cause. That text may hold a person's name.
	// Default: `none`.
	PageErrors PageErrors `yaml:"page_errors"`
	// HTTP holds its [HTTP settings](#http-clients).
	HTTP *clientconfig.HTTP `yaml:"http_config"`
}

// Common implements Settings.
func (o *Options) Common() Options { return *o }

// Complete fills in what the configuration leaves out, with the defaults of a kind.
func (o *Options) Complete(least rules.Severity, keys PageKeys) {
	o.MinSeverity, o.PageKeys, o.PageErrors = cmp.Or(o.MinSeverity, least), cmp.Or(o.PageKeys, keys), cmp.Or(o.PageErrors, NoErrors)
}

// PageKeys says how a page shows business keys.
type PageKeys string

// The ways.
const (
	PlainKeys  PageKeys = "plain"
	HashedKeys PageKeys = "hash"
	NoKeys     PageKeys = "none"
)

// Choices implements decode.Choice.
func (PageKeys) Choices() []string {
	return []string{string(PlainKeys), string(HashedKeys), string(NoKeys)}
}

// PageErrors says whether a page shows the text of errors.
type PageErrors string

// The ways. Masking leaves names in a text, so no text is shown unless a receiver asks for it.
const (
	NoErrors     PageErrors = "none"
	MaskedErrors PageErrors = "masked"
)

// Choices implements decode.Choice.
func (PageErrors) Choices() []string { return []string{string(NoErrors), string(MaskedErrors)} }
