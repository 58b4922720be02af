// Package alerts turns verdicts into incidents, and delivers them from a durable outbox.
// It knows no service: each kind of receiver is a package beneath this one, behind the interface of package notify.
//
// A Pager decides. It does no I/O, and time is an argument. Its caller observes, commits the Changes,
// gives what is Due to a Sender, and reports each outcome with Done.
package alerts

import (
	"slices"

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
	Silences  []config.Silence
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
		Families: map[collectors.Family]Family{}, Silences: from.Silences,
	}
	for i, f := range slices.Concat(from.Families, from.Elsewhere) {
		c.Families[f.Name] = Family{Rules: f.Rules, Sources: from.SourcesOf(f), Elsewhere: i >= len(from.Families)}
	}
	return c
}

// receiversOf returns the receivers of a rule, which has none unless it is enabled.
func (f Family) receiversOf(name rules.Name) []string {
	if rule := f.Rules[name]; rule.IsEnabled() {
		return rule.Receivers
	}
	return nil
}

// receiversOf returns the receivers that are to hear of an alert's rule or source.
func (c *Config) receiversOf(id alertID) []string {
	if id.Source == "" {
		return c.Families[id.Family].receiversOf(id.Rule)
	}
	var all []string
	for _, family := range c.Families {
		if slices.Contains(family.Sources, id.Source) {
			all = append(all, family.receiversOf(rules.Blind)...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// watchesBlindness reports whether a family of this process would tell some receiver that a source is down.
func (c *Config) watchesBlindness(source collectors.SourceName) bool {
	for _, family := range c.Families {
		if !family.Elsewhere && slices.Contains(family.Sources, source) && len(family.receiversOf(rules.Blind)) > 0 {
			return true
		}
	}
	return false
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
