package rules

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Evaluator holds the state of one family's rules. It is not safe for concurrent use.
type Evaluator struct {
	rules    []*trackedRule
	removed  []Name
	verdicts []Verdict
}

type trackedRule struct {
	name   Name
	rule   Rule
	stored storedRule
}

// storedRule is the stored form of one rule.
type storedRule struct {
	Signal   Signal  `json:"signal"`
	Main     tracker `json:"main,omitzero"`
	WarnOnly tracker `json:"warn_only,omitzero"`
	// Raised is the least severity of the rule while it fires for a destroyed store.
	Raised Severity `json:"raised,omitempty"`
}

// NewEvaluator returns an evaluator for the enabled rules of a family, which must be valid. It resumes from stored, which
// is what Changes gave an earlier evaluator. An entry that cannot be decoded counts as none.
func NewEvaluator(rules map[Name]Rule, stored map[Name][]byte) *Evaluator {
	e := &Evaluator{}
	for name, data := range stored {
		r := &trackedRule{name: name}
		if json.Unmarshal(data, &r.stored) != nil {
			r.stored = storedRule{}
		}
		e.rules = append(e.rules, r)
	}
	e.Reload(rules)
	return e
}

// Reload changes the rules. One that keeps its name and its signal keeps its state.
func (e *Evaluator) Reload(rules map[Name]Rule) {
	old := map[Name]storedRule{}
	for _, r := range e.rules {
		old[r.name] = r.stored
	}
	e.rules = nil
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		rule := rules[name]
		if !rule.IsEnabled() {
			continue
		}
		kept, existed := old[name]
		if kept.Signal != rule.Signal {
			kept = storedRule{Signal: rule.Signal, Main: tracker{changed: existed}}
		}
		kept.Main.dropUnusedHistory(rule)
		kept.WarnOnly.dropUnusedHistory(rule)
		e.rules = append(e.rules, &trackedRule{name: name, rule: rule, stored: kept})
		delete(old, name)
	}
	e.removed = slices.AppendSeq(e.removed, maps.Keys(old))
}

// dropUnusedHistory forgets the history that the rule no longer updates, since it would be stale if it were needed again.
func (t *tracker) dropUnusedHistory(rule Rule) {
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
	for _, r := range e.rules {
		e.verdicts = append(e.verdicts, r.evaluate(now, inputs))
	}
	return e.verdicts
}

func (r *trackedRule) evaluate(now time.Time, inputs Inputs) Verdict {
	in := inputs[r.rule.Signal]
	var warnOnly, untilZero Input
	if in.WarnOnly != nil {
		warnOnly = in.WarnOnly.finite()
	}
	if r.rule.UntilZero != nil {
		untilZero = inputs[*r.rule.UntilZero].finite()
	}
	main := r.stored.Main.evaluate(now, &r.rule, in.finite(), untilZero)
	warning := r.stored.WarnOnly.evaluate(now, &r.rule, warnOnly, untilZero)
	main.Severity = r.rule.SeverityOrDefault()
	warning.Severity = main.Severity
	if main.Severity.AtLeast(Warning) {
		warning.Severity = Warning
	}
	verdict := worse(main, warning)
	verdict.Name, verdict.Rule = r.name, &r.rule
	r.raise(&verdict)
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
	for _, r := range e.rules {
		if !r.stored.Main.changed && !r.stored.WarnOnly.changed {
			continue
		}
		r.stored.Main.changed, r.stored.WarnOnly.changed = false, false
		// Only a number that has overflowed cannot be encoded, and then the last good state stays.
		if data, err := json.Marshal(r.stored); err == nil {
			put(r.name, data)
		}
	}
	return changes
}
