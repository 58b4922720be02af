package jetstream

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/natstest"
)

// documentedRights is the block of server configuration under the manual's heading.
func documentedRights(tb testing.TB) string {
	tb.Helper()
	block := regexp.MustCompile("(?s)## JetStream\n.*?```text\n(.*?)```").FindSubmatch(must(os.ReadFile("../../docs/reference/rights.md")))
	if block == nil {
		tb.Fatal("the manual states no rights")
	}
	return string(block[1])
}

// withRights configures an owner, and a user for dlqwatch that has the given rights.
func withRights(rights string) string {
	return "authorization {users: [\n{user: owner, password: x}\n{user: dlqwatch, password: x\n" + rights + "}\n]}\n"
}

func restricted(url string) Config {
	return Config{URL: decode.NewSecret(url), Username: "dlqwatch", Password: decode.NewSecret("x"), InboxPrefix: "_INBOX_dlqwatch"}
}

func owned(t *testing.T, url string) *broker {
	t.Helper()
	b := brokerAt(t, url, nats.UserInfo("owner", "x"))
	b.direct = true
	return b
}

func without(rights string, operations ...string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(rights, "\n"), func(line string) bool {
		return slices.ContainsFunc(operations, func(operation string) bool { return strings.Contains(line, "$JS.API."+operation) })
	}), "\n")
}

// estate gives every lane work: a lagging stream with an envelope, a DLQ with a resolver, and an advisory DLQ.
func (b *broker) estate(retention natsjs.RetentionPolicy) collectors.Plan {
	events := b.stream(natsjs.StreamConfig{Retention: retention, MaxConsumers: 1})
	dead := b.stream(natsjs.StreamConfig{Retention: retention, MaxConsumers: 1})
	notices, advisories := events.advisories()
	advisories.Family = "settlement"
	worker := events.consumer(natsjs.ConsumerConfig{Durable: "worker", MaxDeliver: 2})
	events.publish("a", "key", "B-17")
	events.exhaust(worker)
	notices.awaitNotices("MAX_DELIVERIES", events, 1)
	events.publish("a", "type", "created", "producer", "web")
	redrive := dead.durable("redrive")
	dead.fill("a", 2)
	// The server counts and removes messages after it has answered.
	servers.Until(b.tb, "the estate is at rest", func() bool {
		_, gone := events.GetMsg(events.ctx(), 2)
		return (retention == natsjs.LimitsPolicy || gone != nil) &&
			must(worker.Info(events.ctx())).NumPending == 1 && must(redrive.Info(dead.ctx())).NumPending == 2
	})
	dlqs := []collectors.DLQWatch{resolvedBy("redrive", dead.dlq("booking", "")), advisories}
	return planOf([]collectors.StreamWatch{enveloped(events.watch())}, dlqs)
}

func readEstate(t *testing.T, lanes map[collectors.Lane]*monitor) {
	t.Helper()
	v := lanes[collectors.LetterLane].expect("booking", totals{pending: 2, arrived: 2}).clean()
	equal(t, "key from the original", v.dlq("settlement").Newest[0].Key, "B-17")
	equal(t, "woken", lanes[collectors.LetterLane].wakes(2*probeInterval), false)
	c := lanes[collectors.LagLane].poll().clean().consumer("worker")
	equal(t, "lag with an age", c.Lag == 1 && *c.Age > 0, true)
	equal(t, "backlog", lanes[collectors.TrafficLane].poll().clean().backlog("worker"), "[created/web=1]")
}

func TestTheDocumentedRightsAreEnough(t *testing.T) {
	t.Parallel()
	running := natstest.NewSystem(t, withRights(documentedRights(t)))
	for _, url := range []string{natstest.New(t, natstest.Options{Config: withRights(documentedRights(t))}).URL, running.URL} {
		plan := owned(t, url).estate(natsjs.LimitsPolicy)
		lanes := everyLane(t, restricted(url), plan)
		readEstate(t, lanes)
		described := must(lanes[collectors.LagLane].source.(collectors.Describer).Describe(t.Context(), collectors.Inquiry{}))
		check(t, described.Capture.Unread)
		for _, stores := range described.Stores {
			check(t, stores[0].Unread)
			for _, c := range stores[0].Consumers {
				check(t, c.Unread)
			}
		}
		for _, m := range lanes {
			s := m.source.(*source)
			for _, l := range s.links {
				if l.current != nil {
					equal(t, "last refusal", l.current.conn.LastError(), nil)
				}
			}
		}
	}
}

