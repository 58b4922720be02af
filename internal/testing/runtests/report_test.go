package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReport(t *testing.T) {
	const events = `{"Action":"build-output","Output":"c/c.go:1: undefined: x\n"}
not JSON
{"Action":"output","Package":"a","Test":"TestGood","Output":"noise\n"}
{"Action":"output","Package":"b","Test":"TestBad","Output":"=== RUN   TestBad\n"}
{"Action":"output","Package":"b","Test":"TestBad","Output":"got 1, want 2\n"}
{"Action":"pass","Package":"a","Test":"TestGood"}
{"Action":"output","Package":"a","Test":"TestOne","Output":"    a_test.go:9: not installed: java (to get it: ask)\n"}
{"Action":"skip","Package":"a","Test":"TestOne"}
{"Action":"output","Package":"b","Test":"TestTwo","Output":"    b_test.go:7: not installed: java (to get it: ask)\n"}
{"Action":"skip","Package":"b","Test":"TestTwo"}
{"Action":"output","Package":"a","Output":"PASS\n"}
{"Action":"output","Package":"a","Output":"ok a (cached)\n"}
{"Action":"pass","Package":"a"}
{"Action":"output","Package":"d","Output":"? d [no test files]\n"}
{"Action":"skip","Package":"d"}
{"Action":"fail","Package":"b","Test":"TestBad"}
{"Action":"output","Package":"b","Test":"TestNeverEnds","Output":"panic: test timed out\n"}
{"Action":"output","Package":"b","Output":"FAIL b\n"}
{"Action":"fail","Package":"b"}
`
	const want = `c/c.go:1: undefined: x
not JSON
ok a (cached)
got 1, want 2
panic: test timed out
FAIL b

Skipped  Not installed
      2  java (to get it: ask)
`
	var got strings.Builder
	report := newReporter(&got)
	if err := report.read(strings.NewReader(events)); err != nil {
		t.Fatal(err)
	}
	report.summarize()
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}
