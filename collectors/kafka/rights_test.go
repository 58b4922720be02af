package kafka

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"dlqwatch/collectors"
	"dlqwatch/internal/testing/servers"
)

const (
	mayDescribe   = kmsg.ACLOperationDescribe
	mayRead       = kmsg.ACLOperationRead
	maySeeConfigs = kmsg.ACLOperationDescribeConfigs
)

// documentedRight is a row of the manual's table of least rights.
type documentedRight struct {
	operation kmsg.ACLOperation
	resource  string
	without   collectors.ProblemKind
}

func documentedRights(t *testing.T) (rows []documentedRight) {
	page, err := os.ReadFile("../../docs/reference/rights.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Kafka\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, cells := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| ([^|]+) \\| `(\\w+)` \\|").FindAllStringSubmatch(section, -1) {
		operation, err := kmsg.ParseACLOperation(cells[1])
		must(t, err)
		rows = append(rows, documentedRight{operation, cells[2], collectors.ProblemKind(cells[3])})
	}
	if len(rows) == 0 {
		t.Fatal("the manual lists no rights")
	}
	return rows
}

func TestLeastRights(t *testing.T) {
	t.Parallel()
	b := realBroker(t)
	stream, dlq := b.topic(1), b.topic(1, "retention.bytes", "1000000")
	b.produce(stream, 0, 5, withHeader("type", "confirmed"))
	b.produce(dlq, 0, 3)
	consumer, resolver := uniqueName("group"), b.group(dlq, 1)
	member := b.newClient(kgo.ServerSideBalancer(), kgo.ConsumerGroup(consumer), kgo.ConsumeTopics(stream), kgo.DisableAutoCommit())
	must(t, member.CommitRecords(t.Context(), take(t, member, 1)...))
	plan := envelopePlan(stream, consumer)
	plan.DLQs = dlqPlan(dlq, resolver).DLQs

	rows := documentedRights(t)
	granted := func(t *testing.T, withheld int) (letters, lag *watcher) {
		u := realBroker(t).newUser()
		u.grant(onTopic(mayDescribe, stream), onTopic(mayDescribe, dlq))
		for i, row := range rows {
			rights := map[string][]right{
				"DLQ topics":    {onTopic(row.operation, dlq)},
				"Stream topics": {onTopic(row.operation, stream)},
				"Groups":        {{row.operation, kmsg.ACLResourceTypeGroup, consumer}, {row.operation, kmsg.ACLResourceTypeGroup, resolver}},
				"Cluster":       {{operation: row.operation, kind: kmsg.ACLResourceTypeCluster}},
			}
			if i != withheld {
				u.grant(rights[row.resource]...)
			}
		}
		if withheld < 0 {
			u.revoke(onTopic(mayDescribe, stream))
			u.revoke(onTopic(mayDescribe, dlq))
		}
		letters = watch(t, u.settings, plan, collectors.LetterLane)
		return letters, letters.beside(collectors.LagLane)
	}

	letters, lag := granted(t, -1)
	expect(letters, dlqOf, dlqView{Pending: 2, Arrived: 2})
	expect(lag, lagOf, lagView{Consumers: 1, Lag: 4})
	if d := letters.dlq(); d.ExpiresIn == nil || d.FillRatio == nil || len(d.Newest) != 2 || lag.consumer().Age == nil || members(lag) != 1 {
		t.Errorf("something is unknown in %+v or %+v", d, lag.consumer())
	}
	live := letters.beside(collectors.TrafficLane)
	until(live, backlogOf, map[string]int64{"confirmed/unknown": 4, "unsupported": 0})
	b.produce(stream, 0, 1)
	until(live, trafficOf, trafficView{Live: 1})

	for i, row := range rows {
		t.Run("without "+row.operation.String()+" on "+row.resource, func(t *testing.T) {
			letters, lag := granted(t, i)
			problems := slices.Concat(letters.collect().Problems, lag.collect().Problems)
			if len(problems) == 0 {
				t.Error("the right is not needed")
			}
			for _, problem := range problems {
				if problem.Kind != row.without || !strings.Contains(problem.Detail, "grant ") {
					t.Errorf("got %+v, want %s and what to grant", problem, row.without)
				}
			}
		})
	}
}

func TestOneTopicIsNotAuthorised(t *testing.T) {
	t.Parallel()
	u := realBroker(t).newUser()
	open, closed := u.topic(1), u.topic(1)
	u.produce(open, 0, 3)
	u.produce(closed, 0, 3)
	group := u.group(open, 1)
	u.commit(group, closed, 1)
	u.grant(onTopic(mayRead, open), onTopic(maySeeConfigs, open), onGroup(group))
	plan := envelopePlan(open, group)
	plan.Streams = append(plan.Streams, envelopePlan(closed, group).Streams...)
	plan.DLQs = slices.Concat(dlqPlan(open, "").DLQs, dlqPlan(closed, "").DLQs)
	letters := watch(t, u.settings, plan, collectors.LetterLane)
	lag, live, unreadable := letters.beside(collectors.LagLane), letters.beside(collectors.TrafficLane), kinds(collectors.Unreadable)

	expect(letters, dlqOf, dlqView{Pending: 3, Arrived: 3, Problems: unreadable})
	expect(lag, lagOf, lagView{Consumers: 1, Lag: 2, Problems: unreadable})
	live.collect()
	u.produce(open, 0, 1)
	until(live, trafficOf, trafficView{Live: 1, Problems: unreadable})
	for _, w := range []*watcher{letters, lag, live} {
		if got := w.last.Problems; len(got) != 1 || got[0].Resource.Name() != closed {
			t.Errorf("%s: got %v, want only %s", w.lane, got, closed)
		}
	}

	u.grant(onTopic(mayRead, closed))
	expect(live, trafficOf, trafficView{Live: 1})
}

