package adopt

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// matchCache remembers which stores one adopter takes. Matching thousands of names would otherwise be most of a poll's cost.
type matchCache struct {
	adopter *config.Adopter
	taken   map[storeKey]bool
	kept    map[string]bool
	// failures says why stores that are wanted have no valid family. They are tried again after a reload, or in another shape.
	failures map[storeKey]error
}

// storeKey has all of a store that a match can depend on.
type storeKey struct {
	name string
	// shape is a hash of its subjects or columns, or 0 where a kind has neither.
	shape uint64
}

func keyOf(found collectors.FoundStore) storeKey {
	key := storeKey{name: found.Name}
	if found.Details != nil {
		key.shape = xxhash.Sum64String(strings.Join(found.Details.Names(), " "))
	}
	return key
}

func newMatchCache(adopter *config.Adopter) matchCache {
	return matchCache{adopter: adopter, taken: map[storeKey]bool{}, kept: map[string]bool{}, failures: map[storeKey]error{}}
}

func (m matchCache) takes(found collectors.FoundStore) bool {
	key := keyOf(found)
	taken, cached := m.taken[key]
	if !cached {
		taken = m.adopter.Takes(config.CandidateOf(m.adopter.Source.Kind, found))
		m.taken[key] = taken
	}
	return taken
}

// keeps matches a store as it was when it was adopted, so that only an edit of the configuration can take its family away.
func (m matchCache) keeps(record Record) bool {
	if !m.kept[record.Store] && m.adopter.Takes(record.Candidate) {
		m.kept[record.Store] = true
	}
	return m.kept[record.Store]
}

// trim empties the cache once most of it is about stores that have gone.
func (m matchCache) trim(stores int) {
	if len(m.taken) > 2*stores {
		clear(m.taken)
		clear(m.kept)
	}
}
