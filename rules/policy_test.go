package rules

import (
	"bytes"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

// A rule's keys are decoded over another rule, where the decoder cannot refuse a misspelt one.
func TestThePolicyHasNoUnknownKey(t *testing.T) {
	check := func(where string, name Name, node yaml.Node) {
		text, err := yaml.Marshal(&node)
		if err == nil {
			decoder := yaml.NewDecoder(bytes.NewReader(text))
			decoder.KnownFields(true)
			err = decoder.Decode(new(ruleData))
		}
		if err != nil {
			t.Errorf("%s, %s: %v", where, name, err)
		}
	}
	for name, layers := range common().Rules {
		for layer, node := range layers {
			if layer != "all" && !slices.Contains(Criticalities(), Criticality(layer)) {
				t.Errorf("%s: %s is no criticality", name, layer)
			}
			check(layer, name, node)
		}
	}
	for _, preset := range presets() {
		for name, node := range preset.Own {
			check(preset.Name, name, node)
		}
	}
}
