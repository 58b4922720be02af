package web_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/api"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/history"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/serve"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/store"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/kafkatest"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/internal/web"
)

const (
	deploymentConfig = `
name: prod-eu
trace_url: "%s/trace/{trace_id}"
sources:
  main: {kafka: {brokers: [%s]}, poll_interval: 1s}
receivers:
  oncall: {pagerduty: {routing_key: %s, url: "%s"}}
access:
  users:
    ana: {password: ana-password, role: operator, families: [booking]}
    helpdesk: {password: helpdesk-password, role: viewer}
    root: {password: root-password, role: operator}
families:
  booking:
    receiver: oncall
    envelope:
      key: json:booking_id
      id: json:id
      type: json:type
      version: json:version
      replay: {marker: "header:replay", actor: "header:replay-by", reason: "header:replay-why"}
    streams: [{source: main, topic: booking.events, consumers: [booking-projector]}]
    dlqs: [{source: main, topic: booking-dlt, closed_by: [hand, replay], replay_grace: 1s}]
    rules: {dlq-growth: {keep_firing_for: 0s}}
  refunds:
    receiver: oncall
    envelope: {key: "json:booking_id", type: "json:type"}
    dlqs: [{source: main, topic: refunds-dlt, closed_by: hand}]
`
	traceID = "4bf92f3577b34da6a3ce929d0e0e4736"

	timeout     = "SupplierTimeoutException"
	unparseable = "DeserializationException"
)

// deployment is an engine that reads Kafka and pages, with its routes behind a proxy that strips a prefix.
// Browsers reach it by a name, over plain HTTP, and so send no Sec-Fetch-Site, as in many company networks.
type deployment struct {
	t         *testing.T
	kafka     *kgo.Client
	pagerduty *pagerdutytest.Server
	service   *api.Service
	routes    http.Handler
	root      string
	// elsewhere is another site, which has the traces. It answers with the markup in its query.
	elsewhere string

	mu       sync.Mutex
	referers []string
}

func newDeployment(t *testing.T) *deployment {
	t.Helper()
	broker := kafkatest.NewFake(t)
	d := &deployment{t: t, kafka: kafkatest.Connect(t, broker), pagerduty: pagerdutytest.New(t, pagerdutytest.Options{})}
	for _, topic := range []string{"booking.events", "booking-dlt", "refunds-dlt"} {
		servers.Check(t, kafkatest.CreateTopic(t.Context(), d.kafka, topic, 1, nil))
	}
	d.consumeTo(0)
	d.elsewhere = d.listen("elsewhere.test", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><h1>Another site</h1>"+r.URL.Query().Get("markup"))
	})
	ready := make(chan struct{})
	defer close(ready)
	d.root = d.listen("dlqwatch.test", func(w http.ResponseWriter, r *http.Request) {
		<-ready
		http.StripPrefix("/tools/dlq", d.routes).ServeHTTP(w, r)
	}) + "/tools/dlq/"

	text := fmt.Sprintf(deploymentConfig, d.elsewhere, broker.Seeds()[0], pagerdutytest.Key("oncall"), d.pagerduty.URL)
	cfg, err := config.Parse("dlqwatch.yml", []byte(text), sources.Kinds())
	servers.Check(t, err)
	folder, log := t.TempDir(), slog.New(slog.DiscardHandler)
	stored, err := store.Open(folder, log)
	servers.Check(t, err)
	t.Cleanup(stored.Close)
	external, err := url.Parse(d.root)
	servers.Check(t, err)
	e, err := engine.New(cfg, engine.Options{Store: stored, Log: log, Open: config.Source.Open, Links: serve.Links{External: external}})
	servers.Check(t, err)
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { e.Run(ctx) })
	t.Cleanup(func() { stop(); running.Wait() })

	d.service = api.New(e, folder, log)
	d.routes = web.Handler(web.Options{Current: e.Current, API: d.service})
	return d
}

