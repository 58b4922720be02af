package discover

import (
	"context"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/subject"
)

const consumerAdvisories = "$JS.EVENT.ADVISORY.CONSUMER."

func (s *survey) proposeStreams(ctx context.Context) {
	for _, stream := range s.stores {
		if !stream.keepsAdvisories() {
			s.proposeDeadSubjects(ctx, stream)
		}
	}
	for _, advisories := range s.stores {
		if advisories.keepsAdvisories() {
			s.proposeAdvisories(ctx, advisories)
		}
	}
}

func (s *store) keepsAdvisories() bool {
	return slices.ContainsFunc(s.Subjects, func(filter string) bool { return strings.HasPrefix(filter, "$JS.") })
}

func isDeadSubject(filter string) bool {
	_, dead := wordsOf(filter).without(deadLetterMark)
	return dead
}

func (s *store) liveSubjects() []string {
	if _, dead := s.words.without(deadLetterMark); dead || s.keepsAdvisories() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Subjects), isDeadSubject)
}

// proposeDeadSubjects takes a stream of letters, or the subjects for letters in a stream of live messages.
func (s *survey) proposeDeadSubjects(ctx context.Context, stream *store) {
	base, dead := stream.words.without(deadLetterMark)
	marked := slices.DeleteFunc(slices.Clone(stream.Subjects), func(filter string) bool { return !isDeadSubject(filter) })
	switch {
	case !dead && len(marked) == 0:
	case len(stream.liveSubjects()) > 0:
		for _, filter := range marked {
			s.pair(ctx, stream, filter, stream, nil)
		}
	case s.namesake(base) != nil && s.namesake(base) != stream:
		s.pair(ctx, stream, "", s.namesake(base), nil)
	case !s.shareOut(ctx, stream):
		s.pair(ctx, stream, "", nil, base)
	}
}

// shareOut gives the subjects of a shared DLQ to the streams that they are named after, and reports whether it found any.
// The rest of its letters are unassigned.
func (s *survey) shareOut(ctx context.Context, dlq *store) (shared bool) {
	for _, filter := range dlq.Subjects {
		base, _ := wordsOf(filter).without(deadLetterMark)
		if live := s.publisherOf(base); live != nil && live != dlq {
			if len(dlq.Subjects) == 1 {
				filter = ""
			}
			s.pair(ctx, dlq, filter, live, nil)
			shared = true
		} else if prefix, open := strings.CutSuffix(filter, ">"); open && len(base) == 0 {
			shared = s.shareByPrefix(ctx, dlq, prefix) || shared
		}
	}
	return shared
}

func (s *survey) publisherOf(base words) *store {
	if live := s.namesake(base); live != nil {
		return live
	}
	return s.find(func(live *store) bool {
		return slices.ContainsFunc(live.liveSubjects(), func(filter string) bool { return base.startsWith(wordsOf(filter)) })
	})
}

// shareByPrefix looks for letters that keep their own subject behind a prefix, as in dlq.booking.confirmed.
func (s *survey) shareByPrefix(ctx context.Context, dlq *store, prefix string) (shared bool) {
	for _, live := range s.stores {
		for _, filter := range live.liveSubjects() {
			if len(s.sample(ctx, collectors.Sample{Store: dlq.Name, Subject: prefix + filter, Count: 1})) > 0 {
				s.pair(ctx, dlq, prefix+filter, live, nil)
				shared = true
			}
		}
	}
	return shared
}

// pair names the family after the live stream or, without one, by base.
func (s *survey) pair(ctx context.Context, dlq *store, filter string, live *store, base words) {
	if live != nil {
		base = live.words
	}
	f := s.family(base)
	s.proposeResolver(s.watchDLQ(f, dlq, filter, s.sample(ctx, collectors.Sample{Store: dlq.Name, Subject: filter})))
	if live != nil {
		s.watchLive(ctx, f, live)
	}
}

func (s *survey) watchLive(ctx context.Context, f *family, live *store) {
	var filter string
	if subjects := live.liveSubjects(); len(subjects) == 1 && len(live.Subjects) > 1 {
		filter = subjects[0]
	}
	s.watchStream(ctx, f, live, filter)
}

// proposeAdvisories gives each consumed stream its own advisories. With no such stream, they are one family's.
func (s *survey) proposeAdvisories(ctx context.Context, advisories *store) {
	watch := func(f *family, filter string) {
		e := s.watchDLQ(f, advisories, filter, nil)
		e.set(Text("format", "advisory").Remark("the server's notices of messages that a consumer gave up on"))
		s.proposeResolver(e)
	}
	for _, live := range s.stores {
		if len(live.Consumers) > 0 && len(live.liveSubjects()) > 0 && advisories.hearsOf(live) {
			f := s.family(live.words)
			watch(f, consumerAdvisories+"*."+live.Name+".*")
			s.watchLive(ctx, f, live)
		}
	}
	if !advisories.watched && slices.ContainsFunc(advisories.Subjects, isFailureAdvisory) {
		watch(s.family(advisories.words), "")
	}
}

var failureEvents = []string{"MAX_DELIVERIES", "MSG_TERMINATED"}

func (s *store) hearsOf(live *store) bool {
	return slices.ContainsFunc(live.Consumers, func(consumer string) bool {
		return slices.ContainsFunc(failureEvents, func(event string) bool {
			return len(s.Subjects) == 0 || subject.AnyCovers(s.Subjects, consumerAdvisories+event+"."+live.Name+"."+consumer)
		})
	})
}

func isFailureAdvisory(filter string) bool {
	return strings.HasPrefix(filter, consumerAdvisories+"*.") || slices.ContainsFunc(failureEvents, func(event string) bool {
		return strings.HasPrefix(filter, consumerAdvisories+event) || subject.Covers(filter, consumerAdvisories+event+".stream.consumer")
	})
}
