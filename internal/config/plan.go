package config

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
)

// exceptPrefix marks a name for Select as that of a family to leave out.
const exceptPrefix = "except:"

// Select returns the configuration of a process that runs only the named families or, if the names start with `except:`,
// all the others. With no name it runs all. The name of an adopter's family also stands for all that it adopts.
//
// Exactly one of a set of shards should report `unassigned`: the one that names it or,
// where the file does not configure it, the one that runs the family of the file that comes first by name.
func (c *Config) Select(names []string) (*Config, error) {
	if len(names) == 0 {
		return c, nil
	}
	prefix := ""
	if strings.HasPrefix(names[0], exceptPrefix) {
		prefix = exceptPrefix
	}
	if err := c.checkSelected(names, prefix == exceptPrefix); err != nil {
		return nil, err
	}
	named := func(name collectors.Family) bool { return name != "" && slices.Contains(names, prefix+string(name)) }
	shard, first := *c, c.firstFamily()
	shard.Families, shard.Elsewhere = nil, slices.Clone(c.Elsewhere)
	for _, family := range c.Families {
		meant := named(family.Name) || named(family.AdoptedBy) || (family.Name == collectors.Unassigned && !family.Configured && named(first))
		if meant != (prefix == exceptPrefix) {
			shard.Families = append(shard.Families, family)
		} else {
			shard.Elsewhere = append(shard.Elsewhere, family)
		}
	}
	sortFamilies(shard.Elsewhere)
	return &shard, nil
}

// checkSelected lets a family that is left out be missing, so that its removal does not stop a shard that never ran it.
func (c *Config) checkSelected(names []string, except bool) error {
	var known []string
	for _, family := range c.Families {
		known = append(known, string(family.Name))
	}
	for _, name := range names {
		if strings.HasPrefix(name, exceptPrefix) != except {
			return errors.New("--family names the families to run, or with except: those to leave out: use one of the two")
		}
		if except || slices.Contains(known, name) {
			continue
		}
		advice := decode.Advise(name, known)
		if len(c.Adopters) > 0 && c.adoptions == nil {
			advice += fmt.Sprintf(". Adopted families run together, as in --family=%s", c.Adopters[0].Family)
		}
		return fmt.Errorf("the configuration has no family %q: %s", name, advice)
	}
	return nil
}

// firstFamily names the first under `families` or, if there is none, that of the first adopter.
func (c *Config) firstFamily() collectors.Family {
	if i := slices.IndexFunc(c.Families, func(f *Family) bool { return f.Configured && f.AdoptedBy == "" }); i >= 0 {
		return c.Families[i].Name
	}
	if len(c.Adopters) > 0 {
		return c.Adopters[0].Family
	}
	return ""
}

// EmptyPlan is for opening a source only to list it. log may be nil.
func (c *Config) EmptyPlan(name collectors.SourceName, log *slog.Logger) collectors.Plan {
	source := c.Sources[name]
	plan := collectors.Plan{Source: name, PollInterval: source.PollInterval, Timeout: source.Timeout, Limits: c.Limits}
	if log != nil {
		plan.Log = log.With("source", name)
	}
	return plan
}

// Plans returns what each source is to watch for this process, by name. A source with nothing to watch has no plan.
// The caller sets Log. Until then, the plans of two loads of the same file are reflect.DeepEqual.
func (c *Config) Plans() []collectors.Plan {
	plans := map[collectors.SourceName]*collectors.Plan{}
	unassigned := c.Family(collectors.Unassigned) != nil
	planOf := func(name collectors.SourceName) *collectors.Plan {
		if plans[name] == nil {
			plans[name] = new(c.EmptyPlan(name, nil))
			plans[name].Unassigned, plans[name].Sharded = unassigned, len(c.Elsewhere) > 0
		}
		return plans[name]
	}
	for _, adopter := range c.Listing() {
		planOf(adopter.Source.Name).Adopter = adopter.Family
	}
	for _, family := range c.Families {
		for _, stream := range family.Streams {
			plan := planOf(stream.Source)
			plan.Streams = append(plan.Streams, stream.StreamWatch)
		}
		if family.DoneWhen != nil {
			plan := planOf(family.DoneWhen.Source)
			plan.KeyQueries = append(plan.KeyQueries, family.DoneWhen.KeyQuery)
		}
		for _, signal := range family.Signals {
			if signal.Form == QuerySignal {
				plan := planOf(signal.Source)
				plan.Queries = append(plan.Queries, collectors.Query{Family: family.Name, Signal: signal.Name, Text: signal.Query})
			}
		}
	}
	dlqs, counts := c.dlqsToRead(unassigned), map[collectors.SourceName]int{}
	for _, dlq := range dlqs {
		counts[dlq.Source]++
	}
	for _, dlq := range dlqs {
		plan := planOf(dlq.Source)
		if plan.DLQs == nil {
			plan.DLQs = make([]collectors.DLQWatch, 0, counts[dlq.Source])
		}
		plan.DLQs = append(plan.DLQs, dlq.DLQWatch)
	}
	var all []collectors.Plan
	for _, name := range slices.Sorted(maps.Keys(plans)) {
		all = append(all, *plans[name])
	}
	return all
}

// dlqsToRead is this process's entries, and those of other processes that it needs in order to tell which letters
// nobody claims. The process that reports those letters reads every store that can have any.
func (c *Config) dlqsToRead(unassigned bool) []*DLQ {
	all, others := dlqsOf(c.Families), dlqsOf(c.Elsewhere)
	wanted := slices.Clone(all)
	for _, dlq := range others {
		if unassigned && dlq.ClaimsPart() {
			wanted = append(wanted, dlq)
		}
	}
	for _, dlq := range others {
		if slices.ContainsFunc(wanted, dlq.mayShareStore) {
			foreign := *dlq
			foreign.Elsewhere = true
			all = append(all, &foreign)
		}
	}
	slices.SortStableFunc(all, func(a, b *DLQ) int { return strings.Compare(string(a.Family), string(b.Family)) })
	return all
}

func dlqsOf(families []*Family) (all []*DLQ) {
	for _, family := range families {
		for i := range family.DLQs {
			all = append(all, &family.DLQs[i])
		}
	}
	return all
}

// ClaimsPart reports whether the entry can leave letters of its store unclaimed.
func (d *DLQ) ClaimsPart() bool { return len(d.Match) > 0 || d.Scope() != "" }

func (d *DLQ) mayShareStore(other *DLQ) bool {
	switch {
	case d.Source != other.Source:
		return false
	case d.Pattern == nil:
		return other.Covers(d.Store)
	default:
		return other.Pattern != nil || d.Covers(other.Store)
	}
}
