package decode

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
)

// JSONSchema describes a file of the given type for editors.
// It knows each key and the shape of its value, but not what spans several keys, except that the file must have one of needsOneOf.
func (g *Grammar) JSONSchema(file reflect.Type, title string, needsOneOf ...string) ([]byte, error) {
	s := &Schemas{grammar: g, defined: map[string]*Schema{}}
	root := s.properties(file)
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", title
	root.PatternProperties = map[string]*Schema{"^x-": {}}
	for _, key := range needsOneOf {
		root.AnyOf = append(root.AnyOf, &Schema{Required: []string{key}})
	}
	root.Definitions = s.defined
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

// Schema is the part of JSON Schema that the file needs.
type Schema struct {
	Dialect string `json:"$schema,omitempty"`
	Title   string `json:"title,omitempty"`
	Ref     string `json:"$ref,omitempty"`

	Type    []string  `json:"type,omitempty"`
	Enum    []string  `json:"enum,omitempty"`
	Pattern string    `json:"pattern,omitempty"`
	Minimum *int      `json:"minimum,omitempty"`
	Maximum *int      `json:"maximum,omitempty"`
	AnyOf   []*Schema `json:"anyOf,omitempty"`
	Items   *Schema   `json:"items,omitempty"`

	Required          []string           `json:"required,omitempty"`
	Properties        map[string]*Schema `json:"properties,omitempty"`
	PatternProperties map[string]*Schema `json:"patternProperties,omitempty"`
	PropertyNames     *Schema            `json:"propertyNames,omitempty"`
	Additional        *bool              `json:"additionalProperties,omitempty"`

	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// Schemas builds the schemas of types, and keeps those that have a name.
type Schemas struct {
	grammar *Grammar
	defined map[string]*Schema
}

// orVariable lets a pattern also match a value that is only known once it is expanded.
const orVariable = `|\$\{\w+\}`

// AnyOf accepts what any of the options does.
func AnyOf(options ...*Schema) *Schema { return &Schema{AnyOf: options} }

// TextSchema accepts any single value.
func TextSchema() *Schema { return &Schema{Type: []string{"string", "number", "boolean", "null"}} }

// OneOrList accepts an item, or a list of them.
func OneOrList(item *Schema) *Schema {
	return AnyOf(item, &Schema{Type: []string{"array"}, Items: item})
}

// Define builds a schema once, and returns a reference to it.
func (s *Schemas) Define(name string, build func() *Schema) *Schema {
	if _, known := s.defined[name]; !known {
		s.defined[name] = nil // a field may hold fields
		s.defined[name] = build()
	}
	return &Schema{Ref: "#/definitions/" + name}
}

// Of returns the schema of a type.
func (s *Schemas) Of(t reflect.Type) *Schema { return s.of(t, key{}) }

func (s *Schemas) of(t reflect.Type, k key) *Schema {
	if own, ok := reflect.TypeAssert[Custom](reflect.New(t)); ok {
		return own.Schema(s)
	}
	switch {
	case t == secretType && k.is("commas") && !k.twin:
		return OneOrList(TextSchema())
	case t == secretType:
		return TextSchema()
	case isSwitch(t):
		return AnyOf(s.scalar(reflect.TypeFor[bool](), k), s.Object(t.Elem()))
	case t == reflect.TypeFor[promconfig.Headers]():
		return s.of(t.Field(0).Type, key{})
	case s.grammar.isScalar(t):
		return s.scalar(t, k)
	case t.Kind() == reflect.Pointer:
		return s.of(t.Elem(), key{options: []string{"zero"}})
	case t.Kind() == reflect.Slice:
		return OneOrList(s.of(t.Elem(), k))
	case t.Kind() == reflect.Map:
		return s.entries(t)
	default:
		return s.Object(t)
	}
}

func (s *Schemas) scalar(t reflect.Type, k key) *Schema {
	matching := func(pattern string, types ...string) *Schema {
		return &Schema{Type: append(types, "string", "null"), Pattern: pattern + orVariable}
	}
	switch allowed := s.grammar.choicesOf(t); {
	case allowed != nil: // the list is for completion; the pattern accepts the other cases
		return AnyOf(&Schema{Enum: allowed}, matching(anyCase(allowed)))
	case t == tlsVersionType:
		return matching(anyCase(slices.Sorted(maps.Keys(promconfig.TLSVersions))))
	case t == durationType:
		return s.Define("duration", func() *Schema {
			return AnyOf(matching(`^(0|(\d+(ms|[ywdhms]))+)$`), &Schema{Type: []string{"integer"}, Minimum: new(0), Maximum: new(0)})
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
		return TextSchema()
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

func (s *Schemas) entries(t reflect.Type) *Schema {
	entries := &Schema{Type: []string{"object", "null"}, PatternProperties: map[string]*Schema{"": s.of(t.Elem(), key{})}}
	if t.Key() != reflect.TypeFor[string]() {
		entries.PropertyNames = s.scalar(t.Key(), key{options: []string{"name"}})
	}
	return entries
}

// Object returns the schema of a struct's keys.
func (s *Schemas) Object(t reflect.Type) *Schema {
	return s.Define(cmp.Or(s.grammar.Names[t], strings.ToLower(strings.TrimSuffix(t.Name(), "Spec"))), func() *Schema { return s.properties(t) })
}

func (s *Schemas) properties(t reflect.Type) *Schema {
	object := &Schema{Type: []string{"object", "null"}, Properties: map[string]*Schema{}, Additional: new(false)}
	for _, k := range s.grammar.keysOf(t) {
		object.Properties[k.name] = s.of(k.typ, k)
		switch {
		case k.is("required") && k.twin:
			object.AnyOf = []*Schema{{Required: []string{strings.TrimSuffix(k.name, FileSuffix)}}, {Required: []string{k.name}}}
		case k.is("required") && k.typ != secretType:
			object.Required = append(object.Required, k.name)
		}
	}
	return object
}
