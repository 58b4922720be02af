package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
)

// password is that of every login in these tests.
const password = "correct horse battery"

// printed is what a command wrote.
type printed struct{ stdout, stderr string }

// runBeside runs a command in the folder of a serve, so on its configuration and state, and checks the exit status.
func runBeside(t *testing.T, exporter *dlqwatchtest.Exporter, status int, args ...string) printed {
	t.Helper()
	binary, err := dlqwatchtest.Build()
	servers.Check(t, err)
	var stdout, stderr strings.Builder
	command := exec.CommandContext(t.Context(), binary, args...)
	command.Dir, command.Stdout, command.Stderr = exporter.Dir, &stdout, &stderr
	command.Env = append(command.Environ(), "GORACE=atexit_sleep_ms=0", "DLQWATCH_PASSWORD="+password)
	if err := command.Run(); command.ProcessState.ExitCode() != status {
		t.Fatalf("dlqwatch %q: %v, want exit status %d:\n%s%s", args, err, status, &stdout, &stderr)
	}
	return printed{stdout.String(), stderr.String()}
}

// askBeside decodes the JSON output of a command that succeeds.
func askBeside[T any](t *testing.T, exporter *dlqwatchtest.Exporter, args ...string) (answer T) {
	t.Helper()
	servers.Check(t, json.Unmarshal([]byte(runBeside(t, exporter, 0, append(args, "--output=json")...).stdout), &answer))
	return answer
}
