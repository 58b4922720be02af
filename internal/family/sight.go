package family

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/rules"
)

func (f *Family) noteBlindness(s *source, now time.Time) {
	_, was := f.memory.Blind[s.name]
	switch is := s.has(failed) || s.blinded(); {
	case is && !was:
		f.memory.Blind[s.name], f.memoryChanged = now, true
	case !is && was && !s.has(untried):
		delete(f.memory.Blind, s.name)
		f.memoryChanged = true
	}
}

func (f *Family) blindInput(now time.Time) rules.Input {
	var blind level
	for _, s := range f.sources {
		since, isBlind := f.memory.Blind[s.name]
		if isBlind && (s.has(failed) || s.blinded()) {
			blind.take(now.Sub(since).Seconds(), greatest)
		}
		blind.lacking = blind.lacking || s.has(untried)
	}
	return blind.input(rules.Complete)
}

// Sight says why a family is blind, if it is. A source that is in neither list has not been tried yet.
type Sight struct {
	Up, Down []collectors.SourceName
	// BlindBesides means that a resource is unreadable or missing on a source that is up.
	BlindBesides bool
}

// Sight reports which of the family's sources can be read.
func (f *Family) Sight() Sight {
	var sight Sight
	for _, s := range f.sources {
		switch {
		case s.has(failed):
			add(&sight.Down, s.name)
		case !s.has(untried):
			add(&sight.Up, s.name)
			sight.BlindBesides = sight.BlindBesides || s.blinded()
		}
	}
	return sight
}

// InGrace reports whether a signal measures lag that may stem from an outage which has only just ended.
func (f *Family) InGrace(signal rules.Signal, now time.Time) bool {
	isLag := signal == rules.LagMessages || signal == rules.LagSeconds || signal == rules.StalledSeconds
	return isLag && slices.ContainsFunc(f.sources, func(s *source) bool { return now.Before(s.graceUntil) })
}
