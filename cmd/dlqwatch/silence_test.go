package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dlqwatch/internal/api"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/natstest"
)

func TestSilenceHoldsARuleBackUntilItIsLifted(t *testing.T) {
	t.Parallel()
	server := natstest.New(t, natstest.Options{})
	js := natstest.Connect(t, server.URL)
	createStream(t, js, "DLQ")
	config := configFor(`{poll_interval: 200ms, nats: {url: "`+server.URL+`"}}`, "", "stream: DLQ") +
		"silences: [{family: booking, rules: [lag-age], until: 2999-01-01T00:00:00Z, by: booking-team}]\n"
	binary, err := exec.LookPath("dlqwatch")
	servers.Check(t, err)
	serve := dlqwatchtest.New(t, dlqwatchtest.Options{Config: config, Binary: binary})
	silence := func(status exitStatus, says string, args ...string) []byte {
		t.Helper()
		var stderr strings.Builder
		command := dlqwatch(t, config, append([]string{"silence", "--storage.path=" + filepath.Join(serve.Dir, "data")}, args...)...)
		command.Stderr = &stderr
		out, _ := command.Output()
		if all := string(out) + stderr.String(); command.ProcessState.ExitCode() != int(status) || !strings.Contains(all, says) || strings.Contains(all, "\x1b") {
			t.Fatalf("silence %q exits with %v, want %d and %q without an escape:\n%s", args, command.ProcessState, status, says, all)
		}
		return out
	}

	silence(unreadable, "--why is missing", "booking")
	silence(unreadable, "say what to silence", "--why=x")
	silence(unreadable, "1h30m", "booking", "--why=x", "--for=1.5h")
	silence(unreadable, "only the id", "booking", "--lift=ABCDEFGH")
	silence(failing, "did you mean `dlq-growth`", "booking", "--why=x", "--rule=dlq-grow")
	silence(failing, "not the id of a silence", "--lift=(file)")
	silence(fine, "Silenced source main (dlq-age,lag-age) until", "--source=main", "--rule=lag-age,dlq-age", "--why=upgrade")

	var set api.Silenced
	servers.Check(t, json.Unmarshal(silence(fine, "this process only", "booking", "--for=2h", "--by=ana", "--why==rebuild\x1b[2J", "-ojson"), &set))
	publish(t, js, "DLQ", sameLetters[1])
	serve.Await(t, dlqwatchtest.Metrics{"rule_firing rule=dlq-growth": 1, "rule_suppressed family=booking rule=dlq-growth": 1})
	silence(fine, "(file)", "--list")
	silence(fine, ",ana,'=rebuild", "booking", "--list", "-ocsv")
	silence(fine, "Lifted the silence of booking (all rules)", "--lift="+set.ID)
	serve.Await(t, dlqwatchtest.Metrics{"rule_suppressed family=booking rule=dlq-growth": 0})
}
