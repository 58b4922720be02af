package discover

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/collectors/discovery"
	"dlqwatch/collectors/jetstream"
	"dlqwatch/collectors/kafka"
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
)

// listed is a source of names. The real servers are in the command's scripts.
type listed struct {
	stores   []collectors.FoundStore
	messages map[string]*message.Message
}

func (l listed) List(ctx context.Context) (collectors.Estate, error) { return l.Discover(ctx) }

func (l listed) Discover(context.Context) (collectors.Estate, error) {
	return collectors.Estate{Stores: l.stores}, nil
}

func (l listed) Sample(_ context.Context, wanted collectors.Sample) ([]*message.Message, error) {
	if m := l.messages[wanted.Store]; m != nil && (jetstream.Options{Subject: wanted.Part}).Takes(m.Subject) {
		return []*message.Message{m}, nil
	}
	return nil, nil
}

type subjectList []string

func (s subjectList) Names() []string { return s }

// propose takes stores as `NAME[=SUBJECT,...][<CONSUMER]`, with spaces between.
func propose(t *testing.T, kind *descriptor.Kind, stores string, messages map[string]*message.Message) string {
	t.Helper()
	source := listed{messages: messages}
	for text := range strings.FieldsSeq(stores) {
		text, consumer, _ := strings.Cut(text, "<")
		name, subjects, _ := strings.Cut(text, "=")
		source.stores = append(source.stores, collectors.FoundStore{
			Name: name, Details: subjectList(strings.Fields(strings.ReplaceAll(subjects, ",", " "))), Consumers: strings.Fields(consumer),
		})
	}
	s := kind.NewSurvey(func(string) {})
	servers.Check(t, s.Look(t.Context(), source))
	address := map[*descriptor.Kind]discovery.Setting{kafka.Kind: discovery.List("brokers", []string{"localhost:9092"}), jetstream.Kind: discovery.Text("url", "localhost")}
	result, err := conclude(Request{
		Sources: []Source{{kind, []discovery.Setting{address[kind]}}}, PagerDuty: []discovery.Setting{discovery.Text("routing_key", strings.Repeat("0", 32))},
	}, []*discovery.Survey{s})
	servers.Check(t, err)
	return result.Text
}

