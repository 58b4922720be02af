package kafka

import (
	"fmt"
	"slices"

	"dlqwatch/collectors"
)

// watchIndex finds the entries that cover a topic without trying those that name another.
type watchIndex struct {
	named    map[string][]*collectors.StreamWatch
	patterns []*collectors.StreamWatch
}

func newWatchIndex(watches []collectors.StreamWatch) watchIndex {
	index := watchIndex{named: map[string][]*collectors.StreamWatch{}}
	for i := range watches {
		if watch := &watches[i]; watch.Pattern == nil {
			index.named[watch.Store] = append(index.named[watch.Store], watch)
		} else {
			index.patterns = append(index.patterns, watch)
		}
	}
	return index
}

func (x watchIndex) covering(name string) []*collectors.StreamWatch {
	watches := slices.Clone(x.named[name])
	for _, watch := range x.patterns {
		if watch.Covers(name) {
			watches = append(watches, watch)
		}
	}
	return watches
}

func lists(watch *collectors.StreamWatch, groupName string) bool {
	return slices.ContainsFunc(watch.Consumers, func(c collectors.ConsumerWatch) bool { return c.Name == groupName })
}

func reports(watch *collectors.StreamWatch, groupName string) bool {
	if len(watch.Consumers) > 0 {
		return lists(watch, groupName)
	}
	return watch.Exclude == nil || !watch.Exclude.MatchString(groupName)
}

// reporting returns, of the entries that cover one topic, the first in each family that reports a group.
func reporting(watches []*collectors.StreamWatch, groupName string) (chosen []*collectors.StreamWatch) {
	for _, watch := range watches {
		if reports(watch, groupName) && !slices.ContainsFunc(chosen, func(w *collectors.StreamWatch) bool { return w.Family == watch.Family }) {
			chosen = append(chosen, watch)
		}
	}
	return chosen
}

func tooManyTopics(limit int) string {
	return fmt.Sprintf("the source's patterns match more than %d topics, and the rest are not watched: narrow them, or raise `limits.streams`", limit)
}

func streamProblem(watch *collectors.StreamWatch, topicName string, kind collectors.ProblemKind, detail string) collectors.Problem {
	return collectors.Problem{Family: watch.Family, Resource: collectors.StreamResource(watch.Label(topicName)), Kind: kind, Detail: detail}
}

// overLimitProblems flags every stream pattern when together they match too many topics.
func overLimitProblems(plan collectors.Plan, layout *topology) (problems []collectors.Problem) {
	for i := range plan.Streams {
		if watch := &plan.Streams[i]; watch.Pattern != nil && layout.overLimit {
			problems = append(problems, streamProblem(watch, watch.Entry().Resource.Name(), collectors.OverLimit, tooManyTopics(plan.Limits.Streams)))
		}
	}
	return problems
}
