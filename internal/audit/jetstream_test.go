package audit_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"dlqwatch/internal/audit"
	"dlqwatch/internal/audit/audittest"
	"dlqwatch/internal/config"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/natstest"
)

const day = 24 * time.Hour

type (
	streamConfig   = jetstream.StreamConfig
	consumerConfig = jetstream.ConsumerConfig
)

// account is a JetStream account as its owner sees it.
type account struct {
	t   *testing.T
	url string
	js  jetstream.JetStream
}

func accountAt(t *testing.T, url string, options ...nats.Option) account {
	t.Helper()
	return account{t, url, natstest.Connect(t, url, options...)}
}

func newAccount(t *testing.T) account {
	t.Helper()
	t.Parallel()
	return accountAt(t, natstest.New(t, natstest.Options{}).URL)
}

func (a account) ctx() context.Context {
	ctx, cancel := context.WithTimeout(a.t.Context(), servers.Patience)
	a.t.Cleanup(cancel)
	return ctx
}

func (a account) stream(settings streamConfig, consumers ...consumerConfig) {
	a.t.Helper()
	stream, err := a.js.CreateStream(a.ctx(), settings)
	servers.Check(a.t, err)
	for _, consumer := range consumers {
		_, err := stream.CreateConsumer(a.ctx(), consumer)
		servers.Check(a.t, err)
	}
}

func (a account) publish(subject string, count int) {
	a.t.Helper()
	for range count {
		_, err := a.js.Publish(a.ctx(), subject, []byte("{}"))
		servers.Check(a.t, err)
	}
}

func (a account) config(families string) *config.Config {
	a.t.Helper()
	return audittest.Config(a.t, "sources: {n: {nats: {url: %q}, timeout: 2m}}\nfamilies:\n%s", a.url, families)
}

func (a account) audit(families string) audittest.Findings {
	a.t.Helper()
	return audittest.Run(a.t, a.config(families))
}

func TestWhatCanProveAReplay(t *testing.T) {
	a := newAccount(t)
	a.stream(streamConfig{Name: "KEPT"})
	a.stream(streamConfig{Name: "QUEUE", Retention: jetstream.WorkQueuePolicy})
	a.stream(streamConfig{Name: "DLQ", DenyDelete: true, DenyPurge: true})
	a.audit(`
  listed:
    envelope: {id: "header:id"}
    streams: [{source: n, stream: KEPT, consumers: [c]}, {source: n, stream: QUEUE}]
    dlqs: [{source: n, stream: DLQ, name: whole, closed_by: replay}]
  unlisted:
    envelope: {id: "header:id"}
    streams: [{source: n, stream: KEPT, name: found}]
    dlqs: [{source: n, stream: DLQ, name: lacking, closed_by: replay}]
  manual:
    streams: [{source: n, stream: QUEUE, name: unasked}]
    dlqs: [{source: n, stream: DLQ, name: manual, closed_by: hand}]
`).Expect(t,
		"stream/KEPT replay-provable pass", "stream/QUEUE replay-provable fail | deletes the message", "stream/unasked replay-provable absent",
		"dlq/whole replay-provable pass", "dlq/whole dlq-resolvable pass | replay",
		"dlq/lacking replay-provable fail | `consumers`", "dlq/lacking dlq-resolvable fail | dlqwatch settle",
		"dlq/manual replay-provable absent", "dlq/manual dlq-resolvable pass | people",
	)
}

