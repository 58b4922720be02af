package adopt

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// The entries of the checkpoint that hold the baseline. Each has numbers of 8 bytes.
const (
	serverEntry = "server" // a hash of the server's address
	knownEntry  = "known"  // baseline.known
	listedEntry = "listed" // baseline.at, in seconds since 1970
)

// baseline is what earlier listings have shown. It tells a new store, all of whose letters page, from an old one.
// The zero value is that of a server which has never been listed.
type baseline struct {
	// known has sorted hashes of the names and ids of all stores, DLQs or not, so that a wider `pattern` makes none of them new.
	// It lacks the new stores that wait for their adoption, so that they are still new when it comes.
	known []uint64
	// at is the time of the last listing that left no store waiting. Letters that have failed since then are yet to page.
	at time.Time
}

// IsOf reports whether a checkpoint was made at the address that a source has now.
func IsOf(checkpoint collectors.Checkpoint, source config.Source) bool {
	return slices.Equal(checkpoint[serverEntry], encodeNumbers(source.AddressHash()))
}

// LastListed is the time up to which a checkpoint has covered all DLQs of a source. It is zero if the source was never listed.
func LastListed(checkpoint collectors.Checkpoint, source config.Source) time.Time {
	return decodeBaseline(checkpoint, source).at
}

func decodeBaseline(checkpoint collectors.Checkpoint, source config.Source) (b baseline) {
	if at := decodeNumbers(checkpoint[listedEntry]); len(at) == 1 && IsOf(checkpoint, source) {
		b.known = decodeNumbers(checkpoint[knownEntry])
		b.at = time.Unix(int64(at[0]), 0).UTC()
	}
	return b
}

// encode rounds the time down to a minute, so that a poll seldom has anything to write.
func (b *baseline) encode(source config.Source, into collectors.Checkpoint) {
	into[serverEntry], into[knownEntry] = encodeNumbers(source.AddressHash()), encodeNumbers(b.known...)
	into[listedEntry] = encodeNumbers(uint64(b.at.Truncate(time.Minute).Unix()))
}

func encodeNumbers(numbers ...uint64) []byte {
	data := make([]byte, 0, 8*len(numbers))
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint64(data, n)
	}
	return data
}

func decodeNumbers(data []byte) (numbers []uint64) {
	for ; len(data) >= 8; data = data[8:] {
		numbers = append(numbers, binary.BigEndian.Uint64(data))
	}
	return numbers
}

// appendHashes adds the values under which a store is known.
func appendHashes(known []uint64, found collectors.FoundStore) []uint64 {
	if found.ID != 0 {
		known = append(known, found.ID)
	}
	return append(known, xxhash.Sum64String(found.Name))
}

// lacks reports whether a store has turned up since an earlier listing.
func (b *baseline) lacks(found collectors.FoundStore) bool {
	return !b.at.IsZero() && !slices.ContainsFunc(appendHashes(nil, found), func(hash uint64) bool {
		_, known := slices.BinarySearch(b.known, hash)
		return known
	})
}

// isNew reports whether all that a store holds has come since the baseline. The times of its letters are no evidence,
// since a new letter may carry the time of an old event.
func (b *baseline) isNew(found collectors.FoundStore) bool {
	createdBefore := !found.Created.IsZero() && found.Created.Before(b.at.Add(-collectors.YoungLetter))
	return b.lacks(found) && !found.Derived && !createdBefore
}
