package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/kafkatest"
	"dlqwatch/internal/testing/servers/natstest"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/internal/testing/servers/pgtest"
	"dlqwatch/internal/testing/servers/slacktest"
)

// adopting is a configuration of nothing but a source, a receiver and `adopt`.
func (p pager) adopting(source string) string {
	return strings.TrimSuffix(p.config("main: "+source, ""), "families:\n") + "adopt: [{source: main}]\n"
}

// wantOpenedFirst checks that one incident had been opened when another was resolved.
func (p pager) wantOpenedFirst(opened, resolved string) {
	p.t.Helper()
	at := func(effect pagerdutytest.Effect, key string) int {
		return slices.IndexFunc(p.Events(), func(e pagerdutytest.Event) bool { return e.Effect == effect && e.DedupKey == key })
	}
	if first, second := at(pagerdutytest.Opened, opened), at(pagerdutytest.Resolved, resolved); first < 0 || second < first {
		p.t.Errorf("%s was opened by event %d, and %s resolved by event %d", opened, first, resolved, second)
	}
}

func TestANewTopicPagesAndThenMovesToItsTeam(t *testing.T) {
	t.Parallel()
	const topic = "cars.rentals.DLT"
	broker, pd, chat := sharedKafka(t), newPager(t), slacktest.New(t)
	client := kafkatest.Connect(t, broker)
	// Other tests have DLQs on this broker.
	config := fmt.Sprintf(`sources:
  main: {kafka: {brokers: [%q]}, poll_interval: 1s, %s}
receivers:
  oncall: {pagerduty: {routing_key: %s, url: %q}}
  chat: {slack: {url: %q}}
adopt: [{source: main, exclude: '^[^c]'}]
`, broker.Addr, patiently, routingKey, pd.URL, chat.URL)
	exporter := serve(t, config+"include: teams/*.yml", "--config.auto-reload-interval=100ms")

	servers.Check(t, kafkatest.CreateTopic(t.Context(), client, topic, 3, nil))
	servers.Check(t, client.ProduceSync(t.Context(), &kgo.Record{
		Topic: topic, Value: []byte(`{"rental_id": "CR-1041", "driver_id": 7}`),
		Headers: []kgo.RecordHeader{
			{Key: "kafka_dlt-exception-fqcn", Value: []byte("com.example.NoCarLeft")}, {Key: "kafka_dlt-original-topic", Value: []byte("cars.rentals")},
		},
	}).FirstErr())
	adopted, claimed := incident(topic, "dlq-growth"), incident("car-rentals", "dlq-growth")
	page := pd.Await(t, pagerdutytest.Trigger, adopted)
	wantText(t, "the page", string(page.Body), "CR-1041", "NoCarLeft", "from cars.rentals")
	servers.Eventually(t, func() error {
		if !slices.ContainsFunc(chat.Messages(), func(m slacktest.Message) bool { return strings.Contains(m.Shown(), topic) }) {
			return fmt.Errorf("the chat has %v", chat.Messages())
		}
		return nil
	})

	teams, carsKey := filepath.Join(exporter.Dir, "teams"), pagerdutytest.Key("cars")
	servers.Check(t, os.Mkdir(teams, 0o700))
	servers.Check(t, os.WriteFile(filepath.Join(teams, "cars.secret"), []byte(carsKey), 0o600))
	servers.Check(t, os.WriteFile(filepath.Join(teams, "cars.yml"), fmt.Appendf(nil, `
receivers:
  cars-oncall: {pagerduty: {routing_key_file: cars.secret, url: %q}}
families:
  car-rentals:
    owner: cars-team
    receiver: cars-oncall
    envelope: {key: "json:rental_id"}
    dlqs: [{source: main, topic: %s, closed_by: hand}]
`, pd.URL, topic), 0o600))
	pd.awaitOpen(claimed)
	pd.wantOpenedFirst(claimed, adopted)
	moved := pd.OpenAlerts()[0]
	wantText(t, "the team's page", moved.RoutingKey+string(moved.First.Body), carsKey, "cars-team", "CR-1041")
	exporter.Await(t, metrics{"dlq_messages family=car-rentals": 1, "dlq_arrivals_total family=car-rentals": 0})
	pd.wantHistory(adopted, claimed)
}