// listen serves on loopback, under a name that only the tests' Chromium knows.
func (d *deployment) listen(name string, handler http.HandlerFunc) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		d.referers = append(d.referers, r.Referer())
		d.mu.Unlock()
		handler(w, r)
	}))
	d.t.Cleanup(server.Close)
	return strings.Replace(server.URL, servers.Loopback, name, 1)
}

// fail writes a letter for each key, as Spring Kafka would, and waits until they are on record.
func (d *deployment) fail(family collectors.Family, class string, keys ...string) {
	d.t.Helper()
	want := len(d.letters(family, collectors.Pending)) + len(keys)
	var records []*kgo.Record
	for i, key := range keys {
		records = append(records, &kgo.Record{
			Topic: string(family) + "-dlt",
			Value: fmt.Appendf(nil, `{"booking_id": %q, "id": "event-%d", "type": "booking.confirmed", "version": 2}`, key, want-len(keys)+i),
			Headers: []kgo.RecordHeader{
				{Key: "kafka_dlt-exception-fqcn", Value: []byte("com.example." + class)},
				{Key: "kafka_dlt-exception-message", Value: []byte("gave up after 3000 ms")},
				{Key: "kafka_dlt-exception-stacktrace", Value: []byte("com.example." + class + ": gave up\n\tat com.example.booking.Supplier.confirm(Supplier.java:41)")},
				{Key: "kafka_dlt-original-topic", Value: []byte("booking.events")},
				{Key: "kafka_dlt-original-consumer-group", Value: []byte("booking-projector")},
				{Key: "traceparent", Value: []byte("00-" + traceID + "-00f067aa0ba902b7-01")},
			},
		})
	}
	servers.Check(d.t, d.kafka.ProduceSync(d.t.Context(), records...).FirstErr())
	servers.Until(d.t, "the letters are recorded", func() bool { return len(d.letters(family, collectors.Pending)) == want })
}

// consumeTo commits for the consumer of the live stream.
func (d *deployment) consumeTo(offset int64) {
	d.t.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: "booking.events", At: offset, LeaderEpoch: -1})
	servers.Check(d.t, kadm.NewClient(d.kafka).CommitAllOffsets(d.t.Context(), "booking-projector", offsets))
}

func (d *deployment) letters(family collectors.Family, state collectors.State) []*history.Letter {
	d.t.Helper()
	query := history.Query{Families: []collectors.Family{family}, Filter: inspect.Filter{States: []collectors.State{state}}}
	page, err := d.service.Letters(d.t.Context(), access.Login{Rights: access.Rights{Role: access.Viewer}}, query, api.MaxPageSize)
	servers.Check(d.t, err)
	return page.Letters
}

// expectKeys checks which letters are in a state.
func (d *deployment) expectKeys(family collectors.Family, state collectors.State, want string) {
	d.t.Helper()
	var keys []string
	for _, letter := range d.letters(family, state) {
		keys = append(keys, letter.Key)
	}
	if got := strings.Join(keys, " "); got != want {
		d.t.Errorf("%s in %s: %q, want %q", state, family, got, want)
	}
}

// logIn gives a browser that remembers a user's password, as after its prompt.
func (d *deployment) logIn(user string) browser {
	d.t.Helper()
	b := inChromium(d.t)
	b.open(strings.Replace(d.root, "//", "//"+user+":"+user+"-password@", 1) + "letters")
	b.open(d.root)
	return b
}

// as sends a request without a browser. The form of a POST is the query of the target.
func (d *deployment) as(user, method, target string) *httptest.ResponseRecorder {
	var body io.Reader
	if method == http.MethodPost {
		var form string
		target, form, _ = strings.Cut(target, "?")
		body = strings.NewReader(form)
	}
	r := httptest.NewRequestWithContext(d.t.Context(), method, target, body)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if user != "" {
		r.SetBasicAuth(user, user+"-password")
	}
	response := httptest.NewRecorder()
	d.routes.ServeHTTP(response, r)
	return response
}
