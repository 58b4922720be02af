package kafka

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"dlqwatch/collectors"
)

func TestLagOfAGroupWithoutMembers(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, old := b.topic(1), time.Now().Add(-time.Hour)
		b.produce(topic, 0, 12, func(i int, r *kgo.Record) { r.Timestamp = old.Add(time.Duration(i) * time.Minute) })
		group := b.group(topic, 5)
		w := b.watch(streamPlan(topic), collectors.LagLane)

		expect(w, lagOf, lagView{Consumers: 1, Lag: 7})
		first := w.consumer()
		wantAge(t, first.Age, 55*time.Minute, old.Add(5*time.Minute))
		if first.ConsumerID != (collectors.ConsumerID{Family: family, Stream: topic, Consumer: group}) || *first.Members != 0 || !first.Dormant {
			t.Errorf("got %+v, want the group, dormant and without members", first)
		}
		until(w, func(w *watcher) bool { return *w.consumer().Age > *first.Age && w.consumer().Stalled > 0 }, true)

		b.commit(group, topic, 12)
		expect(w, lagOf, lagView{Consumers: 1})
		if c := w.consumer(); *c.Age != 0 || c.Stalled != 0 || c.Dormant {
			t.Errorf("got %+v, want it caught up and awake", c)
		}
	})
}

func TestAgeIsThatOfTheOldestPartition(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, old := b.topic(4), time.Now().Add(-time.Minute)
		large := withValue([]byte(strings.Repeat("0123456789", 20_000)))
		plain := b.newClient(kgo.ProducerBatchCompression(kgo.NoCompression()))
		for id := range int32(3) {
			must(t, plain.ProduceSync(t.Context(), records(topic, id, 3, large)...).FirstErr())
		}
		b.produce(topic, 3, 10_000, stamped(old))
		b.group(topic, 0, 0, 0, 0)
		w := b.watch(streamPlan(topic), collectors.LagLane)

		expect(w, lagOf, lagView{Consumers: 1, Lag: 10_009})
		wantAge(t, w.consumer().Age, time.Minute, old)
	})
}

func TestGroupsAtDifferentOffsetsEachGetTheirAge(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, now := b.topic(1), time.Now()
		stamps := map[string]time.Time{}
		for i := range 4 {
			at := now.Add(time.Duration(i-4) * time.Hour)
			b.produce(topic, 0, 500, stamped(at))
			stamps[b.group(topic, int64(i*500+7))] = at
		}
		w := b.watch(streamPlan(topic), collectors.LagLane)

		expect(w, lagOf, lagView{Consumers: 4, Lag: 5000 - 4*7})
		for _, c := range w.last.Consumers {
			wantAge(t, c.Age, now.Sub(stamps[c.Consumer]), stamps[c.Consumer])
		}
	})
}

func TestRecordsWithUselessStampsAgeFromFirstSight(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		for _, stamp := range []time.Time{time.UnixMilli(-1), time.Now().Add(30 * time.Minute)} {
			topic, began := b.topic(1), time.Now()
			b.produce(topic, 0, 1, stamped(stamp))
			b.group(topic, 0)
			w := b.watch(streamPlan(topic), collectors.LagLane)

			expect(w, lagOf, lagView{Consumers: 1, Lag: 1})
			until(w, func(w *watcher) bool { return *w.consumer().Age > 5*time.Millisecond }, true)
			wantAge(t, w.consumer().Age, 0, began)
		}
	})
}

func TestTransactionsInLag(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic := b.topic(1)
		b.begin(topic, 10)(kgo.TryCommit)
		group := b.group(topic, 10)
		w := b.watch(streamPlan(topic, group), collectors.LagLane)
		caughtUp := func(why string) {
			t.Helper()
			w.collect()
			expect(w, lagOf, lagView{Consumers: 1})
			if c := w.consumer(); *c.Age != 0 || c.Stalled != 0 {
				t.Errorf("%s: got %+v, want no age and no stall", why, c)
			}
		}
		caughtUp("a marker at the tail")

		end := b.begin(topic, 3)
		caughtUp("an open transaction")
		b.commit(group, topic, 14)
		caughtUp("a commit past the last stable offset")
		b.commit(group, topic, 10)
		end(kgo.TryAbort)
		caughtUp("an aborted transaction")

		b.produce(topic, 0, 2)
		expect(w, lagOf, lagView{Consumers: 1, Lag: 2})
	})
}

