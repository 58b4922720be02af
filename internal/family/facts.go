package family

import (
	"slices"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// Describe adds to facts what has been measured of the family.
func (f *Family) Describe(facts *alerts.Facts, now time.Time) {
	v := &f.derive(now).view
	facts.Consumers, facts.Problems = v.Consumers, v.Problems
	for _, m := range f.mismatches {
		if now.Sub(m.last) < recentWindow {
			add(&facts.Mismatches, m.Mismatch)
		}
	}
	for _, r := range slices.Backward(f.repeats) {
		if now.Sub(r.seen) < recentWindow {
			add(&facts.Repeats, r.Repeat)
		}
	}
	for _, replay := range v.Trail {
		if now.Sub(replay.Last) < recentWindow {
			add(&facts.Replays, replay)
		}
	}
	for _, loss := range slices.Backward(f.losses) {
		if now.Sub(loss.seen) < lossWindow {
			add(&facts.Lost, loss.Letter)
		}
	}
	facts.LostRecently, facts.Destroyed = now.Sub(f.lostAt) < recentWindow, f.destroyed
	if f.signals[rules.DLQMessages] != 0 {
		f.describeLetters(facts)
		f.describeCauses(facts)
	}
}

// Endings counts the letters that have ended since the family was made.
func (f *Family) Endings() collectors.Endings { return f.endings }

// describeLetters takes the latest readings, whole or not: a page says what is known, and that there may be more.
func (f *Family) describeLetters(facts *alerts.Facts) {
	var keys []collectors.KeySet
	for _, s := range f.sources {
		facts.Partial = facts.Partial || s.lanes[collectors.LetterLane].lacks(len(s.dlqs.rows))
		for _, r := range s.dlqs.sorted() {
			facts.Partial = facts.Partial || !r.fresh()
			d := pageable(r.latest)
			if d == nil {
				continue
			}
			facts.Pending = combine(facts.Pending, &d.Pending, sum)
			facts.LacksResolver = facts.LacksResolver || r.latest.LacksResolver && d.Pending > 0
			facts.OldestAge = combine(facts.OldestAge, d.OldestAge, greatest)
			facts.Reasons = added(facts.Reasons, d.Reasons)
			add(&keys, d.Keys)
			for _, letter := range d.Newest {
				add(&facts.Letters, alerts.Letter{Letter: letter, Source: s.name, DLQ: d.Name})
			}
		}
	}
	if distinct := f.keyCount.of(keys); distinct > 0 {
		facts.AffectedKeys = &distinct
	}
}
