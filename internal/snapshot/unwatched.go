package snapshot

import "dlqwatch/collectors"

// UnwatchedCheck is the check of the audit that looks for DLQs which nothing claims.
const UnwatchedCheck = "unwatched"

// Coverage is what the last audit found of the DLQs that no family watches. It is empty before the first,
// and in a process that leaves `unassigned` to another.
type Coverage struct {
	Unwatched []UnwatchedDLQ `json:"unwatched_dlqs,omitempty"`
	// Unlisted has the sources of which it is not known whether they have any.
	Unlisted []UnlistedSource `json:"unlisted_sources,omitempty"`
}

// UnwatchedDLQ is a store that looks like a DLQ, and that nothing claims.
type UnwatchedDLQ struct {
	Source collectors.SourceName `json:"source"`
	Store  string                `json:"store"`
}

// UnlistedSource is a source whose stores could not be listed.
type UnlistedSource struct {
	Source collectors.SourceName `json:"source"`
	Why    string                `json:"why"`
}

// CoverageIn picks it out of an audit's findings.
func CoverageIn(findings []Finding) (c Coverage) {
	for _, f := range findings {
		switch {
		case f.Check != UnwatchedCheck:
		case f.Result == Gap:
			c.Unwatched = append(c.Unwatched, UnwatchedDLQ{f.Source, f.Resource.Name()})
		default:
			c.Unlisted = append(c.Unlisted, UnlistedSource{f.Source, f.Found})
		}
	}
	return c
}
