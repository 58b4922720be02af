package rules

import (
	"encoding/json"
	"slices"
	"time"
)

// FiringOnLetters returns the rules that fire because letters are pending, with their signals.
// It reads the state that Changes returned, so it also works for a family that the configuration no longer has.
func FiringOnLetters(stored map[Name][]byte) map[Name]Signal {
	firing := map[Name]Signal{}
	for name, data := range stored {
		var rule storedRule
		if json.Unmarshal(data, &rule) == nil && rule.Main.firing() && rule.Signal.MeasuresPendingLetters() {
			firing[name] = rule.Signal
		}
	}
	return firing
}

// MeasuresPendingLetters reports whether a rule on the signal can fire for a letter for as long as that is pending.
func (s Signal) MeasuresPendingLetters() bool {
	return slices.Contains([]Signal{DLQArrivals, DLQMessages, DLQOldestAge, DLQExpiresIn, DLQRetryExhausted}, s)
}

// Inherit makes rules fire for letters that have moved to this family. firing has the rules that fired for them before.
// A rule with `until_zero: dlq_messages` would not fire by itself, since a letter that moves is no new arrival.
// Each rule of firing passes to the rule of the same name or, if there is none, to every rule on the same signal.
func (e *Evaluator) Inherit(now time.Time, firing map[Name]Signal) {
	for name, signal := range firing {
		named := slices.ContainsFunc(e.rules, func(r *trackedRule) bool { return r.name == name })
		for _, r := range e.rules {
			if r.rule.Signal == signal && (r.name == name || !named) {
				r.openUntilEmpty(now)
			}
		}
	}
}

// InheritArrivals is Inherit for letters that arrived in a family of which nothing else is known.
// It opens the rules that a single arrival would.
func (e *Evaluator) InheritArrivals(now time.Time) {
	for _, r := range e.rules {
		if r.rule.Signal == DLQArrivals && r.rule.Above != nil && r.rule.Above.Value < 1 {
			r.openUntilEmpty(now)
		}
	}
}

// openUntilEmpty makes the rule fire if it is one that stays open until no letter is pending.
func (r *trackedRule) openUntilEmpty(now time.Time) {
	if t := &r.stored.Main; r.rule.UntilZero != nil && *r.rule.UntilZero == DLQMessages && !t.firing() {
		t.PendingSince, t.PendingFor, t.FiringSince, t.falseFor, t.changed = time.Time{}, 0, now, 0, true
	}
}

// NoteDestroyedStore is to be called before the evaluation that counts letters which were lost with their store.
// The loss resolves the incidents that those letters had opened. So that no milder page takes their place, the rules on
// lost letters get the worst severity of those incidents, for as long as they fire.
func (e *Evaluator) NoteDestroyedStore() {
	var worst Severity
	for _, r := range e.rules {
		if severity := r.rule.SeverityOrDefault(); r.stored.Main.firing() && r.rule.Signal.MeasuresPendingLetters() && severity.AtLeast(worst) {
			worst = severity
		}
	}
	for _, r := range e.rules {
		if r.rule.Signal == DLQExpired && !r.stored.Raised.AtLeast(worst) {
			r.stored.Raised, r.stored.Main.changed = worst, true
		}
	}
}

// raise applies the severity that NoteDestroyedStore gave the rule, and forgets it once the rule is no longer true.
func (r *trackedRule) raise(verdict *Verdict) {
	switch {
	case r.stored.Raised == "":
	case !verdict.Firing() && verdict.State != StatePending:
		r.stored.Raised, r.stored.Main.changed = "", true
	case r.stored.Raised.AtLeast(verdict.Severity):
		verdict.Severity = r.stored.Raised
	}
}
