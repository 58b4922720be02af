// Package deploy_test checks the packages, the image, the Compose file and the chart,
// as far as that can be done without systemd, a container engine or a cluster.
package deploy_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
)

func TestMain(m *testing.M) { servers.VerifyMain(m) }

// try returns a program's standard output. Its standard error is in the error.
func try(t *testing.T, env []string, program string, args ...string) (string, error) {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env, command.Stderr = append(append(os.Environ(), "GORACE=atexit_sleep_ms=0"), env...), &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %q: %w\n%s%s", program, args, err, out, &stderr)
	}
	return string(out), nil
}

func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	out, err := try(t, env, program, args...)
	servers.Check(t, err)
	return out
}

func dlqwatch(t *testing.T) string {
	t.Helper()
	binary, err := dlqwatchtest.Build()
	servers.Check(t, err)
	return binary
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	servers.Check(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	servers.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	servers.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// glob fails when nothing matches.
func glob(t *testing.T, pattern string) []string {
	t.Helper()
	matches, err := filepath.Glob(pattern)
	if servers.Check(t, err); len(matches) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return matches
}

// noteInputs names files that only a child process reads, so that Go's test cache sees them change.
func noteInputs(t *testing.T, roots ...string) {
	t.Helper()
	for _, root := range roots {
		servers.Check(t, filepath.WalkDir(root, func(path string, _ os.DirEntry, err error) error {
			if err == nil {
				_, err = os.Stat(path)
			}
			return err
		}))
	}
}

func wantText(t *testing.T, where, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", where, part, text)
		}
	}
}

// A sandbox is a folder that stands for the root of a host or a container.
type sandbox string

// within moves the absolute paths of an installation into the sandbox.
func (s sandbox) within(text string) string {
	var moves []string
	for _, folder := range []string{"/etc/dlqwatch", "/var/lib/dlqwatch", "/etc/prometheus"} {
		moves = append(moves, folder, string(s)+folder)
	}
	return strings.NewReplacer(moves...).Replace(text)
}

func (s sandbox) withinAll(args []string) (moved []string) {
	for _, arg := range args {
		moved = append(moved, s.within(arg))
	}
	return moved
}

func (s sandbox) put(t *testing.T, path, text string) {
	t.Helper()
	write(t, filepath.Join(string(s), path), s.within(text))
}

// check runs `dlqwatch check` with those flags of `dlqwatch serve` that it shares, and has serve parse them all.
func (s sandbox) check(t *testing.T, env, args []string) {
	t.Helper()
	args = s.withinAll(args)
	shared := []string{"check"}
	for _, arg := range args {
		if strings.HasPrefix(arg, "--config.file=") || strings.HasPrefix(arg, "--family=") {
			shared = append(shared, arg)
		}
	}
	run(t, env, dlqwatch(t), shared...)

	// With a family that does not exist, serve stops after its flags and its configuration, before it connects.
	_, err := try(t, env, dlqwatch(t), append(args, "--family=absent")...)
	wantText(t, "the error of serve", fmt.Sprint(err), `has no family "absent"`)
}