func TestJetStreamDLQs(t *testing.T) {
	a := newAccount(t)
	a.stream(streamConfig{Name: "GOOD", MaxAge: 30 * day, MaxMsgs: 10, Discard: jetstream.DiscardNew}, consumerConfig{Durable: "redrive"})
	a.publish("GOOD", 8)
	a.stream(streamConfig{Name: "FULL", MaxAge: 29 * day, MaxMsgs: 10, MaxBytes: 1 << 20})
	a.publish("FULL", 9)
	a.stream(streamConfig{Name: "FRAIL", Storage: jetstream.MemoryStorage, Retention: jetstream.InterestPolicy})
	a.stream(streamConfig{Name: "LAST", MaxMsgsPerSubject: 1, AllowRollup: true, AllowMsgTTL: true})
	a.stream(streamConfig{Name: "LOCKED", DenyDelete: true, DenyPurge: true, MaxAge: 7 * 365 * day})
	a.stream(streamConfig{Name: "PURGEABLE", DenyDelete: true})
	a.stream(streamConfig{Name: "QUEUE", DenyDelete: true, DenyPurge: true, Retention: jetstream.WorkQueuePolicy})
	a.audit(`
  domain:
    dlqs:
      - {source: n, stream: GOOD, resolved_by: redrive}
      - {source: n, stream: FULL, resolved_by: nobody}
      - {source: n, stream: FRAIL}
      - {source: n, stream: LAST}
      - {source: n, stream: ABSENT}
  ledger:
    class: compliance
    streams: [{source: n, stream: PURGEABLE}]
    dlqs: [{source: n, stream: LOCKED}, {source: n, stream: QUEUE}]
  personal:
    class: analytical
    max_retention: 29d
    dlqs: [{source: n, stream: GOOD, name: longer}, {source: n, stream: FULL, name: within}, {source: n, stream: LAST, name: endless}]
  muddled: {max_retention: 10d, dlqs: [{source: n, stream: GOOD, name: muddled}]}
`).Expect(t,
		"dlq/GOOD dlq-present pass", "dlq/ABSENT dlq-present fail | does not exist", "dlq/ABSENT limits absent",
		"dlq/GOOD dlq-resolvable pass", "dlq/FULL dlq-resolvable fail | nobody", "dlq/FRAIL dlq-resolvable pass",
		"dlq/LOCKED dlq-resolvable fail", "dlq/QUEUE dlq-resolvable pass",
		"dlq/GOOD dlq-retention pass | found: 30d", "dlq/FULL dlq-retention fail | found: 29d | at least 30d | `max_age` to 720h",
		"dlq/FRAIL dlq-retention pass | for ever", "dlq/LOCKED dlq-retention pass | found: 7y",
		"dlq/longer dlq-retention fail | at most 29d | 696h", "dlq/within dlq-retention pass", "dlq/endless dlq-retention fail | for ever",
		"dlq/muddled dlq-retention fail | no setting meets both",
		"dlq/GOOD dlq-lossy pass", "dlq/FULL dlq-lossy fail | `discard` to new", "dlq/FRAIL dlq-lossy fail | memory | interest",
		"dlq/LAST dlq-lossy fail | the last 1 of each subject | Nats-Rollup | Nats-TTL", "dlq/QUEUE dlq-lossy pass",
		"dlq/GOOD immutable absent", "dlq/LOCKED immutable pass", "dlq/QUEUE immutable fail | acknowledgement",
		"stream/PURGEABLE immutable fail | mend: set `deny_purge`;",
		"dlq/GOOD limits pass | 8 of 10 messages", "dlq/FULL limits fail | 9 of 10 messages (90%)", "dlq/FRAIL limits fail | no maximum size",
		"dlq/GOOD replicas fail | found: 1 replica;", "dlq/GOOD failure-domains absent",
	)
}

func seconds(steps ...time.Duration) []time.Duration {
	for i := range steps {
		steps[i] *= time.Second
	}
	return steps
}

func TestJetStreamConsumers(t *testing.T) {
	for name, start := range map[string]func(*testing.T) string{
		"current": func(t *testing.T) string { return natstest.New(t, natstest.Options{}).URL },
		"2.9":     func(t *testing.T) string { return natstest.SharedSystem(t).URL },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := accountAt(t, start(t))
			t.Cleanup(func() { _ = a.js.DeleteStream(context.WithoutCancel(t.Context()), "ORDERS") })
			a.stream(streamConfig{Name: "ORDERS"},
				consumerConfig{Durable: "good", MaxDeliver: 6, BackOff: seconds(20, 40, 60)},
				consumerConfig{Durable: "default", MaxAckPending: -1},
				consumerConfig{Durable: "seven", MaxDeliver: 7, BackOff: seconds(5, 5)},
				consumerConfig{Durable: "once", MaxDeliver: 1, AckWait: time.Second},
				consumerConfig{Durable: "shrinking", MaxDeliver: 5, BackOff: seconds(5, 60, 30)})
			a.audit(`
  orders:
    streams:
      - source: n
        stream: ORDERS
        consumers:
          - {name: good, processing_time: 20s, dedupe_window: 5m}
          - {name: default, dedupe_window: 1y}
          - {name: seven, processing_time: 6s, dedupe_window: 34s}
          - {name: once, processing_time: 2s}
          - shrinking
          - absent
  saga: {class: saga, streams: [{source: n, stream: ORDERS, name: SAGA}]}
`).Expect(t,
				"consumer/ORDERS/good retry-bounded pass", "consumer/ORDERS/default retry-bounded fail | unlimited",
				"consumer/ORDERS/seven retry-bounded fail | 7 deliveries | `max_deliver` to 6",
				"consumer/ORDERS/good retry-backoff pass | 20s, 40s, 1m", "consumer/ORDERS/default retry-backoff fail | no backoff",
				"consumer/ORDERS/seven retry-backoff fail", "consumer/ORDERS/shrinking retry-backoff fail", "consumer/ORDERS/once retry-backoff pass",
				"consumer/ORDERS/good ack-window pass", "consumer/ORDERS/default ack-window fail | unlimited",
				"consumer/ORDERS/seven ack-window fail | the first `backoff` is 5s", "consumer/ORDERS/once ack-window fail | `ack_wait` is 1s",
				"consumer/ORDERS/good dedupe-window pass | schedule, 5m", "consumer/ORDERS/default dedupe-window fail | no end",
				"consumer/ORDERS/seven dedupe-window fail | 35s", "consumer/ORDERS/once dedupe-window absent",
				"consumer/ORDERS/absent retry-bounded unknown | does not exist",
				"consumer/SAGA/default retry-bounded absent", "consumer/SAGA/default retry-backoff absent", "consumer/SAGA/default ack-window fail",
			)
		})
	}
}

