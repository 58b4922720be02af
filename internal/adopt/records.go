package adopt

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// recordPrefix is followed by the name of a store. The entries of the lane's checkpoint are part of the state format.
const recordPrefix = "store/"

// Record is what is kept of one adopted store, as JSON.
type Record struct {
	config.Adoption
	// Samples is how many letters the proposal rests on.
	Samples int `json:"samples,omitempty"`
	// Gone means that the last listing did not have the store.
	Gone bool `json:"gone,omitempty"`
}

// Records has those of one source, by store.
type Records map[string]Record

// RecordsIn reads a checkpoint of the lane. A record that cannot be decoded is left out, so its store is adopted again.
func RecordsIn(checkpoint collectors.Checkpoint) Records {
	records := Records{}
	records.Update(nil, checkpoint)
	return records
}

// Update turns the records of one checkpoint into those of the next, and reports whether some adoption has changed.
func (r Records) Update(before, after collectors.Checkpoint) (changed bool) {
	for key := range before {
		if store, isRecord := strings.CutPrefix(key, recordPrefix); isRecord && after[key] == nil {
			delete(r, store)
			changed = true
		}
	}
	for key, data := range after {
		var record Record
		if strings.HasPrefix(key, recordPrefix) && !bytes.Equal(before[key], data) && json.Unmarshal(data, &record) == nil {
			changed = changed || !reflect.DeepEqual(r[record.Store].Adoption, record.Adoption)
			r[record.Store] = record
		}
	}
	return changed
}

// EntryOf names the entry of the checkpoint that has a store's record.
func EntryOf(store string) string { return recordPrefix + store }

// Adoptions lists the records by the names of their stores.
func (r Records) Adoptions() []config.Adoption {
	adoptions := make([]config.Adoption, 0, len(r))
	for _, store := range slices.Sorted(maps.Keys(r)) {
		adoptions = append(adoptions, r[store].Adoption)
	}
	return adoptions
}
