package traffic

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// Consumer is where one consumer stands.
type Consumer struct {
	Name    string
	Filters []string // NATS subjects; with none it receives all
	// Waiting holds all that it has not finished, and may hold more. An empty range still tells its position.
	Waiting []Range
	Lag     int64
	Age     time.Duration // of its oldest waiting message, if known
}

// SetConsumers replaces the consumers. Their filters decide mismatches too, so it comes before the first Observe.
func (s *Stream) SetConsumers(consumers []Consumer) {
	s.consumers = consumers
	// A listed consumer that cannot be read for a while keeps its filters.
	maps.DeleteFunc(s.subscribed, func(name string, _ []string) bool {
		return !slices.ContainsFunc(s.entries, func(e *entry) bool { return e.watch.Lists(name) })
	})
	for _, c := range consumers {
		s.subscribed[c.Name] = c.Filters
	}
	filters := slices.Concat(slices.Collect(maps.Values(s.subscribed))...)
	isNew := func(filter string) bool {
		_, known := slices.BinarySearch(s.filters, filter)
		return !known
	}
	if slices.ContainsFunc(filters, isNew) {
		// Subjects are not remembered, so nothing says which messages a new filter takes.
		for _, e := range s.entries {
			e.takeCounts(s.filtersOf)
			e.memory.clear()
			e.kinds.renumber(&e.memory)
		}
		slices.Sort(filters)
		s.filters = slices.Compact(filters)
	}
	for _, p := range s.publishers {
		clear(p.details)
	}
	clear(s.filtersOf)
	for name, own := range s.subscribed {
		s.filtersOf[name] = nil
		for _, filter := range own {
			number, _ := slices.BinarySearch(s.filters, filter)
			s.filtersOf[name] = append(s.filtersOf[name], number)
		}
	}
}

// Wanted returns the waiting ranges that have not been read and that there is room for.
func (s *Stream) Wanted() []Range {
	var wanted []Range
	for _, e := range s.entries {
		if !e.keepsBacklog {
			continue
		}
		var waiting []Range
		for _, c := range s.consumers {
			if c.Lag > 0 && e.reports(c.Name) {
				waiting = append(waiting, c.Waiting...)
			}
		}
		wanted = append(wanted, e.memory.wanted(merged(waiting))...)
	}
	return merged(wanted)
}

// Remember adds a message to the backlog without counting it as traffic.
func (s *Stream) Remember(partition int32, offset uint64, m *message.Message) {
	reach := s.reachOf(m)
	for _, e := range s.entries {
		if e.keepsBacklog && e.takes(m) {
			fields := e.envelope.Read(m)
			e.remember(s.now, partition, offset, m, e.kindOf(m, &fields, reach))
		}
	}
}

// Cover says that every message of a range has been given to Observe or Remember.
func (s *Stream) Cover(r Range) {
	for _, e := range s.entries {
		e.memory.cover(r)
	}
}

func (s *Stream) backlogs(now time.Time, e *entry) []collectors.Backlog {
	var backlogs []collectors.Backlog
	lowest := map[int32]uint64{}
	e.memory.sort()
	for _, c := range s.consumers {
		if !e.reports(c.Name) {
			continue
		}
		backlogs = append(backlogs, e.backlog(now, c, s.filtersOf[c.Name]))
		for _, r := range c.Waiting {
			if from, known := lowest[r.Partition]; !known || r.From < from {
				lowest[r.Partition] = r.From
			}
		}
	}
	e.memory.trim(now, lowest)
	return backlogs
}

// waiting is the messages of one kind that a consumer has not finished.
type waiting struct {
	messages int64
	oldest   remembered
}

// countWaiting takes no more messages than the lag. Where a range holds more, the newest are the likeliest to wait.
func (e *entry) countWaiting(c Consumer, filters []int) (byKind []waiting, unread int64) {
	byKind = make([]waiting, len(e.kinds.all))
	left, unreadOffsets := max(0, c.Lag), uint64(0)
	for _, r := range c.Waiting {
		messages, offsets := e.memory.within(r)
		unreadOffsets += offsets
		for i := len(messages) - 1; i >= 0 && left > 0; i-- {
			m := messages[i]
			if len(filters) > 0 && !e.kinds.all[m.kind].reaches(filters) {
				continue
			}
			w := &byKind[m.kind]
			if w.messages++; w.messages == 1 || m.stamp < w.oldest.stamp {
				w.oldest = m
			}
			left--
		}
	}
	return byKind, int64(min(uint64(left), unreadOffsets))
}

func (e *entry) backlog(now time.Time, c Consumer, filters []int) collectors.Backlog {
	backlog := collectors.Backlog{ConsumerID: collectors.ConsumerID{Family: e.watch.Family, Stream: e.name, Consumer: c.Name}}
	groups := map[[2]string]collectors.BacklogGroup{}
	add := func(eventType, producer string, messages int64, age time.Duration) {
		if labels := [2]string{eventType, producer}; messages > 0 {
			was := groups[labels]
			groups[labels] = collectors.BacklogGroup{
				EventType: eventType, Producer: producer, Messages: was.Messages + messages, Age: max(was.Age, age),
			}
		}
	}
	byKind, unread := e.countWaiting(c, filters)
	listed := e.watch.Listed(c.Name)
	for id, w := range byKind {
		k := e.kinds.all[id]
		add(k.eventType, k.producer, w.messages, w.oldest.age(now))
		if listed != nil && k.unsupported(listed.Versions) {
			backlog.Unsupported += w.messages
		}
	}
	add(unknown, unknown, unread, c.Age)
	backlog.Groups = slices.SortedFunc(maps.Values(groups), func(a, b collectors.BacklogGroup) int {
		return cmp.Or(cmp.Compare(a.EventType, b.EventType), cmp.Compare(a.Producer, b.Producer))
	})
	return backlog
}