func TestOneListingIsEnoughForANewTopicsFirstPage(t *testing.T) {
	t.Parallel()
	const topic = "listed-once.DLT"
	broker, pd := sharedKafka(t), newPager(t)
	client := kafkatest.Connect(t, broker)
	// No poll falls due during the test. The reload stands for one: it has the topics listed once, and opens nothing anew.
	config := strings.Replace(pd.adopting(fmt.Sprintf("{kafka: {brokers: [%q]}, poll_interval: 1h, %s}", broker.Addr, patiently)),
		"source: main}", "source: main, pattern: ^listed-once}", 1)
	exporter := serve(t, config)
	exporter.Await(t, metrics{"source_up": 1})

	servers.Check(t, kafkatest.CreateTopic(t.Context(), client, topic, 1, nil))
	stampedByItsEvent := &kgo.Record{Topic: topic, Value: []byte(rental(1)), Timestamp: time.Now().Add(-time.Hour)}
	servers.Check(t, client.ProduceSync(t.Context(), stampedByItsEvent).FirstErr())
	servers.Check(t, exporter.Reload(t.Context(), config))
	pd.awaitOpen(incident(topic, "dlq-growth"))
}

// ownServer has a server, or a database, to one test, since that adopts all of it.
type ownServer struct {
	source string
	create func(store string)
	put    func(store, payload string)
	drop   func(store string)
	// claim is the keys with which a team names a store.
	claim func(store string) string
}

func ownKafka(t *testing.T) ownServer {
	t.Helper()
	broker := kafkatest.NewFake(t)
	client := kafkatest.Connect(t, broker)
	return ownServer{
		source: fmt.Sprintf("{kafka: {brokers: [%q]}, %s}", broker.Seeds()[0], patiently),
		create: func(topic string) { servers.Check(t, kafkatest.CreateTopic(t.Context(), client, topic, 2, nil)) },
		put: func(topic, payload string) {
			servers.Check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(payload)}).FirstErr())
		},
		drop: func(topic string) {
			_, err := kadm.NewClient(client).DeleteTopic(t.Context(), topic)
			servers.Check(t, err)
		},
		claim: func(topic string) string { return "topic: " + topic },
	}
}

func ownJetStream(t *testing.T) ownServer {
	t.Helper()
	server := natstest.New(t, natstest.Options{})
	js := natstest.Connect(t, server.URL)
	return ownServer{
		source: fmt.Sprintf("{nats: {url: %q}, %s}", server.URL, patiently),
		create: func(stream string) {
			_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: stream, Subjects: []string{stream + ".>"}})
			servers.Check(t, err)
		},
		put: func(stream, payload string) {
			_, err := js.Publish(t.Context(), stream+".letter", []byte(payload))
			servers.Check(t, err)
		},
		drop:  func(stream string) { servers.Check(t, js.DeleteStream(t.Context(), stream)) },
		claim: func(stream string) string { return "stream: " + stream },
	}
}

func ownDatabase(t *testing.T) ownServer {
	t.Helper()
	db := pgtest.Shared(t).NewDatabase(t)
	return ownServer{
		source: fmt.Sprintf("{postgres: {dsn: %q}, %s}", db.DSN, patiently),
		create: func(table string) {
			db.Exec(t, `CREATE TABLE `+table+` (id bigserial PRIMARY KEY, body jsonb, error text, failed_at timestamptz DEFAULT now())`)
		},
		put:  func(table, payload string) { db.Exec(t, `INSERT INTO `+table+` (body) VALUES ($1)`, payload) },
		drop: func(table string) { db.Exec(t, `DROP TABLE `+table) },
		claim: func(table string) string {
			return "table: public." + table + `, pending: "true", failed_at: failed_at, payload: body`
		},
	}
}

func rental(n int) string {
	return fmt.Sprintf(`{"eventType": "car.rented", "data": {"driver_id": 7, "rentalId": "CR-%d"}}`, n)
}

