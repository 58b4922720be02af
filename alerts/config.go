// Package alerts turns verdicts into PagerDuty incidents, and delivers them from a durable outbox.
//
// A Pager decides. It does no I/O, and time is an argument. Its caller observes, commits the Changes,
// gives what is Due to a Sender, and reports each outcome with Done.
package alerts

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/rules"
)

const defaultURL = "https://events.pagerduty.com"

// Config is all that a Pager needs of the configuration.
type Config struct {
	Name            string // the instance's, in dedup keys
	EventsPerMinute int    // for each routing key
	Receivers       map[string]config.PagerDuty
	// Families holds every configured family. The incidents of any other are resolved.
	Families map[collectors.Family]Family
	Silences []Silence
}

// Family says how one family pages.
type Family struct {
	Receiver string // empty for none
	Rules    map[rules.Name]rules.Rule
	Sources  []collectors.SourceName
	// Elsewhere marks a family that another process runs. Its queued triggers are delivered, and nothing is resolved.
	Elsewhere bool
}

// Silence holds back the triggers of one family.
type Silence struct {
	Family collectors.Family
	Rules  []rules.Name // empty for all
	Until  time.Time
	By     string
	Reason string
}

// Covers reports whether the silence holds for a rule now.
func (s Silence) Covers(now time.Time, family collectors.Family, rule rules.Name) bool {
	return s.Family == family && now.Before(s.Until) && (len(s.Rules) == 0 || slices.Contains(s.Rules, rule))
}

func (s Silence) String() string {
	text := "silenced until " + stamp(s.Until)
	if s.By != "" {
		text += " by " + s.By
	}
	if s.Reason != "" {
		text += ": " + s.Reason
	}
	return text
}

// RoutingKey is a PagerDuty integration key. It never prints.
type RoutingKey string

func (RoutingKey) String() string { return "<secret>" }

// GoString hides the key.
func (k RoutingKey) GoString() string { return k.String() }

// Route is where an incident's events go. It is stored with the incident, because a resolve must reach
// the key that got the trigger after the configuration has forgotten it.
type Route struct {
	Receiver string     `json:"receiver"`
	URL      string     `json:"url"`
	Key      RoutingKey `json:"routing_key"` // empty until it could be read
}

func routeTo(name string, receiver config.PagerDuty, key RoutingKey) Route {
	return Route{Receiver: name, URL: cmp.Or(receiver.URL, defaultURL), Key: key}
}

func minSeverity(receiver config.PagerDuty) rules.Severity {
	return cmp.Or(rules.Severity(receiver.MinSeverity), rules.Error)
}

// receiverOf returns the configured receiver of an enabled rule, or "".
func (c *Config) receiverOf(family Family, name rules.Name) string {
	rule, ok := family.Rules[name]
	receiver := rule.ReceiverOr(family.Receiver)
	if _, known := c.Receivers[receiver]; !ok || !known || !rule.IsEnabled() {
		return ""
	}
	return receiver
}

// sharing lists the families that share one incident when a source is down, and says whether any runs elsewhere.
func (c *Config) sharing(source collectors.SourceName, receiver string) (families []collectors.Family, sharded bool) {
	for name, family := range c.Families {
		if slices.Contains(family.Sources, source) && c.receiverOf(family, rules.Blind) == receiver {
			families = append(families, name)
			sharded = sharded || family.Elsewhere
		}
	}
	slices.Sort(families)
	return families, sharded
}

// inhibitorsFirst orders a family's rules so that a cause is decided before what it holds back.
func inhibitorsFirst(all map[rules.Name]rules.Rule) []rules.Name {
	var order []rules.Name
	seen := map[rules.Name]bool{}
	var visit func(rules.Name)
	visit = func(name rules.Name) {
		if seen[name] {
			return
		}
		seen[name] = true
		for _, cause := range all[name].InhibitedBy {
			visit(cause)
		}
		order = append(order, name)
	}
	for name := range all {
		visit(name)
	}
	return order
}
