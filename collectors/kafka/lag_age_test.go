package kafka

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"dlqwatch/collectors"
)

const (
	agePoll       = 10 * time.Second
	agePartitions = fewHeads + 16
)

// agedTopic is a topic with more partitions than are simply all fetched, on a clock of its own. It knows when each record came.
type agedTopic struct {
	*broker
	topic   string
	now     time.Time
	watcher *watcher
	// came has a time for each offset of each partition. It is zero for a marker or an aborted record.
	came    [agePartitions][]time.Time
	commits map[string][]int64
	// producer sends when it is flushed, so that one write is one batch in each partition.
	producer *kgo.Client
}

func newAgedTopic(t *testing.T, options ...kgo.Opt) *agedTopic {
	t.Helper()
	return agedTopicOn(fakeBroker(t), options...)
}

func agedTopicOn(b *broker, options ...kgo.Opt) *agedTopic {
	a := &agedTopic{broker: b, now: time.Now().Add(-48 * time.Hour).Truncate(time.Second), commits: map[string][]int64{}}
	a.topic, a.producer = a.broker.topic(agePartitions), a.newClient(append(options, kgo.ManualFlushing())...)
	return a
}

// write gives each partition so many records, stamped so much earlier than they come.
func (a *agedTopic) write(count func(partition int) int, backdated time.Duration) {
	a.tb.Helper()
	for id := range a.came {
		for _, record := range records(a.topic, int32(id), count(id), stamped(a.now.Add(-backdated))) {
			a.came[id] = append(a.came[id], a.now)
			a.producer.Produce(a.tb.Context(), record, func(_ *kgo.Record, err error) {
				if err != nil {
					a.tb.Error(err)
				}
			})
		}
	}
	must(a.tb, a.producer.Flush(a.tb.Context()))
}

// transact is write for a transactional producer.
func (a *agedTopic) transact(count func(partition int) int, backdated time.Duration, outcome kgo.TransactionEndTry) {
	a.tb.Helper()
	before := a.came
	must(a.tb, a.producer.BeginTransaction())
	a.write(count, backdated)
	must(a.tb, a.producer.EndTransaction(a.tb.Context(), outcome))
	for id := range a.came {
		if written := a.came[id][len(before[id]):]; len(written) > 0 {
			if outcome == kgo.TryAbort {
				clear(written)
			}
			a.came[id] = append(a.came[id], time.Time{})
		}
	}
}

// advance moves a group on in each partition, at most to the end.
func (a *agedTopic) advance(group string, count func(partition int) int) {
	if a.commits[group] == nil {
		a.commits[group] = make([]int64, agePartitions)
	}
	for id, offset := range a.commits[group] {
		a.commits[group][id] = min(offset+int64(count(id)), int64(len(a.came[id])))
	}
	a.commit(group, a.topic, a.commits[group]...)
}

func each(count int) func(int) int { return func(int) int { return count } }

// start starts watching, or restarts.
func (a *agedTopic) start() {
	if a.watcher == nil {
		plan := streamPlan(a.topic)
		plan.PollInterval = agePoll
		a.watcher = a.watch(plan, collectors.LagLane)
	} else {
		a.watcher.restart()
	}
	a.watcher.source.Collectors()[collectors.LagLane].(*lagLane).clock = func() time.Time { return a.now }
}

// poll checks the age of every group against the truth.
func (a *agedTopic) poll() {
	a.tb.Helper()
	reading := a.watcher.collect()
	if len(reading.Consumers) != len(a.commits) {
		a.tb.Fatalf("got %+v, want %d consumers", reading, len(a.commits))
	}
	for _, c := range reading.Consumers {
		var want time.Duration
		waits := false
		for id, offset := range a.commits[c.Consumer] {
			waiting := a.came[id][offset:]
			if i := slices.IndexFunc(waiting, func(at time.Time) bool { return !at.IsZero() }); i >= 0 {
				want, waits = max(want, a.now.Sub(waiting[i])), true
			}
		}
		if c.Age == nil {
			a.tb.Fatalf("%s has no age, want %v; problems: %v", c.Consumer, want, reading.Problems)
		} else if (*c.Age-want).Abs() > max(agePoll, want/50) || waits != (c.Lag > 0) {
			a.tb.Fatalf("%s has the age %v with a lag of %d, want %v", c.Consumer, *c.Age, c.Lag, want)
		}
	}
}