func TestAStoreIsAdoptedClaimedUnclaimedAndDeleted(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) ownServer{"kafka": ownKafka, "jetstream": ownJetStream, "postgres": ownDatabase} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, pd := open(t), newPager(t)
			s.create("rentals")
			s.create("vans_dlq")
			exporter := serve(t, pd.adopting(s.source))
			run := func(args ...string) string { return runDLQWatch(t, exporter.Dir, nil, args...) }
			s.create("rentals_dlq")
			exporter.Await(t, metrics{"family_complete": 2, "family_complete family=rentals_dlq": 1})

			// The store was empty when it was adopted, so its key is known only from this letter.
			s.put("rentals_dlq", rental(1))
			adopted, claimed := incident("rentals_dlq", "dlq-growth"), incident("cars", "dlq-growth")
			wantText(t, "the first page", pd.Await(t, pagerdutytest.Trigger, adopted).Payload.Summary, "CR-1")
			for i := 2; i <= 6; i++ {
				s.put("rentals_dlq", rental(i))
			}
			exporter.Await(t, metrics{"dlq_messages": 6, "dlq_arrivals_total": 6, "family_affected_keys family=rentals_dlq": 6})
			servers.Eventually(t, func() error { // The rest of the envelope comes from a sample, and the letters are read again.
				if history := run("history", "rentals_dlq", "--output=json"); strings.Count(history, `"car.rented"`) != 6 {
					return fmt.Errorf("not each letter is recorded once, with its type: %s", history)
				}
				return nil
			})
			wantText(t, "history, without any letter", run("history", "vans_dlq", "--output=json"), "[]")
			for _, state := range []string{"--storage.path=data", "--storage.path=none"} {
				wantText(t, "inspect", run("inspect", "rentals_dlq", state), "CR-1", "CR-6")
				wantText(t, "status", run("status", "--family=vans_dlq", state), "vans_dlq")
			}

			s.drop("vans_dlq")
			team := "families: {cars: {receiver: oncall, dlqs: [{source: main, " + s.claim("rentals_dlq") + "}]}}"
			exporter.Await(t, metrics{"family_info": 1})
			servers.Check(t, exporter.Reload(t.Context(), pd.adopting(s.source)+team))
			pd.awaitOpen(claimed)
			pd.wantOpenedFirst(claimed, adopted)
			exporter.Await(t, metrics{"family_info": 1, "dlq_messages family=cars": 6, "dlq_arrivals_total": 0})

			run("settle", "cars", "--all", "--as=fixed", "--why=done by hand")
			s.put("rentals_dlq", rental(7))
			exporter.Await(t, metrics{"dlq_arrivals_total family=cars": 1})
			servers.Check(t, exporter.Reload(t.Context(), pd.adopting(s.source)))
			pd.awaitOpen(adopted)
			exporter.Await(t, metrics{"family_complete family=rentals_dlq": 1, "dlq_messages": 1, "dlq_arrivals_total": 0})
			pd.wantHistory(adopted, claimed, adopted)
		})
	}
}

func TestStoresThatComeInDowntimeAreAdoptedByOneShard(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) ownServer{"kafka": ownKafka, "jetstream": ownJetStream, "postgres": ownDatabase} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, pd := open(t), newPager(t)
			s.create("vans_dlq")
			config := func(stores ...string) string {
				var entries []string
				for _, store := range stores {
					entries = append(entries, "{source: main, "+s.claim(store)+"}")
				}
				return pd.adopting(s.source) + "families:\n  cars:\n    receiver: oncall\n    dlqs: [" + strings.Join(entries, ", ") + "]\n"
			}
			adopter, team := serve(t, config("vans_dlq"), "--family=adopt:main"), serve(t, config("vans_dlq"), "--family=cars")
			adopter.Await(t, metrics{"source_up": 1})
			adopter.Stop()
			s.create("rentals_dlq")
			s.put("rentals_dlq", rental(1))
			servers.Check(t, adopter.Restart())
			adopted, claimed := incident("rentals_dlq", "dlq-growth"), incident("cars", "dlq-growth")
			pd.awaitOpen(adopted)
			adopter.Await(t, metrics{"family_info": 1, "dlq_arrivals_total family=rentals_dlq": 1})
			team.Await(t, metrics{"family_info": 1, "dlq_messages family=cars": 0})

			for _, shard := range []*dlqwatchtest.Exporter{team, adopter} {
				servers.Check(t, shard.Reload(t.Context(), config("vans_dlq", "rentals_dlq")))
			}
			pd.awaitOpen(claimed)
			pd.wantHistory(adopted, claimed)
		})
	}
}

