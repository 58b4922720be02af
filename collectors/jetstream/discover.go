package jetstream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/subject"
	"dlqwatch/internal/message"
)

// List implements collectors.Discoverer.
func (s *source) List(ctx context.Context) (collectors.Estate, error) {
	if s.listingHarms != nil {
		return collectors.Estate{}, s.listingHarms
	}
	ctx, cancel := context.WithTimeout(ctx, s.plan.Timeout)
	defer cancel()
	if s.discovery == nil {
		s.discovery = s.newLink("discover")
	}
	// Not through the guard, whose first look would be one more request, and which spares only the streams of a plan.
	if err := s.discovery.reconnect(ctx); err != nil {
		return collectors.Estate{}, err
	}
	streams, err := s.discovery.current.listStreams(ctx, "")
	if errors.Is(err, errDenied) {
		return collectors.Estate{}, fmt.Errorf("%w: %w", collectors.ErrMayNotList, err)
	}
	if err != nil {
		s.discovery.close() // The fix may be another server or another login.
		return collectors.Estate{}, err
	}
	estate := collectors.Estate{Offline: streams.offline}
	for _, name := range streams.offline {
		estate.Gaps = append(estate.Gaps, streamProblem(name, errOffline))
	}
	for _, found := range streams.found {
		if s.listingHarms = s.harmTo(found); s.listingHarms != nil {
			return collectors.Estate{}, s.listingHarms
		}
		if kindOf(found.name) == collectors.StreamStore && !strings.HasPrefix(found.name, "$MQTT_") {
			estate.Stores = append(estate.Stores, collectors.FoundStore{
				Name: strings.Clone(found.name), Details: capturedSubjects(found.subjects), Derived: found.mirrors,
				Created: time.Now().Add(-found.ageOf(found.created)),
			})
		}
	}
	return estate, nil
}

// harmTo returns an error for a stream from which each request could evict a letter.
func (s *source) harmTo(found *stream) error {
	audited := subject.AnyCovers(found.subjects, auditSubject)
	if !audited || !found.sizeLimited() || !subject.AnyOverlaps(found.subjects, consumerAdvisories) || s.settings.AllowAdvisoryCapture {
		return nil
	}
	return fmt.Errorf("%w: stream %s has a size limit and captures %s. Narrow its subjects to %s",
		collectors.ErrHarmful, found.name, auditSubject, consumerAdvisories)
}

// Discover implements collectors.Discoverer.
func (s *source) Discover(ctx context.Context) (collectors.Estate, error) {
	estate, err := s.List(ctx)
	if err != nil {
		return estate, err
	}
	for i := range estate.Stores {
		found := &estate.Stores[i]
		if found.Consumers, err = s.durables(ctx, s.discovery.current, found.Name); err != nil {
			estate.Gaps = append(estate.Gaps, "the consumers of "+streamProblem(found.Name, err))
		}
	}
	return estate, ctx.Err()
}

func (s *source) durables(ctx context.Context, via *session, stream string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.plan.Timeout)
	defer cancel()
	l := consumersOf(stream)
	consumers, err := l.collect(ctx, l.ask(via, 0))
	names := consumers.offline
	for _, c := range consumers.found {
		if !c.ephemeral() {
			names = append(names, c.name)
		}
	}
	return names, err
}

// sampleReach is how many sequences at the end of a stream are searched for each message that is wanted of one subject.
const sampleReach = 500

// Sample implements collectors.Discoverer. The part is a subject filter.
func (s *source) Sample(ctx context.Context, wanted collectors.Sample) ([]*message.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, s.plan.Timeout)
	defer cancel()
	via := s.discovery.current
	from, err := via.askStream(wanted.Store).stream(ctx)
	if err != nil {
		return nil, errors.New(streamProblem(wanted.Store, err))
	}
	reach := uint64(wanted.Count)
	if wanted.Part != "" || from.holes > 0 {
		reach *= sampleReach
	}
	var messages []*message.Message
	newest := span{max(from.first, from.last-min(from.last, reach)+1), from.last}
	_, err = via.scan(ctx, selection{stream: from, filter: wanted.Part, span: newest}, func(m *stored) bool {
		messages = append(messages, &m.Message)
		return len(messages) < wanted.Count
	})
	if err != nil {
		return messages, errors.New(streamProblem(wanted.Store, err))
	}
	return messages, nil
}

// capturedSubjects is the collectors.Details of a stream.
type capturedSubjects []string

func (s capturedSubjects) Names() []string { return s }
