// Package norace takes costly tests out of the race detector's pass of `make test`, which then runs them in a second
// pass without it. The detector makes computing about ten times as slow, and has nothing to find on one goroutine.
package norace

import (
	"os"
	"testing"
)

const (
	// Env is set by a caller that will run the deferred tests afterwards. Without it, no test is deferred.
	Env = "DLQWATCH_SECOND_PASS_FOLLOWS"
	// SkipMessage is how that caller tells a deferred test from one that was skipped for another reason.
	SkipMessage = "deferred to the pass without the race detector"
)

// Defer leaves the test to the second pass, if one follows. For a subtest, that pass runs all of its top-level test.
func Defer(tb testing.TB) {
	tb.Helper()
	if os.Getenv(Env) != "" {
		tb.Skip(SkipMessage)
	}
}
