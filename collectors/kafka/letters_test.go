package kafka

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
	"dlqwatch/internal/testing/servers"
)

func TestLettersArriveAndAreDealtWith(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, resolver := b.topic(2), uniqueName("redrive")
		w := b.watch(dlqPlan(topic, resolver), collectors.LetterLane)
		expect(w, dlqOf, dlqView{})
		if dlq := w.dlq(); *dlq.OldestAge != 0 || dlq.Unresolvable {
			t.Errorf("got %+v, want an empty DLQ that can be resolved", dlq)
		}

		failed := time.Now().Add(-time.Hour)
		b.produce(topic, 0, 2, stamped(failed), withHeader("error", "Timeout"))
		b.produce(topic, 1, 1, withKey("B-42"), withHeader("error", "Declined"))
		expect(w, dlqOf, dlqView{Pending: 3, Arrived: 3})
		dlq := w.dlq()
		wantAge(t, dlq.OldestAge, time.Hour, failed)
		if diff := cmp.Diff(map[string]int64{"Timeout": 2, "Declined": 1}, dlq.Reasons); diff != "" {
			t.Error(diff)
		}
		if newest := dlq.Newest[0]; newest.Key != "B-42" || newest.Position != "partition 1 offset 0" || collectors.DistinctKeys(dlq.Keys) != 3 {
			t.Errorf("got %+v, want B-42 first of three keys", dlq.Newest)
		}

		b.produce(topic, 0, 1)
		b.commit(resolver, topic, 1)
		expect(w, dlqOf, dlqView{Pending: 3, Arrived: 4, DealtWith: 1})
		b.produce(topic, 1, 1)
		b.commit(resolver, topic, 3, 2)
		expect(w, dlqOf, dlqView{Arrived: 5, DealtWith: 5})
	})
}

func TestOnlyYoungLettersArriveAtTheFirstLook(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic := b.topic(1, "retention.ms", "-1")
		b.produce(topic, 0, 4, stamped(time.Now().AddDate(0, -1, 0)))
		b.produce(topic, 0, 1)
		w := b.watch(dlqPlan(topic, ""), collectors.LetterLane)
		expect(w, dlqOf, dlqView{Pending: 5, Arrived: 1})
		if dlq := w.dlq(); !dlq.Unresolvable || dlq.ExpiresIn != nil || dlq.FillRatio != nil {
			t.Errorf("got %+v, want it unresolvable, with nothing to expire", dlq)
		}

		plan := dlqPlan(topic, "")
		plan.DLQs[0].ClosedByHand = true
		byHand := b.watch(plan, collectors.LetterLane)
		expect(byHand, dlqOf, dlqView{Pending: 5, Arrived: 1})
		if dlq := byHand.dlq(); dlq.Unresolvable || !dlq.LacksResolver {
			t.Errorf("got %+v, want one that people resolve", dlq)
		}
	})
}

func TestLettersAcrossRestarts(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *broker) {
		topic, old := b.topic(1), stamped(time.Now().Add(-2*time.Hour))
		b.produce(topic, 0, 3)
		resolver := b.group(topic, 1)
		w := b.watch(dlqPlan(topic, resolver), collectors.LetterLane)
		expect(w, dlqOf, dlqView{Pending: 2, Arrived: 2})
		w.restart()
		expect(w, dlqOf, dlqView{Pending: 2, Arrived: 2})

		b.produce(topic, 0, 1, old)
		b.addPartition(topic, 2)
		b.produce(topic, 1, 1, old)
		w.restart()
		expect(w, dlqOf, dlqView{Pending: 4, Arrived: 4})
	})
}

func TestTransactionsInADLQ(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *broker) {
		topic := b.topic(1)
		w := b.watch(dlqPlan(topic, ""), collectors.LetterLane)
		w.collect()
		b.begin(topic, 3)(kgo.TryAbort)
		expect(w, dlqOf, dlqView{})

		end := b.begin(topic, 10)
		expect(w, dlqOf, dlqView{})
		end(kgo.TryCommit)
		expect(w, dlqOf, dlqView{Pending: 10, Arrived: 10})
		w.restart()
		expect(w, dlqOf, dlqView{Pending: 10, Arrived: 10})
	})
}

