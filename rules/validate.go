package rules

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

// Mistake is something wrong with a rule.
type Mistake struct {
	Rule    Name
	Key     string // the rule's key that is at fault; empty for the rule as a whole
	Message string // what is wrong and how to mend it
}

// Validate checks all the rules of one family, whose own signals are given. Disabled rules are not checked.
func Validate(rules map[Name]Rule, own Kinds) []Mistake {
	var mistakes []Mistake
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		if rule := rules[name]; rule.IsEnabled() {
			c := checker{name: name, rule: rule, own: own}
			c.checkTest()
			c.checkUntilZero()
			c.checkInhibitors(rules)
			mistakes = append(mistakes, c.mistakes...)
		}
	}
	return mistakes
}

type checker struct {
	name     Name
	rule     Rule
	own      Kinds
	mistakes []Mistake
}

func (c *checker) fail(key, format string, args ...any) {
	c.mistakes = append(c.mistakes, Mistake{Rule: c.name, Key: key, Message: fmt.Sprintf(format, args...)})
}

func (c *checker) kindOf(key string, signal Signal) (Kind, bool) {
	kind, ok := c.own.Of(signal)
	if !ok {
		c.fail(key, "there is no signal %q: define it under the family's `signals`, or use one of %s",
			signal, list(append(slices.Sorted(maps.Keys(c.own)), BuiltInSignals()...)))
	}
	return kind, ok
}

func (c *checker) checkTest() {
	r := c.rule
	if r.Signal == "" {
		c.fail("", "the rule has no `signal`: add one or, to change a rule of the preset, check the rule's name")
		return
	}
	kind, known := c.kindOf("signal", r.Signal)
	key, ok := c.onlyTest()
	if !known || !ok {
		return
	}
	limit := cmp.Or(r.Above, r.Below, r.RisesBy)
	if limit.IsDuration && (kind == Count || (r.Signal.IsBuiltIn() && !builtIn[r.Signal].seconds)) {
		c.fail(key, "%s is not a length of time: write `%s` as a number", r.Signal, key)
	}
	if r.Within != nil && r.window() < time.Second {
		c.fail("within", "`within` is under a second: write a window such as 5m")
	}
	switch kind {
	case Count:
		c.checkCount(key)
	case Level:
		c.checkLevel(key)
	case Unbound:
	}
}

func (c *checker) onlyTest() (key string, ok bool) {
	var keys []string
	for key, limit := range map[string]*Threshold{"above": c.rule.Above, "below": c.rule.Below, "rises_by": c.rule.RisesBy} {
		if limit != nil {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	switch len(keys) {
	case 0:
		c.fail("", "the rule has no test: add `above`, `below` or `rises_by`")
		return "", false
	case 1:
		return keys[0], true
	default:
		c.fail(keys[1], "the rule has both `%s` and `%s`: keep one; null removes a key that the preset sets", keys[0], keys[1])
		return "", false
	}
}

func (c *checker) checkCount(key string) {
	r := c.rule
	switch {
	case r.Above == nil:
		c.fail(key, "`%s` needs a level, and %s counts events: use `above` with `within`", key, r.Signal)
	case r.Within == nil:
		c.fail(key, "%s counts events, so `above` needs a window: add `within`, such as `within: 15m`", r.Signal)
	case r.Above.Value < 0:
		c.fail(key, "a count is always above %s: use 0 or more", r.Above)
	}
	if k := r.TimesBaseline; k != nil && (math.IsNaN(*k) || math.IsInf(*k, 0) || *k <= 0) {
		c.fail("times_baseline", "`times_baseline` must be a number above 0, such as 3")
	}
}

func (c *checker) checkLevel(key string) {
	r := c.rule
	switch {
	case r.RisesBy != nil && r.Within == nil:
		c.fail(key, "`rises_by` needs a window: add `within`, such as `within: 15m`")
	case r.RisesBy != nil && r.RisesBy.Value <= 0:
		c.fail(key, "`rises_by` must be above 0")
	case r.RisesBy == nil && r.Within != nil:
		c.fail("within", "%s is a level, so `%s` takes no `within`: remove it, or use `for` to say how long it must hold", r.Signal, key)
	case r.Signal == DLQFillRatio && r.Above != nil && r.Above.Value > 1:
		c.fail(key, "%s runs from 0 to 1: write 80%% as 0.8", r.Signal)
	}
	if r.TimesBaseline != nil {
		c.fail("times_baseline", "`times_baseline` needs a count, and %s is a level: remove it, or use `rises_by`", r.Signal)
	}
}

func (c *checker) checkUntilZero() {
	if c.rule.UntilZero == nil {
		return
	}
	if kind, _ := c.kindOf("until_zero", *c.rule.UntilZero); kind == Count {
		c.fail("until_zero", "`until_zero` needs a level, such as %s, and %s counts events", DLQMessages, *c.rule.UntilZero)
	}
}

func (c *checker) checkInhibitors(rules map[Name]Rule) {
	for _, other := range c.rule.InhibitedBy {
		if _, ok := rules[other]; !ok {
			c.fail("inhibited_by", "the family has no rule %q: use one of %s", other, list(slices.Sorted(maps.Keys(rules))))
		}
	}
	if inhibits(rules, c.name, c.name, map[Name]bool{}) {
		c.fail("inhibited_by", "the rule is inhibited by itself, directly or through others: remove one `inhibited_by` of the circle")
	}
}

// inhibits reports whether cause holds back effect, through any number of rules.
func inhibits(rules map[Name]Rule, cause, effect Name, seen map[Name]bool) bool {
	if seen[effect] {
		return false
	}
	seen[effect] = true
	return slices.ContainsFunc(rules[effect].InhibitedBy, func(next Name) bool {
		return next == cause || inhibits(rules, cause, next, seen)
	})
}