// pass lets one poll interval go by, and calls do within it.
func (a *agedTopic) pass(into time.Duration, do func()) {
	a.now = a.now.Add(into)
	do()
	a.now = a.now.Add(agePoll - into)
}

func TestAgesAreRightToAPollOrTwoPercent(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { followAges(t, rand.New(rand.NewPCG(seed, 0)), seed%2 == 1) })
	}
}

func followAges(t *testing.T, random *rand.Rand, transactional bool) {
	var options []kgo.Opt
	if transactional {
		options = append(options, kgo.TransactionalID(uniqueName("producer")))
	}
	a := newAgedTopic(t, options...)
	upTo := func(most int) func(int) int { return func(int) int { return random.IntN(most + 1) } }
	write := func(backdated time.Duration) {
		a.pass(time.Duration(1+random.IntN(9))*time.Second, func() {
			if transactional {
				a.transact(upTo(3), backdated, random.IntN(4) > 0)
			} else {
				a.write(upTo(3), backdated)
			}
		})
	}
	for range 10 { // This is the backlog from before the first start.
		write(0)
	}
	a.start()
	for range 80 {
		a.advance("slow", upTo(2))
		a.advance("fast", upTo(6))
		a.advance("in step", each(random.IntN(5)))
		a.poll()
		switch random.IntN(12) {
		case 0:
			a.start()
			write(time.Hour)
		case 1: // Records come during a downtime.
			a.now = a.now.Add(time.Duration(random.IntN(600)) * time.Second)
			write(0)
			write(0)
			a.start()
		case 2, 3:
			write(time.Hour)
		case 4:
			a.now = a.now.Add(agePoll)
		case 5: // The next poll is late.
			write(0)
			write(0)
		default:
			write(0)
		}
	}
}

// fetchedPartitions counts the partitions in the fetches among some requests.
func fetchedPartitions(requests []kmsg.Request) int { return fetchesBelow(requests, 1<<62) }

func TestAMovingBacklogIsHardlyFetched(t *testing.T) {
	t.Parallel()
	const backlog, polls = 30, 24
	for name, c := range map[string]struct {
		watched bool
		late    time.Duration // of each poll
		most    int
	}{
		"built while watched":    {true, 0, polls / pollsPerSample},
		"watched by late polls":  {true, agePoll * 9 / 10, polls / pollsPerSample},
		"from before it started": {false, 0, polls * agePartitions / 8},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgedTopic(t)
			grow := func() {
				a.now = a.now.Add(c.late)
				a.pass(agePoll/2, func() { a.write(each(2), 0) })
			}
			a.advance("group", each(0))
			a.start()
			for range backlog {
				if c.watched {
					a.poll()
				}
				grow()
			}
			a.start()
			a.poll()
			requests := a.tap()
			for range polls {
				grow()
				a.advance("group", each(2))
				a.poll()
			}
			if got := fetchedPartitions(requests()); got > c.most {
				t.Errorf("%d polls of %d partitions fetched %d, want at most %d", polls, agePartitions, got, c.most)
			}
		})
	}
}

