package adopt

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// The entries of the lane's checkpoint are part of the state format.
const (
	// serverEntry has a hash of the server's address, and knownEntry one of each store's name, all as 8 bytes.
	serverEntry = "server"
	knownEntry  = "known"
	// recordPrefix is followed by the name of a store.
	recordPrefix = "store/"
)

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
	for key, data := range checkpoint {
		var record Record
		if strings.HasPrefix(key, recordPrefix) && json.Unmarshal(data, &record) == nil {
			records[record.Store] = record
		}
	}
	return records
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

// IsOf reports whether a checkpoint was made at the address that a source has now.
func IsOf(checkpoint collectors.Checkpoint, source config.Source) bool {
	return slices.Equal(checkpoint[serverEntry], serverOf(source))
}

func serverOf(source config.Source) []byte {
	return binary.BigEndian.AppendUint64(nil, source.AddressHash())
}

// knownStores is the sorted hashes of the stores that were there at the last listing, apart from new ones that have yet to be adopted.
// It has all stores and not only the DLQs, so that a wider `pattern` makes none of them new.
type knownStores []uint64

func decodeKnown(data []byte) (known knownStores) {
	for ; len(data) >= 8; data = data[8:] {
		known = append(known, binary.BigEndian.Uint64(data))
	}
	return known
}

func (k knownStores) with(store string) knownStores { return append(k, xxhash.Sum64String(store)) }

func (k knownStores) has(store string) bool {
	_, found := slices.BinarySearch(k, xxhash.Sum64String(store))
	return found
}

// state is a decoded checkpoint.
type state struct {
	records Records
	known   knownStores
	// begun means that this server has been listed before, so that a store which is not known is new.
	begun bool
}

func decodeState(checkpoint collectors.Checkpoint, source config.Source) *state {
	return &state{records: RecordsIn(checkpoint), known: decodeKnown(checkpoint[knownEntry]), begun: IsOf(checkpoint, source)}
}

func (s *state) isNew(store string) bool { return s.begun && !s.known.has(store) }

func (s *state) encode(source config.Source) collectors.Checkpoint {
	checkpoint := collectors.Checkpoint{}
	for store, record := range s.records {
		checkpoint[EntryOf(store)], _ = json.Marshal(record) // It holds only text and whole numbers.
	}
	if s.begun {
		checkpoint[serverEntry] = serverOf(source)
		for _, hash := range s.known {
			checkpoint[knownEntry] = binary.BigEndian.AppendUint64(checkpoint[knownEntry], hash)
		}
	}
	return checkpoint
}
