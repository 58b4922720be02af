package recovery

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
)

const (
	// mostConcluded bounds the letters of one call of Conclude, and with that the size of an entry of the decision log.
	mostConcluded = 20_000
	// offerAgainAfter is how often the conclusions are offered again whose letters have not ended.
	offerAgainAfter = time.Minute
)

// Conclusion is some letters of a family that have the same ending for the same reason.
type Conclusion struct {
	Family   collectors.Family
	Ending   collectors.Ending
	Evidence decision.Evidence
	// Records has, for each letter, the time after which its evidence came.
	Records map[ledger.RecordID]time.Time
}

// Tick moves the watched time on. It is to be called once a second: a longer gap is taken for a pause, and does not count.
func (t *Tracker) Tick() {
	defer t.lock()()
	for _, f := range t.families {
		f.advanceClock()
	}
}

// Conclude returns letters whose ending the evidence shows. They stay here until the ledger reports that they have ended.
func (t *Tracker) Conclude() (all []Conclusion) {
	defer t.lock()()
	room := mostConcluded
	for _, name := range slices.Sorted(maps.Keys(t.families)) {
		if f := t.families[name]; len(f.letters.open) > 0 && len(f.lanes) > 0 {
			all = append(all, f.conclude(name, &room)...)
		}
	}
	return all
}

// conclusionKey is what the letters of one conclusion have in common.
type conclusionKey struct {
	ending                  collectors.Ending
	stream                  *stream
	passedBy, actor, reason string
	replays                 int
}

func (f *family) conclude(name collectors.Family, room *int) (all []Conclusion) {
	again := time.Since(f.offeredAt) >= offerAgainAfter
	through, places := f.readThrough(), map[conclusionKey]int{}
	retries := slices.DeleteFunc(slices.Clone(f.Streams), func(s *stream) bool { return !s.Retry })
	for l := range f.letters.underWay() {
		l.offered = l.offered && !again
		if l.offered || *room == 0 {
			continue
		}
		g := conclusionKey{ending: l.ending}
		if g.ending == "" && f.hasRecovered(l, through, retries) {
			g.ending = collectors.ReplayPassed
		}
		if g.ending == "" {
			continue
		}
		var replay *sighting
		if g.ending != collectors.DoneWhen {
			replay = l.progress.replay
			details := replay.details()
			g.stream, g.passedBy, g.actor, g.reason, g.replays = replay.stream, l.progress.passedBy, details.Actor, details.Reason, l.replays+1
		}
		if _, known := places[g]; !known {
			places[g], all = len(all), append(all, Conclusion{Family: name, Ending: g.ending, Evidence: f.evidence(g), Records: map[ledger.RecordID]time.Time{}})
		}
		all[places[g]].add(l, replay)
		l.offered = true
		*room--
	}
	if again {
		f.offeredAt = time.Now()
	}
	return all
}

// hasRecovered reports whether a letter's replay has been consumed, and nothing new has come for its whole grace.
func (f *family) hasRecovered(l *letter, through time.Duration, retries []*stream) bool {
	p := l.progress
	if p.replay == nil || p.replay.stream.gone || p.passedBy == "" || len(p.retries) > 0 || p.replay.publishedAt() < f.UnknownArrival {
		return false
	}
	quietFrom := p.quietFrom
	for _, s := range retries {
		// A retry of the replay may be among the messages that were missed. It is through once nothing waits there.
		if p.replay.publishedAt() <= s.Missed {
			if s.drainedAt == nil {
				return false
			}
			quietFrom = max(quietFrom, *s.drainedAt)
		}
	}
	return through-quietFrom >= l.grace
}

func (f *family) evidence(g conclusionKey) decision.Evidence {
	if g.stream == nil {
		return decision.Evidence{Source: f.settings.doneWhen}
	}
	evidence := decision.Evidence{Source: g.stream.Source, Stream: g.stream.Store, Actor: g.actor, Reason: g.reason, Replays: g.replays}
	if g.ending == collectors.ReplayPassed {
		evidence.Consumers = strings.Split(g.passedBy, consumerSeparator)
	}
	return evidence
}

// add takes nil for a letter without a replay.
func (c *Conclusion) add(l *letter, replay *sighting) {
	c.Records[l.id] = l.failed.time()
	if replay == nil {
		return
	}
	at, e := cmp.Or(replay.publishedAt(), replay.readAt).time(), &c.Evidence
	if e.From.IsZero() || at.Before(e.From) {
		e.From = at
	}
	if at.After(e.Until) {
		e.Until = at
	}
}
