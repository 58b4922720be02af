package kafka

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"dlqwatch/collectors"
)

// tap returns a function that gives the requests that the fake has had since its last call.
func (b *broker) tap() func() []kmsg.Request {
	var (
		mu   sync.Mutex
		seen []kmsg.Request
	)
	b.fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.KeepControl()
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, request)
		return nil, nil, false
	})
	return func() (taken []kmsg.Request) {
		mu.Lock()
		defer mu.Unlock()
		taken, seen = seen, nil
		return taken
	}
}

func byKind(requests []kmsg.Request) map[string]int {
	counts := map[string]int{}
	for _, request := range requests {
		counts[kmsg.NameForKey(request.Key())]++
	}
	return counts
}

// fetchesBelow counts the partitions that were fetched from before an offset.
func fetchesBelow(requests []kmsg.Request, offset int64) (count int) {
	for _, request := range requests {
		if fetch, isFetch := request.(*kmsg.FetchRequest); isFetch {
			for _, t := range fetch.Topics {
				for _, p := range t.Partitions {
					if p.FetchOffset < offset {
						count++
					}
				}
			}
		}
	}
	return count
}

const (
	estateSize       = 500 // topics, and groups
	estatePartitions = 20
	estateLag        = estateSize * 2 * estatePartitions
)

func estateTopic(i int) string { return fmt.Sprintf("events-%d", i%estateSize) }

// estate has 10,000 partitions of two records, and 500 groups that are one behind on two topics each.
func estate(tb testing.TB) (*broker, collectors.Plan) {
	tb.Helper()
	var topics []string
	var all []*kgo.Record
	for i := range estateSize {
		topics = append(topics, estateTopic(i))
		for id := range int32(estatePartitions) {
			all = append(all, records(estateTopic(i), id, 2)...)
		}
	}
	b := fakeBroker(tb, kfake.SeedTopics(estatePartitions, topics...))
	must(tb, b.newClient(kgo.ProducerLinger(50*time.Millisecond)).ProduceSync(tb.Context(), all...).FirstErr())
	for i := range estateSize {
		var offsets kadm.Offsets
		for id := range int32(estatePartitions) {
			offsets.AddOffset(estateTopic(i), id, 1, -1)
			offsets.AddOffset(estateTopic(i+1), id, 1, -1)
		}
		must(tb, b.admin.CommitAllOffsets(tb.Context(), fmt.Sprint("group-", i), offsets))
	}
	plan := streamPlan("")
	plan.Streams[0].Pattern = regexp.MustCompile("^events-")
	return b, plan
}

func TestRequestsOfASteadyPoll(t *testing.T) {
	t.Parallel()
	b, plan := estate(t)
	w, whole := b.watch(plan, collectors.LagLane), lagView{Consumers: 2 * estateSize, Lag: estateLag}
	until(w, func(w *watcher) bool {
		return !slices.ContainsFunc(w.last.Consumers, func(c collectors.Consumer) bool { return c.Age == nil })
	}, true)
	requests := b.tap()
	for range mostPollsPerRequest {
		expect(w, lagOf, whole)
	}
	want := map[string]int{"Metadata": 1, "ListGroups": 3 * mostPollsPerRequest, "OffsetFetch": 3 * mostPollsPerRequest, "ListOffsets": 3*mostPollsPerRequest + 3}
	if diff := cmp.Diff(want, byKind(requests())); diff != "" {
		t.Errorf("want 9 requests a poll, and metadata and log starts once (-want +got):\n%s", diff)
	}

	// Retention shows within as many polls.
	b.trim(estateTopic(0), 2)
	for range mostPollsPerRequest - 1 {
		w.collect()
	}
	whole.Lag, whole.Expired = whole.Lag-2, 2
	expect(w, lagOf, whole)

	// Metadata that is not asked for each time must not turn a change into an outage.
	b.fake.ShufflePartitionLeaders()
	b.fake.RehashCoordinators()
	expect(w, lagOf, whole)
}