func TestJetStreamOwnersAndExhaustion(t *testing.T) {
	a := newAccount(t)
	owned := map[string]string{"owner": "payments"}
	bounded := func(name string) consumerConfig { return consumerConfig{Durable: name, MaxDeliver: 3} }
	a.stream(streamConfig{Name: "A", Metadata: owned}, bounded("recorded"), bounded("unclaimed"),
		consumerConfig{Durable: "endless", Metadata: owned}, consumerConfig{Durable: "heedless", AckPolicy: jetstream.AckNonePolicy},
		consumerConfig{Name: "passing", InactiveThreshold: time.Hour})
	a.stream(streamConfig{Name: "B"}, bounded("uncaptured"))
	a.stream(streamConfig{Name: "C"}, bounded("republishing"))
	a.stream(streamConfig{Name: "DLQ"})
	a.stream(streamConfig{Name: "ADVISORIES", Subjects: []string{"$JS.EVENT.ADVISORY.CONSUMER.MAX_DELIVERIES.A.*"}})
	a.audit(`
  advised:
    streams: [{source: n, stream: A}, {source: n, stream: B}]
    dlqs:
      - {source: n, stream: ADVISORIES, subject: "$JS.EVENT.ADVISORY.CONSUMER.*.*.recorded", format: advisory}
      - {source: n, stream: ADVISORIES, subject: "$JS.EVENT.ADVISORY.CONSUMER.*.B.*", format: advisory, name: OF-B}
  own: {owner: sales, streams: [{source: n, stream: C}], dlqs: [{source: n, stream: DLQ}]}
`).Expect(t,
		"stream/A owner pass | payments", "stream/B owner fail | metadata", "stream/C owner pass | sales",
		"consumer/A/endless owner pass | payments", "consumer/A/recorded owner fail", "consumer/C/republishing owner pass | sales",
		"consumer/A/passing owner absent",
		"consumer/A/recorded dlq-present pass | ADVISORIES", "consumer/A/unclaimed dlq-present fail | MAX_DELIVERIES.A.unclaimed",
		"consumer/B/uncaptured dlq-present fail", "consumer/C/republishing dlq-present pass | left to the application",
		"consumer/A/endless dlq-present absent", "consumer/A/heedless dlq-present fail | acknowledges nothing",
		"consumer/A/heedless ack-window absent",
	)
}

func TestBucketsAndObjectStores(t *testing.T) {
	a := newAccount(t)
	a.stream(streamConfig{Name: "UNWATCHED"})
	for name, size := range map[string]int64{"open": 0, "bounded": 1 << 20, "named": 0} {
		_, err := a.js.CreateKeyValue(a.ctx(), jetstream.KeyValueConfig{Bucket: name, MaxBytes: size})
		servers.Check(t, err)
	}
	files, err := a.js.CreateObjectStore(a.ctx(), jetstream.ObjectStoreConfig{Bucket: "files", MaxBytes: 100_000})
	servers.Check(t, err)
	_, err = files.PutBytes(a.ctx(), "ticket", make([]byte, 85_000))
	servers.Check(t, err)

	const families = "  a: {streams: [{source: n, stream: KV_named}]}\n"
	a.audit(families).Expect(t,
		"key-value/KV_open limits fail | no maximum size", "key-value/KV_bounded limits pass", "key-value/KV_bounded replicas fail",
		"object-store/OBJ_files limits fail | of 100000 bytes (85%)",
		"stream/KV_named limits fail", "key-value/KV_named limits absent", "stream/UNWATCHED limits absent",
		"source/n advisory-capture pass",
	)
	a.audit(families+"  unassigned: {waive: {limits: of other teams}}").Expect(t, "key-value/KV_open limits waived", "stream/KV_named limits fail")
}

