package kafka

import (
	"testing"

	"dlqwatch/collectors"
)

func TestThrowawayGroupsAreDormantUnlessListed(t *testing.T) {
	t.Parallel()
	b := fakeBroker(t)
	topic := b.topic(1)
	b.produce(topic, 0, 5)
	awake := func(w *watcher) (names []string) {
		for _, c := range w.last.Consumers {
			if !c.Dormant {
				names = append(names, c.Consumer)
			}
		}
		return names
	}
	found, listed := b.watch(streamPlan(topic), collectors.LagLane), b.watch(streamPlan(topic, "console-consumer-40417"), collectors.LagLane)
	for offset := range int64(2) { // Progress would wake any other group.
		for _, group := range []string{
			"console-consumer-billing", "console-consumer-40417", "console-share-consumer", "perf-consumer-7", "KMOffsetCache-host-1",
			"_confluent-ksql-default_transient_ORDERS_1_2", "confluent_cli_consumer_0b1e", "anonymous.6f1c1b0e-53a4-4c5e-9d43-0a6c2f1f7e11",
		} {
			b.commit(group, topic, offset)
		}
		found.collect()
	}
	expect(found, awake, []string{"console-consumer-billing"})
	expect(listed, awake, []string{"console-consumer-40417"})
}
