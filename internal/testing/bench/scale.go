package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dlqwatch/internal/testing/servers"
)

func (s *scene) fakeKafkaEstate(shape kafkaShape, proxied bool) (*kafkaEstate, error) {
	k, err := startFakeKafka(proxied)
	if err != nil {
		return nil, err
	}
	const moves = 2 // Further moves go through records that dlqwatch saw come.
	return newKafkaEstate(s.ctx, k, shape, moves, s.Interval)
}

// alone measures dlqwatch on an estate that stands still, and closes the estate.
func (s *scene) alone(e estate, err error, families int) (cost, error) {
	if err != nil {
		return cost{}, err
	}
	defer e.Close()
	r, err := s.newRace(e, families, s.Interval)
	if err != nil {
		return cost{}, err
	}
	defer r.Close()
	costs, err := r.run(s.Rounds, false)
	if err != nil {
		return cost{}, err
	}
	return costs[0], nil
}

// scaleUp multiplies one size at a time. The letters scenario does that for letters.
func scaleUp(s *scene) error {
	onKafka := func(shape kafkaShape, families int) func() (cost, error) {
		return func() (cost, error) {
			e, err := s.fakeKafkaEstate(shape, false)
			return s.alone(e, err, families)
		}
	}
	onJetStream := func(shape jetStreamShape) func() (cost, error) {
		return func() (cost, error) {
			e, err := newJetStreamEstate(s.ctx, shape)
			return s.alone(e, err, 1)
		}
	}
	k, j := s.size.kafka, s.size.jetStream
	type tenfold struct {
		what    string
		measure func() (cost, error)
	}
	for _, series := range []struct {
		base   func() (cost, error)
		larger []tenfold
	}{
		{onKafka(k, s.size.families), []tenfold{
			{fmt.Sprint(10*k.topics*k.partitions, " partitions"), onKafka(kafkaShape{k.topics, 10 * k.partitions, k.groups}, s.size.families)},
			{fmt.Sprint(10*k.groups, " groups"), onKafka(kafkaShape{k.topics, k.partitions, 10 * k.groups}, s.size.families)},
			{fmt.Sprint(10*s.size.families, " families"), onKafka(k, 10*s.size.families)},
		}},
		{onJetStream(j), []tenfold{
			{fmt.Sprint(10*j.streams*j.consumers, " JetStream consumers"), onJetStream(jetStreamShape{j.streams, 10 * j.consumers})},
		}},
	} {
		base, err := series.base()
		if err != nil {
			return err
		}
		for _, step := range series.larger {
			large, err := step.measure()
			if err != nil {
				return fmt.Errorf("%s: %w", step.what, err)
			}
			const tenth = "a tenth"
			s.table.add(
				row{what: step.what + ": CPU ms", ours: large.cpu, other: tenth, theirs: base.cpu, target: timesAtMost(10, 0)},
				row{what: step.what + ": peak MiB", ours: sample{large.peak}, other: tenth, theirs: sample{base.peak}, target: timesAtMost(10, 0)},
				row{what: step.what + ": poll ms, the server's time included", ours: large.pollTime, other: tenth, theirs: base.pollTime},
			)
		}
	}
	return nil
}

const roundTrip = 50 * time.Millisecond

func pollFromAfar(s *scene) error {
	k, err := s.fakeKafkaEstate(s.size.kafka, true)
	if err != nil {
		return err
	}
	if err := errors.Join(s.pollThrough("Kafka", k, k.proxies...), k.Close()); err != nil {
		return err
	}
	j, err := newJetStreamEstate(s.ctx, s.size.jetStream)
	if err != nil {
		return err
	}
	defer j.Close()
	proxy, err := servers.StartProxy(j.Addr)
	if err != nil {
		return err
	}
	defer proxy.Close()
	j.url = "nats://" + proxy.Addr
	return s.pollThrough("JetStream", j, proxy)
}

// distant moves an estate without the delay, which is meant for dlqwatch alone.
type distant struct {
	estate
	proxies []*servers.Proxy
}

func (d distant) delay(by time.Duration) {
	for _, proxy := range d.proxies {
		proxy.Delay(by)
	}
}

func (d distant) move(ctx context.Context) error {
	d.delay(0)
	defer d.delay(roundTrip)
	return d.estate.move(ctx)
}

func (s *scene) pollThrough(title string, e estate, proxies ...*servers.Proxy) error {
	far := distant{e, proxies}
	far.delay(roundTrip)
	r, err := s.newRace(far, 1, s.Interval)
	if err != nil {
		return err
	}
	defer r.Close()
	for _, state := range []string{"still", "moving"} {
		costs, err := r.run(1, state == "moving")
		if err != nil {
			return err
		}
		s.table.add(row{
			what: fmt.Sprintf("%s, %s, %v away: poll ms", title, state, roundTrip), ours: costs[0].pollTime,
			target: atMost(millis(defaultInterval)/4, 0),
		})
	}
	return nil
}
