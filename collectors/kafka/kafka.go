// Package kafka watches a Kafka cluster: dead-letter topics, consumer lag and live traffic.
// It only asks and fetches. It joins no group, commits nothing and creates nothing.
package kafka

import (
	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/registry"
)

// source gives each lane connections of its own, because a broker answers each connection in order.
type source struct {
	cluster *cluster
	plan    collectors.Plan
	clients []*client
	lanes   map[collectors.Lane]collectors.Collector
	changes *changeWatcher // nil without a letter lane
	// discovery is nil until the cluster is first listed.
	discovery *client
}

// Open prepares to watch a cluster, without connecting.
func Open(settings Config, plan collectors.Plan) (collectors.Source, error) {
	shared, err := newCluster(settings)
	if err != nil {
		return nil, err
	}
	shared.schemas = registry.New(settings.SchemaRegistry, plan.Limits.SchemaCache, plan.Log)
	s := &source{cluster: shared, plan: plan, lanes: map[collectors.Lane]collectors.Collector{}}
	if err := s.openLanes(plan); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) openLanes(plan collectors.Plan) error {
	positions := newPositionCache()
	if len(plan.Streams) > 0 {
		c, err := s.newClient()
		if err != nil {
			return err
		}
		s.lanes[collectors.LagLane] = newLagLane(c, plan, positions)
	}
	if len(plan.ForTraffic().Streams) > 0 {
		c, err := s.newClient()
		if err != nil {
			return err
		}
		s.lanes[collectors.TrafficLane] = newTrafficLane(c, plan, positions)
	}
	if plan.ReadsLetters() {
		reader, err := s.newClient()
		if err != nil {
			return err
		}
		reader.throttles = &s.cluster.letterThrottles
		listener, err := s.newClient()
		if err != nil {
			return err
		}
		s.changes = newChangeWatcher(listener, plan)
		s.lanes[collectors.LetterLane] = newLetterLane(reader, plan, s.changes)
	}
	return nil
}

func (s *source) newClient() (*client, error) {
	c, err := s.cluster.newClient()
	if err == nil {
		s.clients = append(s.clients, c)
	}
	return c, err
}

// Collectors implements collectors.Source.
func (s *source) Collectors() map[collectors.Lane]collectors.Collector { return s.lanes }

// Close implements collectors.Source.
func (s *source) Close() {
	if s.changes != nil {
		s.changes.close()
	}
	for _, c := range s.clients {
		c.close()
	}
	s.cluster.schemas.Close()
}
