package alerts

import (
	"strings"
	"time"
)

const (
	// lastPostPrefix sets these entries apart from those of alerts. No family's name has a colon.
	lastPostPrefix = "post:"
	// lastPostKept is as long as the Claims keep a record.
	lastPostKept = 24 * time.Hour
)

// lastPosts has, by the key of its claim, the time of the last post that this process has made or left to a replica.
// No record up to that time can replace a later post. It is stored apart from the alerts, since a receiver that is
// renamed, or removed and added again, still leads to the same readers.
type lastPosts struct {
	times map[string]time.Time
	// lostAt is when the process began without state, and is zero if it had some.
	lostAt time.Time
	// changes is what has yet to be stored.
	changes map[string][]byte
}

// restore takes up a stored entry, and reports whether it is one of its own.
func (l *lastPosts) restore(name string, data []byte) bool {
	key, own := strings.CutPrefix(name, lastPostPrefix)
	var at time.Time
	if own && at.UnmarshalJSON(data) == nil {
		l.times[key] = at
	}
	return own
}

// of returns the time up to which no record can replace a post. A process without state cannot tell whether an older record
// is of an incident whose resolve the Claims have missed. It still trusts those of a replica that started along with it.
func (l *lastPosts) of(key string) time.Time {
	if at, known := l.times[key]; known || l.lostAt.IsZero() {
		return at
	}
	return l.lostAt.Add(-clockSkew)
}

// note records a post, and forgets those that no longer matter.
func (l *lastPosts) note(key string, at time.Time) {
	if l.changes == nil {
		l.changes = map[string][]byte{}
	}
	for other, then := range l.times {
		if at.Sub(then) > lastPostKept {
			delete(l.times, other)
			l.changes[lastPostPrefix+other] = nil
		}
	}
	l.times[key] = at
	l.changes[lastPostPrefix+key], _ = at.MarshalJSON() // A reading of the clock can be encoded.
}

func (l *lastPosts) takeChanges() map[string][]byte {
	changes := l.changes
	l.changes = nil
	return changes
}
