package jetstream

import (
	"errors"
	"time"
)

// cursor is how far a stream's arrivals have been counted. Its entry is its numbers as unsigned varints.
type cursor struct {
	known bool
	life  uint64 // 0 until the stream has been seen
	last  uint64
	// aheadSince is when the stream was first seen to end before last. It is not stored.
	aheadSince time.Time
}

func cursorKey(stream string) string { return "cursor/" + stream }

func (c *cursor) numbers() []*uint64 { return []*uint64{&c.life, &c.last} }

func (c *cursor) encode() []byte { return appendNumbers(nil, c.numbers()) }

func recallCursor(entry []byte) cursor {
	var c cursor
	if _, c.known = takeNumbers(entry, c.numbers()); !c.known {
		return cursor{}
	}
	return c
}

// missing makes all that a stream will hold new, unless it is the same stream that comes back:
// a wrong account or domain hides one for a while.
func (c *cursor) missing() { c.known = true }

var errBehind = errors.New("it ends before a message that it had: a new leader may still be catching up")

// catchUpPatience is how long a replicated stream may seem shorter before it is believed to have lost messages.
const catchUpPatience = 15 * time.Second

// vet refuses the state of a leader that is behind: it would pass for a new stream, with every message an arrival.
func (c *cursor) vet(s *stream, now time.Time) error {
	if s.last >= c.last || s.life() != c.life || s.settings.Get("num_replicas").Int() < 2 {
		c.aheadSince = time.Time{}
		return nil
	}
	if c.aheadSince.IsZero() {
		c.aheadSince = now
	}
	if now.Sub(c.aheadSince) < catchUpPatience {
		return errBehind
	}
	return nil
}

// ofEarlierLife reports whether the stream was recreated. Older servers can move `created` forward at a restart,
// which shows in a message that is older than its stream.
func (c *cursor) ofEarlierLife(s *stream) bool {
	switch {
	case c.life == 0 || s.last < c.last:
		return true
	case c.life == s.life():
		return false
	}
	return s.messages == 0 || !s.firstTime.Before(s.created)
}
