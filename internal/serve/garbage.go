package serve

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// leastHeadroom is Go's own smallest heap.
const leastHeadroom = 4 << 20

// PaceGarbage lets the heap grow less between collections, the more of it is free of pointers. Letters and ids are kept
// in such memory, which costs a collection nothing, and Go's default would double it all the same. GOGC turns this off.
func PaceGarbage() {
	if os.Getenv("GOGC") == "" {
		afterCollection()
	}
}

func afterCollection() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(growthPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	runtime.AddCleanup(new(*byte), func(struct{}) { afterCollection() }, struct{}{})
}

// growthPercent allows all of what a collection scans, and of the rest a fifth while it is small and a tenth when it is large.
func growthPercent(live, scanned uint64) int {
	rest := live - min(live, scanned)
	headroom := max(leastHeadroom, scanned+max(min(rest/5, 2*leastHeadroom), rest/10))
	return int(min(100, 100*headroom/max(1, live)))
}
