package kafkatest_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"go.uber.org/goleak"

	"dlqwatch/internal/testserver"
	"dlqwatch/internal/testserver/kafkatest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestFakeKeepsRecordsAcrossRestart(t *testing.T) {
	keepsRecordsAcrossRestart(t, kafkatest.NewFake(t))
}

func TestFakeNodesKeepTheirPorts(t *testing.T) {
	fake := kafkatest.NewFake(t, kfake.NumBrokers(3))
	before := fake.Seeds()
	testserver.Check(t, fake.Restart())
	if after := fake.Seeds(); len(before) != 3 || !slices.Equal(before, after) {
		t.Errorf("nodes were at %q and then %q, want the same three", before, after)
	}
}

func TestRealBroker(t *testing.T) {
	certs := testserver.NewCerts(t)
	broker := kafkatest.New(t, kafkatest.Options{
		Certs: certs,
		ACLs:  true,
		SCRAM: map[string]string{"reader": "secret"},
		Listeners: []kafkatest.Listener{{
			Name: "SECURE", Protocol: kafkatest.SASLSSL, Proxied: true,
			JAAS: map[string]string{"SCRAM-SHA-512": "org.apache.kafka.common.security.scram.ScramLoginModule required;"},
		}},
	})
	t.Run("a SCRAM user gets in over TLS and has no rights", func(t *testing.T) {
		client := kafkatest.Connect(t, broker, kgo.SeedBrokers(broker.Addrs["SECURE"]), kgo.DialTLSConfig(certs.ClientTLS()),
			kgo.SASL(scram.Auth{User: "reader", Pass: "secret"}.AsSha512Mechanism()))
		if err := kafkatest.CreateTopic(t.Context(), client, "forbidden", 1, nil); !errors.Is(err, kerr.TopicAuthorizationFailed) {
			t.Errorf("got %v, want a refusal", err)
		}
		if broker.Proxies["SECURE"].Traffic().BytesToClient == 0 {
			t.Error("the client went round the proxy")
		}
	})
	t.Run("keeps records across a restart", func(t *testing.T) { keepsRecordsAcrossRestart(t, broker) })
}

func keepsRecordsAcrossRestart(t *testing.T, broker kafkatest.Broker) {
	client := kafkatest.Connect(t, broker)
	testserver.Check(t, kafkatest.CreateTopic(t.Context(), client, "letters", 1, map[string]string{"retention.ms": "-1"}))
	testserver.Check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "letters"}).FirstErr())

	broker.Stop()
	if testserver.Listening(broker.Seeds()[0])(t.Context()) == nil {
		t.Fatal("the stopped broker still listens")
	}
	testserver.Check(t, broker.Restart())

	testserver.Eventually(t, func() error {
		ends, err := kadm.NewClient(client).ListEndOffsets(t.Context(), "letters")
		if end, _ := ends.Lookup("letters", 0); end.Offset != 1 {
			return errors.Join(err, fmt.Errorf("the end is %+v, want offset 1", end))
		}
		return nil
	})
}
