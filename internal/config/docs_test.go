package config_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/rules"
)

func TestMinimalExample(t *testing.T) {
	t.Setenv("PAGERDUTY_KEY", routingKey)
	c, err := config.Load("../../examples/minimal.yml", sources.Kinds())
	servers.Check(t, err)
	equal(t, "the receiver of dlq-growth", c.Family("booking-transitions").Rules["dlq-growth"].Receivers, []string{"oncall"})
}

func TestSevenFamiliesExampleCoversThePolicy(t *testing.T) {
	c, err := config.Load("../../examples/seven-families.yml", sources.Kinds())
	servers.Check(t, err)
	if len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0].Message, "placeholder") {
		t.Errorf("got the warnings %v, want only that of the routing key", c.Warnings)
	}
	for _, name := range rules.PresetNames() {
		family := c.Families[slices.IndexFunc(c.Families, func(f *config.Family) bool { return f.Preset.Name == name })]
		for _, shown := range family.Preset.Shows {
			if slices.ContainsFunc(shown.Needs, func(need rules.Need) bool { return !family.Has(need) }) {
				t.Errorf("%s does not show: %s", name, shown.What)
			}
		}
		for signal := range family.Kinds {
			equal(t, fmt.Sprint("what ", signal, " lacks"), family.Lacks(signal), "")
		}
	}
}

// fence matches a block of YAML in Markdown: its language, any words after that, and its text.
var fence = regexp.MustCompile("(?ms)^ *```(ya?ml)([^\n]*)\n(.*?)^ *```")

func TestYAMLInTheDocs(t *testing.T) {
	validateFragment := validator(t, fragmentSchema(t))
	if validateFragment("dlqs: [{source: main, topik: a}]") == nil {
		t.Fatal("a fragment with an unknown key passes")
	}
	scratch := filepath.Join(t.TempDir(), "example.yml")
	top, _ := filepath.Glob("../../*.md")
	for _, page := range append(top, glob(t, "../../docs/*/*.md")...) {
		markdown := string(readFile(t, page))
		for _, at := range fence.FindAllStringSubmatchIndex(markdown, -1) {
			language, foreign, text := markdown[at[2]:at[3]], at[5] > at[4], markdown[at[6]:at[7]]
			var err error
			switch {
			case foreign:
				err = yaml.Unmarshal([]byte(text), &yaml.Node{})
			case language == "yml":
				err = validateFragment(text)
			default:
				writeFile(t, scratch, text)
				_, err = config.CheckSyntax(scratch, sources.Kinds())
			}
			if err != nil {
				t.Errorf("%s:%d: %.600v\nMark a whole configuration `yaml`, a part of one `yml`, and another program's `yaml PROGRAM`.",
					page, 1+strings.Count(markdown[:at[0]], "\n"), err)
			}
		}
	}
}

// fragmentSchema accepts a part of a configuration from any depth, in which any key may be missing.
func fragmentSchema(t *testing.T) jsonObject {
	t.Helper()
	root := readSchema(t)
	definitions := root["definitions"].(jsonObject)
	delete(root, "definitions")
	definitions["file"] = root
	var options []any
	for name, definition := range definitions {
		if object := definition.(jsonObject); object["properties"] != nil {
			delete(object, "required")
			delete(object, "anyOf")
			one := jsonObject{"$ref": "#/definitions/" + name}
			options = append(options, one, jsonObject{"type": "array", "items": one})
			if slices.Contains([]string{"source", "receiver", "family", "signal", "rule"}, name) {
				options = append(options, jsonObject{"type": "object", "additionalProperties": one})
			}
		}
	}
	return jsonObject{"$schema": root["$schema"], "definitions": definitions, "anyOf": options}
}

// sectionOf names the heading in docs/reference/configuration.md under which each kind of map has its keys.
var sectionOf = map[string]string{
	"file": "Top level", "source": "Sources", "kafka": "Kafka", "sasl": "Kafka", "schemaregistry": "Kafka", "nats": "NATS",
	"postgres": "PostgreSQL", "prometheus": "Prometheus", "tls": "TLS", "tlsconfig": "TLS",
	"http": "HTTP clients", "authorization": "HTTP clients", "basicauth": "HTTP clients", "header": "HTTP clients", "oauth2": "HTTP clients",
	"receiver": "Receivers", "pagerduty": "Receivers", "slack": "Receivers", "webhook": "Receivers", "family": "Families", "envelope": "Envelope", "replay": "Envelope", "schemafile": "Envelope", "selector": "Fields",
	"stream": "Streams", "consumer": "Streams", "dlq": "DLQs", "donewhen": "Done when", "signal": "Signals", "rule": "Rules", "silence": "Silences", "limits": "Limits",
	"adopt": "Adopt", "history": "History", "journal": "Journal", "journaldatabase": "Journal", "access": "Access", "user": "Access", "proxy": "Access",
}

// This finds a struct that has no generated table, and a key that Prometheus adds to the settings which dlqwatch borrows.
func TestEveryKeyIsDocumented(t *testing.T) {
	sections := map[string]string{}
	for _, section := range regexp.MustCompile(`(?m)^##+ `).Split(string(readFile(t, "../../docs/reference/configuration.md")), -1) {
		heading, text, _ := strings.Cut(section, "\n")
		sections[heading] = text
	}
	for name, definition := range fragmentSchema(t)["definitions"].(jsonObject) {
		keys, _ := definition.(jsonObject)["properties"].(jsonObject)
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if !regexp.MustCompile("[`.]" + key + "[`.]").MatchString(sections[sectionOf[name]]) {
				t.Errorf("docs/reference/configuration.md lacks `%s` of %s under the heading %q", key, name, sectionOf[name])
			}
		}
	}
}

func TestEveryHeaderIsDocumented(t *testing.T) {
	page, all := string(readFile(t, "../../docs/reference/formats.md")), message.CommonFailure()
	for _, header := range slices.Concat(all.Class, all.Text, all.Stack, all.Origin, all.Consumer) {
		if !strings.Contains(page, "`"+header.Name+"`") {
			t.Errorf("docs/reference/formats.md lacks the header %s", header.Name)
		}
	}
}
