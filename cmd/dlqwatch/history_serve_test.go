package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dlqwatch/internal/history"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/natstest"
)

func TestHistoryTellsTheStoryOfABookingThatServeWatched(t *testing.T) {
	t.Parallel()
	server := natstest.New(t, natstest.Options{})
	js := natstest.Connect(t, server.URL)
	createStream(t, js, "DLQ")
	config := configFor(`{poll_interval: 200ms, nats: {url: "`+server.URL+`"}}`, "", "stream: DLQ")
	binary, err := exec.LookPath("dlqwatch")
	servers.Check(t, err)
	serve := dlqwatchtest.New(t, dlqwatchtest.Options{Config: config, Binary: binary, Args: []string{"--web.enable-lifecycle"}})
	folder := filepath.Join(serve.Dir, "data")
	awaitStory := func(key string, want ...string) {
		t.Helper()
		servers.Eventually(t, func() error {
			text, err := dlqwatch(t, config, "history", "booking", "--key="+key, "--output=json", "--storage.path="+folder).Output()
			servers.Check(t, err)
			var letters []history.Letter
			servers.Check(t, json.Unmarshal(text, &letters))
			var got []string
			for _, l := range letters {
				got = append(got, strings.TrimSpace(fmt.Sprint(l.Key[:4], " ", l.Position, " ", l.Type, " ", l.State, " ", l.How)))
			}
			if strings.Join(got, "\n") != strings.Join(want, "\n") {
				return fmt.Errorf("the history of %s is %q, want %q", key, got, want)
			}
			return nil
		})
	}

	publish(t, js, "DLQ", sameLetters[1])
	publish(t, js, "DLQ", sameLetters[3])
	awaitStory("BK-2", "BK-2 sequence 1 booking.confirmed pending", "BK-2 sequence 2 booking.cancelled pending")
	stream, err := js.Stream(t.Context(), "DLQ")
	servers.Check(t, err)
	servers.Check(t, stream.DeleteMsg(t.Context(), 1))
	awaitStory("BK-2", "BK-2 sequence 1 booking.confirmed handled deleted", "BK-2 sequence 2 booking.cancelled pending")

	servers.Check(t, serve.Reload(t.Context(), config+"history: {keys: hash}\n"))
	publish(t, js, "DLQ", sameLetters[2])
	awaitStory("BK-3", "sha2 sequence 3 booking.cancelled pending")
	hashed := []string{"sha2 sequence 1 booking.confirmed handled deleted", "sha2 sequence 2 booking.cancelled pending"}
	awaitStory("BK-2", hashed...)

	wantExit(t, 0, `is complete since\.\n$`, "history", "booking", "unassigned", "--key=BK-9", "--storage.path="+folder, "--config.file="+filepath.Join(serve.Dir, "dlqwatch.yml"))
	serve.Stop()
	wantExit(t, 0, `there may have been one\.\nnote: serve has not watched since`, "history", "--key=BK-9", "--storage.path="+folder)
	awaitStory("BK-2", hashed...)
	content, err := os.ReadFile(filepath.Join(folder, "ledger.db"))
	servers.Check(t, err)
	for _, text := range []string{"BK-2", "BK-3", "4111-secret"} {
		if bytes.Contains(content, []byte(text)) {
			t.Errorf("the file holds %s", text)
		}
	}
}