func outline(t *testing.T, text string) string {
	t.Helper()
	loaded, err := config.Parse("dlqwatch.yml", []byte(text), sources.Kinds())
	servers.Check(t, err)
	var families []string
	for _, f := range loaded.Families {
		parts := []string{string(f.Name) + ":"}
		for _, s := range f.Streams {
			parts = append(parts, s.Store, s.Scope())
			if s.Retry {
				parts = append(parts, fmt.Sprint("after ", s.Delay))
			}
		}
		parts = append(parts, "->")
		for _, d := range f.DLQs {
			parts = append(parts, d.Store, d.Scope(), d.ResolvedBy)
		}
		if f.Name != collectors.Unassigned {
			families = append(families, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
		}
	}
	return strings.Join(families, "; ")
}

func withHeaders(pairs ...string) *message.Message {
	m := &message.Message{}
	for i := 0; i < len(pairs); i += 2 {
		m.Headers = append(m.Headers, message.Named{Name: pairs[i], Value: []byte(pairs[i+1])})
	}
	return m
}

func TestTopicsArePairedByTheUsualConventions(t *testing.T) {
	messages := map[string]*message.Message{"sink-failures": withHeaders("__connect.errors.topic", "orders")}
	for topics, want := range map[string]string{
		"orders orders.DLT orders-dlt":                     "orders: orders -> orders-dlt orders.DLT",
		"Orders OrdersDLQ":                                 "orders: Orders -> OrdersDLQ",
		"orders orders.eu orders.eu.billing.dlq":           "orders-eu: orders.eu -> orders.eu.billing.dlq",
		"orders dead-letter-topic-orders":                  "orders: orders -> dead-letter-topic-orders",
		"orders error.orders.billing":                      "orders: orders -> error.orders.billing",
		"orders sink-failures":                             "orders: orders -> sink-failures",
		"orders<connect-s3 dlq-s3":                         "orders: orders -> dlq-s3",
		"a a-retry-0 a_retry_60000 a.retry.5m a-dlt":       "a: a a-retry-0 after 0s a.retry.5m after 5m0s a_retry_60000 after 1m0s -> a-dlt",
		"a-dlq<logger b-dlq<b-replayer":                    "a: -> a-dlq; b: -> b-dlq b-replayer",
		"dlq unassigned-dlq":                               "dead-letters: -> dlq; unassigned-2: -> unassigned-dlq",
		"payment payment.failed deadline orders<projector": "orders: orders ->",
		"": "",
	} {
		if got := outline(t, propose(t, kafka.Kind, topics, messages)); got != want {
			t.Errorf("%s gave %q, want %q", topics, got, want)
		}
	}
}

func TestStreamsArePairedByNameAndSubject(t *testing.T) {
	messages := map[string]*message.Message{"DEAD": {Subject: "dlq.b.1"}}
	for streams, want := range map[string]string{
		"ORDERS=orders.> ORDERS_DLQ=x.>":                     "orders: ORDERS -> ORDERS_DLQ",
		"ORDERS=orders.new.>,orders.dlq.>":                   "orders: ORDERS orders.new.> -> ORDERS orders.dlq.>",
		"ORDERS=o.>,dlq.o.a,dlq.o.b":                         "orders: ORDERS o.> -> ORDERS dlq.o.a ORDERS dlq.o.b",
		"X=a.> Y=b.> DLQ=dlq.a.>,dlq.b.>":                    "x: X -> DLQ dlq.a.>; y: Y -> DLQ dlq.b.>",
		"X=a.> Y=b.> DEAD=dlq.>":                             "y: Y -> DEAD dlq.b.>",
		"X=a.> DLQ=dlq.>":                                    "dead-letters: -> DLQ",
		"X=a.><c ADV=$JS.EVENT.ADVISORY.>":                   "x: X -> ADV $JS.EVENT.ADVISORY.CONSUMER.*.X.*",
		"X=a.> ADV=$JS.EVENT.ADVISORY.STREAM.>":              "",
		"X=a.> ADV=$JS.EVENT.ADVISORY.CONSUMER.>":            "adv: -> ADV",
		"X=a.><c DEAD=$JS.EVENT.ADVISORY.CONSUMER.>,dlq.*.>": "dead-letters: -> DEAD dlq.*.>; x: X -> DEAD $JS.EVENT.ADVISORY.CONSUMER.*.X.*",
		"Y=b.> DEAD=$JS.EVENT.ADVISORY.CONSUMER.>,dlq.*.>":   "dead: -> DEAD $JS.EVENT.ADVISORY.CONSUMER.>; y: Y -> DEAD dlq.b.>",
		"X=a.><${HOME}-redrive X_DLQ=d<${HOME}-redrive":      "x: X -> X_DLQ",
	} {
		if got := outline(t, propose(t, jetstream.Kind, streams, messages)); got != want {
			t.Errorf("%s gave %q, want %q", streams, got, want)
		}
	}
}

func TestTheProposedEnvelopeReadsItsSampleAndQuotesNothingOfIt(t *testing.T) {
	binary := withHeaders("ce_specversion", "1.0", "ce_type", "placed.v2", "BK-1.event_id", "x")
	binary.Value = []byte(`{"orderId": "BK-1", "BK-1": 1, "BK-1.schema_version": 9}`)
	plain := withHeaders("X-Event-Type", "placed.v2", "schema-version", "2")
	plain.Key = []byte("BK-1")
	for name, m := range map[string]*message.Message{
		"binary": binary, "plain": plain,
		"structured": {Value: []byte(`{"specversion": "1.0", "type": "placed.v2", "data": {"order_id": "BK-1"}}`)},
		"nested":     {Value: []byte(`{"metadata": {"eventType": "placed.v2", "eventVersion": 2}, "payload": {"order_id": "BK-1"}}`)},
	} {
		text := propose(t, kafka.Kind, "orders-dlq", map[string]*message.Message{"orders-dlq": m})
		loaded, err := config.Parse("dlqwatch.yml", []byte(text), sources.Kinds())
		servers.Check(t, err)
		fields := loaded.Family("orders").DLQs[0].Envelope.Read(m)
		got := []string{string(fields.Key), string(fields.Type), string(fields.Version)}
		if diff := cmp.Diff([]string{"BK-1", "placed.v2", "2"}, got); diff != "" || strings.Contains(text, "BK-1") {
			t.Errorf("%s: %s\n%s", name, diff, text)
		}
	}
}

func TestANameSuggestsItsPreset(t *testing.T) {
	if text := propose(t, kafka.Kind, "bookings-dlq", nil); !strings.Contains(text, "preset: booking-transitions") {
		t.Errorf("want the preset booking-transitions in\n%s", text)
	}
}