func TestAnAbortedTailIsNoStallAmongManyPartitions(t *testing.T) {
	t.Parallel()
	a := newAgedTopic(t, kgo.TransactionalID(uniqueName("producer")))
	only := func(wanted bool) func(int) int {
		return func(id int) int { return map[bool]int{true: 20}[wanted == (id == 0)] }
	}
	a.transact(only(false), 0, kgo.TryCommit)
	a.advance("group", each(0))
	a.start()
	a.poll()
	a.pass(time.Second, func() { a.transact(only(true), 0, kgo.TryAbort) })
	for range 8 { // The other partitions are older, and move.
		a.advance("group", func(id int) int { return min(id, 1) })
		a.poll()
		if stalled := a.watcher.consumer().Stalled; stalled >= longStand {
			t.Fatalf("stalled for %v", stalled)
		}
		a.now = a.now.Add(agePoll)
	}
}

func TestABackfilledRecordHasWaitedSinceItCame(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, old := b.topic(1), stamped(time.Now().Add(-time.Hour))
		group := b.group(topic, 0)
		w := b.watch(streamPlan(topic, group), collectors.LagLane)
		expect(w, lagOf, lagView{Consumers: 1})
		began := time.Now()
		expect(w, lagOf, lagView{Consumers: 1})
		// The group falls further behind in each poll, for more polls than pass before the history is thinned.
		for polls := range int64(2 * recentRows) {
			b.produce(topic, 0, 3, old)
			b.commit(group, topic, polls)
			w.restart()
			expect(w, lagOf, lagView{Consumers: 1, Lag: 2*polls + 3})
			wantAge(t, w.consumer().Age, 0, began)
		}
	})
}

func TestARecreatedTopicHasNoHistory(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]kfake.Opt{"with an id": nil, "without": {kfake.MaxVersions(kversion.V2_4_0())}} {
		t.Run(name, func(t *testing.T) {
			a := agedTopicOn(fakeBroker(t, options...))
			a.advance("group", each(0))
			a.start()
			a.poll()
			for _, count := range []int{4, 20} {
				a.pass(time.Second, func() { a.write(each(count), 0) })
				a.poll()
			}

			a.now = a.now.Add(time.Hour)
			a.deleteTopic(a.topic)
			a.create(a.topic, agePartitions)
			a.came, a.producer = [agePartitions][]time.Time{}, a.newClient(kgo.ManualFlushing())
			a.pass(time.Second, func() { a.write(each(8), 0) })
			for _, step := range []int{0, 1, 1} {
				a.advance("group", each(step))
				a.poll()
				a.now = a.now.Add(agePoll)
			}
		})
	}
}

func TestAgesGoOnAfterTheClockIsSetBack(t *testing.T) {
	t.Parallel()
	a := newAgedTopic(t)
	a.advance("group", each(0))
	a.start()
	right := a.now
	a.now = right.Add(time.Hour)
	a.poll()
	a.now = right.Add(time.Second)
	a.write(each(1), 0)
	a.now = right.Add(time.Hour + agePoll)
	a.watcher.collect()

	a.now = right.Add(time.Minute)
	a.poll()
}

func TestABackfillInAnAddedPartitionIsNotOld(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	topic := b.topic(1)
	w := b.watch(streamPlan(topic, b.group(topic, 0)), collectors.LagLane)
	began := time.Now()
	expect(w, lagOf, lagView{Consumers: 1})
	b.addPartition(topic, 2)
	b.produce(topic, 1, 3, stamped(time.Now().Add(-time.Hour)))
	until(w, lagOf, lagView{Consumers: 1, Lag: 3, Problems: kinds(collectors.Uncommitted)})
	wantAge(t, w.consumer().Age, 0, began)
}

func TestATopicThatMetadataLeavesOutForAMomentKeepsItsHistory(t *testing.T) {
	t.Parallel()
	a := newAgedTopic(t)
	a.advance("group", each(0))
	a.start()
	a.poll()
	a.pass(time.Second, func() { a.write(each(2), time.Hour) })
	a.poll()

	fault := a.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: a.topic, Err: kerr.UnknownTopicOrPartition, Count: -1})
	a.pass(time.Second, func() { expect(a.watcher, lagOf, lagView{Problems: kinds(collectors.Missing)}) })
	fault.Remove()
	a.poll()
}
