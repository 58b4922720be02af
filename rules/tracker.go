package rules

import (
	"cmp"
	"time"
)

// longestStep is the longest time between two evaluations that counts as watched, even if Skip was not called.
const longestStep = 5 * time.Minute

// tracker follows one rule on one input. Its exported fields are stored.
type tracker struct {
	PendingSince time.Time `json:"pending_since,omitzero"`
	// PendingFor is how much of the time since PendingSince was watched.
	PendingFor  time.Duration `json:"pending_for,omitempty"`
	FiringSince time.Time     `json:"firing_since,omitzero"`
	Events      events        `json:"events,omitempty"`
	Baseline    baseline      `json:"baseline,omitempty"`
	Lows        *lows         `json:"lows,omitempty"`

	changed bool
	// evaluated, wasFullyRead and lastTruth are those of the last evaluation.
	evaluated    time.Time
	wasFullyRead bool
	lastTruth    truth
	// lastDecided is the last truth that was yes or no. It is undecided until this process has seen one.
	lastDecided truth
	// falseFor is how long the rule has been false. Time in which it was unknown does not count.
	falseFor time.Duration
	value    float64
}

// result is what a rule's test found, before `until_zero`, `for` and `keep_firing_for`.
type result struct {
	truth     truth
	hasValue  bool
	newEvents bool // new events came, or the level rose
}

func (t *tracker) firing() bool  { return !t.FiringSince.IsZero() }
func (t *tracker) pending() bool { return !t.PendingSince.IsZero() }

func (t *tracker) evaluate(now time.Time, rule *Rule, in, untilZero Input) Verdict {
	if in.Quality == Inactive {
		*t = tracker{changed: t.changed || t.firing() || t.pending() || len(t.Events)+len(t.Baseline) > 0 || t.Lows != nil}
		return Verdict{State: StateInactive}
	}
	step := now.Sub(t.evaluated)
	if step < 0 || step > longestStep {
		step = 0
	}
	found := t.test(now, step, rule, in)
	holds := found.truth
	if untilZero.Quality != Inactive {
		holds = t.applyUntilZero(rule, found, in, untilZero)
	}
	t.advance(now, step, rule, holds)
	t.evaluated, t.wasFullyRead = now, in.fullyRead()

	levelRemains := untilZero.Quality != Inactive && untilZero.above(0) != no
	if levelRemains && !t.firing() {
		// Once the level is 0, the rule must stay false for `keep_firing_for` before it is settled.
		t.falseFor = min(t.falseFor, max(0, rule.window()-rule.KeepFiring()))
	}
	// A process without state starts these clocks at 0, so a low value may belong to a long fault.
	stillTiming := (rule.Signal == BlindSeconds || rule.Signal == StalledSeconds) && in.Value > 0

	verdict := Verdict{Unknown: holds == undecided || in.Quality == Unknown, NewEvents: t.firing() && found.newEvents && holds == yes}
	switch {
	case t.firing() && t.lastDecided == yes:
		verdict.State, verdict.Since = StateFiring, t.FiringSince
	case t.firing():
		verdict.State, verdict.Since = StateKeptFiring, t.FiringSince
	case t.pending():
		verdict.State, verdict.Since = StatePending, t.PendingSince
	case holds == no && !levelRemains && !stillTiming && t.falseFor >= max(rule.window(), rule.KeepFiring()):
		verdict.State = StateSettled
	}
	if found.hasValue {
		verdict.Value = new(t.value)
	}
	return verdict
}

func (t *tracker) test(now time.Time, step time.Duration, rule *Rule, in Input) result {
	switch {
	case rule.CountsEvents():
		return t.testCount(now, step, rule, in)
	case rule.RisesBy != nil:
		return t.testRise(now, rule, in)
	}
	t.value = in.Value
	if rule.Below != nil {
		return result{truth: truthOf(in.Quality == Complete && in.Value < rule.Below.Value, in.fullyRead()), hasValue: in.Quality == Complete}
	}
	return result{truth: in.above(rule.Above.Value), hasValue: in.measured()}
}

func (t *tracker) testCount(now time.Time, step time.Duration, rule *Rule, in Input) result {
	if in.Value > 0 {
		t.Events.add(now, in.Value, rule.window())
		t.changed = true
	}
	t.value = t.Events.within(now, rule.window())
	limit := rule.Above.Value
	if rule.TimesBaseline != nil {
		// What piled up during an outage arrives at its end, and says nothing of the usual rate.
		if in.fullyRead() && t.wasFullyRead && t.Baseline.add(now, step, in.Value) {
			t.changed = true
		}
		limit = max(limit, *rule.TimesBaseline*t.Baseline.usual(now, rule.window(), t.value))
	}
	return result{truth: truthOf(t.value > limit, in.fullyRead()), hasValue: in.Quality != Unknown || t.value > 0, newEvents: in.Value > 0}
}

func (t *tracker) testRise(now time.Time, rule *Rule, in Input) result {
	if in.Quality != Complete {
		return result{truth: truthOf(false, in.fullyRead())}
	}
	if t.Lows == nil {
		t.Lows, t.changed = &lows{Level: in.Value}, true
	}
	before := t.Lows.Level
	t.value = t.Lows.rise(now, in.Value, rule.window())
	t.changed = t.changed || in.Value != before
	return result{truth: truthOf(t.value >= rule.RisesBy.Value, true), hasValue: true, newEvents: in.Value > before}
}

// applyUntilZero returns whether a rule with `until_zero` holds. Only new events start it, and only the level at 0 ends it.
func (t *tracker) applyUntilZero(rule *Rule, found result, in, level Input) truth {
	switch {
	case found.truth == yes && (found.newEvents || rule.Within == nil):
		return yes
	case !t.firing() && !t.pending():
		return truthOf(false, in.fullyRead())
	case found.newEvents && rule.CountsEvents():
		return yes
	default:
		return truthOf(level.above(0) == yes, level.fullyRead() && in.fullyRead())
	}
}

// advance applies `for` and `keep_firing_for`.
func (t *tracker) advance(now time.Time, step time.Duration, rule *Rule, holds truth) {
	pendingSince, firingSince := t.PendingSince, t.FiringSince
	if t.pending() && step > 0 {
		t.PendingFor, t.changed = t.PendingFor+step, true
	}
	switch holds {
	case yes:
		t.falseFor = 0
		if !t.firing() && !t.pending() {
			t.PendingSince = now
		}
		if t.pending() && t.PendingFor >= rule.pendFor() {
			t.PendingSince, t.PendingFor, t.FiringSince = time.Time{}, 0, now
		}
	case no:
		if t.lastTruth == no {
			t.falseFor += step
		}
		t.PendingSince, t.PendingFor = time.Time{}, 0
		if t.falseFor >= rule.KeepFiring() {
			t.FiringSince = time.Time{}
		}
	case undecided:
	}
	t.lastTruth, t.lastDecided = holds, cmp.Or(holds, t.lastDecided)
	t.changed = t.changed || !pendingSince.Equal(t.PendingSince) || !firingSince.Equal(t.FiringSince)
}
