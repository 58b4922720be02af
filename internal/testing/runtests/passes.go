package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"dlqwatch/internal/testing/norace"
	"dlqwatch/internal/testing/servers"
)

// A runner runs `go test` with the same flags in each pass.
type runner struct {
	flags  []string
	report *reporter
}

// run tests the packages. Given the race detector's flags it makes two passes, the second for the tests that the first deferred.
func (r runner) run(raceFlags, packages []string) error {
	if len(raceFlags) == 0 {
		return r.pass(nil, packages)
	}
	err := r.pass([]string{norace.Env + "=true"}, slices.Concat(raceFlags, packages))
	if len(r.report.deferred) == 0 {
		return err
	}
	fmt.Fprintf(r.report.out, "\nWithout the race detector:\n")
	// These are the settings of `make build`, so the two share what they compile.
	err = errors.Join(err, r.pass([]string{"CGO_ENABLED=0"}, append([]string{"-trimpath"}, selection(r.report.deferred)...)))
	for test := range r.report.deferred {
		err = errors.Join(err, fmt.Errorf("%s of %s was deferred, and then did not run", test.name, test.pkg))
	}
	return err
}

// selection returns the arguments with which `go test` runs the tests.
func selection(tests map[testID]bool) []string {
	var names, packages []string
	for test := range tests {
		names, packages = append(names, test.name), append(packages, test.pkg)
	}
	slices.Sort(names)
	slices.Sort(packages)
	return append([]string{"-run=^(" + strings.Join(slices.Compact(names), "|") + ")$"}, slices.Compact(packages)...)
}

func (r runner) pass(env, args []string) error {
	cmd := exec.CommandContext(context.Background(), "go", slices.Concat([]string{"test", "-json"}, r.flags, args)...)
	cmd.Env = slices.Concat(cmd.Environ(), []string{servers.InstalledEnv + "=" + installed(), norace.Env + "="}, env)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	return errors.Join(r.report.read(events), cmd.Wait())
}