func TestResolverCommitsThatVanishOrGoWrong(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *broker) {
		topic := b.topic(1)
		b.produce(topic, 0, 5, stamped(time.Now().Add(-time.Hour)))
		resolver := b.group(topic, 4)
		w := b.watch(dlqPlan(topic, resolver), collectors.LetterLane)
		expect(w, dlqOf, dlqView{Pending: 1})

		b.deleteGroup(resolver)
		expect(w, dlqOf, dlqView{Pending: 1})
		w.restart()
		expect(w, dlqOf, dlqView{Pending: 1})

		b.commit(resolver, topic, 100)
		b.produce(topic, 0, 1)
		expect(w, dlqOf, dlqView{Pending: 2, Arrived: 1, Problems: kinds(collectors.AheadOfStream)})

		b.commit(resolver, topic, 1)
		expect(w, dlqOf, dlqView{Pending: 5, Arrived: 1})
	})
}

func TestRetentionTakesLetters(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, failed := b.topic(1, "retention.ms", "36000000"), time.Now().Add(-time.Hour)
		b.produce(topic, 0, 10, stamped(failed))
		w := b.watch(dlqPlan(topic, b.group(topic, 2)), collectors.LetterLane)
		expect(w, dlqOf, dlqView{Pending: 8})
		wantAge(t, new(10*time.Hour-*w.dlq().ExpiresIn), time.Hour, failed)

		b.trim(topic, 5)
		expect(w, dlqOf, dlqView{Pending: 5, Expired: 3})

		b.trim(topic, 7)
		w.restart()
		expect(w, dlqOf, dlqView{Pending: 3, Expired: 5})

		b.produce(topic, 0, 2)
		b.trim(topic, 12)
		expect(w, dlqOf, dlqView{Arrived: 2, Expired: 10})
	})
}

func TestFillRatioCountsOnlyPendingLetters(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, resolver := b.topic(1, "retention.bytes", "1000000"), uniqueName("redrive")
		plain := b.newClient(kgo.ProducerBatchCompression(kgo.NoCompression()))
		must(t, plain.ProduceSync(t.Context(), records(topic, 0, 90, withValue(make([]byte, 10_000)))...).FirstErr())
		w := b.watch(dlqPlan(topic, resolver), collectors.LetterLane)
		expect(w, fillPercent, 90)
		b.commit(resolver, topic, 60)
		expect(w, fillPercent, 30)
	})
}

func TestCompactedDLQ(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *broker) {
		topic := b.topic(1, "cleanup.policy", "compact", "segment.ms", "100", "min.cleanable.dirty.ratio", "0")
		b.produce(topic, 0, 10, withKey("B-1"), stamped(time.Now().Add(-time.Minute)))
		w := b.watch(dlqPlan(topic, ""), collectors.LetterLane)
		expect(w, dlqOf, dlqView{Pending: 10, Arrived: 10})

		b.produce(topic, 0, 1, withKey("B-2")) // closes the segment
		if b.fake != nil {
			b.fake.Compact()
		}
		until(w, dlqOf, dlqView{Pending: 2, Arrived: 11})
		expect(b.watch(dlqPlan(topic, ""), collectors.LetterLane), dlqOf, dlqView{Pending: 2, Arrived: 2})
	})
}

func TestEveryValueIsALetter(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic := b.topic(1)
		values := []string{`{"id":"a"}`, "\x00\x00\x00\x00\x07" + `{"id":"b"}`, "plain text", "\xff\xfe", "", strings.Repeat("{", 900_000)}
		for _, value := range values {
			b.produce(topic, 0, 1, withValue([]byte(value)))
		}
		b.produce(topic, 0, 1, withValue(nil), stamped(time.UnixMilli(-1)))
		plan, began := dlqPlan(topic, ""), time.Now().Add(-servers.Patience)
		plan.DLQs[0].Envelope.Key = message.Field{{Place: message.InJSON, Name: "id"}}
		w := b.watch(plan, collectors.LetterLane)
		w.collect()

		if dlq := w.dlq(); dlq.Pending != 7 || collectors.DistinctKeys(dlq.Keys) != 2 {
			t.Errorf("got %+v, want 7 letters and 2 keys", dlq)
		}
		wantAge(t, w.dlq().OldestAge, 0, began)
	})
}

