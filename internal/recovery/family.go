package recovery

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// family is all that is known of one family's letters and streams.
type family struct {
	head
	// headChanged means that the head has to be stored, and storedAt is when it last was.
	headChanged bool
	storedAt    millis

	settings settings
	letters  letterTable
	recent   recentMessages
	lanes    map[laneID]*lane
	clock    watchClock

	// lastLetter is when the newest letter was seen.
	lastLetter      millis
	wantsTraffic    bool
	askedForTraffic time.Time
	// offeredAt is when all conclusions were last offered, those that had been before too.
	offeredAt time.Time
	// nextKey is the fingerprint at which the next poll of `done_when` begins.
	nextKey collectors.Fingerprint
}

// head is the part of a family that is stored as JSON, beside the pages of its letters.
type head struct {
	// Number is in the names of the family's pages, so that a rename rewrites none.
	Number int `json:"number"`
	// Entries names the family's streams and DLQs, by which it is recognised after a rename.
	Entries []string `json:"entries,omitempty"`
	// Consumers has the listed consumers of the live streams.
	Consumers []collectors.ConsumerWatch `json:"consumers,omitempty"`

	// Books has the books that the letters are in, and may have more.
	Books []ledger.BookID `json:"books,omitempty"`

	Streams    []*stream `json:"streams,omitempty"`
	LastStream int       `json:"last_stream,omitempty"`
	// LastMessage is when a message was last read. The recent messages do not outlast a restart.
	LastMessage millis `json:"last_message,omitempty"`
	// UnknownArrival is when a letter last came that could not be read, and so may have been the failure of any replay.
	UnknownArrival millis `json:"unknown_arrival,omitempty"`

	// FreshFor is how long a read of the live streams counts as the present. It is 0 if they are compared with no letters.
	FreshFor time.Duration `json:"fresh_for,omitempty"`
	// Unreadable means that the last read of some stream has failed.
	Unreadable bool `json:"unreadable,omitempty"`
}

// stream is one life of a topic or stream.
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

func (f *family) dropStreams(unwanted func(*stream) bool) {
	f.Streams = slices.DeleteFunc(f.Streams, func(s *stream) bool {
		s.gone = unwanted(s)
		f.headChanged = f.headChanged || s.gone
		return s.gone
	})
}

func (f *family) take(r Report, p *part) {
	f.advanceClock()
	l := f.lanes[laneID{r.Source, r.Lane}]
	switch {
	case r.Lane == collectors.LetterLane:
		f.takeLetters(r, p, l)
	case l != nil:
		f.takeTraffic(r, p, l)
	case r.Lane == collectors.LagLane && !r.Failed && f.settings.byReplay:
		f.takePositions(r, p)
	}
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
		if reported[s], atEnd = true, atEnd && progress.AtEnd; !progress.AtEnd || r.Failed {
			continue
		}
		passesLetter := s.Through <= f.lastLetter && f.lastLetter < started
		if f.letters.count > 0 && (passesLetter || s.Through == 0 || started.time().Sub(f.storedAt.time()) > throughStep) {
			f.headChanged = true
		}
		s.Through = started
	}
	if f.noteRead(l, r, p, atEnd); l.readable {
		f.dropStreams(func(s *stream) bool { return s.Source == r.Source && !reported[s] })
	}
	unreadable := false
	for id, l := range f.lanes {
		unreadable = unreadable || (id.lane == collectors.TrafficLane && l.tried && !l.readable)
	}
	f.headChanged, f.Unreadable = f.headChanged || unreadable != f.Unreadable, unreadable
}
