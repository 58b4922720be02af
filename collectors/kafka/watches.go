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
	var live []*collectors.StreamWatch
	for i := range watches {
		switch watch := &watches[i]; {
		case watch.Pattern == nil:
			index.named[watch.Store] = append(index.named[watch.Store], watch)
		case watch.Retry:
			index.patterns = append(index.patterns, watch)
		default:
			live = append(live, watch)
		}
	}
	index.patterns = append(index.patterns, live...)
	return index
}

// covering puts the entries that name the topic before the patterns, and of those the retry ones first.
func (x watchIndex) covering(name string) []*collectors.StreamWatch {
	watches := slices.Clone(x.named[name])
	for _, watch := range x.patterns {
		if watch.Covers(name) {
			watches = append(watches, watch)
		}
	}
	return watches
}

// reading returns the entries that read a topic's messages. A live pattern leaves out its family's retry topics.
func (x watchIndex) reading(name string) (chosen []collectors.StreamWatch) {
	watches := x.covering(name)
	for _, watch := range watches {
		retries := func(w *collectors.StreamWatch) bool { return w.Retry && w.Family == watch.Family }
		if watch.IsRead() && (watch.Pattern == nil || watch.Retry || !slices.ContainsFunc(watches, retries)) {
			chosen = append(chosen, *watch)
		}
	}
	return chosen
}

// reporting chooses, from the entries that cover one topic, those that report a group. A family expects it of every
// entry that names both. Otherwise it gets it once, and from an entry that lists it rather than one that finds it.
func reporting(watches []*collectors.StreamWatch, groupName string) (chosen []*collectors.StreamWatch) {
	told := func(family collectors.Family) bool {
		return slices.ContainsFunc(chosen, func(w *collectors.StreamWatch) bool { return w.Family == family })
	}
	for _, watch := range watches {
		if watch.Lists(groupName) && (watch.Pattern == nil || !told(watch.Family)) {
			chosen = append(chosen, watch)
		}
	}
	for _, watch := range watches {
		if !told(watch.Family) && watch.Watches(groupName) {
			chosen = append(chosen, watch)
		}
	}
	return chosen
}

func tooManyTopics(limit int) string {
	return fmt.Sprintf("the source's patterns match more than %d topics, and the rest are not watched: narrow them, or raise `limits.streams`", limit)
}

// overLimitProblems flags every stream pattern when together they match too many topics.
func overLimitProblems(plan collectors.Plan, layout *topology) (problems []collectors.Problem) {
	for i := range plan.Streams {
		if watch := &plan.Streams[i]; watch.Pattern != nil && layout.overLimit {
			problems = append(problems, watch.Problem(watch.Name(), collectors.OverLimit, tooManyTopics(plan.Limits.Streams)))
		}
	}
	return problems
}