func TestDirectGetsAndTheListOfStreamsAreOptional(t *testing.T) {
	t.Parallel()
	url := natstest.New(t, natstest.Options{Config: withRights(without(documentedRights(t), "DIRECT.GET", "STREAM.LIST"))}).URL
	plan := owned(t, url).estate(natsjs.LimitsPolicy)
	readEstate(t, everyLane(t, restricted(url), plan))
}

func TestAMissingRightIsNamed(t *testing.T) {
	t.Parallel()
	for operation, lanes := range map[string][]collectors.Lane{
		"STREAM.INFO":    {collectors.LetterLane, collectors.LagLane, collectors.TrafficLane},
		"STREAM.MSG.GET": {collectors.LetterLane, collectors.LagLane, collectors.TrafficLane},
		"CONSUMER.LIST":  {collectors.LagLane, collectors.TrafficLane},
		"CONSUMER.INFO":  {collectors.LetterLane},
	} {
		t.Run(operation, func(t *testing.T) {
			t.Parallel()
			for _, start := range serverKinds {
				url := start(t, "jetstream {domain: hub}\n"+withRights(without(documentedRights(t), operation, "DIRECT.GET")))
				plan := owned(t, url).estate(natsjs.LimitsPolicy)
				settings := restricted(url)
				for _, settings.Domain = range []string{"", "hub"} {
					for _, lane := range lanes {
						// A denial that was waited out would be worded as a timeout.
						v := newMonitor(t, settings, plan, lane).poll()
						contains(t, fmt.Sprint(v.Problems), "permission denied", "$JS.API."+operation+".S")
					}
				}
			}
		})
	}
}

func TestAForbiddenInboxIsNamed(t *testing.T) {
	t.Parallel()
	for _, start := range serverKinds {
		url := start(t, withRights(documentedRights(t)))
		settings := restricted(url)
		settings.InboxPrefix = ""
		m := owned(t, url).twoLetters(settings)
		m.refused("permission denied", "_INBOX.>", "inbox_prefix")
		m.refused("permission denied")
	}
}

func TestWithoutTheRightToReadLettersGrowthStillShows(t *testing.T) {
	t.Parallel()
	for _, start := range serverKinds {
		url := start(t, withRights(without(documentedRights(t), "STREAM.MSG.GET", "DIRECT.GET")))
		s := owned(t, url).stream(natsjs.StreamConfig{})
		plan := planOf(nil, []collectors.DLQWatch{s.dlq("booking", "booking"), s.dlq("usage", "usage")})
		m := newMonitor(t, restricted(url), plan, collectors.LetterLane)
		m.expect("booking", totals{}).clean()
		s.fill("booking", 2)
		s.fill("usage", 3)
		v := m.expect("booking", totals{pending: 2, arrived: 2})
		contains(t, v.problem(collectors.Approximate).Detail, "permission denied")
		equal(t, "blind", v.has(collectors.Unreadable), false)

		m.restart()
		s.publish("usage")
		m.expect("usage", totals{pending: 4, arrived: 4})
		m.expect("booking", totals{pending: 2, arrived: 2})
		check(t, s.Purge(s.ctx()))
		equal(t, "depth", m.poll().clean().dlq("booking").Pending, 0)
	}
}

func TestWithoutTheRightToReadLettersALossStillShows(t *testing.T) {
	t.Parallel()
	url := natstest.New(t, natstest.Options{Config: withRights(without(documentedRights(t), "STREAM.MSG.GET", "DIRECT.GET"))}).URL
	s := owned(t, url).stream(natsjs.StreamConfig{})
	s.fill("a", 3)
	m := newMonitor(t, restricted(url), planOf(nil, []collectors.DLQWatch{s.dlq("booking", "")}), collectors.LetterLane)
	m.expect("booking", totals{pending: 3, arrived: 3})
	check(t, s.DeleteMsg(s.ctx(), 1))
	m.expect("booking", totals{pending: 2, arrived: 3, dealtWith: 1})
	s.config.MaxAge, s.config.Duplicates = 200*time.Millisecond, 100*time.Millisecond
	s.update()
	s.awaitMessages(0)
	m.expect("booking", totals{arrived: 3, dealtWith: 1, expired: 2})
	m.poll().clean()
}

