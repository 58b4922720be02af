package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// boundCountWindow is the window of a preset signal's rule when the family binds that signal to a count.
const boundCountWindow = model.Duration(15 * time.Minute)

// Preset is the policy of one kind of family. The zero value is that of a family with no preset.
type Preset struct {
	Name        string      `yaml:"-"`
	Criticality Criticality `yaml:"criticality"`
	// Shows is what the family must expose, apart from its Signals.
	Shows []Requirement `yaml:"must_show"`
	// Signals are the business facts that a family's `signals` are to supply.
	Signals []BusinessSignal `yaml:"signals"`
	// Own holds the preset's rules, and its changes to the common ones.
	Own map[Name]yaml.Node `yaml:"rules"`
}

// Requirement is one thing that a family must show.
type Requirement struct {
	What string `yaml:"what"`
	// Needs is all that has to be configured for it.
	Needs []Need `yaml:"needs"`
}

// Need is a part of a family's configuration, written as its path.
type Need string

// The parts that a requirement can need.
const (
	NeedStreams      Need = "streams"
	NeedDLQs         Need = "dlqs"
	NeedVersions     Need = "streams.consumers.versions"
	NeedID           Need = "envelope.id"
	NeedType         Need = "envelope.type"
	NeedProducer     Need = "envelope.producer"
	NeedVersion      Need = "envelope.version"
	NeedKey          Need = "envelope.key"
	NeedOperation    Need = "envelope.operation"
	NeedReplayMarker Need = "envelope.replay.marker"
	NeedReplayActor  Need = "envelope.replay.actor"
	NeedReplayReason Need = "envelope.replay.reason"
)

// BusinessSignal is a signal that a preset must show.
type BusinessSignal struct {
	Name Signal `yaml:"name"`
	// Severity is that of its rule. Without one it has no rule of its own.
	Severity Severity  `yaml:"severity"`
	Above    Threshold `yaml:"above"`
}

// Rule is the name of the signal's own rule.
func (s BusinessSignal) Rule() Name { return Name(strings.ReplaceAll(string(s.Name), "_", "-")) }

// Parameters is what a family says that shapes its preset's rules. A zero value takes the default.
type Parameters struct {
	Criticality      Criticality
	SLA              time.Duration
	ExpectedVersions int
	Signals          Kinds // the signals that the family defines
}

// PresetNames lists the presets in order.
func PresetNames() []string { return slices.Sorted(maps.Keys(presets())) }

// FindPreset returns a preset, which the caller must not change.
func FindPreset(name string) (Preset, bool) {
	preset, ok := presets()[name]
	return preset, ok
}

// Complete fills in the defaults of the parameters that are not set.
func (p Preset) Complete(given Parameters) Parameters {
	given.Criticality = cmp.Or(given.Criticality, p.Criticality, common().Criticality)
	given.SLA = cmp.Or(given.SLA, time.Duration(common().SLA))
	given.ExpectedVersions = cmp.Or(given.ExpectedVersions, common().ExpectedVersions)
	return given
}

// Kinds returns the family's own signals, and as Unbound those of the preset that it has not defined.
func (p Preset) Kinds(defined Kinds) Kinds {
	kinds := Kinds{}
	for _, signal := range p.Signals {
		kinds[signal.Name] = Unbound
	}
	maps.Copy(kinds, defined)
	return kinds
}

// Rules returns the common rules and the preset's own. They share nothing with those of another call,
// so that overrides can be decoded onto them.
func (p Preset) Rules(given Parameters) map[Name]Rule {
	given = p.Complete(given)
	all := map[Name]Rule{}
	for name, layers := range common().Rules {
		all[name] = given.overlay(given.overlay(Rule{}, layers["all"]), layers[string(given.Criticality)])
	}
	for _, signal := range p.Signals {
		if signal.Severity == "" {
			continue
		}
		rule := Rule{Signal: signal.Name, Above: new(signal.Above), Severity: signal.Severity}
		if given.Signals[signal.Name] == Count {
			rule.Within = new(boundCountWindow)
		}
		all[signal.Rule()] = rule
	}
	for name, node := range p.Own {
		all[name] = given.overlay(all[name], node)
	}
	return all
}

func (p Parameters) overlay(rule Rule, node yaml.Node) Rule {
	data := ruleData{Rule: rule}
	panicOnError(node.Decode(&data))
	if data.AboveShareOfSLA > 0 {
		data.Above = &Threshold{Value: p.SLA.Seconds() * data.AboveShareOfSLA, IsDuration: true}
	}
	if data.AboveExpectedVersions {
		data.Above = &Threshold{Value: float64(p.ExpectedVersions)}
	}
	return data.Rule
}
