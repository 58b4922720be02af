package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// sampleBytes is how much is kept of one topic, beside the record that goes past it.
const sampleBytes = 1 << 20

// topicSample is what has been read of the newest records of one topic.
type topicSample struct {
	collectors.Sampled
	bytes int
	// wanted is how many more offsets may be given to the topic's partitions to read.
	wanted int64
}

// Sample implements collectors.Discoverer.
func (s *source) Sample(ctx context.Context, wanted collectors.Sample) ([]*message.Message, error) {
	sampled := s.SampleAll(ctx, []string{wanted.Store}, wanted.Count)[wanted.Store]
	return sampled.Messages, sampled.Err
}

// SampleAll implements collectors.BatchSampler.
func (s *source) SampleAll(ctx context.Context, topics []string, count int) map[string]collectors.Sampled {
	ctx, cancel := context.WithTimeout(ctx, s.plan.Timeout)
	defer cancel()
	samples := map[string]*topicSample{}
	for _, name := range topics {
		samples[name] = &topicSample{wanted: int64(count)}
	}
	c, err := s.discoveryClient()
	if err == nil {
		err = c.readNewest(ctx, samples)
	}
	outcomes := map[string]collectors.Sampled{}
	for name, sample := range samples {
		if sample.Err = cmp.Or(err, sample.Err); sample.Err == nil {
			sample.Err = c.awaitSchemas(ctx, sample.Messages)
		}
		outcomes[name] = sample.Sampled
	}
	return outcomes
}

// readNewest fills in the samples of some topics. An error is of the cluster as a whole.
func (c *client) readNewest(ctx context.Context, samples map[string]*topicSample) error {
	var targets []collectors.Target
	for name := range samples {
		targets = append(targets, collectors.Target{Store: name})
	}
	metadata := newMetadataCache(targets, len(targets))
	if _, err := metadata.refresh(ctx, c); err != nil {
		return err
	}
	var logs []*extent
	for _, t := range metadata.current.topics {
		if t.err != nil {
			_, detail := topicTrouble(t)
			samples[t.name].Err = errors.New(detail)
		}
		for i := range t.leaders {
			logs = append(logs, &extent{partition: t.partition(i)})
		}
	}
	r := c.newRound()
	measureEnds(ctx, r, logs)
	measureStarts(ctx, r, logs)

	spans := make([]*span, len(logs))
	for i, log := range logs {
		sample := samples[log.topic.name]
		spans[i] = &span{partition: log.partition, next: max(log.start, log.end-sample.wanted), end: log.end, err: log.err}
		sample.wanted -= spans[i].end - spans[i].next
	}
	finished := func(s *span) bool { return s.done() || samples[s.topic.name].bytes > sampleBytes }
	for left := slices.DeleteFunc(slices.Clone(spans), finished); len(left) > 0; left = slices.DeleteFunc(left, finished) {
		readSome(ctx, r, left, brokerFetchBytes, func(s *span, _ int64, m *message.Message) { samples[s.topic.name].keep(m) })
	}
	for _, s := range spans {
		if sample := samples[s.topic.name]; s.err != nil && sample.Err == nil {
			sample.Err = errors.New(partitionTrouble(s.partition, s.err))
		}
	}
	return nil
}

// keep copies a message, whose bytes belong to the fetch.
func (s *topicSample) keep(m *message.Message) {
	if s.bytes > sampleBytes {
		return
	}
	kept := *m
	kept.Key, kept.Value, kept.Headers = bytes.Clone(m.Key), bytes.Clone(m.Value), slices.Clone(m.Headers)
	s.bytes += len(m.Key) + len(m.Value)
	for i, header := range m.Headers {
		kept.Headers[i] = message.Named{Name: strings.Clone(header.Name), Value: bytes.Clone(header.Value)}
		s.bytes += len(header.Value)
	}
	s.Messages = append(s.Messages, &kept)
}

// awaitSchemas has the registry answer for every schema that the messages name. Reading a field would not wait for a slow one.
func (c *client) awaitSchemas(ctx context.Context, messages []*message.Message) error {
	const pause = 100 * time.Millisecond
	undecided := func(m *message.Message) bool {
		fresh := *m // A copy has decoded nothing yet.
		fresh.ShownKey()
		fresh.ValueJSON(nil)
		message.Field{{Place: message.InRegistry}}.Read(&fresh)
		return fresh.Undecided()
	}
	for slices.ContainsFunc(messages, undecided) {
		if err := cmp.Or(c.schemas.Err(), ctx.Err()); err != nil {
			return fmt.Errorf("the fields of records with a schema were not found: %w", err)
		}
		time.Sleep(pause)
	}
	return nil
}
