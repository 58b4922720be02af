package config_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/alerts/pagerduty"
	"dlqwatch/collectors"
	"dlqwatch/collectors/jetstream"
	"dlqwatch/collectors/kafka"
	"dlqwatch/collectors/postgres"
	"dlqwatch/collectors/prometheus"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/rules"
)

func loadFile(t *testing.T, name string) *config.Config {
	t.Helper()
	return load(t, string(readFile(t, filepath.Join("testdata/files", name))))
}

func TestTheLeastThatPages(t *testing.T) {
	c := loadFile(t, "least.yml")
	equal(t, "name", c.Name, "default")
	equal(t, "limits", c.Limits, limits.Default())
	equal(t, "source", c.Sources["main"], config.Source{
		Name: "main", Kind: kafka.Kind, PollInterval: 10 * time.Second, Timeout: 10 * time.Second,
		Settings: &kafka.Config{Brokers: []string{"localhost:9092"}},
	})
	equal(t, "receiver", c.Receivers["oncall"].Settings.(*pagerduty.Config), &pagerduty.Config{
		RoutingKey: decode.NewSecret(routingKey), URL: "https://events.pagerduty.com",
		Options: notify.Options{MinSeverity: rules.Error, PageKeys: notify.PlainKeys, PageErrors: notify.NoErrors},
	})
	equal(t, "families", familyNames(c.Families), []collectors.Family{"booking-transitions", "unassigned"})

	booking := c.Family("booking-transitions")
	growth := booking.Rules["dlq-growth"]
	equal(t, "rule", fmt.Sprint(growth.Test(), "; ", growth.Severity, "; ", strings.Join(growth.Receivers, "+")),
		"dlq_arrivals above 0 within 15m, until dlq_messages is 0; critical; oncall")
	equal(t, "grade", fmt.Sprint(booking.Criticality, " ", booking.Class), "maximal domain")
	equal(t, "DLQs", c.Plans()[0].DLQs, []collectors.DLQWatch{
		{Target: collectors.Target{Store: "booking.events-dlt"}, Family: "booking-transitions", Failure: message.CommonFailure()},
	})
}

func TestTheWholeFile(t *testing.T) {
	path := workplace(t)
	c := loadAt(t, path, string(readFile(t, "testdata/files/whole.yml")))
	beside := func(name string) string { return filepath.Join(filepath.Dir(path), name) }

	equal(t, "top", []string{c.Name, c.DashboardURL, secretText(c.Heartbeat.URL)},
		[]string{"prod-eu", "https://grafana.example.com", "https://heartbeat.example.com/dlqwatch"})
	equal(t, "silences", c.Silences, []config.Silence{{
		Families: []collectors.Family{"booking-transitions"}, Rules: []rules.Name{"lag-age"}, Until: time.Date(2027, 1, 31, 6, 0, 0, 0, time.UTC),
		By: "booking-team", Reason: "planned rebuild",
	}})
	main := c.Sources["main"].Settings.(*kafka.Config)
	equal(t, "CA", main.TLS.CAFile, beside("ca.pem"))
	equal(t, "SASL", *main.SASL, kafka.SASL{Mechanism: kafka.ScramSHA512, Username: "dlqwatch", Password: decode.NewSecret(password)})
	equal(t, "NATS", *c.Sources["events"].Settings.(*jetstream.Config), jetstream.Config{URL: decode.NewSecret("nats://nats-1:4222"), CredsFile: beside("dlqwatch.creds")})
	equal(t, "DSN", secretText(c.Sources["orders"].Settings.(*postgres.Config).DSN), "postgres://dlqwatch:"+password+"@localhost/orders")
	equal(t, "routing key", secretText(c.Receivers["oncall"].Settings.(*pagerduty.Config).RoutingKey), routingKey)

	f := c.Family("booking-transitions")
	equal(t, "family", []string{f.Owner, f.Receivers[0], f.RunbookURL, f.Waivers["replicas"]},
		[]string{"booking-team", "oncall", "https://wiki.example.com/booking", "single-node staging"})
	equal(t, "keep_firing_for", f.Rules["dlq-growth"].KeepFiring(), 5*time.Minute)
	equal(t, "the rest of that rule", f.Rules["dlq-growth"].Test(), "dlq_arrivals above 0 within 15m, until dlq_messages is 0")
	equal(t, "lag-age is enabled", f.Rules["lag-age"].IsEnabled(), false)
	equal(t, "own rule", f.Rules["cancellation-wave"].Test(), "cancellations above 500 within 10m")
	equal(t, "kinds", f.Kinds, rules.Kinds{
		"unknown_state_backlog": rules.Level, "support_divergence": rules.Level, "confirmed_failures": rules.Level,
		"cancellations": rules.Count, "recovery_job_age": rules.Unbound,
	})
	equal(t, "declared", f.Streams[0].Declared, map[string]config.Consumer{
		"booking-projector": {Owner: "booking-team", ProcessingTime: 20 * time.Second, DedupeWindow: 24 * time.Hour},
	})
	equal(t, "plans", c.Plans(), wholePlans())
}

