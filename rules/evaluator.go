package rules

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Evaluator holds the state of one family's rules. It is not safe for concurrent use.
type Evaluator struct {
	rules    []*followed
	removed  []Name
	verdicts []Verdict
}

type followed struct {
	name  Name
	rule  Rule
	state state
}

// state is the stored form of one rule.
type state struct {
	Signal   Signal `json:"signal"`
	Main     track  `json:"main,omitzero"`
	WarnOnly track  `json:"warn_only,omitzero"`
}

// NewEvaluator follows the enabled ones of a family's valid rules, from what Changes gave an earlier one.
// An entry that cannot be decoded counts as none.
func NewEvaluator(rules map[Name]Rule, stored map[Name][]byte) *Evaluator {
	e := &Evaluator{}
	for name, data := range stored {
		f := &followed{name: name}
		if json.Unmarshal(data, &f.state) != nil {
			f.state = state{}
		}
		e.rules = append(e.rules, f)
	}
	e.Reload(rules)
	return e
}

// Reload changes the rules. One that keeps its name and its signal keeps its state.
func (e *Evaluator) Reload(rules map[Name]Rule) {
	old := map[Name]state{}
	for _, f := range e.rules {
		old[f.name] = f.state
	}
	e.rules = nil
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		rule := rules[name]
		if !rule.IsEnabled() {
			continue
		}
		kept, existed := old[name]
		if kept.Signal != rule.Signal {
			kept = state{Signal: rule.Signal, Main: track{changed: existed}}
		}
		kept.Main.keepWhatServes(rule)
		kept.WarnOnly.keepWhatServes(rule)
		e.rules = append(e.rules, &followed{name: name, rule: rule, state: kept})
		delete(old, name)
	}
	e.removed = slices.AppendSeq(e.removed, maps.Keys(old))
}

// keepWhatServes drops what the rule no longer updates, which would be stale if it were needed again.
func (t *track) keepWhatServes(rule Rule) {
	if rule.RisesBy == nil && t.Lows != nil {
		t.Lows, t.changed = nil, true
	}
	if rule.TimesBaseline == nil && t.Baseline != nil {
		t.Baseline, t.changed = nil, true
	}
}

// Evaluate returns a verdict for each rule, by name. The next call reuses the slice.
// It is to be called when a reading changes, and at least every few seconds.
func (e *Evaluator) Evaluate(now time.Time, inputs Inputs) []Verdict {
	e.verdicts = e.verdicts[:0]
	for _, f := range e.rules {
		e.verdicts = append(e.verdicts, f.evaluate(now, inputs))
	}
	return e.verdicts
}

func (f *followed) evaluate(now time.Time, inputs Inputs) Verdict {
	in := inputs[f.rule.Signal]
	var warnOnly, untilZero Input
	if in.WarnOnly != nil {
		warnOnly = in.WarnOnly.sound()
	}
	if f.rule.UntilZero != nil {
		untilZero = inputs[*f.rule.UntilZero].sound()
	}
	main := f.state.Main.evaluate(now, &f.rule, in.sound(), untilZero)
	warning := f.state.WarnOnly.evaluate(now, &f.rule, warnOnly, untilZero)
	main.Severity = f.rule.SeverityOrDefault()
	warning.Severity = main.Severity
	if main.Severity.AtLeast(Warning) {
		warning.Severity = Warning
	}
	verdict := worse(main, warning)
	verdict.Name, verdict.Rule = f.name, &f.rule
	return verdict
}

func worse(main, warning Verdict) Verdict {
	if warning.Inactive {
		return main
	}
	if main.Inactive {
		return warning
	}
	verdict := main
	if !main.Firing && (warning.Firing || (warning.Pending && !main.Pending)) {
		verdict = warning
	}
	verdict.Value = cmp.Or(verdict.Value, warning.Value)
	verdict.Unknown = main.Unknown || warning.Unknown
	verdict.Settled = main.Settled && warning.Settled
	return verdict
}

// Changes returns the state of the rules that changed since the last call, with nil for one that is gone.
// While nothing happens it returns nil.
func (e *Evaluator) Changes() map[Name][]byte {
	var changes map[Name][]byte
	put := func(name Name, data []byte) {
		if changes == nil {
			changes = map[Name][]byte{}
		}
		changes[name] = data
	}
	for _, name := range e.removed {
		put(name, nil)
	}
	e.removed = nil
	for _, f := range e.rules {
		if !f.state.Main.changed && !f.state.WarnOnly.changed {
			continue
		}
		f.state.Main.changed, f.state.WarnOnly.changed = false, false
		// Only a number that has overflowed cannot be encoded, and then the last good state stays.
		if data, err := json.Marshal(f.state); err == nil {
			put(f.name, data)
		}
	}
	return changes
}
