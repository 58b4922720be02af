package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"dlqwatch/internal/message"
)

// inCloudEvent is a place of the configuration only: it stands for a header and a JSON path, by the source's kind.
const inCloudEvent message.Place = "cloudevent"

var (
	namedPlaces = []message.Place{message.InHeader, message.InJSON, message.InColumn, inCloudEvent}
	plainPlaces = []message.Place{message.InKey, message.InSubject, message.InRegistry}
)

const fieldForms = "header:NAME, json:PATH, cloudevent:ATTRIBUTE, column:NAME, key, subject or schema_registry"

// fieldSpec is a field as written: one selector, or a list of them.
type fieldSpec struct {
	selectors []message.Selector
	node      *node // nil for one that is absent or implied
}

type selectorSpec struct {
	From    layer[fieldSpec] `yaml:"from" config:"required"`
	Pattern *regexp.Regexp   `yaml:"pattern"`
}

func (f *fieldSpec) decode(d *decoder, n *node) {
	*f = fieldSpec{node: n}
	if len(n.items()) == 0 {
		d.failf(n, "the field is empty: write %s", fieldForms)
	}
	for _, item := range n.items() {
		f.selectors = append(f.selectors, d.selectors(item)...)
	}
}

func (*fieldSpec) schema(s *schemas) *schema {
	return s.define("field", func() *schema {
		return oneOrList(anyOf(textSchema(), s.object(reflect.TypeFor[selectorSpec]())))
	})
}

func (d *decoder) selectors(n *node) []message.Selector {
	if n.kind != mapNode {
		return d.plainSelector(n)
	}
	if len(n.children) == 1 && slices.Contains(namedPlaces, message.Place(n.children[0].key)) {
		d.failf(n, "a field has no space after its colon: write \"%s:NAME\"", n.children[0].key)
		n.faulty = true
		return nil
	}
	var spec selectorSpec
	var from fieldSpec
	decodeInto(d, n, &spec)
	spec.From.onto(d, &from)
	for i := range from.selectors {
		if from.selectors[i].Pattern != nil {
			d.failf(n, "`from` has a pattern of its own: keep one")
		}
		from.selectors[i].Pattern = spec.Pattern
	}
	return from.selectors
}

func (d *decoder) plainSelector(n *node) []message.Selector {
	text, ok := d.text(n)
	if !ok || !d.spend(n, 0) {
		return nil
	}
	word, name, _ := strings.Cut(text, ":")
	place, name := message.Place(strings.ToLower(strings.TrimSpace(word))), strings.TrimSpace(name)
	if place == message.InJSON {
		name = fromJSONPath(name)
	}
	if (name == "" && slices.Contains(plainPlaces, place)) || (name != "" && slices.Contains(namedPlaces, place)) {
		return []message.Selector{{Place: place, Name: name}}
	}
	d.failf(n, "%s is not a field: write %s", n.shown(), fieldForms)
	return nil
}

var arrayIndex = regexp.MustCompile(`\[(\d+)\]`)

// fromJSONPath accepts the spellings of JSONPath and jq, `$.items[0].id` and `.items[0].id`, for `items.0.id`.
func fromJSONPath(path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(arrayIndex.ReplaceAllString(path, ".$1"), "$."), ".")
}

// reader is what a field needs to know of the entry that it is read in.
type reader struct {
	kind         Kind
	cloudEvents  bool
	payloadBytes int
}

func (r reader) field(spec fieldSpec) message.Field {
	var field message.Field
	for _, written := range spec.selectors {
		for _, selector := range r.expand(written) {
			selector.Pattern = written.Pattern
			if selector.Place == message.InJSON {
				selector.MaxBytes = r.payloadBytes
			}
			field = append(field, selector)
		}
	}
	return field
}

// expand makes one selector fit both modes of a CloudEvent.
func (r reader) expand(s message.Selector) message.Field {
	attribute, isAttribute := strings.CutPrefix(strings.Replace(s.Name, "ce-", "ce_", 1), "ce_")
	switch {
	case s.Place == inCloudEvent:
		return r.kind.binding().Attribute(s.Name)
	case r.cloudEvents && s.Place == message.InHeader && isAttribute:
		return append(r.kind.binding().Attribute(attribute), s)
	case r.cloudEvents && s.Place == message.InJSON:
		return message.Field{{Place: message.InJSON, Name: "data." + s.Name, Structured: true}, s}
	}
	return message.Field{s}
}

// onlyOn holds the places that not every kind of source has.
var onlyOn = map[message.Place][]Kind{
	message.InKey: {KafkaSource}, message.InRegistry: {KafkaSource}, message.InSubject: {NATSSource},
	message.InColumn: {PostgresSource}, message.InHeader: {KafkaSource, NATSSource},
}

// canFind reports whether a field looks in any place that the reader's source has. One that is not set passes.
func (r reader) canFind(spec fieldSpec) bool {
	return len(spec.selectors) == 0 || slices.ContainsFunc(r.field(spec), func(s message.Selector) bool {
		return onlyOn[s.Place] == nil || slices.Contains(onlyOn[s.Place], r.kind)
	})
}

// home says where a field that cannot be found would be.
func (f *fieldSpec) home() string {
	place := f.selectors[0].Place
	return fmt.Sprintf("`%s` is only on a %s source", place, strings.Join(words(onlyOn[place]...), " or "))
}

// ownField is field for one that belongs to a single entry, and so must be able to find something in it.
func (d *decoder) ownField(r reader, spec fieldSpec) message.Field {
	if !r.canFind(spec) {
		d.failf(spec.node, "%s, and this one is %s: use another field", spec.home(), r.kind)
	}
	return r.field(spec)
}
