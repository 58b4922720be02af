package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"dlqwatch/internal/history"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/kafkatest"
	"dlqwatch/internal/testing/servers/natstest"
	"dlqwatch/internal/testing/servers/registrytest"
)

// awaitSameLettersAsHistory waits until serve has recorded the pending bookings under the ids and causes that inspect shows.
func awaitSameLettersAsHistory(t *testing.T, config, folder string) {
	t.Helper()
	letters := inspected(t, config, "booking")
	var listed []string
	for _, l := range letters {
		listed = append(listed, fmt.Sprint(l.LetterID, " ", l.Position, " ", l.Cause, " ", l.Consumer))
	}
	slices.Sort(listed)
	servers.Eventually(t, func() error {
		text, err := dlqwatch(t, config, "history", "booking", "--state=pending", "--output=json", "--storage.path="+folder).Output()
		servers.Check(t, err)
		var stories []history.Letter
		servers.Check(t, json.Unmarshal(text, &stories))
		var recorded []string
		for _, l := range stories {
			recorded = append(recorded, fmt.Sprint(l.LetterID, " ", l.Position, " ", l.Cause, " ", l.Consumer))
		}
		if slices.Sort(recorded); !slices.Equal(recorded, listed) {
			return fmt.Errorf("history has %q, and inspect %q", recorded, listed)
		}
		return nil
	})
	if ofCause := inspected(t, config, "booking", "--cause="+string(letters[0].Cause)); len(ofCause) != 2 || ofCause[0].LetterID == ofCause[1].LetterID {
		t.Errorf("got %+v, want the two letters of the supplier's timeout", ofCause)
	}
}

func startServe(t *testing.T, config string) (serve *dlqwatchtest.Exporter, stateFlag string) {
	t.Helper()
	binary, err := exec.LookPath("dlqwatch")
	servers.Check(t, err)
	serve = dlqwatchtest.New(t, dlqwatchtest.Options{Config: config, Binary: binary})
	return serve, "--storage.path=" + filepath.Join(serve.Dir, "data")
}

// wantOutput runs a command, and looks for a pattern in all that it prints.
func wantOutput(t *testing.T, config, pattern string, args ...string) {
	t.Helper()
	if said, _ := dlqwatch(t, config, args...).CombinedOutput(); !regexp.MustCompile(pattern).Match(said) {
		t.Errorf("%v: want %s in\n%s", args, pattern, said)
	}
}

