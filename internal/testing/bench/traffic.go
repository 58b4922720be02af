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

// recoveringFamily also compares every message with the family's pending letters.
const (
	liveDLQ          = "live-dlt"
	recoveringFamily = liveFamily + `    dlqs: [{source: main, topic: ` + liveDLQ + `, closed_by: [hand, replay]}]
`
)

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
	return f.produce(ctx, count, func(int) *kgo.Record {
		n := f.sent
		f.sent++
		numbered := func(prefix string, n int) []byte { return strconv.AppendInt([]byte(prefix), int64(n), 10) }
		return &kgo.Record{Topic: liveTopic, Partition: int32(n % livePartitions), Value: f.payload, Headers: []kgo.RecordHeader{
			{Key: "id", Value: numbered("event-", n)},
			{Key: "operation", Value: numbered("operation-", n)},
			{Key: "key", Value: numbered("bk-", n%liveKeys)},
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

func (s *scene) eachReader(measure func(r reader, title string) error, kinds ...storeKind) error {
	return s.eachStore(func(kind storeKind, st store) error {
		k := st.(*kafkaStore).kafkaCluster
		pending := s.size.messages / 5
		if err := writeUnreplayed(s.ctx, k, pending); err != nil {
			return err
		}
		return s.withReader(k, k.source(), recoveringFamily, func(r reader) error {
			if err := s.await(r.ours, 100*time.Millisecond, "dlqwatch_dlq_messages", pending); err != nil {
				return err
			}
			return measure(r, kind.name)
		})
	}, kinds...)
}

// writeUnreplayed writes letters whose ids and keys no live message has.
func writeUnreplayed(ctx context.Context, k *kafkaCluster, letters int) error {
	if err := k.create(ctx, 1, liveDLQ); err != nil {
		return err
	}
	return k.produce(ctx, letters, func(i int) *kgo.Record {
		name := strconv.AppendInt([]byte("failed-"), int64(i), 10)
		return &kgo.Record{Topic: liveDLQ, Headers: []kgo.RecordHeader{{Key: "id", Value: name}, {Key: "key", Value: name}}}
	})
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
			target: &target{must: 0.7, aim: 0.9, ratio: true, higher: true},
		},
		row{what: title + "CPU µs a message", ours: ours.cpu[1:], other: bare.name, theirs: theirs.cpu[1:]},
		row{what: title + "peak MiB", ours: sample{used.peak}, other: bare.name, theirs: sample{bareUsed.peak}},
	)
	return err
}

// rememberIDs compares the peak after all ids with that after a tenth.
func rememberIDs(s *scene) error {
	return s.eachReader(func(r reader, _ string) error {
		steps := max(10, s.size.ids/200_000)
		var peaks sample
		for range steps {
			if err := r.send(s.ctx, s.size.ids/steps); err != nil {
				return err
			}
			if err := s.await(r.ours, 50*time.Millisecond, messagesRead, r.sent); err != nil {
				return err
			}
			used, err := r.ours.usage()
			if err := errors.Join(err, r.clear(s.ctx)); err != nil {
				return err
			}
			peaks = append(peaks, used.peak)
		}
		s.table.add(row{
			what: fmt.Sprintf("Traffic: peak MiB after %d distinct ids", r.sent), ours: peaks[steps-1:],
			other: "a tenth", theirs: sample{peaks[steps/10-1]}, target: timesAtMost(flat, 0),
		})
		return nil
	}, onKafka)
}

// flat is the growth that is put down to the garbage collector's timing.
const flat = 1.15

// pageUnderFlood publishes to a live topic as fast as one client can, with the default budget.
func pageUnderFlood(s *scene) error {
	return s.eachStore(func(kind storeKind, st store) error {
		// A client of its own, or each letter would wait for the flood's flush.
		flooder := &kafkaCluster{}
		if err := flooder.connect(st.(*kafkaStore).seed); err != nil {
			return err
		}
		defer flooder.client.Close()
		f, err := newFeed(s.ctx, flooder)
		if err != nil {
			return err
		}
		return s.timePagesOn(st, liveFamily, func(ours *contestant, series func() (sample, error)) error {
			ctx, stop := context.WithCancel(s.ctx)
			flooded := make(chan error)
			begun := time.Now()
			go func() { flooded <- f.flood(ctx, s.size.messages/100) }()
			took, err := series()
			stop()
			if err := errors.Join(err, <-flooded); err != nil {
				return err
			}
			got, err := ours.scrape(s.ctx)
			s.table.add(row{what: "Letter to page under a flood on " + kind.name + ", ms", ours: took, target: kind.pageUnderLoad})
			s.table.note("On %s, %.0f messages of 1 KiB came in a second. dlqwatch read %.0f and skipped %.0f.",
				kind.name, float64(f.sent)/time.Since(begun).Seconds(), got.sum(messagesRead), got.sum("dlqwatch_skipped_messages_total"))
			return err
		})
	}, onKafka, onRealKafka)
}

// flood ends without an error when ctx does.
func (f *feed) flood(ctx context.Context, burst int) (err error) {
	for i := 1; err == nil && ctx.Err() == nil; i++ {
		whole := context.WithoutCancel(ctx)
		if err = f.send(whole, burst); err == nil && i%100 == 0 {
			err = f.clear(whole)
		}
	}
	return err
}