func TestOldRowsUnderANewNameDoNotPageAndNewColumnsAreFollowed(t *testing.T) {
	t.Parallel()
	db, pd := pgtest.Shared(t).NewDatabase(t), newPager(t)
	db.Exec(t, `CREATE TABLE held_back (id bigserial PRIMARY KEY, body jsonb, error text, failed_at timestamptz DEFAULT now());
		INSERT INTO held_back (body, failed_at) VALUES ('{}', now() - interval '1 day')`)
	exporter := serve(t, pd.adopting(fmt.Sprintf("{postgres: {dsn: %q}, %s}", db.DSN, patiently)))
	exporter.Await(t, metrics{"source_up": 1})

	db.Exec(t, `ALTER TABLE held_back RENAME TO cars_dlq; CREATE VIEW all_dead_letters AS SELECT * FROM cars_dlq`)
	exporter.Await(t, metrics{"dlq_messages": 2, "dlq_arrivals_total": 0, "family_complete": 2})

	db.Exec(t, `CREATE TABLE vans_dlq (id bigserial PRIMARY KEY, body jsonb, failed_at timestamptz DEFAULT now())`)
	exporter.Await(t, metrics{"family_complete family=vans_dlq": 1})
	db.Exec(t, `DROP TABLE vans_dlq; CREATE TABLE vans_dlq (id bigserial PRIMARY KEY, payload jsonb, error text, created_at timestamptz DEFAULT now());
		INSERT INTO vans_dlq (payload, created_at) VALUES ('{"van_id": "VAN-7"}', now() - interval '1 day')`)
	wantText(t, "the page", pd.Await(t, pagerdutytest.Trigger, incident("vans_dlq", "dlq-growth")).Payload.Summary, "VAN-7")
	pd.wantHistory(incident("vans_dlq", "dlq-growth"))
}

func TestOnlyTheLettersOfAStreamWithLiveEventsAreAdopted(t *testing.T) {
	t.Parallel()
	server, pd := natstest.New(t, natstest.Options{}), newPager(t)
	js := natstest.Connect(t, server.URL)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "CARS", Subjects: []string{"cars.rented.>", "cars.dlq.>"}})
	servers.Check(t, err)
	for _, subject := range []string{"cars.rented.eu", "cars.dlq.eu", "cars.rented.us"} {
		_, err := js.Publish(t.Context(), subject, []byte("{}"))
		servers.Check(t, err)
	}
	exporter := serve(t, pd.adopting(fmt.Sprintf("{nats: {url: %q}, %s}", server.URL, patiently)))
	exporter.Await(t, metrics{"dlq_messages family=CARS": 1, "dlq_messages": 1, "family_complete": 1})

	_, err = js.UpdateStream(t.Context(), jetstream.StreamConfig{Name: "CARS", Subjects: []string{"cars.rented.>", "cars.dlq.>", "vans.dlq.>"}})
	servers.Check(t, err)
	_, err = js.Publish(t.Context(), "vans.dlq.eu", []byte("{}"))
	servers.Check(t, err)
	exporter.Await(t, metrics{"dlq_messages family=CARS": 2, "dlq_arrivals_total": 2})

	exporter.Stop()
	wantText(t, "test-page", runDLQWatch(t, exporter.Dir, nil, "test-page", "adopt:main"), "resolve")
	binary, err := dlqwatchtest.Build()
	servers.Check(t, err)
	audit := exec.CommandContext(t.Context(), binary, "audit", "--family=CARS")
	audit.Dir = exporter.Dir
	findings, _ := audit.CombinedOutput() // A stream of one replica fails.
	wantText(t, "the audit", string(findings), "dlq/CARS", "1 replica")
}

func TestADLQThatNobodyWatchesShowsAndIsNoFault(t *testing.T) {
	t.Parallel()
	server := natstest.New(t, natstest.Options{Config: `authorization {users: [
		{user: owner, password: x}
		{user: narrow, password: x, permissions: {publish: {deny: "$JS.API.STREAM.LIST"}}}
	]}`})
	js := natstest.Connect(t, server.URL, nats.UserInfo("owner", "x"))
	for _, name := range []string{"BOOKING_DLQ", "CARS_DLQ", "CARS"} {
		_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: name})
		servers.Check(t, err)
	}
	as := func(user string) *dlqwatchtest.Exporter {
		source := fmt.Sprintf("main: {nats: {url: %q, username: %s, password: x}, %s}", server.URL, user, patiently)
		return serve(t, newPager(t).config(source, lettersOnly(booking, queue{entry: "stream: BOOKING_DLQ"})))
	}
	owner := as("owner")
	owner.Await(t, metrics{"unwatched_dlq": 1, "unwatched_dlq source=main store=CARS_DLQ": 1})
	wantText(t, "status", runDLQWatch(t, owner.Dir, nil, "status", "--output=json"), `"unwatched_dlqs"`, `"CARS_DLQ"`)
	wantText(t, "status without the right", runDLQWatch(t, as("narrow").Dir, nil, "status", "--output=json"), `"unlisted_sources"`, "STREAM.LIST")
}
