package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"dlqwatch/internal/testing/norace"
	"dlqwatch/internal/testing/servers"
)

// An event is a line of `go test -json`.
type event struct {
	Action  string
	Package string
	Test    string
	Output  string
}

// A testID names a top-level test.
type testID struct{ pkg, name string }

// A reporter prints a line for each package, the output of what failed, and what was skipped for want of a program.
type reporter struct {
	out     io.Writer
	held    map[string][]event // each package's output, less that of its passed and skipped tests
	missing map[string]int     // skipped tests, by what they lacked
	// deferred holds the tests that called norace.Defer, or whose subtests did, and have not started again since.
	deferred map[testID]bool
}

func newReporter(out io.Writer) *reporter {
	return &reporter{out: out, held: map[string][]event{}, missing: map[string]int{}, deferred: map[testID]bool{}}
}

// read takes the events of one run of `go test -json`.
func (r *reporter) read(events io.Reader) error {
	lines := bufio.NewReader(events)
	for {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) != nil {
			e = event{Action: "build-output", Output: string(line)}
		}
		r.take(e)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (r *reporter) take(e event) {
	switch {
	case e.Action == "build-output":
		fmt.Fprint(r.out, e.Output)
	case e.Action == "run":
		delete(r.deferred, testID{e.Package, e.Test})
	case e.Action == "output":
		if e.Output != "PASS\n" && !strings.HasPrefix(e.Output, "=== ") {
			r.held[e.Package] = append(r.held[e.Package], e)
		}
	case e.Test != "" && (e.Action == "pass" || e.Action == "skip"):
		r.forget(e)
	case e.Test == "" && (e.Action == "pass" || e.Action == "fail"):
		for _, line := range r.held[e.Package] {
			fmt.Fprint(r.out, line.Output)
		}
		delete(r.held, e.Package)
	}
}

// forget drops the output of a test that ended well, noting why it was skipped.
func (r *reporter) forget(end event) {
	r.held[end.Package] = slices.DeleteFunc(r.held[end.Package], func(e event) bool {
		if e.Test != end.Test {
			return false
		}
		if _, what, found := strings.Cut(e.Output, servers.MissingPrefix); found && end.Action == "skip" {
			r.missing[strings.TrimSpace(what)]++
		}
		if strings.Contains(e.Output, norace.SkipMessage) {
			name, _, _ := strings.Cut(end.Test, "/")
			r.deferred[testID{end.Package, name}] = true
		}
		return true
	})
}

func (r *reporter) summarize() {
	if len(r.missing) == 0 {
		return
	}
	fmt.Fprintf(r.out, "\nSkipped  Not installed\n")
	for _, what := range slices.Sorted(maps.Keys(r.missing)) {
		fmt.Fprintf(r.out, "%7d  %s\n", r.missing[what], what)
	}
}
