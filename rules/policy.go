package rules

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

//go:embed policy
var policy embed.FS

type commonPolicy struct {
	Criticality      Criticality    `yaml:"criticality"`
	SLA              model.Duration `yaml:"sla"`
	ExpectedVersions int            `yaml:"expected_versions"`
	// Rules holds, for each rule, what is the same for all and then what each criticality adds.
	Rules   map[Name]map[string]yaml.Node `yaml:"rules"`
	Classes []struct {
		Name      string `yaml:"name"`
		Guarantee `yaml:",inline"`
	} `yaml:"classes"`
}

// ruleData is a rule in the policy's files, where a threshold may be a share of a parameter.
type ruleData struct {
	Rule                  `yaml:",inline"`
	AboveShareOfSLA       float64 `yaml:"above_share_of_sla"`
	AboveExpectedVersions bool    `yaml:"above_expected_versions"`
}

var common = sync.OnceValue(func() commonPolicy { return load[commonPolicy]("policy/common.yml") })

var presets = sync.OnceValue(func() map[string]Preset {
	files, err := fs.Glob(policy, "policy/presets/*.yml")
	panicOnError(err)
	all := map[string]Preset{}
	for _, file := range files {
		preset := load[Preset](file)
		preset.Name = strings.TrimSuffix(path.Base(file), ".yml")
		all[preset.Name] = preset
	}
	return all
})

func load[T commonPolicy | Preset](file string) T {
	data, err := policy.ReadFile(file)
	panicOnError(err)
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var value T
	panicOnError(decoder.Decode(&value))
	return value
}

// panicOnError panics, because the policy is part of the binary and its tests load all of it.
func panicOnError(err error) {
	if err != nil {
		panic(fmt.Sprintf("embedded policy: %v", err))
	}
}
