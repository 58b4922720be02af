package traffic

import "github.com/zeebo/xxh3"

// digest stands for an id, an operation or a key. With 64 bits, 10,000 messages a second would show a false duplicate
// once in 60 years; 96 put that out of reach. A random seed keeps a producer from choosing values that share a slot.
type digest struct{ place, high, low uint32 } // the zero digest stands for none

// digestOf gives the same result in every process, since digests are stored together with their seed.
func digestOf(value []byte, seed uint64) digest {
	if len(value) == 0 {
		return digest{}
	}
	hash := xxh3.Hash128Seed(value, seed)
	return digest{uint32(hash.Hi), uint32(hash.Lo >> 32), max(1, uint32(hash.Lo))}
}

func (d digest) absent() bool { return d.low == 0 }

// twin is a second digest of the same value, for keeping two things about it in one table.
func (d digest) twin() digest { return digest{^d.place, ^d.high, d.low} }

// table maps digests to values by linear probing. It starts small and grows to hold `most` of them.
// With Go's map in its place, a stream at its limits holds 120 MiB and not 75 (BenchmarkMemory), and
// BenchmarkObserve takes 2.5 times the CPU: a map cannot be sized exactly, and its look-ups cannot be warmed.
type table[V any] struct {
	slots []slot[V]
	used  int
}

type slot[V any] struct {
	value V
	hash  digest
}

func (s *slot[V]) free() bool { return s.hash.absent() }

const firstSlots = 64

// slotsFor keeps a table at most three quarters full.
func slotsFor(entries int) int { return entries + entries/3 + 1 }

func (t *table[V]) home(hash digest) int { return int(uint64(hash.place) * uint64(len(t.slots)) >> 32) }

// probe returns the slot that holds a hash, or else the free one where it would go.
func (t *table[V]) probe(hash digest) *slot[V] {
	i := t.home(hash)
	for {
		if s := &t.slots[i]; s.hash == hash || s.free() {
			return s
		}
		if i++; i == len(t.slots) {
			i = 0
		}
	}
}

// warm loads the start of a probe into the processor's cache. The caller keeps the result, or the loads are optimised away.
func (t *table[V]) warm(hash digest) uint32 {
	const usualProbes = 4
	if t.used == 0 {
		return 0
	}
	i := t.home(hash)
	return t.slots[i].hash.low + t.slots[min(i+usualProbes, len(t.slots)-1)].hash.low
}

func (t *table[V]) get(hash digest) *V {
	if t.used > 0 {
		if s := t.probe(hash); !s.free() {
			return &s.value
		}
	}
	return nil
}

// put returns the value for a hash, which it adds if need be.
func (t *table[V]) put(hash digest, most int) (value *V, found bool) {
	if slotsFor(t.used+1) > len(t.slots) && len(t.slots) < slotsFor(most) {
		t.grow(min(max(firstSlots, 2*len(t.slots)), slotsFor(most)))
	}
	s := t.probe(hash)
	if found = !s.free(); !found {
		s.hash = hash
		t.used++
	}
	return &s.value, found
}

func (t *table[V]) grow(slots int) {
	old := t.slots
	t.slots = make([]slot[V], slots)
	for _, s := range old {
		if !s.free() {
			*t.probe(s.hash) = s
		}
	}
}

// each visits every entry, in several passes over the table. In the order of the slots, entries would
// pile up at one end of a smaller table that they were put in, and filling it would take quadratic time.
func (t *table[V]) each(visit func(digest, *V)) {
	const passes, runSlots = 64, 16
	for pass := range passes {
		for first := pass * runSlots; first < len(t.slots); first += passes * runSlots {
			for i := first; i < min(first+runSlots, len(t.slots)); i++ {
				if s := &t.slots[i]; !s.free() {
					visit(s.hash, &s.value)
				}
			}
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

func (r *recent[V]) warm(hash digest) uint32 { return r.young.warm(hash) + r.old.warm(hash) }

func (r *recent[V]) get(hash digest) *V {
	if value := r.young.get(hash); value != nil {
		return value
	}
	return r.old.get(hash)
}

// touch returns the value for a hash, which is now among the youngest, and whether it was known.
// The young table must not be full.
func (r *recent[V]) touch(hash digest) (*V, bool) {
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
