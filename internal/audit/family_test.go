package audit_test

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"dlqwatch/internal/audit"
	"dlqwatch/internal/audit/audittest"
	"dlqwatch/internal/config"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/testing/servers"
)

func TestMain(m *testing.M) { servers.VerifyMain(m) }

// offline configures families on sources that are all down.
func offline(t *testing.T, families string) *config.Config {
	t.Helper()
	closed, err := servers.FreeAddr()
	servers.Check(t, err)
	return audittest.Config(t, `
sources:
  kafka: {kafka: {brokers: ["%[1]s"]}}
  nats: {nats: {url: "nats://watcher:hunter2@%[1]s"}}
  sql: {postgres: {dsn: "postgres://watcher:hunter2@%[1]s/orders"}}
receivers:
  oncall: {pagerduty: {routing_key: "0123456789abcdef0123456789abcdef"}}
  grave: {pagerduty: {routing_key: "0123456789abcdef0123456789abcdef", min_severity: critical}}
  chat: {slack: {url: "https://example.com/hook"}}
families:
%[2]s`, closed, families)
}

func TestChecksOfTheConfiguration(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		families string
		want     []string
	}{
		"a bare family": {
			`  booking-transitions: {streams: [{source: kafka, topic: events}]}`,
			[]string{
				"family/booking-transitions owner fail", "stream/events owner fail",
				"family/booking-transitions receiver fail | no receiver",
				"family/booking-transitions dlq-present fail | 0 DLQs",
				"show/dlq-count coverage fail | add `dlqs`",
				"show/lag-by-state-event-type coverage fail | add `envelope.type`",
				"signal/support_divergence coverage fail | `signals.support_divergence`",
				"rule/dlq-growth coverage gap | add `dlqs`", "rule/lag-age coverage absent", "rule/support-divergence coverage absent",
				"family/unassigned owner absent",
			},
		},
		"a whole one": {
			`  booking-transitions:
    owner: bookers
    receiver: oncall
    envelope: {type: "header:type", key: key}
    streams: [{source: kafka, topic: events, owner: producers}]
    dlqs: [{source: kafka, topic: dead, resolved_by: redrive}]
    signals: {confirmed_failures: {dead_letters: "header:type"}}
    rules: {version-mismatch: {enabled: false}}`,
			[]string{
				"family/booking-transitions owner pass | bookers", "stream/events owner pass | producers",
				"family/booking-transitions receiver pass | oncall", "family/booking-transitions dlq-present pass",
				"show/dlq-count coverage pass", "show/booking-ids-in-every-incident coverage pass", "signal/confirmed_failures coverage pass",
				"dlq/dead dlq-resolvable pass | redrive", "rule/version-mismatch coverage absent",
			},
		},
		"a receiver that no rule reaches": {
			`  money: {criticality: maximal, receiver: grave, streams: [{source: kafka, topic: events}]}`,
			[]string{"family/money receiver fail | `min_severity` of grave"},
		},
		"a chat is no pager": {
			`  money: {criticality: maximal, receiver: [chat, grave], streams: [{source: kafka, topic: events}]}`,
			[]string{"family/money receiver fail | only posts to chat"},
		},
		"a rule with its own receiver": {
			`  money: {criticality: maximal, dlqs: [{source: kafka, topic: dead}], rules: {dlq-growth: {receiver: grave}}}`,
			[]string{"family/money receiver pass | grave", "dlq/dead dlq-resolvable fail | only logs is no resolver"},
		},
		"a lesser family needs no receiver": {
			`  usage: {dlqs: [{source: kafka, topic: dead}]}`, []string{"family/usage receiver absent"},
		},
		"tables": {
			`  jobs: {dlqs: [{source: sql, table: open}, {source: sql, table: bounded, max_retries: 240}, {source: sql, format: river}]}`,
			[]string{
				"dlq/open retry-bounded fail", "dlq/bounded retry-bounded pass | 240", "dlq/river_job retry-bounded pass",
				"dlq/open dlq-resolvable pass",
			},
		},
		"waivers": {
			`  jobs:
    waive: {owner: "being\e[31m founded", replicas: staging, dlq-present: moot}
    dlqs: [{source: kafka, topic: dead}]`,
			[]string{
				"family/jobs owner waived | found: no owner | waiver: being [31m founded", "dlq/dead replicas waived | staging",
				"family/jobs dlq-present pass", "dlq/dead dlq-resolvable fail",
			},
		},
		"the retry schedule of a Kafka consumer": {
			`  a:
    streams:
      - {source: kafka, topic: a, consumers: [{name: long, dedupe_window: 70m}, {name: short, dedupe_window: 69m}, silent]}
      - {source: kafka, topic: a-retry-1, role: retry, delay: 10m}
      - {source: kafka, topic: a-retry-2, role: retry, delay: 1h}
  b: {streams: [{source: kafka, topic: b, consumers: [{name: c, dedupe_window: 1d}]}]}
  c:
    streams:
      - {source: kafka, topic: c, consumers: [{name: c, dedupe_window: 1d}]}
      - {source: kafka, topic_pattern: ^c-retry, role: retry, delay: 10m}`,
			[]string{
				"consumer/a/long dedupe-window pass", "consumer/a/short dedupe-window fail | found: 1h9m | 1h10m",
				"consumer/a/silent dedupe-window absent", "consumer/b/c dedupe-window unknown | in the client",
				"consumer/c/c dedupe-window unknown | refused",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			audittest.Run(t, offline(t, test.families)).Expect(t, test.want...)
		})
	}
}

