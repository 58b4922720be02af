package memsource

import (
	"context"
	"strconv"
	"time"

	"dlqwatch/collectors"
)

type source struct {
	network    Network
	serverName string
	server     *Server
	plan       collectors.Plan
	// dlqs and books belong to the letter lane.
	dlqs  []collectors.DLQWatch
	books map[string]collectors.Book // by store
}

func (s *source) Close() {}

func (s *source) Collectors() map[collectors.Lane]collectors.Collector {
	lanes := map[collectors.Lane]collectors.Collector{}
	add := func(lane collectors.Lane, entries int, read readFunc) {
		if entries > 0 {
			lanes[lane] = collector{s, lane, read}
		}
	}
	if s.plan.ReadsLetters() {
		lanes[collectors.LetterLane] = letterLane{collector{s, collectors.LetterLane, s.readLetters}}
	}
	add(collectors.LagLane, len(s.plan.Streams), s.readLag)
	add(collectors.TrafficLane, len(s.plan.ForTraffic().Streams), s.readTraffic)
	add(collectors.SignalLane, len(s.plan.Queries), s.readQueries)
	add(collectors.DoneWhenLane, len(s.plan.KeyQueries), s.readRepairs)
	return lanes
}

// readFunc reads one lane while the server is locked.
type readFunc func(from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint)

type collector struct {
	source *source
	lane   collectors.Lane
	read   readFunc
}

func (c collector) Collect(ctx context.Context, from collectors.Checkpoint) (reading collectors.Reading, next collectors.Checkpoint, err error) {
	next = from
	err = c.source.ask(ctx, c.lane, func() { reading, next = c.read(from) })
	return reading, next, err
}

// ask takes one request over the network, and answers it while the server is locked.
func (s *source) ask(ctx context.Context, lane collectors.Lane, answer func()) error {
	read := func() {
		defer s.server.lock()()
		answer()
	}
	if s.network.Carry != nil {
		return s.network.Carry(ctx, s.serverName, lane, read)
	}
	read()
	return nil
}

func (s *source) readLag(collectors.Checkpoint) (reading collectors.Reading, _ collectors.Checkpoint) {
	for _, watch := range s.plan.Streams {
		for _, listed := range watch.Consumers {
			waiting, age := s.server.backlogs[consumerID{watch.Store, listed.Name}], time.Duration(0)
			if waiting.messages > 0 {
				age = time.Since(waiting.since)
			}
			reading.Consumers = append(reading.Consumers, collectors.Consumer{
				ConsumerID: collectors.ConsumerID{Family: watch.Family, Stream: watch.Label(watch.Store), Consumer: listed.Name},
				Lag:        waiting.messages, Age: &age, Progress: collectors.Progress{Stalled: age},
			})
		}
	}
	return reading, nil
}

// readTraffic goes on from the checkpoint, and without one starts at the stream's end.
func (s *source) readTraffic(from collectors.Checkpoint) (reading collectors.Reading, next collectors.Checkpoint) {
	next = collectors.Checkpoint{}
	for _, watch := range s.plan.ForTraffic().Streams {
		traffic, total := collectors.Traffic{Family: watch.Family, Stream: watch.Label(watch.Store)}, s.server.duplicates[watch.Store]
		if counted, err := strconv.ParseUint(string(from[watch.Store]), 10, 64); err == nil {
			traffic.Live.DuplicateEvents = total - counted
		}
		reading.Traffic, next[watch.Store] = append(reading.Traffic, traffic), strconv.AppendUint(nil, total, 10)
	}
	return reading, next
}

func (s *source) readQueries(collectors.Checkpoint) (reading collectors.Reading, _ collectors.Checkpoint) {
	for _, query := range s.plan.Queries {
		reading.Levels = append(reading.Levels, collectors.Level{Family: query.Family, Signal: query.Signal, Value: s.server.answers[query.Text]})
	}
	return reading, nil
}

func (s *source) readRepairs(collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint) {
	for _, query := range s.plan.KeyQueries {
		for batch := range s.plan.Recovery.KeyBatches(query.Family) { // A batch that could not be read has no keys.
			var inOrder []string
			for i, key := range batch.Keys {
				if s.server.repaired[key].After(batch.Failed[i]) {
					inOrder = append(inOrder, key)
				}
			}
			batch.InOrder(inOrder)
		}
	}
	return collectors.Reading{}, nil
}
