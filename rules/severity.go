package rules

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says how urgent a rule is. Its values are PagerDuty's.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	Error    Severity = "error"
	Warning  Severity = "warning"
	Info     Severity = "info"
)

// Severities lists them, worst first.
func Severities() []Severity { return []Severity{Critical, Error, Warning, Info} }

// Rank is higher for a worse severity, and 0 for none.
func (s Severity) Rank() int {
	return slices.Index([]Severity{Info, Warning, Error, Critical}, s) + 1
}

// AtLeast reports whether s is as bad as other, or worse.
func (s Severity) AtLeast(other Severity) bool { return s.Rank() >= other.Rank() }

// UnmarshalText accepts a severity in any case.
func (s *Severity) UnmarshalText(text []byte) error {
	return choose(s, text, "a severity", Severities())
}

// Criticality is the business risk of a family. It sets the severities and thresholds of the common rules.
type Criticality string

// The criticalities.
const (
	Maximal    Criticality = "maximal"
	VeryHigh   Criticality = "very-high"
	High       Criticality = "high"
	MediumHigh Criticality = "medium-high"
)

// Criticalities lists them, highest first.
func Criticalities() []Criticality { return []Criticality{Maximal, VeryHigh, High, MediumHigh} }

// UnmarshalText accepts a criticality in any case.
func (c *Criticality) UnmarshalText(text []byte) error {
	return choose(c, text, "a criticality", Criticalities())
}

func choose[T ~string](into *T, text []byte, what string, choices []T) error {
	choice := T(strings.ToLower(string(text)))
	if !slices.Contains(choices, choice) {
		return fmt.Errorf("%q is not %s: use one of %s", text, what, list(choices))
	}
	*into = choice
	return nil
}

func list[T ~string](names []T) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}
