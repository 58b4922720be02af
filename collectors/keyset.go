package collectors

import "slices"

// KeyHash stands for a business key.
type KeyHash uint64

const keyShards = 256

// KeySet is an immutable multiset of business keys. A changed copy shares the shards that did not change,
// so a reading can carry a million keys for the cost of the few that came or went. The zero value is empty.
type KeySet struct {
	shards *[keyShards]keyShard
}

type keyShard struct {
	sorted   []KeyHash
	distinct int
}

func (h KeyHash) shard() int { return int(h >> 56) }

// With returns the set after adding and then removing keys. It sorts both arguments.
func (s KeySet) With(added, removed []KeyHash) KeySet {
	if len(added)+len(removed) == 0 {
		return s
	}
	slices.Sort(added)
	slices.Sort(removed)
	var shards [keyShards]keyShard
	if s.shards != nil {
		shards = *s.shards
	}
	for i := range shards {
		if in, out := takeShard(&added, i), takeShard(&removed, i); len(in)+len(out) > 0 {
			shards[i] = shards[i].with(in, out)
		}
	}
	return KeySet{&shards}
}

func takeShard(sorted *[]KeyHash, shard int) []KeyHash {
	n := 0
	for n < len(*sorted) && (*sorted)[n].shard() == shard {
		n++
	}
	taken := (*sorted)[:n]
	*sorted = (*sorted)[n:]
	return taken
}

func (s keyShard) with(in, out []KeyHash) keyShard {
	old := s.sorted
	next := keyShard{sorted: make([]KeyHash, 0, max(0, len(old)+len(in)-len(out)))}
	for len(old)+len(in) > 0 {
		var key KeyHash
		if len(in) == 0 || (len(old) > 0 && old[0] <= in[0]) {
			key, old = old[0], old[1:]
		} else {
			key, in = in[0], in[1:]
		}
		for len(out) > 0 && out[0] < key {
			out = out[1:]
		}
		if len(out) > 0 && out[0] == key {
			out = out[1:]
			continue
		}
		if n := len(next.sorted); n == 0 || next.sorted[n-1] != key {
			next.distinct++
		}
		next.sorted = append(next.sorted, key)
	}
	return next
}

// DistinctKeys counts the keys that are in any of the sets.
func DistinctKeys(sets ...KeySet) int {
	sets = slices.DeleteFunc(slices.Clone(sets), func(s KeySet) bool { return s.shards == nil })
	total := 0
	for i := range keyShards {
		var union keyShard
		for _, set := range sets {
			if shard := set.shards[i]; union.distinct == 0 {
				union = shard
			} else if shard.distinct > 0 {
				union = union.with(shard.sorted, nil)
			}
		}
		total += union.distinct
	}
	return total
}
