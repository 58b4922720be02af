package config

import (
	"fmt"
	"regexp"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/rules"
)

// adopterPrefix starts the name by which --family selects a source's adopted families. No family's own name has a colon.
const adopterPrefix = "adopt:"

type adoptSpec struct {
	// Source is a Kafka, NATS or PostgreSQL source. It may have several entries, and the first that matches a store takes it.
	Source collectors.SourceName `yaml:"source" config:"required"`
	// Pattern matches the names of the stores to adopt.
	// Default: [names that look like a DLQ's](adopt.md#what-is-adopted).
	Pattern *regexp.Regexp `yaml:"pattern"`
	// Exclude holds patterns of names to leave out.
	Exclude []*regexp.Regexp `yaml:"exclude"`
	// Family holds any key of a [family](#families) but `dlqs`. It is laid over `defaults`, and both win over what was guessed.
	Family layer[familySpec] `yaml:"family"`

	// ResolvedBy goes into the entry of [`dlqs`](#dlqs) that each adopted family gets.
	ResolvedBy string `yaml:"resolved_by"`
	// ClosedBy goes into that entry too.
	// Default: `hand` on Kafka.
	ClosedBy []closer `yaml:"closed_by" config:"commas"`
}

// Adopter is the entries of `adopt` for one source. It is safe for concurrent use.
type Adopter struct {
	Source Source
	// Family is the name of the family that has no store, and pages when the source's stores cannot be adopted.
	Family collectors.Family
	// Limit is how many stores it may adopt.
	Limit int

	entries []located[adoptSpec]
	claims  *storeClaims
	builder *familyBuilder
}

// Takes reports whether the adopter wants a store: an entry matches it, and no family of the file claims it.
func (a *Adopter) Takes(c Candidate) bool { return a.entryFor(c) != nil && a.ClaimedAs(c) == "" }

// ClaimedAs returns the name under which a family of the file watches a store, or "" if none does.
func (a *Adopter) ClaimedAs(c Candidate) string { return a.claims.nameFor(c) }

// entryFor returns the first entry that matches a store, or nil.
func (a *Adopter) entryFor(c Candidate) *located[adoptSpec] {
	matches := func(pattern *regexp.Regexp) bool { return pattern != nil && pattern.MatchString(c.Store) }
	for i := range a.entries {
		spec := &a.entries[i].value
		if (matches(spec.Pattern) || spec.Pattern == nil && c.LooksLikeDLQ) && !slices.ContainsFunc(spec.Exclude, matches) {
			return &a.entries[i]
		}
	}
	return nil
}

// addAdopters gives each source under `adopt` its Adopter and its own family. It runs after the families of the file have been added.
func (r *resolver) addAdopters() {
	if n := r.root.Child("adopt"); n != nil && len(r.spec.Adopt) == 0 && n.Sound() {
		r.Failf(n, "the list is empty: add an entry such as {source: main}, or remove `adopt`")
	}
	builder := &familyBuilder{resolver: r, built: map[builtKey]*Family{}}
	for _, entry := range r.spec.Adopt {
		source, ok := r.adoptingSource(entry)
		if !ok {
			continue
		}
		name := collectors.Family(adopterPrefix + source.Name)
		trial := r.tryAdopting(source, name, entry)
		adopter := r.config.Adopter(source.Name)
		if adopter == nil {
			adopter = &Adopter{Source: source, Family: name, Limit: r.config.Limits.AdoptedFamilies, claims: r.config.claims[source.Name], builder: builder}
			r.config.Adopters, r.config.Families = append(r.config.Adopters, adopter), append(r.config.Families, adoptersFamily(trial, source.Name))
		}
		adopter.entries = append(adopter.entries, entry)
	}
	sortFamilies(r.config.Families)
}

func (r *resolver) adoptingSource(entry located[adoptSpec]) (Source, bool) {
	if entry.node == nil || entry.node.Faulty {
		return Source{}, false
	}
	adoptable := func(kind *descriptor.Kind) bool { return kind != nil && kind.Discovery != nil }
	source, _ := lookUp(r, entry.node.At("source"), "sources", r.config.Sources, entry.value.Source)
	if source.Kind != nil && !adoptable(source.Kind) {
		r.Failf(entry.node.At("source"), "a %s source has no DLQs to adopt: name a %s source", source.Kind, r.kindsThat(adoptable))
	}
	return source, adoptable(source.Kind)
}

// tryAdopting builds an entry's family for an imaginary store, so that its mistakes and warnings show before there is a real one.
func (r *resolver) tryAdopting(source Source, name collectors.Family, entry located[adoptSpec]) *Family {
	if n := entry.value.Family.node; n != nil {
		r.Refuse(n, "an adopted family has just its own store", "dlqs")
	}
	// Nobody can name a resolver for a store that is yet to come, so its lack gets no warning.
	defer func(before []unresolvedDLQ) { r.unresolved = before }(r.unresolved)
	proposal := fmt.Sprintf("dlqs: [{source: any, %s: any}]\nenvelope: {key: 'json:id'}\n", source.Kind.Entries.StoreKeys[0])
	return r.adoptedFamily(source, name, entry, proposal)
}

// adoptersFamily returns the family that stands for adoption itself. It pages as the adopted ones would, and only when it is blind.
func adoptersFamily(adopted *Family, source collectors.SourceName) *Family {
	f := *adopted
	f.Adopts, f.Streams, f.DLQs, f.Signals, f.DoneWhen = source, nil, nil, nil, nil
	blind := adopted.Rules[rules.Blind]
	blind.InhibitedBy = nil
	f.Rules = map[rules.Name]rules.Rule{rules.Blind: blind}
	return &f
}

// Adopter returns the adopter of a source, or nil if `adopt` does not name the source.
func (c *Config) Adopter(source collectors.SourceName) *Adopter {
	for _, adopter := range c.Adopters {
		if adopter.Source.Name == source {
			return adopter
		}
	}
	return nil
}

// Listing returns the adopters whose sources this process lists. Those are the ones that it runs, and all before them,
// since of two stores with one name, that of the earlier source keeps it.
func (c *Config) Listing() []*Adopter {
	for i, adopter := range slices.Backward(c.Adopters) {
		if c.Family(adopter.Family) != nil {
			return c.Adopters[:i+1]
		}
	}
	return nil
}
