package memsource

import (
	"context"
	"maps"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// letterLane implements collectors.Replanner.
type letterLane struct{ collector }

func (l letterLane) Replan(plan collectors.Plan, changed func(string) bool) {
	l.source.dlqs = plan.DLQs
	maps.DeleteFunc(l.source.books, func(store string, _ collectors.Book) bool { return changed(store) })
}

// List implements collectors.Discoverer.
func (s *source) List(ctx context.Context) (estate collectors.Estate, err error) {
	err = s.ask(ctx, collectors.StoreLane, func() {
		for name, found := range s.server.stores {
			if !found.dropped {
				estate.Stores = append(estate.Stores, collectors.FoundStore{Name: name})
			}
		}
	})
	return estate, err
}

// Discover implements collectors.Discoverer.
func (s *source) Discover(ctx context.Context) (collectors.Estate, error) { return s.List(ctx) }

// Sample implements collectors.Discoverer.
func (s *source) Sample(ctx context.Context, wanted collectors.Sample) (messages []*message.Message, err error) {
	err = s.ask(ctx, collectors.StoreLane, func() {
		letters := s.server.stores[wanted.Store].letters
		for _, l := range letters[max(0, len(letters)-wanted.Count):] {
			messages = append(messages, l.seenAt(collectors.Position{}).Message)
		}
	})
	return messages, err
}