func wholePlans() []collectors.Plan {
	const family = "booking-transitions"
	inType := func(pattern string) message.Field {
		return message.Field{{Place: message.InHeader, Name: "ce_type", Pattern: regexp.MustCompile(pattern)}}
	}
	inJSON := func(path string) message.Field {
		return message.Field{{Place: message.InJSON, Name: path, MaxBytes: limits.Default().PayloadBytes}}
	}
	h := message.Headers
	envelope := message.Envelope{
		ID: h("ce_id"), Type: h("ce_type"), Producer: h("ce_source"), Version: inType(`\.v(\d+)$`), Key: inJSON("booking_id"),
		Operation: h("idempotency-key"), Sequence: inJSON("seq"), Time: h("ce_time"),
		Replay: message.ReplayFields{Marker: h("replay-id"), Actor: h("replay-actor"), Reason: h("replay-reason")},
	}
	spring, _ := message.FindFormat("spring")
	common := message.CommonFailure()
	plans := []collectors.Plan{
		{Source: "apps", Queries: []collectors.Query{{Family: family, Signal: "support_divergence", Text: "sum(booking_support_divergence)"}}},
		{
			Source:  "events",
			Streams: []collectors.StreamWatch{{Target: collectors.Target{Store: "BOOKING", Options: jetstream.Options{Subject: "booking.>"}}}},
			DLQs: []collectors.DLQWatch{
				{Target: collectors.Target{Store: "DLQ", Options: jetstream.Options{Subject: "dlq.booking.>"}}, Failure: common},
				{Target: collectors.Target{Store: "ADVISORIES", Options: jetstream.Options{Subject: "$JS.EVENT.ADVISORY.CONSUMER.*.BOOKING.*", Advisory: true}}, Failure: common},
			},
		},
		{
			Source: "main",
			Streams: []collectors.StreamWatch{
				{
					Target:    collectors.Target{Store: "booking.events"},
					Consumers: []collectors.ConsumerWatch{{Name: "booking-projector", Versions: []message.Version{"1", "2"}}},
				},
				{Target: collectors.Target{Pattern: regexp.MustCompile(`^booking\.events-retry`)}, Retry: true, Delay: 10 * time.Minute},
			},
			DLQs: []collectors.DLQWatch{
				{Target: collectors.Target{Store: "booking.events-dlt"}, Failure: spring.Failure, ResolvedBy: "booking-redrive"},
				{
					Target: collectors.Target{Store: "shared-dlq"}, Failure: common, Match: inType(`^booking\.`),
					IgnoreBefore: time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC),
				},
			},
		},
		{
			Source: "orders",
			DLQs: []collectors.DLQWatch{{Target: collectors.Target{Store: "dlq_events", Options: postgres.Table{
				Where: "event_type LIKE 'booking.%'", Pending: "status = 'PENDING'", ID: "id", FailedAt: "created_at", Payload: "payload",
				Reason: "error_reason", RetryCount: "retry_count", RetryAfter: "retry_after", MaxRetries: new(240),
			}}}},
			Queries: []collectors.Query{{
				Family: family, Signal: "unknown_state_backlog", Text: "SELECT count(*) FROM bookings WHERE state = 'unknown_external_state'",
			}},
		},
	}
	for i := range plans {
		plan := &plans[i]
		plan.PollInterval, plan.Timeout, plan.Limits, plan.Unassigned = 10*time.Second, 10*time.Second, limits.Default(), true
		for j := range plan.Streams {
			stream := &plan.Streams[j]
			stream.Family, stream.Envelope = family, &envelope
			if !stream.Retry {
				stream.Matching = collectors.ForCautions
			}
			stream.Signals = []collectors.Match{{Signal: "cancellations", Field: inType(`^booking\.cancelled`)}}
		}
		for j := range plan.DLQs {
			dlq := &plan.DLQs[j]
			dlq.Family, dlq.Envelope, dlq.Followed = family, envelope, true
			dlq.Signals = []collectors.Match{{Signal: "confirmed_failures", Field: inType(`^booking\.confirmed`)}}
		}
	}
	return plans
}