func TestDLQThatMayOnlyBeDescribed(t *testing.T) {
	t.Parallel()
	u := realBroker(t).newUser()
	topic, resolver, old := u.topic(1), uniqueName("redrive"), time.Now().Add(-time.Hour)
	u.produce(topic, 0, 4, stamped(old))
	u.produce(topic, 0, 1)
	u.grant(onTopic(mayDescribe, topic), onTopic(maySeeConfigs, topic), onGroup(resolver))
	w, approximate := watch(t, u.settings, dlqPlan(topic, resolver), collectors.LetterLane), kinds(collectors.Approximate)
	expect(w, dlqOf, dlqView{Pending: 5, Arrived: 1, Problems: approximate})
	wantAge(t, w.dlq().OldestAge, time.Hour, old)

	if u.produce(topic, 0, 2); !w.wakes(servers.Patience) {
		t.Fatal("growth went unnoticed")
	}
	expect(w, dlqOf, dlqView{Pending: 7, Arrived: 3, Problems: approximate})
	u.commit(resolver, topic, 2)
	u.trim(topic, 3)
	expect(w, dlqOf, dlqView{Pending: 4, Arrived: 3, DealtWith: 2, Expired: 1, Problems: approximate})
	w.restart()
	expect(w, dlqOf, dlqView{Pending: 4, Arrived: 3, DealtWith: 2, Expired: 1, Problems: approximate})

	u.grant(onTopic(mayRead, topic))
	until(w, dlqOf, dlqView{Pending: 4, Arrived: 3, DealtWith: 2, Expired: 1})
	u.revoke(onTopic(mayRead, topic))
	u.produce(topic, 0, 1)
	expect(w, dlqOf, dlqView{Pending: 5, Arrived: 4, DealtWith: 2, Expired: 1, Problems: approximate})
}

func TestTrafficThatMayNotBeRead(t *testing.T) {
	t.Parallel()
	u := realBroker(t).newUser()
	topic, unreadable := u.topic(1), kinds(collectors.Unreadable)
	u.grant(onTopic(mayDescribe, topic))
	w := watch(t, u.settings, envelopePlan(topic), collectors.TrafficLane)
	expect(w, trafficOf, trafficView{Problems: unreadable})
	u.produce(topic, 0, 2)
	expect(w, trafficOf, trafficView{Skipped: 2, Problems: unreadable})
	expect(w, trafficOf, trafficView{Skipped: 2, Problems: unreadable})

	u.grant(onTopic(mayRead, topic))
	u.produce(topic, 0, 1)
	until(w, trafficOf, trafficView{Live: 1, Skipped: 2})
}

func TestALostRightIsNoDeletion(t *testing.T) {
	t.Parallel()
	u := realBroker(t).newUser()
	topic := u.topic(1)
	u.produce(topic, 0, 3)
	group := u.group(topic, 1)
	u.grant(onTopic(mayRead, topic), onTopic(maySeeConfigs, topic), onGroup(group))
	streams, dlqs, pattern := streamPlan(""), dlqPlan("", group), regexp.MustCompile("^"+regexp.QuoteMeta(topic))
	streams.Streams[0].Pattern, dlqs.DLQs[0].Pattern = pattern, pattern
	letters, lag := watch(t, u.settings, dlqs, collectors.LetterLane), watch(t, u.settings, streams, collectors.LagLane)
	unreadable := kinds(collectors.Unreadable)
	whole := func() {
		t.Helper()
		expect(letters, dlqOf, dlqView{Pending: 2, Arrived: 2})
		expect(lag, lagOf, lagView{Consumers: 1, Lag: 2})
	}
	whole()

	u.revoke(onTopic(mayRead, topic))
	u.revoke(onTopic(maySeeConfigs, topic))
	for range 2 {
		expect(letters, dlqOf, dlqView{Arrived: 2, Problems: unreadable})
		expect(lag, lagOf, lagView{Problems: unreadable})
		if letters.wakes(3 * probeInterval / 2) {
			t.Error("woken with nothing new")
		}
		letters.restart()
		lag.restart()
	}
	u.grant(onTopic(mayRead, topic), onTopic(maySeeConfigs, topic))
	whole()

	u.revoke(onGroup(group))
	for range 2 {
		expect(letters, dlqOf, dlqView{Pending: 2, Arrived: 2, Partial: true, Problems: unreadable})
		expect(lag, lagOf, lagView{Problems: unreadable})
		letters.restart()
		lag.restart()
	}
	u.grant(onGroup(group))
	whole()
}

func TestGroupThatAlsoReadsAForbiddenTopic(t *testing.T) {
	t.Parallel()
	u := realBroker(t).newUser()
	open, closed := u.topic(1), u.topic(1)
	u.produce(open, 0, 5)
	for _, topics := range [][]string{{open}, {open, closed}} {
		group := uniqueName("group")
		member := u.newClient(kgo.ServerSideBalancer(), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topics...), kgo.DisableAutoCommit())
		must(t, member.CommitRecords(t.Context(), take(t, member, 2)...))
		u.grant(onGroup(group))
	}
	u.grant(onTopic(mayRead, open))
	w := watch(t, u.settings, streamPlan(open), collectors.LagLane)
	until(w, func(w *watcher) (known int) {
		for _, c := range w.last.Consumers {
			if c.Members != nil {
				known += *c.Members
			}
		}
		return known
	}, 1)
	expect(w, lagOf, lagView{Consumers: 2, Lag: 6})
}
