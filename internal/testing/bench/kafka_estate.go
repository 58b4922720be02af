package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

type kafkaShape struct{ topics, partitions, groups int }

// kafkaEstate has groups that each read two topics. Every partition has the same batches.
type kafkaEstate struct {
	*kafkaCluster
	kafkaShape
	ends   []int64     // where each batch so far begins, and then the end
	stamps []time.Time // of each batch
	// batchesBehind is where a move leaves a group in its two topics.
	batchesBehind [2]int
}

var estatePayload = []byte(strings.Repeat("x", 100))

// newKafkaEstate owns the cluster. Its backlog is stamped as if a batch had come in each interval, and lasts for so many moves.
func newKafkaEstate(ctx context.Context, k *kafkaCluster, shape kafkaShape, moves int, interval time.Duration) (*kafkaEstate, error) {
	e := &kafkaEstate{kafkaCluster: k, kafkaShape: shape, ends: []int64{0}, batchesBehind: [2]int{moves + 1, moves + 3}}
	topics := make([]string, shape.topics)
	for i := range topics {
		topics[i] = e.topic(i)
	}
	err := k.create(ctx, shape.partitions, topics...)
	begun := time.Now()
	for left := e.batchesBehind[1]; err == nil && left > 0; left-- {
		err = e.publish(ctx, begun.Add(-time.Duration(left)*interval))
	}
	if err == nil {
		err = e.commit(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return e, nil
}

func (e *kafkaEstate) topic(i int) string { return fmt.Sprint("events-", i%e.topics) }

func (e *kafkaEstate) streams(family, families int) string {
	if families == 1 {
		return "{source: main, topic_pattern: '^events-'}"
	}
	var entries []string
	for i := family; i < e.topics; i += families {
		entries = append(entries, fmt.Sprintf("{source: main, topic: %s}", e.topic(i)))
	}
	return strings.Join(entries, ", ")
}

func (e *kafkaEstate) publish(ctx context.Context, stamp time.Time) error {
	batch := 2 + len(e.ends)%2
	e.ends, e.stamps = append(e.ends, e.behind(0)+int64(batch)), append(e.stamps, stamp)
	return e.produce(ctx, e.topics*e.partitions*batch, func(i int) *kgo.Record {
		return &kgo.Record{Topic: e.topic(i / batch / e.partitions), Partition: int32(i / batch % e.partitions), Value: estatePayload, Timestamp: stamp}
	})
}

func (e *kafkaEstate) behind(batches int) int64 { return e.ends[len(e.ends)-1-batches] }

func (e *kafkaEstate) move(ctx context.Context) error {
	if err := e.publish(ctx, time.Now()); err != nil {
		return err
	}
	return e.commit(ctx)
}

func (e *kafkaEstate) commit(ctx context.Context) error {
	return inParallel(e.groups, func(group int) error {
		var offsets kadm.Offsets
		for i, batches := range e.batchesBehind {
			for partition := range int32(e.partitions) {
				offsets.AddOffset(e.topic(group+i), partition, e.behind(batches), -1)
			}
		}
		return e.admin.CommitAllOffsets(ctx, fmt.Sprint("group-", group), offsets)
	})
}

func (e *kafkaEstate) lags() map[subscription]trueLag {
	lags := map[subscription]trueLag{}
	for group := range e.groups {
		for i, batches := range e.batchesBehind {
			stamp := e.stamps[len(e.stamps)-batches]
			lags[subscription{e.topic(group + i), fmt.Sprint("group-", group)}] = trueLag{
				messages: float64(e.behind(0)-e.behind(batches)) * float64(e.partitions), came: period{stamp, stamp},
			}
		}
	}
	return lags
}
