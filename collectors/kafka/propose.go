package kafka

import (
	"context"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/collectors/discovery"
	"dlqwatch/internal/message"
)

var conventions = &discovery.Conventions{
	NewFlags: func() discovery.Flags { return new(flags) },
	Usage:    "--kafka=HOST:PORT",
	IsDLQ: func(topic *discovery.Store) bool {
		_, naming := topic.Words.Naming()
		return naming == discovery.NamedLikeDLQ
	},
	Propose: func(ctx context.Context, s *discovery.Survey, topic *discovery.Store) {
		proposal{s}.proposeTopic(ctx, topic)
	},
	Stores:  "topics",
	Sought:  "dlq, dlt, dead-letter, poison or parking-lot in its name",
	Example: "topic: YOUR_TOPIC",
	Advice: []string{
		"A letter is pending until the group under `resolved_by` has consumed it, or until `dlqwatch settle` ends it. Never name a group that only logs.",
		"With an envelope `id` and listed `consumers`, `closed_by: [hand, replay]` also ends a letter whose replay has been consumed.",
		"All groups of a stream are watched. List them under `consumers` to be paged for one that is stopped or gone.",
	},
}

// proposal is the survey of one source, with the ways in which this kind names its DLQs.
type proposal struct{ *discovery.Survey }

func (s proposal) proposeTopic(ctx context.Context, dlq *discovery.Store) {
	base, naming := dlq.Words.Naming()
	if !s.Adopting() && (naming == discovery.NamedOtherwise || s.BeforeRetries(dlq) != dlq) {
		return
	}
	samples := s.Sample(ctx, collectors.Sample{Store: dlq.Name})
	if !s.Adopting() && !s.IsDLQ(dlq) && !slices.ContainsFunc(samples, discovery.TellsOfFailure) && !s.isErrorTopic(dlq, base) {
		return
	}
	if slices.ContainsFunc(samples, lacksSchema) {
		s.Note("Some records name a schema, and could not be decoded. To find their fields, give `dlqwatch discover` their --schema-registry.url.")
	}
	origins := s.originsOf(dlq, base, samples)
	if len(origins) == 1 {
		base = origins[0].Words
	}
	f := s.Family(base)
	if entry := s.WatchDLQ(f, dlq, "", samples); !s.ProposeResolver(entry) {
		entry.Set(discovery.List("closed_by", []string{"hand"}))
	}
	for _, live := range origins {
		s.WatchLive(ctx, f, live, "")
	}
}

// lacksSchema reports whether a record that cannot be decoded names a schema, in a header or in its first bytes.
func lacksSchema(m *message.Message) bool {
	_, decoded := m.ValueJSON(nil)
	framed := len(m.Value) > message.RegistryPrefixBytes && m.Value[0] == 0
	return !decoded && (framed || message.Headers("__value_schema_id").Finds(m))
}

// isErrorTopic recognises `error.TOPIC.GROUP` and `TOPIC-errors`.
func (s proposal) isErrorTopic(candidate *discovery.Store, base discovery.Words) bool {
	return candidate.Words.Has("error") && s.Find(func(live *discovery.Store) bool { return live != candidate && base.StartsWith(live.Words) }) != nil
}

// originsOf goes by what the letters say, then by the name of a topic, then by that of a group.
func (s proposal) originsOf(dlq *discovery.Store, base discovery.Words, samples []*message.Message) []*discovery.Store {
	origins := s.OriginsOf(samples, func(topic *discovery.Store, origin string) bool {
		return topic.Name == origin && !s.IsDLQ(topic) && topic != dlq
	})
	if len(origins) > 0 {
		return origins
	}
	if live := s.Namesake(base); live != nil && live != dlq {
		return []*discovery.Store{live}
	}
	for _, topic := range s.Found {
		if !slices.ContainsFunc(topic.Consumers, func(group string) bool { return namesGroup(base, group) }) {
			continue
		}
		if live := s.BeforeRetries(topic); live != dlq && !s.IsDLQ(live) && !slices.Contains(origins, live) {
			origins = append(origins, live)
		}
	}
	return origins
}

// namesGroup knows that Kafka Connect puts `connect-` before a connector's name.
func namesGroup(w discovery.Words, group string) bool {
	name := discovery.WordsOf(group).String()
	return len(w) > 0 && (name == w.String() || name == "connect "+w.String())
}
