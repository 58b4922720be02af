package rules

import (
	"encoding/json"
	"slices"
	"time"
)

// FiringOnLetters returns the rules that fire because letters are pending, with their signals.
// It goes by what Changes gave, so it also answers for a family that the configuration no longer has.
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

// Inherit is for letters that have moved to this family from one in which some rules fire. A rule that stays open until
// no letter is pending opens only on news, and these letters are none, so it is opened here: the rule of the same name
// or, if there is none, each on the same signal.
func (e *Evaluator) Inherit(now time.Time, firing map[Name]Signal) {
	for name, signal := range firing {
		named := slices.ContainsFunc(e.rules, func(f *trackedRule) bool { return f.name == name })
		for _, f := range e.rules {
			if f.rule.Signal == signal && (f.name == name || !named) {
				f.openUntilEmpty(now)
			}
		}
	}
}

// InheritArrivals is Inherit for letters that arrived in a family of which nothing else is known.
// It opens the rules that a single arrival would.
func (e *Evaluator) InheritArrivals(now time.Time) {
	for _, f := range e.rules {
		if f.rule.Signal == DLQArrivals && f.rule.Above != nil && f.rule.Above.Value < 1 {
			f.openUntilEmpty(now)
		}
	}
}

// openUntilEmpty makes the rule fire if it is one that stays open until no letter is pending.
func (f *trackedRule) openUntilEmpty(now time.Time) {
	if t := &f.stored.Main; f.rule.UntilZero != nil && *f.rule.UntilZero == DLQMessages && !t.firing() {
		t.PendingSince, t.PendingFor, t.FiringSince, t.falseFor, t.changed = time.Time{}, 0, now, 0, true
	}
}

// NoteDestroyedStore is for letters that were lost with their store, and comes before the evaluation that counts them.
// That loss ends whatever they had paged for, so the rules on lost letters become as severe as that page, for as long as they fire.
func (e *Evaluator) NoteDestroyedStore() {
	var worst Severity
	for _, f := range e.rules {
		if severity := f.rule.SeverityOrDefault(); f.stored.Main.firing() && f.rule.Signal.MeasuresPendingLetters() && severity.AtLeast(worst) {
			worst = severity
		}
	}
	for _, f := range e.rules {
		if f.rule.Signal == DLQExpired && !f.stored.Raised.AtLeast(worst) {
			f.stored.Raised, f.stored.Main.changed = worst, true
		}
	}
}

// raise applies the severity that NoteDestroyedStore gave the rule, and forgets it once the rule is no longer true.
func (f *trackedRule) raise(verdict *Verdict) {
	switch {
	case f.stored.Raised == "":
	case !verdict.Firing() && verdict.State != StatePending:
		f.stored.Raised, f.stored.Main.changed = "", true
	case f.stored.Raised.AtLeast(verdict.Severity):
		verdict.Severity = f.stored.Raised
	}
}
