package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/decode"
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

// familyBuilder makes adopted families from the tree that the configuration was loaded from.
type familyBuilder struct {
	mu       sync.Mutex
	resolver *resolver
	// built keeps each family, so that one more adoption costs only its own.
	built map[builtKey]*Family
}

type builtKey struct {
	source          collectors.SourceName
	name            collectors.Family
	store, proposal string
	entry           *decode.Node
	adopted         collectors.Adopted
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

// addAdopters needs the families of the file.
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
			r.config.Adopters, r.config.Families = append(r.config.Adopters, adopter), append(r.config.Families, watchdogLike(trial, source.Name))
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

// watchdogLike returns the family that stands for adoption itself. It pages as the adopted ones would, and only when it is blind.
func watchdogLike(adopted *Family, source collectors.SourceName) *Family {
	f := *adopted
	f.Adopts, f.Streams, f.DLQs, f.Signals, f.DoneWhen = source, nil, nil, nil, nil
	blind := adopted.Rules[rules.Blind]
	blind.InhibitedBy = nil
	f.Rules = map[rules.Name]rules.Rule{rules.Blind: blind}
	return &f
}

// adoptedFamily lays `defaults` and then the entry's `family` over what was proposed for a store.
func (r *resolver) adoptedFamily(source Source, name collectors.Family, entry located[adoptSpec], proposal string) *Family {
	f := familyResolver{resolver: r, node: cmp.Or(entry.value.Family.node, entry.node)}
	if root := r.Fork().Parse([]byte(r.usualReceivers() + proposal)); root != nil && root.Has("dlqs") {
		for _, dlq := range root.Child("dlqs").Items() {
			for _, key := range entry.node.Given("resolved_by", "closed_by") {
				dlq.Children = append(dlq.Children, entry.node.Child(key))
			}
		}
		decode.Into(r.Decoder, root, &f.spec)
	}
	dlqs := f.spec.DLQs
	if len(dlqs) == 0 {
		r.Failf(entry.node, "what was proposed for the store cannot be read")
	}
	for i := range dlqs {
		dlqs[i].value.Source = source.Name
	}
	r.spec.Defaults.onto(r.Decoder, &f.spec)
	entry.value.Family.onto(r.Decoder, &f.spec)
	f.spec.DLQs = dlqs
	f.resolve(name)
	return f.family
}

// usualReceivers returns the line that gives an adopted family the receivers of the main file, unless there is a choice
// between two of one kind. Those of included files do not count, so that a team's own changes nothing for the others.
func (r *resolver) usualReceivers() string {
	var names, kinds []string
	for _, receiver := range cmp.Or(r.root.Child("receivers"), &decode.Node{}).Children {
		if len(receiver.Children) == 0 {
			continue
		}
		if slices.Contains(kinds, receiver.Children[0].Key) {
			return ""
		}
		names, kinds = append(names, strconv.Quote(receiver.Key)), append(kinds, receiver.Children[0].Key)
	}
	switch len(names) {
	case 0:
		return ""
	case 1:
		return "receiver: " + names[0] + "\n"
	}
	return "receiver: [" + strings.Join(names, ", ") + "]\n"
}

// Adopter returns that of a source, or nil.
func (c *Config) Adopter(source collectors.SourceName) *Adopter {
	for _, adopter := range c.Adopters {
		if adopter.Source.Name == source {
			return adopter
		}
	}
	return nil
}

// Listing returns the adopters whose sources this process lists. Those are the ones that it runs, and all before them,
// since a store of an earlier source has the first call on a name.
func (c *Config) Listing() []*Adopter {
	for i, adopter := range slices.Backward(c.Adopters) {
		if c.Family(adopter.Family) != nil {
			return c.Adopters[:i+1]
		}
	}
	return nil
}

func sortFamilies(families []*Family) {
	slices.SortFunc(families, func(a, b *Family) int { return cmp.Compare(a.Name, b.Name) })
}
