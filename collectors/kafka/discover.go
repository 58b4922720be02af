package kafka

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"dlqwatch/collectors"
)

// discoveryClient connects apart from the lanes, so that listing and sampling delay none of them.
func (s *source) discoveryClient() (_ *client, err error) {
	if s.discovery == nil {
		s.discovery, err = s.newClient()
	}
	return s.discovery, err
}

// List implements collectors.Discoverer. A broker never refuses it, but leaves out the topics that may not be described.
func (s *source) List(ctx context.Context) (collectors.Estate, error) {
	estate, _, err := s.list(ctx)
	return estate, err
}

func (s *source) list(ctx context.Context) (estate collectors.Estate, brokers []int32, _ error) {
	c, err := s.discoveryClient()
	if err != nil {
		return estate, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.plan.Timeout)
	defer cancel()
	metadata, err := c.metadata(ctx, metadataOf())
	if err != nil {
		return estate, nil, err
	}
	for _, broker := range metadata.Brokers {
		brokers = append(brokers, broker.NodeID)
	}
	estate.Stores = make([]collectors.FoundStore, 0, len(metadata.Topics))
	for i := range metadata.Topics {
		// By custom, the topics of a cluster's own tools start with an underscore.
		if name := nameOf(&metadata.Topics[i]); !metadata.Topics[i].IsInternal && !strings.HasPrefix(name, "_") {
			estate.Stores = append(estate.Stores, collectors.FoundStore{Name: name})
		}
	}
	return estate, brokers, nil
}

// Discover implements collectors.Discoverer.
func (s *source) Discover(ctx context.Context) (collectors.Estate, error) {
	ctx, cancel := context.WithTimeout(ctx, s.plan.Timeout)
	defer cancel()
	estate, brokers, err := s.list(ctx)
	if err != nil {
		return estate, err
	}
	var consumers map[string][]string
	consumers, estate.Gaps = s.discovery.newRound().consumersByTopic(ctx, brokers)
	for i := range estate.Stores {
		estate.Stores[i].Consumers = consumers[estate.Stores[i].Name]
	}
	return estate, nil
}

func (r *round) consumersByTopic(ctx context.Context, brokers []int32) (consumers map[string][]string, gaps []string) {
	groups, err := r.listGroups(ctx, brokers)
	if err != nil {
		gaps = append(gaps, fmt.Sprintf("the consumer groups could not be listed: %v", err))
	}
	groups = slices.DeleteFunc(groups, func(g *group) bool { return throwawayGroup.MatchString(g.name) })
	r.fetchCommits(ctx, groups)
	r.countMembers(ctx, groups)
	if i := slices.IndexFunc(groups, func(g *group) bool { return g.err != nil }); i >= 0 {
		gaps = append(gaps, groupTrouble(groups[i]))
	}
	consumers = map[string][]string{}
	for _, g := range groups {
		for name := range g.commits {
			consumers[name] = append(consumers[name], g.name)
		}
		for name := range g.members {
			if g.commits[name] == nil {
				consumers[name] = append(consumers[name], g.name)
			}
		}
	}
	return consumers, gaps
}
