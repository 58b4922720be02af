package recovery

import (
	"math/bits"

	"dlqwatch/collectors"
)

// filter is a Bloom filter that sets four bits of one word for each fingerprint, so a test is one access to memory.
// At its capacity it passes about one fingerprint in 200 that it was not given. A nil one passes none.
type filter []uint64

func newFilter(capacity int) filter {
	const perWord = 4
	return make(filter, 1<<bits.Len(uint(capacity/perWord)))
}

func (f filter) locate(p collectors.Fingerprint) (word *uint64, mask uint64) {
	return &f[uint64(p>>32)&uint64(len(f)-1)], 1<<(p&63) | 1<<(p>>6&63) | 1<<(p>>12&63) | 1<<(p>>18&63)
}

func (f filter) add(p collectors.Fingerprint) {
	if p != 0 {
		word, mask := f.locate(p)
		*word |= mask
	}
}

func (f filter) passes(p collectors.Fingerprint) bool {
	if p == 0 || f == nil {
		return false
	}
	word, mask := f.locate(p)
	return *word&mask == mask
}

// passesAny tests stored fingerprints. It runs over every pending letter with a filter that is nearly empty,
// so it looks at one bit before it looks at all four.
func (f filter) passesAny(stored []byte) bool {
	last := uint64(len(f) - 1)
	for ; len(stored) >= fingerprintBytes; stored = stored[fingerprintBytes:] {
		if p := fingerprintIn(stored); f[uint64(p>>32)&last]>>(p&63)&1 != 0 && f.passes(p) {
			return true
		}
	}
	return false
}
