package main

import (
	"strings"
	"testing"
)

// The first pass is compiled as the second is, which spares the test a build with the race detector.
func TestDeferredTestsRunInASecondPassAndCanFailIt(t *testing.T) {
	t.Setenv("CGO_ENABLED", "0")
	var out strings.Builder
	err := runner{flags: []string{"-count=1", "-vet=off"}, report: newReporter(&out)}.run([]string{"-trimpath"}, []string{"./testdata/deferring"})
	first, second, _ := strings.Cut(out.String(), "Without the race detector:")
	if err == nil || strings.Contains(err.Error(), "did not run") {
		t.Errorf("got the error %v, want that of the failed tests", err)
	}
	if !strings.Contains(first, "--- FAIL: TestAtOnce") || strings.Contains(first, "Deferred") {
		t.Errorf("the first pass printed:\n%s", first)
	}
	if !strings.Contains(second, "--- FAIL: TestDeferred ") || !strings.Contains(second, "--- FAIL: TestPartlyDeferred/late") || strings.Contains(second, "TestAtOnce") {
		t.Errorf("the second pass printed:\n%s", second)
	}
}
