// Package rules holds the delivery policy as data, and decides whether a rule is true.
// It does no I/O, and time is an argument.
package rules

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Name is a key of a family's `rules`.
type Name string

// Blind is the rule that says that a part of a family cannot be read.
const Blind Name = "blind"

// NewCause is the rule that says that letters fail in a way that they have not lately.
const NewCause Name = "new-cause"

const (
	defaultKeepFiringFor = time.Minute
	defaultRepeatAfter   = 15 * time.Minute
	defaultReopenAfter   = time.Hour
)

// Rule is one test of one signal, and how it pages. A nil part is not set, so that a null can remove it.
type Rule struct {
	// Signal is what is tested: a [built-in signal](rules.md#signals), or one of the family's own.
	Signal Signal `yaml:"signal"`
	// Above is true past this value. A rule has exactly one of `above`, `below` and `rises_by`. For a length of time it may be a
	// duration.
	Above *Threshold `yaml:"above"`
	// Below is true under this value.
	Below *Threshold `yaml:"below"`
	// RisesBy is true when the level has climbed by this much.
	RisesBy *Threshold `yaml:"rises_by"`
	// Within is the window of a count, or of `rises_by`.
	Within *model.Duration `yaml:"within"`
	// TimesBaseline also requires the window to hold over this many times its usual count.
	TimesBaseline *float64 `yaml:"times_baseline"`
	// UntilZero is a level. Once the rule fires, it goes on until that level is 0.
	UntilZero *Signal `yaml:"until_zero"`

	// For is how long the test must be true before the rule fires.
	// Default: `0s`.
	For *model.Duration `yaml:"for"`
	// KeepFiringFor is how long the test must be false before the rule stops.
	// Default: `1m`.
	KeepFiringFor *model.Duration `yaml:"keep_firing_for"`
	// RepeatAfter is the least time between two triggers of one incident. If it is not set, [some go sooner](paging.md#paging-again).
	// Default: `15m`.
	RepeatAfter *model.Duration `yaml:"repeat_after"`
	// ReopenAfter is the quiet time after which new events open a further incident.
	// Default: `1h`.
	ReopenAfter *model.Duration `yaml:"reopen_after"`
	// InhibitedBy are the rules of the family whose page [makes this one needless](paging.md#one-cause-one-page).
	InhibitedBy []Name `yaml:"inhibited_by"`
	// Severity is `critical`, `error`, `warning` or `info`.
	// Default: `error`.
	Severity Severity `yaml:"severity"`
	// Receivers is who is told: one name or a list.
	// Default: the family's.
	Receivers []string `yaml:"receiver"`
	// Enabled is `false` to turn the rule off. `null` for the whole rule does the same.
	// Default: `true`.
	Enabled *bool `yaml:"enabled"`
}

// IsEnabled reports whether the rule is to be evaluated.
func (r Rule) IsEnabled() bool { return r.Enabled == nil || *r.Enabled }

// SeverityOrDefault is the rule's severity, which is error unless it says otherwise.
func (r Rule) SeverityOrDefault() Severity { return cmp.Or(r.Severity, Error) }

// KeepFiring is how long the rule must be false before it stops firing.
func (r Rule) KeepFiring() time.Duration { return durationOr(r.KeepFiringFor, defaultKeepFiringFor) }

// RepeatInterval is the least time between two triggers of one incident.
func (r Rule) RepeatInterval() time.Duration { return durationOr(r.RepeatAfter, defaultRepeatAfter) }

// ReopenInterval is the quiet after which new events open a further incident.
func (r Rule) ReopenInterval() time.Duration { return durationOr(r.ReopenAfter, defaultReopenAfter) }

func (r Rule) window() time.Duration  { return durationOr(r.Within, 0) }
func (r Rule) pendFor() time.Duration { return durationOr(r.For, 0) }

func durationOr(d *model.Duration, fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return time.Duration(*d)
}

// CountsEvents reports whether a valid rule tests a count and not a level.
func (r Rule) CountsEvents() bool { return r.Above != nil && r.Within != nil }

// InSeconds reports whether the value that the rule compares is a length of time.
func (r Rule) InSeconds() bool {
	limit := cmp.Or(r.Above, r.Below, r.RisesBy)
	return builtIn[r.Signal].seconds || (limit != nil && limit.IsDuration)
}

// Test is the rule in words: "dlq_arrivals above 0 within 15m, until dlq_messages is 0".
func (r Rule) Test() string {
	var b strings.Builder
	b.WriteString(string(r.Signal))
	switch {
	case r.Above != nil:
		fmt.Fprintf(&b, " above %s", r.Above)
	case r.Below != nil:
		fmt.Fprintf(&b, " below %s", r.Below)
	case r.RisesBy != nil:
		fmt.Fprintf(&b, " rises by %s", r.RisesBy)
	}
	if r.Within != nil {
		fmt.Fprintf(&b, " within %s", r.Within)
	}
	if r.TimesBaseline != nil {
		fmt.Fprintf(&b, " and over %g times its baseline", *r.TimesBaseline)
	}
	if r.pendFor() > 0 {
		fmt.Fprintf(&b, ", for %s", r.For)
	}
	if r.UntilZero != nil {
		fmt.Fprintf(&b, ", until %s is 0", *r.UntilZero)
	}
	return b.String()
}