// A reload keeps the sources whose settings and plan are equal.
func TestTwoLoadsAreEqual(t *testing.T) {
	path, text := workplace(t), string(readFile(t, "testdata/files/whole.yml"))
	first, second := loadAt(t, path, text), loadAt(t, path, text)
	if !reflect.DeepEqual(first.Sources, second.Sources) || !reflect.DeepEqual(first.Plans(), second.Plans()) {
		t.Error("two loads of one file differ")
	}
}

func TestIntervalsAndLimits(t *testing.T) {
	c := load(t, `
poll_interval: 1s
limits: {pending_letters: 5_000, label_values: null}
sources:
  quick: {nats: {url: a}}
  slow: {nats: {url: a}, poll_interval: 1m}
  hurried: {nats: {url: a}, timeout: 200ms}
families: {a: {dlqs: {source: quick, stream: A}}}
`)
	for name, want := range map[collectors.SourceName]string{"quick": "1s 5s", "slow": "1m0s 1m0s", "hurried": "1s 200ms"} {
		equal(t, string(name), fmt.Sprint(c.Sources[name].PollInterval, c.Sources[name].Timeout), want)
	}
	want := limits.Default()
	want.PendingLetters = 5000
	equal(t, "limits", c.Plans()[0].Limits, want)
}

func TestConnectionDefaults(t *testing.T) {
	c := load(t, `
sources:
  msk: {kafka: {brokers: a, sasl: {mechanism: AWS_MSK_IAM}}}
  kerberos: {kafka: {brokers: a, tls: false, sasl: {mechanism: gssapi, username: dlqwatch@EXAMPLE.COM, password: x}}}
  cluster: {nats: {url: [a, "tls://b:4222"], inbox_prefix: _MINE., tls: }}
  apps:
    prometheus:
      url: http://a
      http_config:
        http_headers: {X-Scope-OrgID: {values: prod}}
        proxy_url: http://proxy:3128
        tls_config: {min_version: tls13}
        oauth2: {client_id: a, client_secret: b, token_url: "http://a", claims: {team: a}}
receivers:
  eu: {pagerduty: {routing_key: "${PAGERDUTY_KEY}", url: "https://events.eu.pagerduty.com/v2/enqueue/"}}
families: {a: {dlqs: {source: msk, topic: a}}}
`)
	kerberos, cluster, apps := c.Sources["kerberos"].Settings.(*kafka.Config), c.Sources["cluster"].Settings.(*jetstream.Config), c.Sources["apps"].Settings.(*prometheus.Config).HTTP
	equal(t, "TLS is on", []bool{c.Sources["msk"].Settings.(*kafka.Config).TLS != nil, kerberos.TLS != nil, cluster.TLS != nil}, []bool{true, false, true})
	equal(t, "Kerberos", *kerberos.SASL, kafka.SASL{
		Mechanism: kafka.GSSAPI, Username: "dlqwatch", Realm: "EXAMPLE.COM", Password: decode.NewSecret("x"),
		ServiceName: "kafka", KerberosConfigFile: "/etc/krb5.conf",
	})
	equal(t, "NATS", []string{secretText(cluster.URL), cluster.InboxPrefix}, []string{"a,tls://b:4222", "_MINE"})
	equal(t, "HTTP", fmt.Sprintln(apps.HTTPHeaders.Headers["X-Scope-OrgID"].Values, apps.ProxyURL, apps.TLSConfig.MinVersion.String(), apps.FollowRedirects, apps.OAuth2.Claims),
		"[prod] http://proxy:3128 TLS13 true map[team:a]\n")
	_, err := apps.Client()
	servers.Check(t, err)
	equal(t, "PagerDuty", c.Receivers["eu"].Settings.(*pagerduty.Config).URL, "https://events.eu.pagerduty.com")
}

