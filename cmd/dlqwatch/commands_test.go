package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"dlqwatch/internal/inspect"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/hooktest"
	"dlqwatch/internal/testing/servers/kafkatest"
	"dlqwatch/internal/testing/servers/natstest"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/internal/testing/servers/pgtest"
	"dlqwatch/internal/testing/servers/slacktest"
	"dlqwatch/internal/testing/servers/webhooktest"
)

func variables(all map[string]string) func(*testscript.Env) error {
	return func(env *testscript.Env) error {
		for name, value := range all {
			env.Setenv(name, value)
		}
		// Here it is about noon, so that "yesterday" does not change during a script.
		env.Setenv("TZ", fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12))
		unused, err := servers.FreeAddr()
		env.Setenv("UNUSED_ADDR", unused)
		return err
	}
}

// dlqwatch prepares the program in a new folder with a configuration.
func dlqwatch(t *testing.T, config string, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), "dlqwatch", args...)
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), "GORACE=atexit_sleep_ms=0", "TERM=xterm", "NO_COLOR=")
	servers.Check(t, os.WriteFile(filepath.Join(command.Dir, "dlqwatch.yml"), []byte(config), 0o600))
	return command
}

// listedLetter has the keys of every kind of store.
type listedLetter struct {
	inspect.Letter
	Partition *int32
	Offset    *int64
	Sequence  uint64
	Row       string
}

func inspected(t *testing.T, config string, args ...string) (letters []listedLetter) {
	t.Helper()
	text, err := dlqwatch(t, config, append([]string{"inspect", "--output=json"}, args...)...).Output()
	servers.Check(t, err)
	servers.Check(t, json.Unmarshal(text, &letters))
	return letters
}

// TestEveryStore runs the same scripts on each kind of store, beside a running serve.
func TestEveryStore(t *testing.T) {
	t.Parallel()
	for name, store := range map[string]struct {
		fill    func(*testing.T) estate
		folders []string
	}{
		"kafka":    {kafkaEstate, []string{"kafka", "dated", "lagging"}},
		"nats":     {func(t *testing.T) estate { return natsEstate(t, natstest.New(t, natstest.Options{}).URL) }, []string{"nats", "lagging"}},
		"nats-2.9": {func(t *testing.T) estate { return natsEstate(t, natstest.NewSystem(t, "").URL) }, nil},
		"advisory": {advisoryEstate, []string{"advisory"}},
		"postgres": {func(t *testing.T) estate { e, _ := postgresEstate(t); return e }, []string{"dated"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := store.fill(t)
			t.Run("settle", func(t *testing.T) { testSettle(t, e) })
			binary, err := exec.LookPath("dlqwatch")
			servers.Check(t, err)
			serve := dlqwatchtest.New(t, dlqwatchtest.Options{Config: e.config, Binary: binary})
			serve.Await(t, dlqwatchtest.Metrics{
				"dlq_messages family=booking":    float64(len(inspected(t, e.config, "booking"))),
				"dlq_messages family=unassigned": float64(len(inspected(t, e.config, "unassigned"))),
			})
			folder := filepath.Join(serve.Dir, "data")
			awaitSameLettersAsHistory(t, e.config, folder)
			setup := variables(map[string]string{
				"STATE":  folder,
				"CONFIG": filepath.Join(serve.Dir, "dlqwatch.yml"), "FLAG": e.flag, "ADDRESS": e.address, "FAMILY": e.discovered,
				"PAGERDUTY_URL": pagerdutytest.New(t, pagerdutytest.Options{}).URL, "KEY": pagerdutytest.Key("newcomer"),
			})
			for _, folder := range append(store.folders, "every") {
				scripts(t, "stores/"+folder, setup)
			}
		})
	}
}

func TestInspectListsALongStreamOnceAndInOrder(t *testing.T) {
	t.Parallel()
	const letters = 5000
	server := natstest.New(t, natstest.Options{})
	js := natstest.Connect(t, server.URL)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "DLQ", AllowDirect: true, Storage: jetstream.MemoryStorage})
	servers.Check(t, err)
	for range letters - 1 {
		servers.Check(t, js.Conn().PublishMsg(&nats.Msg{Subject: "DLQ", Data: []byte(sameLetters[1].payload())}))
	}
	publish(t, js, "DLQ", sameLetters[1])
	listed := inspected(t, configFor(`{nats: {url: "`+server.URL+`"}}`, "", "stream: DLQ"), "booking")
	for i, letter := range listed {
		if letter.Sequence != uint64(i+1) {
			t.Fatalf("letter %d has sequence %d", i+1, letter.Sequence)
		}
	}
	if len(listed) != letters {
		t.Errorf("%d letters, want %d", len(listed), letters)
	}
}

