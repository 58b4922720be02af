package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"dlqwatch/internal/testing/servers"
)

const (
	bareRequests = "bare requests"
	kminion      = "KMinion"
)

// A comparison is dlqwatch against a peer and the floor on one estate.
type comparison struct {
	title, peer, flag string
	estate            estate
	// startPeer is nil without the peer's binary.
	startPeer func() (*contestant, error)
	floor     []string
	states    []estateState
	// ownServer means that the server is a process of its own, so its CPU is known.
	ownServer bool
}

// An estateState is one way in which the consumers behave while the contestants are measured.
type estateState struct {
	flag, name string
	// begin prepares the estate for its moves. It is nil where the consumers stand still.
	begin                            func()
	cpu, memory, requests, brokerCPU *target
	charted                          bool
	// uneven means that a few polls cost far more than the rest, which a median of samples would hide.
	uneven bool
}

var noMoreThanThePeer = timesAtMost(1, 0)

// kafkaStates has the backlogs in the order in which the groups come to them.
func kafkaStates(e *kafkaEstate, moves int) []estateState {
	return []estateState{
		{
			flag: "still", name: "still", charted: true,
			cpu: timesAtMost(0.3, 0.15), memory: timesAtMost(0.5, 0.25), requests: atMost(20, 12), brokerCPU: noMoreThanThePeer,
		},
		{
			flag: "moving", name: "moving through a backlog from before the first start", uneven: true, begin: func() {},
			cpu: noMoreThanThePeer, memory: noMoreThanThePeer, brokerCPU: timesAtMost(1, 0.5),
		},
		{
			flag: "moving", name: "moving through a backlog that built while watched", charted: true,
			begin: func() { e.batchesBehind = [2]int{max(1, moves-1), moves + 1} },
			cpu:   noMoreThanThePeer, memory: noMoreThanThePeer, brokerCPU: timesAtMost(0.6, 0.4),
		},
		{
			flag: "keeping-up", name: "keeping up", begin: func() { e.batchesBehind = [2]int{1, 1} },
			cpu: noMoreThanThePeer, memory: noMoreThanThePeer, brokerCPU: noMoreThanThePeer,
		},
	}
}

func compareOnFakeKafka(s *scene) error {
	k, err := startFakeKafka(false)
	if err != nil {
		return err
	}
	return s.compareOnKafka("Kafka", k)
}

func compareOnRealKafka(s *scene) error {
	k, err := startRealKafka(true)
	if err != nil {
		return err
	}
	return s.compareOnKafka("Real Kafka", k)
}

// kminionConfig is the cheapest that still gives the lag of every group on every topic.
const kminionConfig = `
logger: {level: error}
kafka: {brokers: [%q]}
minion:
  consumerGroups: {granularity: topic}
  topics: {granularity: topic}
  logDirs: {enabled: false}
exporter: {host: %q, port: %d}
`

func (s *scene) compareOnKafka(title string, k *kafkaCluster) error {
	shape, moves := s.size.kafka, 0
	if slices.Contains(s.Consumers, "moving") {
		moves = s.Rounds * s.size.cycles
	}
	e, err := newKafkaEstate(s.ctx, k, shape, moves, s.Interval)
	if err != nil {
		return err
	}
	defer e.Close()
	s.table.note("%d topics of %d partitions, and %d groups.", shape.topics, shape.partitions, shape.groups)
	c := comparison{
		title: title, peer: kminion, flag: "--kminion", estate: e, floor: []string{"kafka", k.seed}, ownServer: k.jvm != nil,
		states: kafkaStates(e, moves),
	}
	if s.KMinion != "" {
		c.startPeer = func() (*contestant, error) {
			lag := lagMetrics{[]string{"kminion_kafka_consumer_group_topic_lag"}, "topic_name", "group_id"}
			return start(c.peer, lag, func(port int) (servers.Command, string) {
				return servers.Command{Path: s.KMinion, Env: []string{"CONFIG_FILEPATH=" + configFile}},
					fmt.Sprintf(kminionConfig, k.seed, servers.Loopback, port)
			})
		}
	}
	return s.compare(c)
}

func compareOnJetStream(s *scene) error {
	e, err := newJetStreamEstate(s.ctx, s.size.jetStream)
	if err != nil {
		return err
	}
	defer e.Close()
	s.table.note("%d streams of %d consumers.", e.shape.streams, e.shape.consumers)
	c := comparison{
		title: "JetStream", peer: "prometheus-nats-exporter", flag: "--nats-exporter", estate: e, floor: []string{"jetstream", e.url},
		states: []estateState{
			{flag: "still", name: "still", charted: true, cpu: timesAtMost(0.15, 0.08), memory: timesAtMost(0.6, 0.4)},
			{flag: "moving", name: "moving", charted: true, begin: func() {}, cpu: noMoreThanThePeer, memory: noMoreThanThePeer},
		},
	}
	if s.NATSExporter != "" {
		c.startPeer = func() (*contestant, error) {
			lag := lagMetrics{[]string{"jetstream_consumer_num_pending", "jetstream_consumer_num_ack_pending"}, "stream_name", "consumer_name"}
			return start(c.peer, lag, func(port int) (servers.Command, string) {
				args := []string{"-addr", servers.Loopback, "-port", strconv.Itoa(port), "-jsz=all", "http://" + e.NATS.MonitorAddr().String()}
				return servers.Command{Path: s.NATSExporter, Args: args}, ""
			})
		}
	}
	return s.compare(c)
}