func TestVariablesAreOnlyText(t *testing.T) {
	t.Setenv("TRICKY", "a: [b\n#${PASSWORD}")
	c := load(t, threeSources+`families: {a: {owner: "$PASSWORD $$ ${TRICKY}${EMPTY}!", dlqs: {source: main, topic: a}}}`)
	equal(t, "owner", c.Family("a").Owner, "$PASSWORD $$ a: [b\n#${PASSWORD}!")
}

func TestARotatedSecretIsPickedUp(t *testing.T) {
	path := workplace(t)
	c := loadAt(t, path, string(readFile(t, "testdata/files/whole.yml")))
	writeFile(t, filepath.Join(filepath.Dir(path), "kafka.secret"), "rotated\n")
	equal(t, "password", secretText(c.Sources["main"].Settings.(*kafka.Config).SASL.Password), "rotated")
}

func TestSecretsNeverPrint(t *testing.T) {
	c := load(t, `
heartbeat_url: https://heartbeat.example.com/hunter2
heartbeat_http_config: {authorization: {credentials: hunter2}}
sources:
  main: {kafka: {brokers: a, sasl: {mechanism: oauthbearer, token_url: "http://a", client_id: a, client_secret: hunter2}}}
  events: {nats: {url: "nats://a:hunter2@localhost", token: hunter2}}
  orders: {postgres: {dsn: "${ORDERS_DSN}", password: hunter2}}
  apps: {prometheus: {url: "http://a", http_config: {basic_auth: {username: a, password: hunter2}}}}
receivers: {oncall: {pagerduty: {routing_key: "${PAGERDUTY_KEY}"}}}
families: {a: {dlqs: {source: main, topic: a}}}
`)
	var printed strings.Builder
	for _, value := range []any{
		c, c.Heartbeat, c.Receivers, c.Receivers["oncall"].Settings, c.Plans(), c.Sources["main"].Settings.(*kafka.Config).SASL, c.Sources["events"].Settings.(*jetstream.Config), c.Sources["orders"].Settings.(*postgres.Config),
		c.Sources["apps"].Settings.(*prometheus.Config),
		struct{ private decode.Secret }{c.Heartbeat.URL},
	} {
		fmt.Fprintf(&printed, "%v %+[1]v %#[1]v", value)
		slog.New(slog.NewTextHandler(&printed, nil)).Info("text", "value", value)
		slog.New(slog.NewJSONHandler(&printed, nil)).Info("JSON", "value", value)
	}
	servers.Check(t, json.NewEncoder(&printed).Encode(c.Sources))
	if text := printed.String(); strings.Contains(text, password) || !strings.Contains(text, "<secret>") {
		t.Errorf("printed %s", text)
	}
}
