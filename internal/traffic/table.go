package traffic

import "math/bits"

// table maps 64-bit hashes to values by linear probing. It starts small and grows to hold `most` of them.
type table[V any] struct {
	slots []slot[V]
	used  int
}

type slot[V any] struct {
	value V
	hash  uint64 // 0 marks a free slot
}

const firstSlots = 64

// slotsFor keeps a table at most three quarters full.
func slotsFor(entries int) int { return entries + entries/3 + 1 }

// probe returns the slot that holds a hash, or else the free one where it would go.
func (t *table[V]) probe(hash uint64) *slot[V] {
	i, _ := bits.Mul64(hash, uint64(len(t.slots)))
	for {
		if s := &t.slots[i]; s.hash == hash || s.hash == 0 {
			return s
		}
		if i++; i == uint64(len(t.slots)) {
			i = 0
		}
	}
}

func (t *table[V]) get(hash uint64) *V {
	if t.used > 0 {
		if s := t.probe(hash); s.hash != 0 {
			return &s.value
		}
	}
	return nil
}

// put returns the value for a hash, which it adds if need be.
func (t *table[V]) put(hash uint64, most int) (value *V, found bool) {
	if slotsFor(t.used+1) > len(t.slots) && len(t.slots) < slotsFor(most) {
		t.grow(min(max(firstSlots, 2*len(t.slots)), slotsFor(most)))
	}
	s := t.probe(hash)
	if found = s.hash != 0; !found {
		s.hash = hash
		t.used++
	}
	return &s.value, found
}

func (t *table[V]) grow(slots int) {
	old := t.slots
	t.slots = make([]slot[V], slots)
	for _, s := range old {
		if s.hash != 0 {
			*t.probe(s.hash) = s
		}
	}
}

// recent remembers the last `limit` hashes at least, and twice as many at most: when the young table is full,
// its owner calls turn, which drops the old one whole.
type recent[V any] struct {
	limit      int
	young, old table[V]
}

func (r *recent[V]) full() bool { return r.young.used >= r.limit }

func (r *recent[V]) turn() {
	clear(r.old.slots)
	r.young, r.old = table[V]{slots: r.old.slots}, r.young
}

func (r *recent[V]) get(hash uint64) *V {
	if value := r.young.get(hash); value != nil {
		return value
	}
	return r.old.get(hash)
}

// touch returns the value for a hash, which is now among the youngest, and whether it was known.
// The young table must not be full.
func (r *recent[V]) touch(hash uint64) (*V, bool) {
	value, found := r.young.put(hash, r.limit)
	if found {
		return value, true
	}
	old := r.old.get(hash)
	if old != nil {
		*value = *old
	}
	return value, old != nil
}