func TestOneForbiddenStreamHidesNoOther(t *testing.T) {
	t.Parallel()
	url := natstest.New(t, natstest.Options{Config: withRights(`permissions {publish {deny: "$JS.API.STREAM.INFO.SECRET"}}`)}).URL
	s := owned(t, url).stream(natsjs.StreamConfig{})
	s.publish("a")
	forbidden := collectors.DLQWatch{Target: collectors.Target{Store: "SECRET"}, Family: "settlement"}
	m := newMonitor(t, restricted(url), planOf(nil, []collectors.DLQWatch{forbidden, s.dlq("booking", "")}), collectors.LetterLane)
	equal(t, "blind family", m.expect("booking", totals{pending: 1, arrived: 1}).problem(collectors.Unreadable).Family, "settlement")
}

func TestALoginThatLacksARightIsReadAgain(t *testing.T) {
	t.Parallel()
	running := natstest.New(t, natstest.Options{Config: withRights(without(documentedRights(t), "STREAM.INFO"))})
	file := tempFile(t, "nats://dlqwatch:x@"+running.Addr)
	m := owned(t, running.URL).twoLetters(Config{URL: decode.SecretFile(file), InboxPrefix: "_INBOX_dlqwatch"})
	m.poll().problem(collectors.Unreadable)
	write(t, file, "nats://owner:x@"+running.Addr)
	s := m.source.(*source).links[0].current
	s.mu.Lock()
	s.renewAt = s.renewAt.Add(-renewAfter)
	s.mu.Unlock()
	m.readsBoth()
}

func TestAFullRunChangesNothing(t *testing.T) {
	t.Parallel()
	for _, retention := range []natsjs.RetentionPolicy{natsjs.LimitsPolicy, natsjs.WorkQueuePolicy, natsjs.InterestPolicy} {
		t.Run(retention.String(), func(t *testing.T) {
			t.Parallel()
			running := natstest.New(t, natstest.Options{})
			b := brokerAt(t, running.URL)
			b.direct = retention != natsjs.WorkQueuePolicy
			plan := b.estate(retention)
			plan.DLQs = append(plan.DLQs, collectors.DLQWatch{Target: collectors.Target{Store: "ABSENT"}, Family: "usage", ResolvedBy: "absent"})
			before := stateOf(running)
			requests := b.tap()

			for _, m := range everyLane(t, b.settings(), plan) {
				m.poll()
				m.restart()
				m.poll()
			}
			equal(t, "the server", stateOf(running), before)
			reads := regexp.MustCompile(`^(STREAM\.(LIST|INFO|MSG\.GET)|CONSUMER\.(LIST|INFO)|DIRECT\.GET)(\.|$)`)
			sent := requests()
			for _, subject := range sent {
				equal(t, subject+" only reads", reads.MatchString(subject), true)
			}
			var connections int
			for _, c := range must(running.NATS.Connz(&server.ConnzOptions{Subscriptions: true})).Conns {
				if strings.HasPrefix(c.Name, "dlqwatch") {
					connections++
					equal(t, fmt.Sprint(c.Subs, " is one inbox"), len(c.Subs) == 1 && strings.HasPrefix(c.Subs[0], "_INBOX."), true)
				}
			}
			equal(t, "all lanes were at work", connections >= 3 && len(sent) > 10, true)
		})
	}
}

// stateOf words every stream and consumer with all that a reader could change.
func stateOf(running *natstest.Server) string {
	var lines []string
	for _, account := range must(running.NATS.Jsz(&server.JSzOptions{Accounts: true, Streams: true, Consumer: true})).AccountDetails {
		for _, s := range account.Streams {
			lines = append(lines, fmt.Sprintf("%s %+v", s.Name, s.State))
			for _, c := range s.Consumer {
				lines = append(lines, fmt.Sprint(s.Name, c.Name, c.Delivered.Consumer, c.AckFloor.Consumer, c.NumPending, c.NumAckPending))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