func (s *scene) compare(c comparison) error {
	r, err := s.newRace(c.estate, 1, s.Interval)
	if err != nil {
		return err
	}
	defer r.Close()
	if c.startPeer == nil {
		s.table.note("No %s was given with %s: this compares with the floor alone, and the ratios have no target.", c.peer, c.flag)
	} else if err := r.enter(c.startPeer()); err != nil {
		return err
	}
	if err := r.enter(s.startFloor(bareRequests, c.floor...)); err != nil {
		return err
	}
	if c.ownServer {
		if err := r.measureServerIdle(); err != nil {
			return err
		}
		s.table.note("The broker's CPU is less the %.1f%% of a core that it uses when idle.", 100*r.serverIdle)
	}
	for _, state := range c.states {
		if err := c.measure(r, state); err != nil {
			return fmt.Errorf("%s: %w", state.name, err)
		}
	}
	if r.interval < defaultInterval && r.rivals[0].name == kminion {
		s.table.note("KMinion keeps each scrape's answers for two minutes, so its memory is overstated below --interval=%v.", defaultInterval)
	}
	s.table.note("Each lag was right in each cycle, and each age to within a poll or 2%%. A cycle is one poll and one scrape, %v apart; a sample is the mean of %d.", r.interval, s.size.cycles)
	if r.extraPolls > 0 {
		s.table.note("dlqwatch has also paid for %.0f further polls, as when it reads again after a long suspension.", r.extraPolls)
	}
	return nil
}

// enter adds a rival, and lets it connect and grow its heap before anything counts.
func (r *race) enter(c *contestant, err error) error {
	if err != nil {
		return err
	}
	r.rivals = append(r.rivals, c)
	for range 2 {
		if _, err := c.fetch(r.ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c comparison) measure(r *race, state estateState) error {
	if !slices.Contains(r.Consumers, state.flag) {
		return nil
	}
	moving := state.begin != nil
	if moving {
		state.begin()
	}
	r.ageError = 0
	costs, err := r.run(r.Rounds, moving)
	if err != nil {
		return err
	}
	c.report(r, state, costs)
	if state.requests != nil && !c.ownServer {
		return r.withScrapers(costs[0])
	}
	return nil
}

func (c comparison) report(r *race, state estateState, costs []cost) {
	title := fmt.Sprintf("%s, %s: ", c.title, state.name)
	add := func(what string, goal *target, charted bool, of func(cost) sample) {
		for i, rival := range r.rivals {
			line := row{what: title + what, ours: of(costs[0]), other: rival.name, theirs: of(costs[i+1])}
			if state.uneven && len(line.ours) > 1 {
				if rival.name == c.peer && goal != nil {
					r.table.note("%s is a mean. Sample by sample, the ratio is %v.", line.what, line.ours.over(line.theirs))
				}
				line.ours, line.theirs = sample{line.ours.mean()}, sample{line.theirs.mean()}
			}
			if i == 0 && goal != nil && (rival.name == c.peer || !goal.ratio) {
				line.target = goal
			}
			if charted && rival.name == c.peer {
				line.charted = fmt.Sprintf("%s, %s: %s", c.title, state.flag, what)
			}
			r.table.add(line)
		}
	}
	still := state.begin == nil
	add("CPU ms", state.cpu, state.charted, func(c cost) sample { return c.cpu })
	add("peak MiB", state.memory, still, func(c cost) sample { return sample{c.peak} })
	if c.ownServer {
		add("broker's CPU ms", state.brokerCPU, false, func(c cost) sample { return c.serverCPU })
	}
	add("requests", state.requests, false, func(c cost) sample { return c.requests })
	if still {
		add("series", nil, false, func(c cost) sample { return sample{c.series} })
	}
	r.table.add(row{what: title + "largest error of an age, ms", ours: sample{millis(r.ageError)}})
}

// withScrapers runs one more round, in which ten scrapers each ask twice a second.
func (r *race) withScrapers(quiet cost) error {
	ctx, stop := context.WithCancel(r.ctx)
	var scrapers sync.WaitGroup
	defer scrapers.Wait()
	defer stop()
	for range 10 {
		scrapers.Go(func() {
			for ctx.Err() == nil {
				_, _ = r.ours.fetch(ctx) // the race's own scrapes would fail too
				time.Sleep(time.Second / 2)
			}
		})
	}
	alone := *r
	alone.rivals = nil
	costs, err := alone.run(1, false)
	if err != nil {
		return err
	}
	r.last, r.due, r.extraPolls = alone.last, alone.due, alone.extraPolls
	r.table.add(row{
		what: "Kafka, still: requests with ten scrapers", ours: costs[0].requests,
		other: "with one", theirs: sample{quiet.requests.median()}, target: timesAtMost(1, 0),
	})
	return nil
}
