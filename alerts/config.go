// Package alerts turns verdicts into incidents, and delivers them from a durable outbox.
// It knows no service: each kind of receiver is a package beneath this one, behind the interface of package notify.
//
// A Pager decides. It does no I/O, and time is an argument. Its caller observes, commits the Changes,
// gives what is Due to a Sender, and reports each outcome with Done.
package alerts

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/rules"
)

// Config is all that a Pager needs of the configuration.
type Config struct {
	Name            string // the instance's, in dedup keys
	EventsPerMinute int    // for each routing key that pages
	Receivers       map[string]config.Receiver
	// SharesPosts means that posts go through PostOnce, so that a replica may have posted what this process has not.
	SharesPosts bool
	// Families holds every configured family. The incidents of any other are resolved.
	Families map[collectors.Family]Family
	// Departing has the rules of removed families that fire for letters which may yet turn up in another family.
	// Their incidents stay open until that is known, so that a rename leaves no gap.
	Departing map[collectors.Family][]rules.Name
	Silences  []Silence
}

// Family says how one family pages.
type Family struct {
	Rules   map[rules.Name]rules.Rule
	Sources []collectors.SourceName
	// Elsewhere marks a family that another process runs. Its queued triggers are delivered, and nothing is resolved.
	Elsewhere bool
}

// ConfigOf takes what a Pager needs from the configuration of one process.
func ConfigOf(from *config.Config) Config {
	c := Config{
		Name: from.Name, EventsPerMinute: from.Limits.EventsPerMinute, Receivers: from.Receivers,
		Families: map[collectors.Family]Family{},
	}
	for i, f := range slices.Concat(from.Families, from.Elsewhere) {
		c.Families[f.Name] = Family{Rules: f.Rules, Sources: sourcesOf(from, f), Elsewhere: i >= len(from.Families)}
	}
	for _, silence := range from.Silences {
		c.Silences = append(c.Silences, Silence(silence))
	}
	return c
}

func sourcesOf(from *config.Config, f *config.Family) []collectors.SourceName {
	var sources []collectors.SourceName
	for _, stream := range f.Streams {
		sources = append(sources, stream.Source)
	}
	for _, dlq := range f.DLQs {
		sources = append(sources, dlq.Source)
	}
	for _, signal := range f.Signals {
		if signal.Form == config.QuerySignal {
			sources = append(sources, signal.Source)
		}
	}
	if f.Name == collectors.Unassigned {
		for _, plan := range from.Plans() {
			if len(plan.DLQs) > 0 {
				sources = append(sources, plan.Source)
			}
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// Silence holds back the triggers of one family.
type Silence config.Silence

// Covers reports whether the silence holds for a rule now.
func (s Silence) Covers(now time.Time, family collectors.Family, rule rules.Name) bool {
	return config.Silence(s).Holds(now, family) && (len(s.Rules) == 0 || slices.Contains(s.Rules, rule))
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

// receiversOf returns the receivers of a rule, which has none unless it is enabled.
func (f Family) receiversOf(name rules.Name) []string {
	if rule := f.Rules[name]; rule.IsEnabled() {
		return rule.Receivers
	}
	return nil
}

// sharing lists the families that share one incident when a source is down, and counts those that run elsewhere.
func (c *Config) sharing(source collectors.SourceName, receiver string) (families []collectors.Family, elsewhere int) {
	for name, family := range c.Families {
		if slices.Contains(family.Sources, source) && slices.Contains(family.receiversOf(rules.Blind), receiver) {
			families = append(families, name)
			if family.Elsewhere {
				elsewhere++
			}
		}
	}
	slices.Sort(families)
	return families, elsewhere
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
