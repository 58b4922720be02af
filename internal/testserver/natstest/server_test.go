package natstest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"dlqwatch/internal/testserver"
	"dlqwatch/internal/testserver/natstest"
)

func TestMain(m *testing.M) { testserver.VerifyMain(m) }

func storeOne(t *testing.T, url string, replicas int) jetstream.Stream {
	js := natstest.Connect(t, url)
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "letters", Replicas: replicas})
	testserver.Check(t, err)
	_, err = js.Publish(t.Context(), "letters", nil)
	testserver.Check(t, err)
	return stream
}

func awaitOne(t *testing.T, stream jetstream.Stream) {
	testserver.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		info, err := stream.Info(ctx)
		if err == nil && info.State.Msgs != 1 {
			return fmt.Errorf("the stream has %d messages, want 1", info.State.Msgs)
		}
		return err
	})
}

func TestEmbeddedServerKeepsItsStore(t *testing.T) {
	server := natstest.New(t, natstest.Options{})
	stream := storeOne(t, server.URL, 1)
	testserver.Check(t, server.Restart())
	awaitOne(t, stream)
}

func TestSystemServerKeepsItsStore(t *testing.T) {
	server := natstest.NewSystem(t, "")
	stream := storeOne(t, server.URL, 1)
	testserver.Check(t, server.Restart())
	awaitOne(t, stream)
}

func TestClusterOutlivesAStreamLeader(t *testing.T) {
	cluster := natstest.NewCluster(t, natstest.Options{})
	stream := storeOne(t, cluster.URL, 3)
	leader := cluster.Node(stream.CachedInfo().Cluster.Leader)
	leader.Stop()
	awaitOne(t, stream)
	testserver.Check(t, leader.Restart())
	testserver.Check(t, cluster.AwaitLeader())
}

func TestConfigTextApplies(t *testing.T) {
	server := natstest.New(t, natstest.Options{Config: "authorization { token: open }"})
	if _, err := nats.Connect(server.URL, nats.Timeout(testserver.Patience)); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("without the token: got %v, want a refusal", err)
	}
	natstest.Connect(t, server.URL, nats.Token("open"))
}
