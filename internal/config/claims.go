package config

import (
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/collectors/discovery"
)

// Candidate is what decides whether a store is claimed or adopted. It is stored as JSON.
type Candidate struct {
	Store      string   `json:"store"`
	OtherNames []string `json:"other_names,omitempty"`
	// LooksLikeDLQ means that `discover` would take the store for one.
	LooksLikeDLQ bool `json:"looks_like_dlq,omitempty"`
}

// CandidateOf describes a store that a source of some kind has listed.
func CandidateOf(kind *descriptor.Kind, found collectors.FoundStore) Candidate {
	return Candidate{Store: found.Name, OtherNames: found.OtherNames, LooksLikeDLQ: kind.Discovery.IsDLQ(discovery.NewStore(found))}
}

// storeClaims is the stores of one source that the families of the file have under `dlqs`, in any shard. A nil one claims no store.
type storeClaims struct {
	kind *descriptor.Kind
	// named maps the plain name of each store to the one that is written.
	named    map[string]string
	patterns []collectors.Target
}

func claimsOf(families []*Family) map[collectors.SourceName]*storeClaims {
	all := map[collectors.SourceName]*storeClaims{}
	for _, family := range families {
		for _, dlq := range family.DLQs {
			if all[dlq.Source] == nil {
				all[dlq.Source] = &storeClaims{kind: dlq.Kind, named: map[string]string{}}
			}
			if claims := all[dlq.Source]; dlq.Pattern != nil {
				claims.patterns = append(claims.patterns, dlq.Target)
			} else {
				claims.named[comparableName(dlq.Kind, dlq.Store)] = dlq.Store
			}
		}
	}
	return all
}

func comparableName(kind *descriptor.Kind, store string) string {
	if kind.Entries.PlainName == nil {
		return store
	}
	return kind.Entries.PlainName(store)
}

// Spellings returns a test for the names by which an entry can mean a store.
func (a *Adopter) Spellings(c Candidate) func(name string) bool {
	names := c.comparableNames(a.Source.Kind)
	return func(name string) bool { return slices.Contains(names, comparableName(a.Source.Kind, name)) }
}

func (c Candidate) comparableNames(kind *descriptor.Kind) []string {
	names := []string{comparableName(kind, c.Store)}
	for _, other := range c.OtherNames {
		names = append(names, comparableName(kind, other))
	}
	return names
}

// nameFor returns the name under which a store, or a part of it, is claimed. It is empty if none of it is.
func (s *storeClaims) nameFor(c Candidate) string {
	if s == nil {
		return ""
	}
	for _, name := range c.comparableNames(s.kind) {
		if written := s.named[name]; written != "" {
			return written
		}
	}
	if slices.ContainsFunc(s.patterns, func(t collectors.Target) bool { return t.Covers(c.Store) }) {
		return c.Store
	}
	return ""
}

// Unwatched returns the names of those stores of a source that look like DLQs, and that no family claims or is about to adopt.
func (c *Config) Unwatched(source collectors.SourceName, stores []collectors.FoundStore) (names []string) {
	adopter, adopted := c.Adopter(source), map[string]bool{}
	for _, adoption := range c.adoptions[source] {
		adopted[adoption.Store] = adopter.Takes(adoption.Candidate)
	}
	hasRoom := adopter != nil && len(adopted) < adopter.Limit
	for _, found := range stores {
		candidate := CandidateOf(c.Sources[source].Kind, found)
		if candidate.LooksLikeDLQ && c.claims[source].nameFor(candidate) == "" && !adopted[found.Name] && (!hasRoom || !adopter.Takes(candidate)) {
			names = append(names, found.Name)
		}
	}
	slices.Sort(names)
	return names
}
