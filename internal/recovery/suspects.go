package recovery

import (
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// connectPrefix is what Kafka Connect puts before a connector's name to make its group.
const connectPrefix = "connect-"

func isListed(consumers []collectors.ConsumerWatch, name string) bool {
	return slices.ContainsFunc(consumers, func(c collectors.ConsumerWatch) bool { return c.Name == name })
}

// failedIn returns the consumer that a letter names, or "" if it names none or only a handler that is not known.
func (l *letter) failedIn(known func(name string) bool) string {
	switch {
	case l.consumer == "" || l.isGroup || known(l.consumer):
		return l.consumer
	case known(connectPrefix + l.consumer):
		return connectPrefix + l.consumer
	}
	return ""
}

// liveStore returns a letter's origin if it is one of the family's live streams, and otherwise "".
func (f *family) liveStore(origin string) string {
	for i := range f.settings.streams {
		if entry := &f.settings.streams[i]; origin != "" && !entry.Retry && entry.Covers(origin) {
			return origin
		}
	}
	return ""
}

// reaches reports whether a consumer is listed on a message's stream, and has no filter that leaves the message out.
func (f *family) reaches(s *sighting, consumer string) bool {
	for i := range f.settings.streams {
		if entry := &f.settings.streams[i]; s.stream.isCoveredBy(entry) && isListed(entry.Consumers, consumer) {
			return !slices.Contains(s.details().Unreached, consumer)
		}
	}
	return false
}

// noteSuspects adds the consumers that got a copy of the event which may have made the letter.
func (f *family) noteSuspects(l *letter, copies []sighting) {
	for i := range copies {
		s := &copies[i]
		if l.isGroup || s.stream.Retry || l.precedes(s) || (l.store != "" && l.store != s.stream.Store) {
			continue
		}
		for _, c := range f.Consumers {
			if l.suspects(c.Name) || !f.reaches(s, c.Name) {
				continue
			}
			l.suspected = strings.TrimPrefix(l.suspected+consumerSeparator+c.Name, consumerSeparator)
			if l.progress != nil {
				l.progress.passedBy = "" // The replay may miss this consumer.
			}
			l.changed()
		}
	}
}

func (l *letter) suspects(consumer string) bool {
	for name := range strings.SplitSeq(l.suspected, consumerSeparator) {
		if name == consumer {
			return true
		}
	}
	return false
}

// reachesSuspects reports whether a replay goes to the consumer that a letter names or, without one,
// to every listed consumer that may have failed.
func (f *family) reachesSuspects(l *letter, replay *sighting) bool {
	if name := l.failedIn(func(name string) bool { return isListed(f.Consumers, name) }); name != "" {
		return f.reaches(replay, name)
	}
	suspects := l.suspects
	if l.suspected == "" && l.store != "" && l.store != replay.stream.Store {
		suspects = func(name string) bool { // The original was not read, so any consumer of its stream may have got it.
			return slices.ContainsFunc(f.settings.streams, func(entry config.Stream) bool {
				return !entry.Retry && entry.Covers(l.store) && isListed(entry.Consumers, name)
			})
		}
	}
	return !slices.ContainsFunc(f.Consumers, func(c collectors.ConsumerWatch) bool { return suspects(c.Name) && !f.reaches(replay, c.Name) })
}

// mustPass names the consumer in which a letter failed or, where that is not known, every listed one that gets the replay.
// It names none if the replay misses a consumer that may have failed.
func (f *family) mustPass(l *letter, c *consumers) []string {
	replay := l.progress.replay
	name := l.failedIn(func(name string) bool { return c.positions[name] != nil || isListed(f.Consumers, name) })
	switch {
	case name == "" && f.reachesSuspects(l, replay):
		return c.receivers(replay)
	case name != "" && !slices.Contains(replay.details().Unreached, name):
		return []string{name}
	}
	return nil
}
