package config_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/config"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
)

const (
	schemaFile        = "../../dlqwatch.schema.json"
	includeSchemaFile = "../../dlqwatch-include.schema.json"
)

func TestSchemaIsCurrent(t *testing.T) {
	for path, generate := range map[string]func([]*descriptor.Kind) ([]byte, error){
		schemaFile: config.JSONSchema, includeSchemaFile: config.IncludeJSONSchema,
	} {
		generated, err := generate(sources.Kinds())
		servers.Check(t, err)
		if !bytes.Equal(generated, readFile(t, path)) {
			t.Errorf("%s is out of date: run `go generate ./internal/config`", path)
		}
	}
}

// jsonObject is a JSON Schema, or a part of one.
type jsonObject = map[string]any

func readSchema(t *testing.T) jsonObject {
	t.Helper()
	generated, err := config.JSONSchema(sources.Kinds())
	servers.Check(t, err)
	var schema jsonObject
	servers.Check(t, json.Unmarshal(generated, &schema))
	return schema
}

// validator holds YAML against a schema as an editor does.
func validator(t *testing.T, schema jsonObject) func(text string) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	servers.Check(t, compiler.AddResource("schema.json", schema))
	compiled, err := compiler.Compile("schema.json")
	servers.Check(t, err)
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			return err
		}
		data, err := json.Marshal(value)
		if err != nil {
			return err
		}
		if value, err = jsonschema.UnmarshalJSON(bytes.NewReader(data)); err != nil {
			return err
		}
		return compiled.Validate(value)
	}
}

func TestSchemaAcceptsWhatLoads(t *testing.T) {
	validate := validator(t, readSchema(t))
	for _, pattern := range []string{"../../examples/*.yml", "testdata/files/*.yml", "testdata/warned/*.yml"} {
		for _, path := range glob(t, pattern) {
			if err := validate(string(readFile(t, path))); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	for name, text := range spellings() {
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSchemaRefusesMistakes(t *testing.T) {
	validate := validator(t, readSchema(t))
	for _, rest := range []string{
		"",
		"families: {a: {}}\ncolour: blue",
		"families: {a: {dlq: []}}",
		"families: {no spaces: {}}",
		"families: {a: {sla: 4}}",
		"families: {a: {dlqs: [{topic: a}]}}",
		"families: {a: {dlqs: [{source: main, format: sprnig}]}}",
		"families: {a: {envelope: {id: {form: key}}}}",
		"families: {a: {rules: {lag-age: {severity: high}}}}",
		"families: {a: {}}\nlimits: {streams: 0}",
	} {
		if validate(threeSources+rest) == nil {
			t.Errorf("the schema accepts %q", rest)
		}
	}
}
