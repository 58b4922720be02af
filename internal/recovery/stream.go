package recovery

import (
	"slices"
	"time"

	"dlqwatch/collectors"
)

// stream is a topic or a stream. One that is deleted and created again is another.
type stream struct {
	Number int                   `json:"number"`
	Source collectors.SourceName `json:"source"`
	Store  string                `json:"store"`
	Retry  bool                  `json:"retry,omitempty"`
	// Through is when the last read began that reached the end. A message that is read later was not there at that time.
	Through millis `json:"through,omitempty"`
	// Missed is a time before which messages may have gone unread.
	Missed millis `json:"missed,omitempty"`

	// gone means that it is no longer among the family's streams, so that its offsets mean nothing.
	gone bool
	// drainedAt is the watched time at which the consumers of a retry stream were first idle after Missed, or nil.
	drainedAt *time.Duration
}

func (f *family) stream(source collectors.SourceName, store string, retry bool) *stream {
	for _, s := range f.Streams {
		if s.Source == source && s.Store == store && s.Retry == retry {
			return s
		}
	}
	return nil
}

func (f *family) addStream(source collectors.SourceName, store string, retry bool, missed millis) *stream {
	f.LastStream++
	s := &stream{Number: f.LastStream, Source: source, Store: store, Retry: retry, Missed: missed}
	f.Streams, f.headChanged = append(f.Streams, s), true
	return s
}

// missedBetween reports whether the latest gap in the reading of some live stream ends between two times.
func (f *family) missedBetween(from, until millis) bool {
	return slices.ContainsFunc(f.Streams, func(s *stream) bool { return !s.Retry && from < s.Missed && s.Missed <= until })
}

func (f *family) dropStreams(unwanted func(*stream) bool) {
	f.Streams = slices.DeleteFunc(f.Streams, func(s *stream) bool {
		s.gone = unwanted(s)
		f.headChanged = f.headChanged || s.gone
		return s.gone
	})
}

func (f *family) publish(batch collectors.Batch) {
	s := f.stream(batch.Source, batch.Store, batch.Retry)
	if s != nil && batch.Recreated {
		f.dropStreams(func(other *stream) bool { return other == s })
		s = nil
	}
	switch {
	case s != nil:
	case batch.Rebuilding && !batch.Recreated:
		s = f.addStream(batch.Source, batch.Store, batch.Retry, 0)
	default:
		s = f.addStream(batch.Source, batch.Store, batch.Retry, now())
	}
	if missed := millisOf(batch.Missed); missed > s.Missed {
		s.Missed, s.drainedAt, f.headChanged = missed, nil, true
	}
	if len(batch.Messages) > 0 {
		f.LastMessage, f.headChanged = now(), true
		f.remember(&delivery{stream: s, readAt: f.LastMessage, absentAt: s.Through}, batch.Messages)
	}
}

// throughStep is how far the stored time of the last read may trail, so that a stream on which nothing happens is seldom written.
const throughStep = 30 * time.Second

func (f *family) takeTraffic(r Report, p *part, l *lane) {
	f.matchNewMessages()
	started, atEnd := millisOf(r.Started), true
	reported := make(map[*stream]bool, len(p.streams))
	for _, progress := range p.streams {
		s := f.stream(r.Source, progress.Store, progress.Retry)
		if s == nil {
			s = f.addStream(r.Source, progress.Store, progress.Retry, now())
		}
		reported[s], atEnd = true, atEnd && progress.AtEnd
		if !progress.AtEnd || r.Failed {
			continue
		}
		passesLetter := s.Through <= f.lastLetter && f.lastLetter < started
		if f.letters.count > 0 && (passesLetter || s.Through == 0 || started.time().Sub(f.storedAt.time()) > throughStep) {
			f.headChanged = true
		}
		s.Through = started
	}
	f.noteRead(l, r, p, atEnd)
	if l.readable {
		f.dropStreams(func(s *stream) bool { return s.Source == r.Source && !reported[s] })
	}
	unreadable := false
	for id, l := range f.lanes {
		unreadable = unreadable || (id.lane == collectors.TrafficLane && l.tried && !l.readable)
	}
	f.headChanged, f.Unreadable = f.headChanged || unreadable != f.Unreadable, unreadable
}
