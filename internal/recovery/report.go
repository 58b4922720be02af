package recovery

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// Report is the outcome of one read of one lane.
type Report struct {
	Source  collectors.SourceName
	Lane    collectors.Lane
	Started time.Time
	Reading *collectors.Reading
	Changes *ledger.Changes
	// Failed means that the read has failed, or began before the process was paused. What it reports of letters still holds.
	Failed bool
}

// Take follows a report. Its checkpoint may be stored together with the next Changes.
func (t *Tracker) Take(r Report) {
	defer t.lock()()
	parts := split(r)
	for name, f := range t.families {
		if parts[name] == nil {
			parts[name] = &part{}
		}
		f.take(r, parts[name])
	}
	if r.Lane == collectors.LetterLane {
		close(t.lettersRead)
		t.lettersRead = make(chan struct{})
	}
}

// part is what a report says about one family.
type part struct {
	letters   []*ledger.Followed
	streams   []collectors.StreamProgress
	positions []collectors.ConsumerPosition
	arrivals  uint64
	// blind means that some resource could not be read, and behind that some DLQ has not been read to its end.
	blind, behind bool
}

func split(r Report) map[collectors.Family]*part {
	parts := map[collectors.Family]*part{}
	of := func(name collectors.Family) *part {
		if parts[name] == nil {
			parts[name] = &part{}
		}
		return parts[name]
	}
	for i := range r.Changes.Followed {
		p := of(r.Changes.Followed[i].Family)
		p.letters = append(p.letters, &r.Changes.Followed[i])
	}
	for i := range r.Reading.DLQs {
		d := &r.Reading.DLQs[i]
		p := of(d.Family)
		p.arrivals, p.behind = p.arrivals+d.Events.Arrived, p.behind || d.Partial || d.Unread
	}
	for _, progress := range r.Reading.Streams {
		p := of(progress.Family)
		p.streams = append(p.streams, progress)
	}
	for _, position := range r.Reading.Positions {
		p := of(position.Family)
		p.positions = append(p.positions, position)
	}
	for _, problem := range r.Reading.Problems {
		if problem.Kind.Blinds() {
			of(problem.Family).blind = true
		}
	}
	return parts
}