func TestWhatIsDownIsUnknown(t *testing.T) {
	t.Parallel()
	all := audittest.Run(t, offline(t, `
  ledger:
    class: audit
    dlqs: [{source: kafka, topic_pattern: "-dlt$"}, {source: nats, stream: DLQ}, {source: sql, table: dead}]
  orders:
    streams:
      - {source: nats, stream: LISTED, consumers: [{name: c, dedupe_window: 1h}]}
      - {source: nats, stream: FOUND}`))
	for resource, checks := range map[string]string{
		"dlq/-dlt$":         "dlq-present dlq-retention dlq-lossy immutable replicas failure-domains",
		"dlq/DLQ":           "dlq-present dlq-resolvable dlq-retention dlq-lossy immutable limits replicas",
		"dlq/dead":          "dlq-present dlq-retention dlq-lossy immutable table-index",
		"stream/LISTED":     "owner limits replicas",
		"consumer/LISTED/c": "owner dlq-present retry-bounded retry-backoff ack-window dedupe-window",
		"consumer/FOUND/*":  "owner dlq-present retry-bounded retry-backoff ack-window",
		"key-value/KV_*":    "limits replicas",
	} {
		for check := range strings.FieldsSeq(checks) {
			all.Expect(t, resource+" "+check+" unknown | refused")
		}
	}
	for _, f := range all {
		fromConfiguration := f.Source == "" || f.Resource == "dlq/dead" && f.Check == "dlq-resolvable"
		if f.Result == snapshot.Pass && !fromConfiguration || strings.Contains(f.Found, "hunter2") {
			t.Errorf("with every source down: %+v", f)
		}
	}
	sorted := slices.Clone(all)
	slices.Reverse(sorted)
	if audit.Sort(sorted); !slices.Equal(sorted, all) {
		t.Error("the findings are not in one fixed order")
	}
}

func TestASilentServerIsUnknownByTheDeadline(t *testing.T) {
	t.Parallel()
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", servers.Addr(0))
	servers.Check(t, err)
	defer silent.Close()
	audittest.Run(t, audittest.Config(t, `
sources:
  kafka: {kafka: {brokers: ["%[1]s"]}, timeout: 200ms}
  nats: {nats: {url: "nats://%[1]s"}, timeout: 200ms}
  sql: {postgres: {dsn: "postgres://watcher@%[1]s/orders"}, timeout: 200ms}
families:
  a: {dlqs: [{source: kafka, topic: topic}, {source: nats, stream: STREAM}, {source: sql, table: letters}]}`, silent.Addr())).Expect(t,
		"dlq/topic dlq-lossy unknown | in time", "dlq/STREAM dlq-lossy unknown | cannot connect", "dlq/letters dlq-lossy unknown | in time")
}

func TestTheManualListsEveryCheck(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/audit.md")
	servers.Check(t, err)
	for _, check := range config.Checks() {
		if !strings.Contains(string(manual), "\n| `"+string(check)+"` |") {
			t.Errorf("docs/reference/audit.md has no row for %s", check)
		}
	}
}
