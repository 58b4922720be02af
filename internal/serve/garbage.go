package serve

import (
	"os"
	"runtime/debug"
)

// PaceGarbage halves Go's default growth of the heap between collections, unless GOGC is set. Most of a large heap
// is letters and ids without pointers, which cost a collection little.
func PaceGarbage() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}
