package postgres

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"strconv"
	"time"

	"dlqwatch/collectors"
)

// members is the positions of one share's letters. They are stored, because no id or time
// can say which rows came while dlqwatch was down.
type members struct {
	key     string
	buckets [buckets]*memberBucket
}

type memberBucket struct {
	key       string
	positions []byte // ascending, in 8 bytes each, big-endian: the checkpoint entry
	saved     bool   // a checkpoint holds positions, so they are copied before a change
	standings []standing
}

const positionBytes = 8

// standing is when a letter is due for a retry, in Unix seconds, or else one of the constants.
type standing uint32

const (
	// unconfirmed letters are from the checkpoint, and have not been found again.
	unconfirmed standing = math.MaxUint32 - iota
	exhausted
	neverDue
)

func (m *members) bucketKey(bucket int) string { return m.key + "/" + strconv.Itoa(bucket) }

func (m *members) restore(from collectors.Checkpoint) {
	for bucket := range m.buckets {
		key := m.bucketKey(bucket)
		if n := len(from[key]) / positionBytes; n > 0 {
			m.buckets[bucket] = &memberBucket{key, from[key][:n*positionBytes], true, slices.Repeat([]standing{unconfirmed}, n)}
		}
	}
}

func (m *members) save(next collectors.Checkpoint) {
	for _, b := range m.buckets {
		if b != nil {
			next[b.key], b.saved = b.positions, true
		}
	}
}

func (b *memberBucket) at(i int) uint64 {
	return binary.BigEndian.Uint64(b.positions[i*positionBytes:])
}

func (b *memberBucket) find(position uint64) (int, bool) {
	if b == nil {
		return 0, false
	}
	i := sort.Search(len(b.standings), func(i int) bool { return b.at(i) >= position })
	return i, i < len(b.standings) && b.at(i) == position
}

func (b *memberBucket) unshare() {
	if b.saved {
		b.positions, b.saved = slices.Clone(b.positions), false
	}
}

func (m *members) has(position uint64) bool {
	_, found := m.buckets[bucketOf(position)].find(position)
	return found
}

// put reports whether the position was a member already.
func (m *members) put(position uint64, s standing) bool {
	bucket := bucketOf(position)
	if m.buckets[bucket] == nil {
		m.buckets[bucket] = &memberBucket{key: m.bucketKey(bucket)}
	}
	b := m.buckets[bucket]
	i, found := b.find(position)
	if found {
		b.standings[i] = s
		return true
	}
	var encoded [positionBytes]byte
	binary.BigEndian.PutUint64(encoded[:], position)
	b.unshare()
	b.positions, b.standings = insert(b.positions, i*positionBytes, encoded[:]...), insert(b.standings, i, s)
	return false
}

// remove reports whether the position was a member.
func (m *members) remove(position uint64) bool {
	b := m.buckets[bucketOf(position)]
	i, found := b.find(position)
	switch {
	case !found:
	case len(b.standings) == 1:
		m.buckets[bucketOf(position)] = nil
	default:
		b.unshare()
		b.positions = shrunk(slices.Delete(b.positions, i*positionBytes, (i+1)*positionBytes))
		b.standings = shrunk(slices.Delete(b.standings, i, i+1))
	}
	return found
}

func (m *members) dropUnconfirmed() {
	for _, b := range m.buckets {
		if b == nil {
			continue
		}
		for i, s := range slices.Backward(b.standings) {
			if s == unconfirmed {
				m.remove(b.at(i))
			}
		}
	}
}

// retryCounts is where a share's letters stand with their retries.
type retryCounts struct {
	due, exhausted int64
	dueSince       time.Time // of the one that has been due longest
}

func (m *members) retries(now time.Time) retryCounts {
	var counts retryCounts
	present := standing(now.Unix())
	earliest := present
	for _, b := range m.buckets {
		if b == nil {
			continue
		}
		for _, s := range b.standings {
			if s <= present {
				counts.due++
				earliest = min(earliest, s)
			} else if s == exhausted {
				counts.exhausted++
			}
		}
	}
	counts.dueSince = time.Unix(int64(earliest), 0)
	return counts
}
