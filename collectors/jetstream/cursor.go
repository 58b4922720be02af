package jetstream

// cursor is how far a stream's arrivals have been counted. Its entry is its numbers as unsigned varints.
type cursor struct {
	known bool
	life  uint64 // 0 until the stream has been seen
	last  uint64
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