func TestJetStreamReplicas(t *testing.T) {
	t.Parallel()
	cluster := natstest.NewCluster(t, natstest.Options{})
	a := accountAt(t, cluster.URL)
	// A request during an election gets no answer, so none here is waited for long.
	servers.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err := a.js.CreateStream(ctx, streamConfig{Name: "DLQ", Replicas: 3})
		return err
	})
	cfg := audittest.Config(t, "sources: {n: {nats: {url: %q}}}\nfamilies: {a: {dlqs: [{source: n, stream: DLQ}]}}", a.url)
	becomes := func(want string) {
		servers.Eventually(t, func() error { return audittest.Run(t, cfg).Check(want) })
	}
	becomes("dlq/DLQ replicas pass | 3 in sync, writes need 2")
	cluster.Nodes[2].Stop()
	becomes("dlq/DLQ replicas fail | 2 in sync, writes need 2 | back in sync")
}

func TestJetStreamRights(t *testing.T) {
	t.Parallel()
	server := natstest.New(t, natstest.Options{Config: `authorization {users: [
		{user: admin, password: admin}
		{user: watcher, password: watcher, permissions: {publish: ["$JS.API.STREAM.INFO.OPEN"]}}
		{user: lister, password: lister, permissions: {publish: ["$JS.API.STREAM.INFO.OPEN", "$JS.API.CONSUMER.LIST.*"]}}
	]}`})
	a := accountAt(t, server.URL, nats.UserInfo("admin", "admin"))
	a.stream(streamConfig{Name: "OPEN", MaxBytes: 1 << 20}, consumerConfig{Durable: "c", MaxDeliver: 3})
	a.stream(streamConfig{Name: "CLOSED", MaxBytes: 1 << 20})
	a.url = "nats://watcher:watcher@" + server.Addr
	a.audit("  a: {streams: [{source: n, stream: OPEN}], dlqs: [{source: n, stream: CLOSED}, {source: n, stream: OPEN, resolved_by: c}]}").Expect(t,
		"stream/OPEN limits pass", "consumer/OPEN/* retry-bounded unknown | $JS.API.CONSUMER.LIST.OPEN", "dlq/OPEN dlq-resolvable unknown",
		"dlq/CLOSED dlq-present unknown | permission denied", "dlq/CLOSED limits unknown",
		"source/n advisory-capture unknown | $JS.API.STREAM.LIST", "object-store/OBJ_* limits unknown",
	)

	// Another family's advisory DLQ may record the consumer, and is taken on trust only where another process checks it.
	a.url = "nats://lister:lister@" + server.Addr
	cfg := a.config("  a: {streams: [{source: n, stream: OPEN}]}\n  b: {dlqs: [{source: n, stream: CLOSED, format: advisory}]}")
	audittest.Run(t, cfg).Expect(t, "consumer/OPEN/c dlq-present unknown | permission denied")
	shard, err := cfg.Select([]string{"a"})
	servers.Check(t, err)
	audittest.Run(t, shard).Expect(t, "consumer/OPEN/c dlq-present pass | CLOSED")
}

func TestAuditsDoNotEvictLetters(t *testing.T) {
	t.Parallel()
	server := natstest.New(t, natstest.Options{})
	a := accountAt(t, server.URL)
	a.stream(streamConfig{Name: "ORDERS"})
	a.stream(streamConfig{Name: "ALL", Subjects: []string{"$JS.EVENT.ADVISORY.>"}, MaxMsgs: 20})
	requests := func() uint64 { return server.NATS.GlobalAccount().JetStreamUsage().API.Total }
	const families = `  a: {streams: [{source: n, stream: ORDERS}], dlqs: [{source: n, stream: ALL, subject: "$JS.EVENT.ADVISORY.CONSUMER.>", format: advisory}]}`

	var auditor audit.Auditor
	cfg, before := a.config(families), requests()
	for range 3 {
		audittest.Findings(auditor.Run(t.Context(), cfg, slog.New(slog.DiscardHandler))).Expect(t,
			"source/n advisory-capture fail | stream ALL", "dlq/ALL dlq-lossy fail", "stream/ORDERS limits unknown | evict a letter")
	}
	if sent := requests() - before; sent != 1 {
		t.Errorf("three audits sent %d requests, want only the one that finds the stream", sent)
	}
	if auditor.DLQsToRead() != nil {
		t.Error("the letters of a source that requests harm are to be read")
	}

	allowed := audittest.Config(t, "sources: {n: {nats: {url: %q, allow_advisory_capture: true}, timeout: 2m}}\nfamilies:\n%s", a.url, families)
	audittest.Findings(auditor.Run(t.Context(), allowed, slog.New(slog.DiscardHandler))).Expect(t,
		"source/n advisory-capture fail", "stream/ORDERS limits fail")
}