func filesOf(t *testing.T, folder string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(folder)
	servers.Check(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		if entry.Type() == os.ModeSocket {
			continue
		}
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		servers.Check(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func TestCommandsKnowWhatOnlyServeSawOfATopic(t *testing.T) {
	t.Parallel()
	broker := kafkatest.NewFake(t, kfake.SeedTopics(1, "dlq"))
	client := kafkatest.Connect(t, broker)
	config := configFor(`{poll_interval: 200ms, kafka: {brokers: ["`+broker.Addr+`"]}}`, "",
		"topic: dlq, format: connect, resolved_by: redrive, ignore_before: "+time.Now().Add(-time.Hour).Format(time.RFC3339))
	serve, state := startServe(t, config)
	serve.Await(t, dlqwatchtest.Metrics{"dlq_messages family=booking": 0})

	// Connect gives a letter its event's time, so only a process that saw it come knows that it failed after ignore_before.
	for _, l := range sameLetters[:2] {
		record := &kgo.Record{
			Topic: "dlq", Value: []byte(l.payload()), Timestamp: time.Now().Add(-24 * time.Hour),
			Headers: []kgo.RecordHeader{{Key: "__connect.errors.topic", Value: []byte("bookings")}},
		}
		servers.Check(t, client.ProduceSync(t.Context(), record).FirstErr())
	}
	serve.Await(t, dlqwatchtest.Metrics{"dlq_messages family=booking": 2})
	admin := kadm.NewClient(client)
	servers.Check(t, admin.CommitAllOffsets(t.Context(), "redrive", kadm.Offsets{"dlq": {0: {Topic: "dlq", At: 1, LeaderEpoch: -1}}}))
	serve.Await(t, dlqwatchtest.Metrics{"dlq_messages family=booking": 1})
	serve.Stop()
	_, err := admin.DeleteGroup(t.Context(), "redrive")
	servers.Check(t, err)
	before := filesOf(t, filepath.Join(serve.Dir, "data"))

	wantOutput(t, config, `were left out: 2\..*\n0 pending letters`, "inspect", "booking")
	if listed := inspected(t, config, "booking", state, "--since=30m"); len(listed) != 1 || listed[0].Key != "BK-2" || listed[0].TimeIsOriginal {
		t.Errorf("got %+v, want BK-2 with the time at which serve first saw it", listed)
	}
	wantOutput(t, config, `\nbooking +\w+ +- +- +0 `, "status")

	// A fetch from the start would be one of letters that serve has recorded.
	broker.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		for _, topic := range request.(*kmsg.FetchRequest).Topics {
			if offset := topic.Partitions[0].FetchOffset; offset < 2 {
				t.Errorf("status reads offset %d again", offset)
			}
		}
		return nil, nil, false
	})
	wantOutput(t, config, `\nbooking +error +- +- +1 .* dlq-growth`, "status", state)
	if diff := cmp.Diff(before, filesOf(t, filepath.Join(serve.Dir, "data"))); diff != "" {
		t.Error("the commands have changed the state folder")
	}
}

func TestStatusKnowsOfLostLettersOnlyFromTheStateOfTheSameServer(t *testing.T) {
	t.Parallel()
	server, other := natstest.New(t, natstest.Options{}), natstest.New(t, natstest.Options{})
	js := natstest.Connect(t, server.URL)
	createStream(t, js, "DLQ")
	createStream(t, natstest.Connect(t, other.URL), "DLQ")
	config := configFor(`{poll_interval: 200ms, nats: {url: "`+server.URL+`"}}`, "", "stream: DLQ")
	serve, state := startServe(t, config)
	publish(t, js, "DLQ", sameLetters[1])
	serve.Await(t, dlqwatchtest.Metrics{"dlq_messages family=booking": 1})
	serve.Stop()
	servers.Check(t, js.DeleteStream(t.Context(), "DLQ"))
	createStream(t, js, "DLQ")

	wantOutput(t, config, `\nbooking +ok `, "status")
	wantOutput(t, config, `\nbooking .* dlq-expired`, "status", state)
	wantOutput(t, strings.Replace(config, server.URL, other.URL, 1), `(?s)another address for source main.*\nbooking +ok `, "status", state)
	wantOutput(t, strings.ReplaceAll(config, "main", "spare"), `has nothing of source spare`, "inspect", "booking", state)
	publish(t, js, "DLQ", sameLetters[2])
	wantOutput(t, config, `\A.*\nDLQ +sequence 1 .* BK-3 .*\n1 pending letter`, "inspect", "booking", state)
}

func TestInspectDecodesAndListsALetterOnceForTwoEntries(t *testing.T) {
	t.Parallel()
	broker, registry := kafkatest.NewFake(t, kfake.SeedTopics(1, "dlq")), registrytest.New(t, registrytest.EventSchemas()...)
	event, number := registrytest.Event{Key: "BK-9"}, []byte{0, 0, 0, 200}
	servers.Check(t, kafkatest.Connect(t, broker).ProduceSync(t.Context(),
		&kgo.Record{Topic: "dlq", Key: number, Value: event.Avro()}, &kgo.Record{Topic: "dlq", Value: event.Protobuf()}).FirstErr())
	config := fmt.Sprintf(`
sources: {main: {kafka: {brokers: [%q], schema_registry: {url: %q}}}}
families: {booking: {dlqs: [{source: main, topic: dlq}, {source: main, topic_pattern: "^dl", name: all}]}}`, broker.Addr, registry.URL)

	wantOutput(t, config, `\A.*\n.*"key":"200","key_base64":"AAAAyA==".*"record_key_base64":"AAAAyA==","payload(_base64)?":.*"payload_decoded":\{.*"BK-9".*\n\]`,
		"inspect", "booking", "--key=200", "--payload", "--output=json")
	wantOutput(t, config, `(?s)\{[^\n]*"BK-9".*\{[^\n]*"BK-9".*\n2 pending letters`, "inspect", "booking", "--payload")
	wantOutput(t, config, `\n2 .* BK-9\n`, "inspect", "booking", "--group-by=json:booking_id")
}