func TestGroupsOnOtherTopicsCostLittle(t *testing.T) {
	t.Parallel()
	const unrelated = 2000
	b := fakeBroker(t)
	watched, other := b.topic(1), b.topic(1)
	b.produce(watched, 0, 3)
	group := b.group(watched, 1)
	var last string
	for range unrelated {
		last = b.group(other, 0)
	}
	asked := func(w *watcher) (groups int) {
		w.collect()
		requests := b.tap()
		expect(w, lagOf, lagView{Consumers: 1, Lag: 2})
		for _, request := range requests() {
			if fetch, isFetch := request.(*kmsg.OffsetFetchRequest); isFetch {
				groups += len(fetch.Groups)
			}
		}
		return groups
	}
	if got := asked(b.watch(streamPlan(watched, group), collectors.LagLane)); got != 1 {
		t.Errorf("asked about %d groups where one is listed", got)
	}
	w := b.watch(streamPlan(watched), collectors.LagLane)
	if got := asked(w); got == 0 || got > 1+rechecksPerPoll {
		t.Errorf("asked about %d groups, want at most %d", got, 1+rechecksPerPoll)
	}

	b.commit(last, watched, 0)
	for range longestRecheck {
		w.collect()
	}
	expect(w, lagOf, lagView{Consumers: 2, Lag: 5})
}

func TestLettersAreReadOnce(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	topic := b.topic(1)
	b.produce(topic, 0, 5000)
	w := b.watch(dlqPlan(topic, b.group(topic, 0)), collectors.LetterLane)
	until(w, dlqOf, dlqView{Pending: 5000, Arrived: 5000})
	requests, stored := b.tap(), w.checkpoint
	w.collect()
	if diff := cmp.Diff(stored, w.checkpoint); diff != "" {
		t.Errorf("an idle poll changed the checkpoint:\n%s", diff)
	}
	b.produce(topic, 0, 1)
	expect(w, dlqOf, dlqView{Pending: 5001, Arrived: 5001})
	if again := fetchesBelow(requests(), 5000); again != 0 {
		t.Errorf("%d fetches of old letters", again)
	}
}

func TestSharedTrafficIsReadOnce(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	topic := b.topic(1)
	plan := envelopePlan(topic, b.group(topic, 0), b.group(topic, 0))
	plan.Streams = append(plan.Streams, plan.Streams[0])
	plan.Streams[1].Family = "audit"
	w := b.watch(plan, collectors.TrafficLane)
	w.collect()
	b.produce(topic, 0, 1, withHeader("version", "2"))
	w.beside(collectors.LagLane).collect()

	requests := b.tap()
	until(w, trafficOf, trafficView{Live: 1, Mismatched: 2})
	expect(w, backlogOf, map[string]int64{"unknown/unknown": 4, "unsupported": 4})
	if fetches := fetchesBelow(requests(), 1); fetches != 1 {
		t.Errorf("the record was fetched %d times", fetches)
	}
}

func TestOnlyReadingRequestsAreSent(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	stream, dlq := b.topic(1), b.topic(1, "retention.bytes", "1000000")
	b.produce(stream, 0, 5)
	b.produce(dlq, 0, 2)
	plan := planWithAbsentees(stream, dlq, b.group(stream, 1))
	requests := b.tap()
	b.runAll(plan)

	reads := ofKind(kmsg.ApiVersions, kmsg.Metadata, kmsg.ListOffsets, kmsg.Fetch, kmsg.FindCoordinator, kmsg.ListGroups,
		kmsg.OffsetFetch, kmsg.DescribeConfigs, kmsg.DescribeLogDirs, kmsg.DescribeACLs)
	for _, request := range requests() {
		metadata, _ := request.(*kmsg.MetadataRequest)
		fetch, _ := request.(*kmsg.FetchRequest)
		if !reads(request) || metadata != nil && metadata.AllowAutoTopicCreation || fetch != nil && fetch.SessionEpoch != -1 {
			t.Errorf("sent %#v", request)
		}
	}
}
