package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	liveTopic      = "live"
	livePartitions = 6
	liveKeys       = 100_002 // a multiple of the partitions, so that a key stays in one
	messagesRead   = "dlqwatch_messages_total"
)

// liveFamily has every check on: duplicates of events and operations, order, versions and the backlog by type.
const liveFamily = `
  live:
    envelope: {id: "header:id", operation: "header:operation", key: "header:key", sequence: "header:sequence",
      type: "header:type", producer: "header:producer", version: "header:version"}
    streams: [{source: main, topic: ` + liveTopic + `, consumers: [{name: worker, versions: [1]}]}]
`

// matchedDLQ goes on from liveFamily. Every message is then also compared with the pending letters, for replays and cautions.
const matchedDLQ = `    dlqs:
      - {source: main, topic: ` + dlqName + `, closed_by: [replay], replay_grace: 1s, envelope: {id: "header:id", key: "json:booking_id"}}
poll_interval: 1s
`

// A feed publishes healthy 1 KiB messages, each with a new id.
type feed struct {
	*kafkaCluster
	sent    int
	payload []byte
}

func newFeed(ctx context.Context, k *kafkaCluster) (*feed, error) {
	f := &feed{kafkaCluster: k, payload: make([]byte, 1024)}
	if err := k.create(ctx, livePartitions, liveTopic); err != nil {
		return nil, err
	}
	return f, f.consume(ctx)
}

func (f *feed) send(ctx context.Context, count int) error {
	return f.sendAs(ctx, count, func(n int) (id, key []byte) { return numbered("event-", n), numbered("bk-", n%liveKeys) })
}

func numbered(prefix string, n int) []byte { return strconv.AppendInt([]byte(prefix), int64(n), 10) }

func (f *feed) sendAs(ctx context.Context, count int, event func(n int) (id, key []byte)) error {
	return f.produce(ctx, count, func(int) *kgo.Record {
		n := f.sent
		f.sent++
		id, key := event(n)
		return &kgo.Record{Topic: liveTopic, Partition: int32(n % livePartitions), Value: f.payload, Headers: []kgo.RecordHeader{
			{Key: "id", Value: id},
			{Key: "operation", Value: numbered("operation-", n)},
			{Key: "key", Value: key},
			{Key: "sequence", Value: numbered("", 1+n/liveKeys)},
			{Key: "type", Value: numbered("booking.changed-", n%4)},
			{Key: "producer", Value: []byte("bookings")},
			{Key: "version", Value: []byte("1")},
		}}
	})
}

// consume commits the end of the topic for the family's consumer.
func (f *feed) consume(ctx context.Context) error {
	var offsets kadm.Offsets
	for partition := range livePartitions {
		offsets.AddOffset(liveTopic, int32(partition), int64((f.sent+livePartitions-1-partition)/livePartitions), -1)
	}
	return f.admin.CommitAllOffsets(ctx, "worker", offsets)
}

// clear consumes what has been sent, and deletes it so that the broker does not grow.
func (f *feed) clear(ctx context.Context) error {
	return errors.Join(f.consume(ctx), f.trim(ctx, liveTopic))
}

// A reader is dlqwatch, without a budget, on a feed of its own.
type reader struct {
	*scene
	*feed
	ours *contestant
}

func (s *scene) withReader(k *kafkaCluster, source, family string, measure func(reader) error) error {
	f, err := newFeed(s.ctx, k)
	if err != nil {
		return err
	}
	ours, err := s.startDLQWatch("limits: {traffic_bytes_per_second: 2000000000}\nsources:\n  main: {" + source + "}\nfamilies:" + family)
	if err != nil {
		return err
	}
	defer ours.Close()
	if err := s.await(ours, 100*time.Millisecond, "dlqwatch_family_complete", 1); err != nil { // every lane has found its end
		return err
	}
	if err := measure(reader{s, f, ours}); err != nil {
		return err
	}
	got, err := ours.scrape(s.ctx)
	zeros := []string{"skipped_messages_total", "duplicate_events_total", "late_events_total", "sequence_open_gaps"}
	if strings.Contains(family, "operation:") {
		zeros = append(zeros, "duplicate_operations_total")
	}
	for _, name := range zeros {
		if name = "dlqwatch_" + name; err == nil && (got[name] == nil || got.sum(name) != 0) {
			err = fmt.Errorf("%s is absent, or %v on healthy traffic", name, got.sum(name))
		}
	}
	return err
}