func TestInspectALongTable(t *testing.T) {
	t.Parallel()
	e, db := postgresEstate(t)
	db.Exec(t, `INSERT INTO booking_dlq SELECT n, status, created_at, payload, error_reason FROM booking_dlq, generate_series(7, 3002) n WHERE id = 4`)
	byColumn, err := dlqwatch(t, e.config, "inspect", "booking", "--group-by=column:status", "--output=json").Output()
	if want := `{"value":"PENDING","letters":3000,`; err != nil || !strings.Contains(string(byColumn), want) {
		t.Errorf("got %s and %v, want %s", byColumn, err, want)
	}
	if listed := inspected(t, e.config, "booking"); len(listed) != 3000 {
		t.Errorf("%d letters, want 3000", len(listed))
	}

	command := dlqwatch(t, e.config, "inspect", "booking")
	var complaints strings.Builder
	command.Stderr = &complaints
	pipe, err := command.StdoutPipe()
	servers.Check(t, err)
	servers.Check(t, command.Start())
	_, err = pipe.Read(make([]byte, 1))
	servers.Check(t, err)
	servers.Check(t, pipe.Close())
	if err := command.Wait(); err != nil || complaints.Len() > 0 {
		t.Errorf("a closed pipe gave %v and %q, want a quiet end", err, complaints.String())
	}
}

func TestTables(t *testing.T) {
	t.Parallel()
	server := pgtest.Shared(t)
	db := server.NewDatabase(t)
	db.Exec(t, `
		CREATE SCHEMA app;
		CREATE TABLE app."OrderDeadLetters" ("messageId" text PRIMARY KEY, "failedAt" timestamptz, body bytea, "lastError" text, resolved bool, "eventType" text);
		INSERT INTO app."OrderDeadLetters" VALUES ('m1', now(), '{"orderId": "OR-1"}', 'Boom: x', false, 'placed'), ('m2', NULL, '\xff00', 'Boom: y', NULL, 'placed'),
			('m3', now(), '{}', 'Boom: z', true, 'placed');
		CREATE TABLE river_job (id int8 PRIMARY KEY, state text, finalized_at timestamptz, args jsonb, errors jsonb[], attempt int, kind text);
		INSERT INTO river_job VALUES (1, 'discarded', now(), '{}', ARRAY['{"error": "Gone: away"}'::jsonb], 25, 'mail'), (2, 'completed', now(), '{}', NULL, 1, 'mail');
		CREATE TABLE failed_jobs (id int, state text);
		INSERT INTO failed_jobs VALUES (1, 'parked'), (2, 'Resolved');
		CREATE TABLE customers (id int);
		CREATE TABLE "dlq`+"\n"+`evil: [x] # '""`+"\x1b[2J\u202e"+`" (id int);
		INSERT INTO "dlq`+"\n"+`evil: [x] # '""`+"\x1b[2J\u202e"+`" VALUES (1);`)
	odd := server.NewDatabase(t)
	odd.Exec(t, `CREATE TABLE "dlq_${HOME}" (id int); CREATE TABLE customers (id int)`)
	scripts(t, "tables", variables(map[string]string{
		"DSN": db.DSN, "ODD_DSN": odd.DSN, "EMPTY_DSN": server.NewDatabase(t).DSN, "ADDR": server.Addr, "DATABASE": db.Name,
	}))
}

func TestDiscoverLogsIn(t *testing.T) {
	t.Parallel()
	certs := servers.NewCerts(t)
	broker := kafkatest.NewFake(t, kfake.TLS(certs.ServerTLS(0)), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "watcher", "hunter2"),
		kfake.SeedTopics(1, "orders", "orders.DLT"))
	guarded := natstest.New(t, natstest.Options{Config: `authorization {user: watcher, password: hunter2}`})
	capturing := natstest.New(t, natstest.Options{})
	_, err := natstest.Connect(t, capturing.URL).CreateStream(t.Context(),
		jetstream.StreamConfig{Name: "ALL", Subjects: []string{"$JS.EVENT.ADVISORY.>"}, MaxMsgs: 100})
	servers.Check(t, err)
	scripts(t, "logins", variables(map[string]string{"KAFKA": broker.Addr, "CA": certs.CAFile, "NATS": guarded.Addr, "CAPTURING": capturing.URL}))
}

func pagingConfig(url string) string {
	return fmt.Sprintf(`
sources: {main: {nats: {url: "nats://127.0.0.1:1"}}}
receivers: {oncall: {pagerduty: {url: %q, routing_key: %s}}}
families: {booking-transitions: {receiver: oncall, dlqs: [{source: main, stream: DLQ}]}}`, url, pagerdutytest.Key("good"))
}