func TestCommitBehindTheLogStart(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *broker) {
		topic := b.topic(1)
		b.produce(topic, 0, 100)
		w := b.watch(streamPlan(topic, b.group(topic, 10)), collectors.LagLane)
		expect(w, lagOf, lagView{Consumers: 1, Lag: 90})

		b.trim(topic, 60)
		expect(w, lagOf, lagView{Consumers: 1, Lag: 40, Expired: 50})
		b.trim(topic, 100)
		expect(w, lagOf, lagView{Consumers: 1, Expired: 90})
	})
}

func TestPartitionsWithoutACommit(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *broker) {
		topic := b.topic(4)
		for id := range int32(4) {
			b.produce(topic, id, 10)
		}
		group := b.group(topic, 10, 10)
		w := b.watch(streamPlan(topic), collectors.LagLane)
		expect(w, lagOf, lagView{Consumers: 1, Lag: 20, Problems: kinds(collectors.Uncommitted)})

		b.commit(group, topic, 10, 10, 10, 10)
		b.addPartition(topic, 5)
		expect(w, lagOf, lagView{Consumers: 1})
		b.produce(topic, 4, 3)
		expect(w, lagOf, lagView{Consumers: 1, Lag: 3, Problems: kinds(collectors.Uncommitted)})
	})
}

func TestCommitPastTheEnd(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic := b.topic(1)
		b.produce(topic, 0, 5)
		group := b.group(topic, 100)
		w := b.watch(streamPlan(topic), collectors.LagLane)
		expect(w, lagOf, lagView{Consumers: 1, Problems: kinds(collectors.AheadOfStream)})
		if age := w.consumer().Age; age != nil {
			t.Errorf("the age is %v, want it unknown", *age)
		}

		b.commit(group, topic, 5)
		expect(w, lagOf, lagView{Consumers: 1})
		if w.rewinds != 0 {
			t.Error("mending the commit passed for a rewind")
		}
	})
}

func TestStallStartsAtTheFirstWaitingRecord(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic := b.topic(1)
		b.produce(topic, 0, 1)
		w := b.watch(streamPlan(topic, b.group(topic, 1)), collectors.LagLane)
		for range 5 {
			w.collect()
		}
		published := time.Now()
		b.produce(topic, 0, 1)
		until(w, func(w *watcher) bool { return w.consumer().Stalled > time.Millisecond }, true)
		before := w.consumer().Stalled
		w.restart()
		w.collect()
		wantAge(t, new(w.consumer().Stalled), before, published)
	})
}

func TestDeletedGroupsAndTopics(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic := b.topic(1)
		b.produce(topic, 0, 3)
		group := b.group(topic, 1)
		configured, discovering := b.watch(streamPlan(topic, group), collectors.LagLane), b.watch(streamPlan(topic), collectors.LagLane)
		expect(configured, lagOf, lagView{Consumers: 1, Lag: 2})
		expect(discovering, lagOf, lagView{Consumers: 1, Lag: 2})
		plan := streamPlan(topic)
		plan.Streams[0].Target = matching("^" + regexp.QuoteMeta(topic) + "$")
		byPattern := b.watch(plan, collectors.LagLane)
		expect(byPattern, lagOf, lagView{Consumers: 1, Lag: 2})

		b.deleteGroup(group)
		expect(configured, lagOf, lagView{Problems: kinds(collectors.Missing)})
		if got := configured.last.Problems[0].Resource; got != collectors.ConsumerResource(topic, group) {
			t.Errorf("%s is missing, want the consumer", got)
		}
		expect(discovering, lagOf, lagView{})
		if _, groups := namesIn(discovering.checkpoint); len(groups) != 0 {
			t.Errorf("the checkpoint keeps %v", groups)
		}

		b.deleteTopic(topic)
		for range 3 {
			expect(configured, lagOf, lagView{Problems: kinds(collectors.Missing)})
		}
		if got := configured.last.Problems; len(got) != 1 || got[0].Resource != collectors.StreamResource(topic) {
			t.Errorf("got %v, want only the stream missing", got)
		}
		// A topic that is named keeps the history of its ends, in case a broker has only left it out.
		kept := slices.Sorted(maps.Keys(configured.checkpoint))
		if want := []string{lastPollKey, recentEndsKey(topic)}; !slices.Equal(kept, want) {
			t.Errorf("the checkpoint keeps %q, want %q", kept, want)
		}
		until(byPattern, func(w *watcher) int { return len(w.checkpoint) }, 0)
	})
}