// pace is the messages read in a second, and the CPU µs for each.
type pace struct{ perSecond, cpu sample }

// drain resumes a contestant, and times it until it has read all that waits.
func (r reader) drain(c *contestant, metric string, waiting int, into *pace) error {
	before, err := c.usage()
	if err != nil {
		return err
	}
	begun := time.Now()
	c.Thaw()
	if err := r.await(c, 20*time.Millisecond, metric, r.sent); err != nil {
		return err
	}
	took := time.Since(begun)
	after, err := c.usage()
	into.perSecond = append(into.perSecond, float64(waiting)/took.Seconds())
	into.cpu = append(into.cpu, millis(after.cpu-before.cpu)*1000/float64(waiting))
	return err
}

func readTraffic(s *scene) error {
	s.table.note("In each round %d messages are published while both readers are suspended, and then each reads them alone.", s.size.messages)
	return s.eachReader(reader.compare, onKafka, onRealKafka)
}

// eachReader measures a reader whose family has pending letters that no live message replays.
func (s *scene) eachReader(measure func(r reader, title string) error, kinds ...storeKind) error {
	pending := s.size.messages / 5
	s.table.note("dlqwatch stores its hashes, and compares each message with %d pending letters.", pending)
	return s.eachStore(func(kind storeKind, st store) error {
		if err := st.add(s.ctx, "live", pending, longAgo()); err != nil {
			return err
		}
		k := st.(*kafkaStore).kafkaCluster
		return s.withReader(k, k.source(), liveFamily+matchedDLQ, func(r reader) error {
			if err := s.await(r.ours, 100*time.Millisecond, familyLetters, pending); err != nil {
				return err
			}
			if err := measure(r, kind.name); err != nil {
				return err
			}
			return r.replayOneOf(pending)
		})
	}, kinds...)
}

// replayOneOf proves that messages were being compared with the letters: a consumed replay ends one.
func (r reader) replayOneOf(pending int) error {
	firstLetter, _, _ := new(letters).next()
	if err := r.sendAs(r.ctx, 1, func(int) (id, key []byte) { return []byte(firstLetter), []byte(bookingKey(1)) }); err != nil {
		return err
	}
	if err := r.consume(r.ctx); err != nil {
		return err
	}
	return r.until(r.ours, 100*time.Millisecond, "a replayed letter to recover", func() (bool, error) {
		got, err := r.ours.scrape(r.ctx)
		return got.sum(familyLetters) == float64(pending-1), err
	})
}

func (r reader) compare(title string) error {
	bare, err := r.startFloor("bare consumer", "consume", r.seed, liveTopic)
	if err != nil {
		return err
	}
	defer bare.Close()
	var ours, theirs pace
	for range 1 + r.Rounds { // the first warms the broker
		r.ours.Freeze()
		bare.Freeze()
		if err := r.send(r.ctx, r.size.messages); err != nil {
			return err
		}
		if err := r.drain(bare, "messages_total", r.size.messages, &theirs); err != nil {
			return err
		}
		if err := r.drain(r.ours, messagesRead, r.size.messages, &ours); err != nil {
			return err
		}
		if err := r.clear(r.ctx); err != nil {
			return err
		}
	}
	used, err := r.ours.usage()
	if err != nil {
		return err
	}
	bareUsed, err := bare.usage()
	title = "Traffic on " + title + ": "
	r.table.add(
		row{
			what: title + "messages a second", ours: ours.perSecond[1:], other: bare.name, theirs: theirs.perSecond[1:],
			target: &target{must: 0.6, aim: 0.9, ratio: true, higher: true},
		},
		row{what: title + "CPU µs a message", ours: ours.cpu[1:], other: bare.name, theirs: theirs.cpu[1:]},
		row{what: title + "peak MiB", ours: sample{used.peak}, other: bare.name, theirs: sample{bareUsed.peak}},
	)
	return err
}
