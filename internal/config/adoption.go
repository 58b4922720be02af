package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"dlqwatch/collectors"
)

// Adoption is one adopted store. It is stored as JSON.
type Adoption struct {
	Candidate
	// Proposal is the family's `dlqs` and `envelope`, as YAML. It is empty where another process runs the family,
	// and this one only has to know that the name is taken.
	Proposal string `json:"proposal,omitempty"`
	// The rest is passed on in collectors.Adopted, which explains it.
	New         bool      `json:"new,omitempty"`
	Since       time.Time `json:"since,omitzero"`
	Shape       uint64    `json:"shape,omitempty"`
	Provisional bool      `json:"provisional,omitempty"`
}

// WithAdoptions returns the configuration with a family for each of the adoptions that its adopters still take.
// They replace the earlier adoptions of their sources. An error names those that have been left out, and the result is usable beside it.
func (c *Config) WithAdoptions(adoptions map[collectors.SourceName][]Adoption) (*Config, error) {
	if len(c.Adopters) == 0 || c.frozen {
		return c, nil
	}
	next := *c
	next.adoptions = map[collectors.SourceName][]Adoption{}
	maps.Copy(next.adoptions, c.adoptions)
	maps.Copy(next.adoptions, adoptions)
	adopted := func(f *Family) bool { return f.AdoptedBy != "" }
	next.Families, next.Elsewhere = slices.DeleteFunc(slices.Clone(c.Families), adopted), slices.DeleteFunc(slices.Clone(c.Elsewhere), adopted)
	taken := map[collectors.Family]bool{}
	for _, f := range slices.Concat(next.Families, next.Elsewhere) {
		taken[f.Name] = true
	}

	var failures []error
	for _, adopter := range c.Adopters {
		list := &next.Elsewhere
		if c.Family(adopter.Family) != nil {
			list = &next.Families
		}
		families, err := adopter.families(next.adoptions[adopter.Source.Name], taken)
		*list, failures = append(*list, families...), append(failures, err)
	}
	sortFamilies(next.Families)
	sortFamilies(next.Elsewhere)
	return &next, errors.Join(failures...)
}

// Frozen returns the configuration with the families that have been adopted so far, and without adopting any more.
func (c *Config) Frozen() *Config {
	next, adopts := *c, func(f *Family) bool { return f.Adopts != "" }
	next.Families, next.Elsewhere = slices.DeleteFunc(slices.Clone(c.Families), adopts), slices.DeleteFunc(slices.Clone(c.Elsewhere), adopts)
	next.frozen = true
	return &next
}

// families builds those of some adoptions, and adds their names to taken.
func (a *Adopter) families(adoptions []Adoption, taken map[collectors.Family]bool) (families []*Family, _ error) {
	var failures []error
	inUse := map[*Family]bool{}
	for _, adoption := range adoptions {
		if !a.Takes(adoption.Candidate) {
			continue
		}
		name := adoptedName(a.Source.Name, adoption.Store, taken)
		if taken[name] = true; adoption.Proposal == "" {
			continue
		}
		if family, err := a.build(name, adoption); err != nil {
			failures = append(failures, fmt.Errorf("source %s, %s: %w", a.Source.Name, adoption.Store, err))
		} else {
			families, inUse[family] = append(families, family), true
		}
	}
	a.builder.mu.Lock()
	defer a.builder.mu.Unlock()
	maps.DeleteFunc(a.builder.built, func(key builtKey, f *Family) bool { return key.source == a.Source.Name && !inUse[f] })
	return families, errors.Join(failures...)
}

const longestName = 64

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// adoptedName is the store's own if that is valid and free, and otherwise ends in a hash of the source and the store.
func adoptedName(source collectors.SourceName, store string, taken map[collectors.Family]bool) collectors.Family {
	plain := unfitForName.ReplaceAllString(store, "_")
	name := collectors.Family(plain)
	if plain == store && len(plain) <= longestName && !taken[name] {
		return name
	}
	for sum := sha256.Sum256([]byte(string(source) + "/" + store)); ; sum = sha256.Sum256(sum[:]) {
		suffix := fmt.Sprintf("-%x", sum[:4])
		if name = collectors.Family(plain[:min(len(plain), longestName-len(suffix))] + suffix); !taken[name] {
			return name
		}
	}
}