func TestDLQCreatedLater(t *testing.T) {
	for _, way := range []string{"name", "pattern"} {
		t.Run(way, func(t *testing.T) {
			onBoth(t, func(t *testing.T, b *broker) {
				topic := uniqueName("late")
				plan, absent := dlqPlan(topic, ""), dlqView{Problems: kinds(collectors.Missing)}
				if way == "pattern" {
					plan.DLQs[0].Target, absent = collectors.Target{Pattern: regexp.MustCompile(regexp.QuoteMeta(topic))}, dlqView{Problems: kinds(Unmatched)}
				}
				w := b.watch(plan, collectors.LetterLane)
				expect(w, dlqOf, absent)

				b.create(topic, 1)
				b.produce(topic, 0, 1, stamped(time.Now().Add(-time.Hour)))
				if !w.wakes(servers.Patience) {
					t.Fatal("the new topic went unnoticed")
				}
				w.restart()
				expect(w, dlqOf, dlqView{Pending: 1, Arrived: 1})

				b.deleteTopic(topic)
				absent.Arrived, absent.Expired = 1, 1
				until(w, dlqOf, absent)
			})
		})
	}
}

func TestRecreatedDLQ(t *testing.T) {
	for _, when := range []string{"running", "stopped"} {
		t.Run(when, func(t *testing.T) {
			onBoth(t, func(_ *testing.T, b *broker) {
				topic, old := b.topic(1), stamped(time.Now().Add(-time.Hour))
				b.produce(topic, 0, 3, old)
				w := b.watch(dlqPlan(topic, b.group(topic, 2)), collectors.LetterLane)
				expect(w, dlqOf, dlqView{Pending: 1})

				b.deleteTopic(topic)
				b.create(topic, 1)
				b.produce(topic, 0, 4, old)
				b.deleteGroup(w.plan.DLQs[0].ResolvedBy)
				if when == "stopped" {
					w.restart()
				}
				expect(w, dlqOf, dlqView{Pending: 4, Arrived: 4, Expired: 1})
			})
		})
	}
}

func TestSharedDLQ(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *broker) {
		topic := b.topic(1)
		plan := dlqPlan(topic, uniqueName("redrive"))
		plan.DLQs[0].Match = header("booking")
		plan.DLQs = append(plan.DLQs, collectors.DLQWatch{Target: plan.DLQs[0].Target, Family: "settlement", Match: header("settlement")})
		b.produce(topic, 0, 3, withHeader("booking", "y"))
		b.produce(topic, 0, 2, withHeader("settlement", "y"))
		b.produce(topic, 0, 1)
		b.commit(plan.DLQs[0].ResolvedBy, topic, 2)

		expect(b.watch(plan, collectors.LetterLane), func(w *watcher) map[collectors.Family]int64 {
			depths := map[collectors.Family]int64{}
			for _, dlq := range w.last.DLQs {
				depths[dlq.Family] = dlq.Pending
			}
			return depths
		}, map[collectors.Family]int64{family: 1, "settlement": 2, collectors.Unassigned: 1})
	})
}

func TestWaitReturnsOnlyForNews(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic := b.topic(3)
		resolver := b.group(topic, 0)
		w := b.watch(dlqPlan(topic, resolver), collectors.LetterLane)
		w.collect()
		steps := []struct {
			name   string
			change func()
			want   dlqView
		}{
			{"a letter", func() { b.produce(topic, 2, 1) }, dlqView{Pending: 1, Arrived: 1}},
			{"another", func() { b.produce(topic, 0, 1) }, dlqView{Pending: 2, Arrived: 2}},
			{"a commit", func() { b.commit(resolver, topic, 0, 0, 1) }, dlqView{Pending: 1, Arrived: 2, DealtWith: 1}},
			{"retention", func() { b.trim(topic, 1) }, dlqView{Arrived: 2, DealtWith: 1, Expired: 1}},
		}
		for _, step := range steps {
			if step.change(); !w.wakes(servers.Patience) {
				t.Fatalf("%s went unnoticed", step.name)
			}
			expect(w, dlqOf, step.want)
		}
		if w.wakes(3 * probeInterval / 2) {
			t.Error("woken with nothing new")
		}
	})
}

