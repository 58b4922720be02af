package config

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
)

//go:generate go run ./genschema ../../dlqwatch.schema.json

// JSONSchema describes the file for editors. It knows each key and the shape of its value, but not what spans several keys.
func JSONSchema() ([]byte, error) {
	s := &schemas{defined: map[string]*schema{}}
	root := s.properties(reflect.TypeFor[fileSpec]())
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "dlqwatch configuration"
	root.PatternProperties = map[string]*schema{"^x-": {}}
	root.Definitions = s.defined
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

// schema is the part of JSON Schema that the file needs.
type schema struct {
	Dialect string `json:"$schema,omitempty"`
	Title   string `json:"title,omitempty"`
	Ref     string `json:"$ref,omitempty"`

	Type    []string  `json:"type,omitempty"`
	Enum    []string  `json:"enum,omitempty"`
	Pattern string    `json:"pattern,omitempty"`
	Minimum *int      `json:"minimum,omitempty"`
	Maximum *int      `json:"maximum,omitempty"`
	AnyOf   []*schema `json:"anyOf,omitempty"`
	Items   *schema   `json:"items,omitempty"`

	Required          []string           `json:"required,omitempty"`
	Properties        map[string]*schema `json:"properties,omitempty"`
	PatternProperties map[string]*schema `json:"patternProperties,omitempty"`
	PropertyNames     *schema            `json:"propertyNames,omitempty"`
	Additional        *bool              `json:"additionalProperties,omitempty"`

	Definitions map[string]*schema `json:"definitions,omitempty"`
}

// schemas builds the schemas of types, and keeps those that have a name.
type schemas struct{ defined map[string]*schema }

// orVariable lets a pattern also match a value that is only known once it is expanded.
const orVariable = `|\$\{\w+\}`

func anyOf(options ...*schema) *schema { return &schema{AnyOf: options} }

func textSchema() *schema { return &schema{Type: []string{"string", "number", "boolean", "null"}} }

func oneOrList(item *schema) *schema {
	return anyOf(item, &schema{Type: []string{"array"}, Items: item})
}

func (s *schemas) define(name string, build func() *schema) *schema {
	if _, known := s.defined[name]; !known {
		s.defined[name] = nil // a field may hold fields
		s.defined[name] = build()
	}
	return &schema{Ref: "#/definitions/" + name}
}

func (s *schemas) of(t reflect.Type, k key) *schema {
	if own, ok := reflect.TypeAssert[custom](reflect.New(t)); ok {
		return own.schema(s)
	}
	switch {
	case t == secretType && k.is("commas") && !k.twin:
		return oneOrList(textSchema())
	case t == secretType:
		return textSchema()
	case t == reflect.TypeFor[*TLS]():
		return anyOf(s.scalar(reflect.TypeFor[bool](), k), s.object(t.Elem()))
	case t == reflect.TypeFor[promconfig.Headers]():
		return s.of(t.Field(0).Type, key{})
	case isScalar(t):
		return s.scalar(t, k)
	case t.Kind() == reflect.Pointer:
		return s.of(t.Elem(), key{options: []string{"zero"}})
	case t.Kind() == reflect.Slice:
		return oneOrList(s.of(t.Elem(), k))
	case t.Kind() == reflect.Map:
		return s.entries(t)
	default:
		return s.object(t)
	}
}

func (s *schemas) scalar(t reflect.Type, k key) *schema {
	matching := func(pattern string, types ...string) *schema {
		return &schema{Type: append(types, "string", "null"), Pattern: pattern + orVariable}
	}
	switch allowed := choices[t]; {
	case allowed != nil: // the list is for completion; the pattern accepts the other cases
		return anyOf(&schema{Enum: allowed}, matching(anyCase(allowed)))
	case t == tlsVersionType:
		return matching(anyCase(slices.Sorted(maps.Keys(promconfig.TLSVersions))))
	case t == durationType:
		return s.define("duration", func() *schema {
			return anyOf(matching(`^(0|(\d+(ms|[ywdhms]))+)$`), &schema{Type: []string{"integer"}, Minimum: new(0), Maximum: new(0)})
		})
	case t.Kind() == reflect.Bool:
		return matching(anyCase([]string{"true", "false", "yes", "no", "on", "off"}), "boolean")
	case t.Kind() == reflect.Int:
		number := matching(`^[\d_]+$`, "integer")
		if number.Minimum = new(1); k.is("zero") {
			number.Minimum = new(0)
		}
		return number
	case k.is("name"):
		return matching(namePattern, "number")
	default:
		return textSchema()
	}
}

// anyCase matches the words in any case, which JSON Schema has no flag for.
func anyCase(words []string) string {
	var pattern strings.Builder
	for _, letter := range strings.ToLower(strings.Join(words, "|")) {
		switch {
		case letter == '-':
			pattern.WriteString("[_-]")
		case 'a' <= letter && letter <= 'z':
			pattern.WriteString("[" + string(letter) + strings.ToUpper(string(letter)) + "]")
		default:
			pattern.WriteRune(letter)
		}
	}
	return "^(" + pattern.String() + ")$"
}

func (s *schemas) entries(t reflect.Type) *schema {
	entries := &schema{Type: []string{"object", "null"}, PatternProperties: map[string]*schema{"": s.of(t.Elem(), key{})}}
	if t.Key() != reflect.TypeFor[string]() {
		entries.PropertyNames = s.scalar(t.Key(), key{options: []string{"name"}})
	}
	return entries
}

func (s *schemas) object(t reflect.Type) *schema {
	return s.define(strings.ToLower(strings.TrimSuffix(t.Name(), "Spec")), func() *schema { return s.properties(t) })
}

func (s *schemas) properties(t reflect.Type) *schema {
	object := &schema{Type: []string{"object", "null"}, Properties: map[string]*schema{}, Additional: new(false)}
	for _, k := range keysOf(t) {
		object.Properties[k.name] = s.of(k.typ, k)
		switch {
		case k.is("required") && k.twin:
			object.AnyOf = []*schema{{Required: []string{strings.TrimSuffix(k.name, fileSuffix)}}, {Required: []string{k.name}}}
		case k.is("required") && k.typ != secretType:
			object.Required = append(object.Required, k.name)
		}
	}
	return object
}
