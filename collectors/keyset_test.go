package collectors_test

import (
	"math/rand/v2"
	"testing"

	"dlqwatch/collectors"
)

func TestKeySetsAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pool := make([]collectors.KeyHash, 2000)
	for i := range pool {
		pool[i] = collectors.KeyHash(random.Uint64())
	}
	var sets [2]collectors.KeySet
	var members [2][]collectors.KeyHash
	for round := range 300 {
		i := round % 2
		var added, removed []collectors.KeyHash
		for range random.IntN(40) {
			added = append(added, pool[random.IntN(len(pool))])
		}
		members[i] = append(members[i], added...)
		for range min(random.IntN(30), len(members[i])) {
			j := random.IntN(len(members[i]))
			removed = append(removed, members[i][j])
			members[i] = append(members[i][:j], members[i][j+1:]...)
		}
		before, countBefore := sets[i], collectors.DistinctKeys(sets[i])
		sets[i] = sets[i].With(added, removed)

		union := map[collectors.KeyHash]bool{}
		for _, keys := range members {
			for _, key := range keys {
				union[key] = true
			}
		}
		if got := collectors.DistinctKeys(sets[:]...); got != len(union) {
			t.Fatalf("round %d: %d distinct keys, want %d", round, got, len(union))
		}
		if got := collectors.DistinctKeys(before); got != countBefore {
			t.Fatalf("round %d: the older set went from %d to %d keys", round, countBefore, got)
		}
	}
}
