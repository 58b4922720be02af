package recovery

import (
	"math"
	"time"

	"dlqwatch/collectors"
)

// longestStep is the most time between two calls that does not count as a pause. The engine calls once a second.
const longestStep = 3 * time.Second

// watchClock measures the time during which all of a family's DLQs and streams could be read. It starts at 0 in each run,
// so a grace that a restart has interrupted begins again.
type watchClock struct {
	watched  time.Duration
	advanced time.Time
}

type laneID struct {
	source collectors.SourceName
	lane   collectors.Lane
}

// lane is how the reading of a family's letters or messages goes on one source.
type lane struct {
	// tried means that the lane has caught up or failed at least once, and readable that its last read found no trouble.
	tried, readable bool
	// through is when the last read began that reached the end, and watched is the same by the family's clock.
	through millis
	watched time.Duration
}

func (f *family) advanceClock() {
	step := time.Since(f.clock.advanced)
	f.clock.advanced = time.Now()
	for _, l := range f.lanes {
		if !l.readable {
			return
		}
	}
	if step <= longestStep {
		f.clock.watched += step
	}
}

func (f *family) noteRead(l *lane, r Report, p *part, atEnd bool) {
	l.readable = !r.Failed && !p.blind
	l.tried = l.tried || r.Failed || !r.Reading.CatchingUp
	if l.readable && atEnd {
		l.through, l.watched = millisOf(r.Started), f.clock.watched-time.Since(r.Started)
	}
}

// readThrough is the watched time up to which every DLQ and every stream has been read to its end.
func (f *family) readThrough() time.Duration {
	through := time.Duration(math.MaxInt64)
	for _, l := range f.lanes {
		through = min(through, l.watched)
	}
	return through
}

func (f *family) lettersTried() bool {
	for id, l := range f.lanes {
		if id.lane == collectors.LetterLane && !l.tried {
			return false
		}
	}
	return true
}
