package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// topicsPerDLQ makes the usual estate 5,000 topics, of which 500 are DLQs.
const topicsPerDLQ = 10

// coverer is dlqwatch on a cluster of its own, so that its requests can be told from the other's.
type coverer struct {
	*contestant
	cluster *kafkaCluster

	// cpu and requests have a figure for each period, and the totals are those at its end.
	cpu, requests           sample
	totalCPU, totalRequests float64
}

// adoptDLQs compares adopting a cluster's DLQs with listing them by hand. The two run at the same time, at the default interval.
func adoptDLQs(s *scene) error {
	p, err := startPager()
	if err != nil {
		return err
	}
	defer p.Close()
	dlqs := s.size.kafka.topics
	var byHand strings.Builder
	for i := range dlqs {
		fmt.Fprintf(&byHand, "  %[1]s: {envelope: {key: 'json:booking_id'}, dlqs: [{source: main, topic: %[1]s, format: spring, closed_by: hand}]}\n", adoptedTopic(i))
	}
	var both []*coverer
	for range 2 {
		cluster, err := s.clusterWithDLQs(dlqs)
		if err != nil {
			return err
		}
		defer cluster.Close()
		both = append(both, &coverer{cluster: cluster})
	}
	for i, families := range []string{"adopt: [{source: main}]\n", byHand.String()} {
		c := both[i]
		c.cluster.requests.Store(0)
		if c.contestant, err = s.startDLQWatch(p.config("main: {"+c.cluster.source()+"}") + families); err != nil {
			return err
		}
		defer c.Close()
	}
	for range 1 + s.Rounds {
		if err := s.measureCoverage(both, dlqs); err != nil {
			return err
		}
	}
	const hand = "by hand"
	ours, theirs, title := both[0], both[1], fmt.Sprintf("Adopting %d DLQs among %d topics, ", dlqs, dlqs*topicsPerDLQ)
	s.table.add(
		row{what: title + "two polls and a scrape: CPU ms", ours: ours.cpu[1:], other: hand, theirs: theirs.cpu[1:], target: timesAtMost(1.3, 0)},
		row{what: "The same: requests", ours: ours.requests[1:], other: hand, theirs: theirs.requests[1:], target: timesAtMost(1.3, 0)},
		row{what: "The first two, from a start without state: CPU ms", ours: ours.cpu[:1], other: hand, theirs: theirs.cpu[:1]},
		row{what: "The same: requests", ours: ours.requests[:1], other: hand, theirs: theirs.requests[:1]},
		row{what: "The whole run: CPU ms", ours: sample{ours.totalCPU}, other: hand, theirs: sample{theirs.totalCPU}, target: timesAtMost(1.3, 0)},
		row{what: "The same: requests", ours: sample{ours.totalRequests}, other: hand, theirs: sample{theirs.totalRequests}, target: timesAtMost(1.3, 0)},
	)
	return nil
}

func adoptedTopic(i int) string { return fmt.Sprintf("team-%d.bookings.DLT", i) }

// clusterWithDLQs gives each DLQ one old letter, which is read and pages nobody.
func (s *scene) clusterWithDLQs(dlqs int) (*kafkaCluster, error) {
	k, err := startFakeKafka(false)
	if err != nil {
		return nil, err
	}
	var topics []string
	for i := range dlqs {
		topics = append(topics, adoptedTopic(i))
		for j := 1; j < topicsPerDLQ; j++ {
			topics = append(topics, fmt.Sprintf("team-%d.events-%d", i, j))
		}
	}
	const partitions = 3
	created, err := k.admin.CreateTopics(s.ctx, partitions, 1, nil, topics...)
	if err = errors.Join(err, created.Error()); err == nil {
		err = k.produce(s.ctx, dlqs, func(i int) *kgo.Record {
			return &kgo.Record{
				Topic: adoptedTopic(i), Value: fmt.Appendf(nil, `{"booking_id":"BK-%d"}`, i), Timestamp: time.Now().Add(-time.Hour),
				Headers: []kgo.RecordHeader{{Key: "kafka_dlt-exception-fqcn", Value: []byte("TimeoutError")}},
			}
		})
	}
	if err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

// measureCoverage lets two polls pass, and checks that each process has the key of every letter.
func (s *scene) measureCoverage(both []*coverer, dlqs int) error {
	if err := s.sleep(2 * s.size.poll); err != nil {
		return err
	}
	for _, c := range both {
		if err := s.await(c.contestant, time.Second/4, "dlqwatch_family_affected_keys", dlqs); err != nil {
			return err
		}
		used, err := c.usage()
		if err != nil {
			return err
		}
		cpu, requests := millis(used.cpu), float64(c.cluster.requests.Load())
		c.cpu, c.requests = append(c.cpu, cpu-c.totalCPU), append(c.requests, requests-c.totalRequests)
		c.totalCPU, c.totalRequests = cpu, requests
	}
	return nil
}
