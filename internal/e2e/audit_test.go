package e2e

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"dlqwatch/internal/testserver"
	"dlqwatch/internal/testserver/dlqwatchtest"
	"dlqwatch/internal/testserver/natstest"
)

func TestPolicyViolationsAreExportedUntilMended(t *testing.T) {
	t.Parallel()
	server := natstest.New(t, natstest.Options{})
	js := natstest.Connect(t, server.URL)
	settings := jetstream.StreamConfig{Name: "DLQ", Subjects: []string{"dlq.>"}, Discard: jetstream.DiscardNew}
	_, err := js.CreateStream(t.Context(), settings)
	testserver.Check(t, err)
	configuration := fmt.Sprintf(`
sources: {events: {nats: {url: %q}, timeout: 1m}}
families:
  booking: {owner: bookers, waive: {replicas: one node}, dlqs: [{source: events, stream: DLQ, subject: dlq.booking}]}`, server.URL)
	exporter := dlqwatchtest.New(t, dlqwatchtest.Options{Config: configuration})
	exporter.Await(t, dlqwatchtest.Metrics{"policy_violation": 1, "policy_violation family=booking source=events resource=dlq/DLQ check=limits": 1})

	_, err = js.Publish(t.Context(), "dlq.stray", []byte("{}"))
	testserver.Check(t, err)
	exporter.Await(t, dlqwatchtest.Metrics{"policy_violation": 2, "policy_violation family=unassigned check=unassigned": 1})

	settings.MaxBytes = 1 << 20
	_, err = js.UpdateStream(t.Context(), settings)
	testserver.Check(t, err)
	testserver.Check(t, exporter.Reload(t.Context(), configuration))
	exporter.Await(t, dlqwatchtest.Metrics{"policy_violation": 1, "policy_violation check=unassigned": 1})
}
