package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
	"dlqwatch/rules"
)

const (
	// AllFamilies stands for every family in a silence, also for those that are added while it lasts.
	AllFamilies collectors.Family = "*"
	// LongSilence is the length past which a silence gets a warning, since it is likely to be forgotten.
	LongSilence = 30 * 24 * time.Hour
)

// Silence holds back triggers for a time. It has either Families or a Source.
type Silence struct {
	// ID is that of the decision that set it. It is empty for a silence of the file.
	ID       string
	Families []collectors.Family
	// Source stands for every family that reads anything from it.
	Source collectors.SourceName
	Rules  []rules.Name // empty means all
	From   time.Time    // zero means at once
	Until  time.Time
	By     string
	Reason string
}

// Covers reports whether the silence is about a family that reads from the given sources, at whatever time.
func (s Silence) Covers(family collectors.Family, sources []collectors.SourceName) bool {
	return slices.Contains(s.Families, family) || slices.Contains(s.Families, AllFamilies) || slices.Contains(sources, s.Source)
}

// Holds reports whether the silence is in force for a family now, whichever rules it names.
func (s Silence) Holds(now time.Time, family collectors.Family, sources []collectors.SourceName) bool {
	return !now.Before(s.From) && now.Before(s.Until) && s.Covers(family, sources)
}

// Covered lists the families that a silence is about, whichever process runs them.
func (c *Config) Covered(s Silence) []*Family {
	return slices.DeleteFunc(slices.Concat(c.Families, c.Elsewhere), func(f *Family) bool {
		if s.Source == "" {
			return !s.Covers(f.Name, nil)
		}
		return !s.Covers(f.Name, c.SourcesOf(f))
	})
}

// CheckSilence says what is wrong with the families, the source or the rules of a silence that does not come from the file.
func (c *Config) CheckSilence(s Silence) error {
	switch _, known := c.Sources[s.Source]; {
	case len(s.Families) == 0 && s.Source == "":
		return errors.New("say what to silence: one or more families, '*' for all, or a source")
	case len(s.Families) > 0 && s.Source != "":
		return errors.New("a silence is for families or for a source: give one of the two")
	case s.Source != "" && !known:
		return fmt.Errorf("there is no source %s: %s", decode.Quote(string(s.Source)), decode.Advise(string(s.Source), slices.Sorted(maps.Keys(c.Sources))))
	}
	var names []collectors.Family
	for _, f := range slices.Concat(c.Families, c.Elsewhere) {
		names = append(names, f.Name)
	}
	for _, name := range s.Families {
		if name != AllFamilies && !slices.Contains(names, name) {
			return fmt.Errorf("there is no family %s: %s", decode.Quote(string(name)), decode.Advise(string(name), names))
		}
	}
	return c.checkSilencedRules(s)
}

// checkSilencedRules takes a rule that only some of the families have.
func (c *Config) checkSilencedRules(s Silence) error {
	if len(s.Rules) == 0 {
		return nil
	}
	covered, known := c.Covered(s), map[rules.Name]rules.Rule{}
	for _, f := range covered {
		maps.Copy(known, f.Rules)
	}
	for _, name := range s.Rules {
		if _, has := known[name]; has || len(covered) == 0 {
			continue
		}
		lack := "the family has no rule"
		if len(covered) > 1 {
			lack = "none of the families has a rule"
		}
		return fmt.Errorf("%s %s: %s", lack, decode.Quote(string(name)), decode.Advise(string(name), slices.Sorted(maps.Keys(known))))
	}
	return nil
}

// silenceSpec has `family` and `families` so that either reads well. Each takes one name or several.
type silenceSpec struct {
	// Family is a family, a list of them, or `"*"` for all. A silence needs this or `source`.
	Family []located[collectors.Family] `yaml:"family" config:"commas"`
	// Families is the same as `family`.
	Families []located[collectors.Family] `yaml:"families" config:"commas"`
	// Source covers every family that reads anything from this source.
	Source collectors.SourceName `yaml:"source"`
	// Rules are the rules to silence. Each must be a rule of at least one of the families.
	// Default: all.
	Rules []rules.Name `yaml:"rules" config:"commas"`
	// From is when it starts.
	// Default: at once.
	From time.Time `yaml:"from"`
	// Until is when it ends. `check` warns of a silence that lasts over 30 days.
	Until time.Time `yaml:"until" config:"required"`
	// By is who set it, for the status page.
	By string `yaml:"by"`
	// Reason is why, for the status page.
	Reason string `yaml:"reason"`
}

func (r *resolver) addSilence(spec silenceSpec, n *decode.Node) {
	if n == nil || n.Faulty {
		return
	}
	silence := Silence{Source: spec.Source, Rules: spec.Rules, From: spec.From, Until: spec.Until, By: spec.By, Reason: spec.Reason}
	if n.Has("from") && n.Sound() && !silence.From.Before(silence.Until) {
		r.Failf(n.At("until"), "the silence ends before it starts: make `until` later than `from`")
	}
	switch key := r.ExactlyOne(n, "family", "families", "source"); key {
	case "":
		return
	case "source":
		lookUp(r, n.At(key), "sources", r.config.Sources, spec.Source)
	default:
		silence.Families = r.silencedFamilies(slices.Concat(spec.Family, spec.Families), n.At(key))
	}
	if !r.Full() && r.Spend(n, len(r.config.Families)) {
		if err := r.config.checkSilencedRules(silence); err != nil {
			r.Failf(n.At("rules"), "%v", err)
		}
	}
	r.warnOfSilence(silence, n)
	r.config.Silences = append(r.config.Silences, silence)
}

func (r *resolver) silencedFamilies(written []located[collectors.Family], list *decode.Node) (names []collectors.Family) {
	if len(written) == 0 && list.Sound() && !r.SyntaxOnly {
		r.Failf(list, `the list is empty: name a family, or write "*" for all`)
	}
	for _, name := range written {
		switch {
		case name.node == nil || name.value == AllFamilies || r.config.Family(name.value) != nil:
		case r.root.Has("adopt"):
			r.Warnf(name.node, "%s is not under `families`, so this holds only if a store of that name is adopted", name.node.Shown())
		default:
			lookUp(r, name.node, "families", r.spec.Families, name.value)
		}
		names = append(names, name.value)
	}
	return names
}

func (r *resolver) warnOfSilence(s Silence, n *decode.Node) {
	now := time.Now()
	if length := s.Until.Sub(cmp.Or(s.From, now)); length > LongSilence && s.Until.After(now) {
		r.Warnf(n.At("until"), "this silence lasts over 30 days, and is easily forgotten: shorten it, or turn the rule off with `enabled: false`")
	}
	if inMainFile := n == r.root.Child("silences") || n.Parent == r.root.Child("silences"); !inMainFile && (s.Source != "" || slices.Contains(s.Families, AllFamilies)) {
		r.Warnf(n, "this silence also covers the families of other files: list the families, or move it to the main file")
	}
}
