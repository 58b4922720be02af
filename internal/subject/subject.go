// Package subject matches NATS subjects against filters.
package subject

import "strings"

// Matches reports whether a filter, which may hold the wildcards * and >, takes a subject.
// An empty filter takes all.
func Matches(filter, subject string) bool {
	if filter == "" {
		return true
	}
	for {
		want, filterRest, filterGoesOn := strings.Cut(filter, ".")
		token, subjectRest, subjectGoesOn := strings.Cut(subject, ".")
		switch {
		case want == ">" && !filterGoesOn:
			return token != ""
		case want != "*" && want != token:
			return false
		case !filterGoesOn || !subjectGoesOn:
			return filterGoesOn == subjectGoesOn
		}
		filter, subject = filterRest, subjectRest
	}
}

// MatchesAny is Matches for a consumer's filters. With none it takes all.
func MatchesAny(filters []string, subject string) bool {
	for _, filter := range filters {
		if Matches(filter, subject) {
			return true
		}
	}
	return len(filters) == 0
}
