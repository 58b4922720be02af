package discover

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

var anyFailure = message.CommonFailure()

func (s *survey) proposeTopics(ctx context.Context) {
	for _, dlq := range s.stores {
		base, sure := dlq.words.without(deadLetterMark)
		if !sure {
			var likely bool
			if base, likely = dlq.words.without(failureMark); !likely {
				continue
			}
		}
		samples := s.sample(ctx, collectors.Sample{Store: dlq.Name})
		if !sure && !slices.ContainsFunc(samples, anyFailure.Origin.Finds) && !s.isErrorTopic(dlq, base) {
			continue
		}
		origins := s.originsOf(dlq, base, samples)
		if len(origins) == 1 {
			base = origins[0].words
		}
		f := s.family(base)
		s.proposeResolver(s.watchDLQ(f, dlq, "", samples))
		for _, live := range origins {
			if s.watchStream(ctx, f, live, "") != nil {
				s.watchRetries(ctx, f, live)
			}
		}
	}
}

// isErrorTopic recognises `error.TOPIC.GROUP` and `TOPIC-errors`.
func (s *survey) isErrorTopic(candidate *store, base words) bool {
	return candidate.words.has("error") && s.find(func(live *store) bool { return live != candidate && base.startsWith(live.words) }) != nil
}

// originsOf goes by the letters' own headers, then by the name of a topic, then by that of a group.
func (s *survey) originsOf(dlq *store, base words, samples []*message.Message) (origins []*store) {
	add := func(live *store) {
		if live != nil && live != dlq && !slices.Contains(origins, live) {
			origins = append(origins, live)
		}
	}
	for _, m := range samples {
		if name, found := anyFailure.Origin.Read(m); found {
			add(s.beforeRetries(s.find(func(live *store) bool { return live.Name == string(name) })))
		}
	}
	if len(origins) == 0 {
		add(s.namesake(base))
	}
	if len(origins) == 0 {
		for _, live := range s.stores {
			if slices.ContainsFunc(live.Consumers, base.namesGroup) {
				add(s.beforeRetries(live))
			}
		}
	}
	return origins
}

// namesGroup knows that Kafka Connect puts `connect-` before a connector's name.
func (w words) namesGroup(group string) bool {
	name := wordsOf(group).String()
	return len(w) > 0 && (name == w.String() || name == "connect "+w.String())
}

// beforeRetries returns the topic that a retry topic is for, and any other itself.
func (s *survey) beforeRetries(topic *store) *store {
	if topic == nil {
		return nil
	}
	if parts := retryMark.FindStringSubmatch(topic.words.String()); parts != nil {
		if live := s.find(func(live *store) bool { return live.words.String() == parts[1] }); live != nil {
			return live
		}
	}
	return topic
}

func (s *survey) watchRetries(ctx context.Context, f *family, live *store) {
	for _, retry := range s.stores {
		if !retry.words.startsWith(live.words) || retry == live || s.beforeRetries(retry) != live {
			continue
		}
		e := s.watchStream(ctx, f, retry, "")
		if e == nil {
			continue
		}
		e.set(Text("role", "retry"))
		if delay := delayOf(retry.words); delay > 0 {
			e.set(Text("delay", model.Duration(delay).String()).Remark("by its name; the wait is not lag"))
		} else {
			e.set(suggestion(Text("delay", "1m").Remark("how long a message is meant to wait here, which is not lag")))
		}
	}
}

// delayOf takes a bare number for milliseconds, unless it is small enough to be the number of an attempt.
func delayOf(name words) time.Duration {
	const mostAttempts = 99
	parts := retryMark.FindStringSubmatch(name.String())
	amount, unit := parts[2], parts[3]
	if n, _ := strconv.Atoi(amount); unit == "" && n > mostAttempts {
		unit = "ms"
	}
	delay, _ := time.ParseDuration(amount + unit) // 0 without a unit
	return delay
}