func TestTestPage(t *testing.T) {
	t.Parallel()
	pagerDuty := pagerdutytest.New(t, pagerdutytest.Options{})
	pagerDuty.Fail(pagerdutytest.Fault{Status: http.StatusBadRequest, RoutingKey: pagerdutytest.Key("bad")})
	pagerDuty.Fail(pagerdutytest.Fault{Status: http.StatusTooManyRequests, RoutingKey: pagerdutytest.Key("busy")})
	chat, archived, tickets := slacktest.New(t), slacktest.New(t), webhooktest.New(t, webhooktest.Secret)
	archived.Fail(hooktest.Fault{Status: http.StatusGone, Body: "channel_is_archived"})
	t.Cleanup(func() {
		if messages := chat.Messages(); len(messages) != 2 || !strings.Contains(messages[0].Shown(), "TEST") || !strings.Contains(messages[1].Shown(), "TEST") {
			t.Errorf("the channel got %+v, want two messages that are marked as a test", messages)
		}
	})
	scripts(t, "test-page", variables(map[string]string{
		"URL": pagerDuty.URL, "SLACK": chat.URL, "ARCHIVED": archived.URL, "WEBHOOK": tickets.URL, "SECRET": webhooktest.Secret,
	}))
}

func TestAHeldTestPageIsResolvedOnCtrlCEvenIfTheFirstTryFails(t *testing.T) {
	t.Parallel()
	pagerDuty := pagerdutytest.New(t, pagerdutytest.Options{})
	command := dlqwatch(t, pagingConfig(pagerDuty.URL), "test-page", "booking-transitions", "--hold=1h")
	servers.Check(t, command.Start())
	servers.Until(t, "the incident opens", func() bool { return len(pagerDuty.OpenKeys()) == 1 })
	pagerDuty.Fail(pagerdutytest.Fault{Status: http.StatusServiceUnavailable, Times: 1})
	servers.Check(t, command.Process.Signal(os.Interrupt))
	servers.Check(t, command.Wait())
	alerts := pagerDuty.Alerts()
	if len(alerts) != 1 || alerts[0].Open() || alerts[0].First.Payload.Severity != "critical" || !strings.Contains(alerts[0].First.Payload.Summary, "TEST") {
		t.Errorf("got %+v, want one critical test incident, resolved", alerts)
	}
}

func TestATestPageWhoseAnswerIsLostIsNotLeftOpen(t *testing.T) {
	t.Parallel()
	pagerDuty := pagerdutytest.New(t, pagerdutytest.Options{})
	pagerDuty.Fail(pagerdutytest.Fault{Status: http.StatusBadGateway, Ingest: true, Times: 1})
	command := dlqwatch(t, pagingConfig(pagerDuty.URL), "test-page", "booking-transitions")
	said, _ := command.CombinedOutput()
	if alerts := pagerDuty.Alerts(); command.ProcessState.ExitCode() != 2 || len(alerts) != 1 || alerts[0].Open() {
		t.Errorf("%v with %+v, want status 2 and one resolved incident:\n%s", command.ProcessState, alerts, said)
	}
}

func TestATestPostWhoseAnswerIsLostIsResolvedAtAWebhook(t *testing.T) {
	t.Parallel()
	tickets := webhooktest.New(t, "")
	tickets.Fail(hooktest.Fault{Status: http.StatusBadGateway, Ingest: true, Times: 1})
	config := strings.NewReplacer("pagerduty:", "webhook:", ", routing_key: "+pagerdutytest.Key("good"), "").Replace(pagingConfig(tickets.URL))
	said, _ := dlqwatch(t, config, "test-page", "booking-transitions").CombinedOutput()
	if events := tickets.Messages(); len(events) != 2 || events[1].Action != "resolve" {
		t.Errorf("got %+v, want a trigger and its resolve:\n%s", events, said)
	}
}

func TestInspectMergesLongPartitionsByTime(t *testing.T) {
	t.Parallel()
	const letters = 5000
	broker := kafkatest.NewFake(t, kfake.SeedTopics(3, "dlq"))
	client := kafkatest.Connect(t, broker, kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(8<<10), kgo.ProducerBatchCompression(kgo.NoCompression()))
	records := make([]*kgo.Record, letters)
	for i := range records {
		records[i] = &kgo.Record{Topic: "dlq", Partition: int32(i % 7 % 3), Value: []byte(sameLetters[1].payload()), Timestamp: time.Unix(int64(1e9+i), 0)}
	}
	servers.Check(t, client.ProduceSync(t.Context(), records...).FirstErr())
	listed := inspected(t, configFor(`{kafka: {brokers: ["`+broker.Addr+`"]}}`, "", "topic: dlq"), "booking")
	if len(listed) != letters {
		t.Fatalf("%d letters, want %d", len(listed), letters)
	}
	for i, letter := range listed {
		if !letter.Time.Equal(records[i].Timestamp) || *letter.Partition != records[i].Partition || *letter.Offset != records[i].Offset {
			t.Fatalf("letter %d is at %s and of %s", i, letter.Position, letter.Time)
		}
	}
	since := "--since=" + records[letters-10].Timestamp.Format(time.RFC3339)
	if listed := inspected(t, configFor(`{kafka: {brokers: ["`+broker.Addr+`"]}}`, "", "topic: dlq"), "booking", since); len(listed) != 10 {
		t.Errorf("%d letters with %s, want 10", len(listed), since)
	}
}