func TestRewinds(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic := b.topic(1)
		b.produce(topic, 0, 20)
		group := b.group(topic, 15)
		w := b.watch(streamPlan(topic, group), collectors.LagLane)
		w.collect()

		b.commit(group, topic, 5)
		w.restart()
		expect(w, lagOf, lagView{Consumers: 1, Lag: 15})
		b.commit(group, topic, 20)
		w.collect()
		if w.rewinds != 1 || w.reread != 10 {
			t.Errorf("%d rewinds and %d reread, want 1 and 10", w.rewinds, w.reread)
		}

		b.deleteTopic(topic)
		b.create(topic, 1)
		b.produce(topic, 0, 3)
		b.commit(group, topic, 1)
		expect(w, lagOf, lagView{Consumers: 1, Lag: 2})
		if w.rewinds != 1 {
			t.Error("a recreated topic passed for a rewind")
		}
	})
}

func TestRetryDelayIsNotLag(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, old := b.topic(1), time.Now().Add(-25*time.Minute)
		b.produce(topic, 0, 2, stamped(old))
		b.produce(topic, 0, 5)
		group := b.group(topic, 0)
		plan := streamPlan(topic, group)
		plan.Streams[0].Retry, plan.Streams[0].Delay = true, 20*time.Minute
		w := b.watch(plan, collectors.LagLane)
		expect(w, lagOf, lagView{Consumers: 1, Lag: 2})
		wantAge(t, w.consumer().Age, 5*time.Minute, old.Add(20*time.Minute))

		b.commit(group, topic, 2)
		w.collect()
		expect(w, lagOf, lagView{Consumers: 1})
		if c := w.consumer(); *c.Age != 0 || c.Stalled != 0 {
			t.Errorf("got %+v, want nothing overdue", c)
		}
	})
}

func TestTopicPatternAndExclusion(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *broker) {
		prefix := uniqueName("events")
		plan := streamPlan("")
		plan.Streams[0].Pattern, plan.Streams[0].Exclude = regexp.MustCompile("^"+regexp.QuoteMeta(prefix)), regexp.MustCompile("^console-")
		w := b.watch(plan, collectors.LagLane)
		expect(w, lagOf, lagView{})

		for _, topic := range []string{prefix + "a", prefix + "b", uniqueName("other")} {
			b.create(topic, 1)
			b.produce(topic, 0, 3)
			b.group(topic, 1)
			b.commit(uniqueName("console"), topic, 0)
		}
		expect(w, lagOf, lagView{Consumers: 2, Lag: 4})

		w.plan.Limits.Consumers = 1
		w.restart()
		expect(w, lagOf, lagView{Consumers: 1, Lag: 2, Problems: kinds(collectors.OverLimit)})
		w.plan.Limits.Consumers, w.plan.Limits.Streams = 10, 1
		w.restart()
		expect(w, lagOf, lagView{Consumers: 1, Lag: 2, Problems: kinds(collectors.OverLimit)})

		b.deleteTopic(prefix + "a")
		expect(w, lagOf, lagView{Consumers: 1, Lag: 2})
	})
}

