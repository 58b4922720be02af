// Package jetstream reads NATS JetStream through the read-only part of its API.
// It creates no consumer and subscribes to nothing but its own inbox.
package jetstream

import (
	"errors"

	"dlqwatch/collectors"
)

// source gives each lane a connection of its own, so that a flood in one delays no other.
type source struct {
	settings Config
	plan     collectors.Plan
	guard    *guard
	lanes    map[collectors.Lane]collectors.Collector
	links    []*link
	// discovery is nil until the streams are first listed.
	discovery *link
	// listingHarms is why the streams are not listed again.
	listingHarms error
}

// Open returns a source for the plan. It does no I/O.
func Open(settings Config, plan collectors.Plan) (collectors.Source, error) {
	if !settings.URL.IsSet() {
		return nil, errors.New("a NATS source needs a url")
	}
	s := &source{
		settings: settings,
		plan:     plan,
		guard:    newGuard(plan, settings.AllowAdvisoryCapture),
		lanes:    map[collectors.Lane]collectors.Collector{},
	}
	if stores := newStores(plan); len(stores) > 0 || plan.Adopter != "" {
		s.lanes[collectors.LetterLane] = &letterLane{link: s.newLink(string(collectors.LetterLane)), stores: stores}
	}
	if len(plan.Streams) > 0 {
		s.lanes[collectors.LagLane] = newLagLane(s.newLink(string(collectors.LagLane)), plan)
	}
	if lane := newTrafficLane(plan); len(lane.trafficStreams) > 0 {
		lane.link = s.newLink(string(collectors.TrafficLane))
		s.lanes[collectors.TrafficLane] = lane
	}
	return s, nil
}

func (s *source) newLink(purpose string) *link {
	l := &link{settings: s.settings, name: "dlqwatch " + purpose, guard: s.guard}
	s.links = append(s.links, l)
	return l
}

// Collectors implements collectors.Source.
func (s *source) Collectors() map[collectors.Lane]collectors.Collector { return s.lanes }

// Close implements collectors.Source.
func (s *source) Close() {
	for _, l := range s.links {
		l.close()
	}
}

// problemKind says how a failed request shows in a reading.
func problemKind(err error) collectors.ProblemKind {
	if hasCode(err, codeStreamNotFound, codeConsumerNotFound) {
		return collectors.Missing
	}
	return collectors.Unreadable
}

// streamProblem words the failure to read a stream.
func streamProblem(name string, err error) string {
	if hasCode(err, codeStreamNotFound) {
		return "stream " + name + " does not exist: check its name, and the account and domain of the source"
	}
	return "stream " + name + ": " + err.Error()
}
