package audit

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/snapshot"
)

var (
	errNoMatch     = errors.New("no topic that dlqwatch may describe matches the pattern")
	errUndescribed = errors.New("the source did not describe it")
)

// hearing is one pass over a configuration and what its sources told. It decides which check is made of what.
type hearing struct {
	findings
	config *config.Config
	told   map[collectors.SourceName]*description
}

func judge(cfg *config.Config, told map[collectors.SourceName]*description) []snapshot.Finding {
	h := &hearing{config: cfg, told: told}
	for _, family := range cfg.Families {
		if family.Name == collectors.Unassigned {
			h.buckets(family)
			continue
		}
		if family.Adopts != "" {
			continue
		}
		h.add(family, "", collectors.Resource("family/"+family.Name), familyOwner(family), receiver(cfg, family), familyDLQ(family))
		h.coverage(family)
		used := map[collectors.SourceName]bool{}
		for _, stream := range family.Streams {
			h.stream(family, stream)
			used[stream.Source] = true
		}
		for _, dlq := range family.DLQs {
			h.dlq(family, dlq)
			used[dlq.Source] = true
		}
		for source := range used {
			h.add(family, source, collectors.Resource("source/"+source), advisoryCapture(h.told[source].Capture))
		}
	}
	Sort(h.findings)
	return h.findings
}

func (h *hearing) stream(family *config.Family, stream config.Stream) {
	for _, store := range h.stores(stream.Source, stream.Entry(), stream.Target) {
		label := labelOf(stream.Target, store)
		resource := collectors.StreamResource(label)
		h.add(family, stream.Source, resource, streamOwner(stream, store), limits(store), replicas(store), failureDomains(store))
		if !stream.Retry {
			h.add(family, stream.Source, resource, immutable(family, store), showsReplays(family, store))
		}
		for _, consumer := range store.Consumers {
			declared, listed := stream.Declared[consumer.Name]
			if !listed {
				declared.Owner = stream.Owner
			}
			h.add(family, stream.Source, collectors.ConsumerResource(label, consumer.Name),
				consumerOwner(declared, consumer), h.exhaustion(family, stream.Source, consumer),
				retryBounded(family, consumer), retryBackoff(family, consumer), ackWindow(declared, consumer),
				dedupeWindow(declared, serverSchedule(consumer)))
		}
		if len(store.Consumers) == 0 {
			for _, name := range slices.Sorted(maps.Keys(stream.Declared)) {
				h.add(family, stream.Source, collectors.ConsumerResource(label, name),
					dedupeWindow(stream.Declared[name], h.retryTopicSchedule(family, stream.Source)))
			}
		}
	}
}

func (h *hearing) dlq(family *config.Family, dlq config.DLQ) {
	for _, store := range h.stores(dlq.Source, dlq.Entry(), dlq.Target) {
		resource := collectors.DLQResource(labelOf(dlq.Target, store))
		h.add(family, dlq.Source, resource, dlqExists(store), dlqResolvable(family, dlq, store), replayProvable(family, dlq), tableRetries(dlq))
		if !store.Missing {
			h.add(family, dlq.Source, resource, dlqRetention(family, store), dlqLossy(store), immutable(family, store),
				limits(store), replicas(store), failureDomains(store), tableIndex(store))
		}
	}
}

// buckets checks the buckets that no family names, in this process or in another.
func (h *hearing) buckets(unassigned *config.Family) {
	named := map[place]bool{}
	for _, family := range everyFamily(h.config) {
		for _, stream := range family.Streams {
			named[place{stream.Source, stream.Store}] = true
		}
		for _, dlq := range family.DLQs {
			named[placeOf(dlq)] = true
		}
	}
	for source, told := range h.told {
		for _, bucket := range told.Buckets {
			if !named[place{source, bucket.Name}] {
				h.add(unassigned, source, collectors.Resource(string(bucket.Kind)+"/"+bucket.Name), limits(bucket), replicas(bucket))
			}
		}
	}
}

func everyFamily(cfg *config.Config) []*config.Family {
	return slices.Concat(cfg.Families, cfg.Elsewhere)
}

// stores returns what an entry covers, or else a stand-in that says why there is nothing to check.
func (h *hearing) stores(source collectors.SourceName, entry collectors.Entry, target collectors.Target) []collectors.StoreSettings {
	stores, described := h.told[source].Stores[entry]
	if len(stores) > 0 {
		return stores
	}
	standIn := collectors.StoreSettings{
		Name: cmp.Or(target.Store, entry.Resource.Name()), Kind: collectors.TopicStore,
		Unread:    cmp.Or(h.told[source].err, errUndescribed),
		Retention: new(collectors.Setting[collectors.Retention]), Replication: new(collectors.Setting[collectors.Replication]),
		Losses: new(collectors.Setting[[]collectors.Flaw]), Erasures: new(collectors.Setting[[]collectors.Flaw]),
		Racks: new(collectors.Setting[[]string]),
	}
	if described {
		standIn.Unread, standIn.Missing = errNoMatch, true
	}
	return []collectors.StoreSettings{standIn}
}

// labelOf names each topic of a pattern, even under an alias, since each has settings of its own to mend.
func labelOf(target collectors.Target, store collectors.StoreSettings) string {
	if target.Pattern != nil {
		return store.Name
	}
	return target.Label(store.Name)
}

// unread is why a setting of a store is not known, or nil.
func unread[T any](store collectors.StoreSettings, setting *collectors.Setting[T]) error {
	return cmp.Or(store.Unread, setting.Unread)
}

func listed(words []string) string { return strings.Join(words, ", ") }