func TestFamiliesShareATopic(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic := b.topic(1)
		b.produce(topic, 0, 10)
		first, second := b.group(topic, 9), b.group(topic, 0)
		plan := streamPlan(topic, first)
		plan.Streams = append(plan.Streams, collectors.StreamWatch{Target: collectors.Target{Store: topic, Alias: "all"}, Family: "audit"})

		var got []string
		for _, c := range b.watch(plan, collectors.LagLane).collect().Consumers {
			got = append(got, string(c.Family)+" "+c.Stream+" "+c.Consumer)
		}
		want := []string{"audit all " + first, "audit all " + second, "booking " + topic + " " + first}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// A family takes a listed consumer without a row for one that cannot be read.
func TestEntriesOfOneFamilyShareATopic(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	topic := b.topic(1)
	b.produce(topic, 0, 10)
	listed, found := b.group(topic, 9), b.group(topic, 0)
	entry := func(name string, pattern *regexp.Regexp, consumers ...string) collectors.StreamWatch {
		watch := streamPlan(topic, consumers...).Streams[0]
		if watch.Alias, watch.Pattern = name, pattern; pattern != nil {
			watch.Store = ""
		}
		return watch
	}
	pattern := regexp.MustCompile(regexp.QuoteMeta(topic))
	for name, c := range map[string]struct {
		entries []collectors.StreamWatch
		want    map[string][]string
	}{
		"both find all":       {[]collectors.StreamWatch{entry("a", nil), entry("b", nil)}, map[string][]string{listed: {"a"}, found: {"a"}}},
		"the second lists it": {[]collectors.StreamWatch{entry("a", nil), entry("b", nil, listed)}, map[string][]string{listed: {"b"}, found: {"a"}}},
		"both list it":        {[]collectors.StreamWatch{entry("a", nil, listed), entry("b", nil, listed)}, map[string][]string{listed: {"a", "b"}}},
		"a pattern lists it":  {[]collectors.StreamWatch{entry("a", nil), entry("b", pattern, listed)}, map[string][]string{listed: {"b"}, found: {"a"}}},
		"a pattern as well":   {[]collectors.StreamWatch{entry("a", pattern, listed), entry("b", nil, listed)}, map[string][]string{listed: {"b"}}},
	} {
		t.Run(name, func(t *testing.T) {
			plan := newPlan()
			plan.Streams = c.entries
			expect(watch(t, b.settings, plan, collectors.LagLane), func(w *watcher) map[string][]string {
				streams := map[string][]string{}
				for _, consumer := range w.last.Consumers {
					streams[consumer.Consumer] = append(streams[consumer.Consumer], consumer.Stream)
				}
				return streams
			}, c.want)
		})
	}
}

func members(w *watcher) int {
	if len(w.last.Consumers) != 1 || w.last.Consumers[0].Members == nil {
		return -1
	}
	return *w.last.Consumers[0].Members
}

func TestLiveGroups(t *testing.T) {
	for name, protocol := range map[string][]kgo.Opt{"classic": nil, "consumer": {kgo.ServerSideBalancer()}} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, b *broker) {
				topic := b.topic(1)
				b.produce(topic, 0, 10)
				consumer := b.newClient(append(slices.Clone(protocol), kgo.ConsumerGroup(uniqueName(name)), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())...)
				taken := take(t, consumer, 4)
				w := b.watch(streamPlan(topic), collectors.LagLane)
				until(w, members, 1)
				expect(w, lagOf, lagView{Consumers: 1, Lag: 10, Problems: kinds(collectors.Uncommitted)})

				must(t, consumer.CommitRecords(t.Context(), taken...))
				expect(w, lagOf, lagView{Consumers: 1, Lag: 6})
				consumer.Close()
				until(w, members, 0)
				if w.consumer().Dormant {
					t.Error("a group that had a member is dormant")
				}
			})
		})
	}
}

func TestShareGroup(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, group := b.topic(1), uniqueName("share")
		b.shareFromEarliest(group)
		b.produce(topic, 0, 4)
		consumer := b.newClient(kgo.ShareGroup(group), kgo.ConsumeTopics(topic))
		taken := take(t, consumer, 4)
		w := b.watch(streamPlan(topic), collectors.LagLane)
		until(w, members, 1)

		for _, record := range taken {
			record.Ack(kgo.AckAccept)
		}
		must(t, consumer.FlushAcks(t.Context()))
		consumer.Close()
		old := time.Now().Add(-time.Hour)
		b.produce(topic, 0, 6, stamped(old))
		w = b.watch(streamPlan(topic), collectors.LagLane) // The first would know that the records have only just come.
		until(w, lagOf, lagView{Consumers: 1, Lag: 6})
		wantAge(t, w.consumer().Age, time.Hour, old)
	})
}

func TestStreamsGroup(t *testing.T) {
	t.Parallel()
	b := realBroker(t)
	topic := b.topic(1)
	b.produce(topic, 0, 10)
	join := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	join.Group, join.MemberID, join.ProcessID, join.RebalanceTimeoutMillis = b.group(topic, 4), "member", new("process"), 60_000
	join.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{
		Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{SubtopologyID: "0", SourceTopics: []string{topic}}},
	}
	join.ActiveTasks, join.StandbyTasks, join.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	joined, err := join.RequestWith(t.Context(), b.client.Broker(1))
	must(t, err)
	must(t, kerr.ErrorForCode(joined.ErrorCode))

	w := b.watch(streamPlan(topic), collectors.LagLane)
	until(w, members, 1)
	expect(w, lagOf, lagView{Consumers: 1, Lag: 6})
}
