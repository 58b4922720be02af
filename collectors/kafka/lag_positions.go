package kafka

import "dlqwatch/collectors"

// position says what a group has passed. It goes by commits alone: a start of the log that has overtaken one was not consumed,
// and a commit past the end is no position.
func (s subscription) position(family collectors.Family) collectors.ConsumerPosition {
	position := collectors.ConsumerPosition{
		StreamID: collectors.StreamID{Family: family, Store: s.stream.topic.name}, Consumer: s.group.name,
		Held: make([]collectors.Range, len(s.stream.logs)), Idle: true,
	}
	for i := range s.stream.logs {
		log := &s.stream.logs[i]
		commit := s.commits.at(log.id)
		position.Held[i].Partition = log.id
		if log.err != nil || commit > log.high {
			position.Idle = false
			continue
		}
		position.Held[i].From, position.Held[i].To = unsigned(log.start), unsigned(max(0, commit))
	}
	return position
}
