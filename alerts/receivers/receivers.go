// Package receivers is the one place that names every kind of receiver.
package receivers

import (
	"slices"

	"dlqwatch/alerts/notify"
	"dlqwatch/alerts/pagerduty"
	"dlqwatch/alerts/slack"
	"dlqwatch/alerts/webhook"
)

var kinds = []*notify.Kind{pagerduty.Kind, slack.Kind, webhook.Kind}

// Kinds returns the kinds in the order in which messages name them.
func Kinds() []*notify.Kind { return slices.Clone(kinds) }

// Named returns the kind of a name, or nil. The empty name is PagerDuty's, since state format 1 knew no other kind.
func Named(name string) *notify.Kind {
	if name == "" {
		return pagerduty.Kind
	}
	if i := slices.IndexFunc(kinds, func(kind *notify.Kind) bool { return kind.Name == name }); i >= 0 {
		return kinds[i]
	}
	return nil
}