func TestColdStartReadsNewLettersFirst(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		const backlog = 15 * sliceWork
		topic := b.topic(1)
		plain := b.newClient(kgo.ProducerBatchCompression(kgo.NoCompression()))
		must(t, plain.ProduceSync(t.Context(), records(topic, 0, backlog, stamped(time.Now().Add(-time.Hour)), withValue(make([]byte, 100)))...).FirstErr())
		b.produce(topic, 0, 1, withKey("B-young"))
		w := b.watch(dlqPlan(topic, ""), collectors.LetterLane)
		partly := func(arrived uint64) {
			t.Helper()
			w.collect()
			if view := dlqOf(w); !w.last.CatchingUp || !view.Partial || view.Arrived != arrived {
				t.Fatalf("got %+v, want %d arrivals in a partial reading that is catching up", view, arrived)
			}
		}
		partly(1)
		b.produce(topic, 0, 1)
		partly(2)
		until(w, dlqOf, dlqView{Pending: backlog + 2, Arrived: 2})
		if w.last.CatchingUp {
			t.Error("still catching up")
		}
	})
}

func TestColdStartServesEveryPartitionsNewLetters(t *testing.T) {
	t.Parallel()
	const partitions, each = 4, 8 * sliceWork
	b := fakeBroker(t, kfake.NumBrokers(1))
	topic, producer := b.topic(partitions+1), b.newClient(kgo.ProducerBatchMaxBytes(16<<10))
	for id := range int32(partitions) {
		must(t, producer.ProduceSync(t.Context(), records(topic, id, each, stamped(time.Now().Add(-time.Hour)))...).FirstErr())
	}
	w := b.watch(dlqPlan(topic, ""), collectors.LetterLane)
	for arrived := range uint64(2) {
		before := dlqOf(w).Pending
		w.collect()
		if view := dlqOf(w); !w.last.CatchingUp || view.Arrived != arrived || view.Pending-before > each {
			t.Fatalf("got %+v, want %d arrivals and one slice of the backlog", view, arrived)
		}
		b.produce(topic, partitions, 1)
	}
}

func TestMoreLettersThanTheLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, resolver := b.topic(1), uniqueName("redrive")
		b.produce(topic, 0, 5000, stamped(time.Now().Add(-time.Hour)))
		plan := dlqPlan(topic, resolver)
		plan.Limits.PendingLetters = 100
		w := b.watch(plan, collectors.LetterLane)
		until(w, dlqOf, dlqView{Pending: 5000, Problems: kinds(collectors.Approximate)})
		if w.last.CatchingUp {
			t.Error("catching up with what it cannot hold")
		}

		b.produce(topic, 0, 1)
		expect(w, dlqOf, dlqView{Pending: 5001, Arrived: 1, Problems: kinds(collectors.Approximate)})

		b.commit(resolver, topic, 4990)
		w.collect() // There is room again, so the next one reads the rest for their records.
		expect(w, dlqOf, dlqView{Pending: 11, Arrived: 1, DealtWith: 4990})
	})
}

func TestPagesNameOlderLettersOnceTheNewerAreGone(t *testing.T) {
	onBoth(t, func(t *testing.T, b *broker) {
		topic, resolver := b.topic(2), uniqueName("redrive")
		b.produce(topic, 0, 1, withKey("B-old"), stamped(time.Now().Add(-time.Hour)))
		b.produce(topic, 1, 500)
		w := b.watch(dlqPlan(topic, resolver), collectors.LetterLane)
		w.collect()

		b.commit(resolver, topic, 0, 500)
		expect(w, dlqOf, dlqView{Pending: 1, Arrived: 500, DealtWith: 500})
		if newest := w.dlq().Newest; len(newest) != 1 || newest[0].Key != "B-old" {
			t.Errorf("got %+v, want the old letter", newest)
		}
	})
}
