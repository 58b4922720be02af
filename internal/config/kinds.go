package config

import (
	"maps"
	"reflect"
	"slices"

	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/clientconfig"
	"dlqwatch/internal/decode"
	"dlqwatch/rules"
)

//go:generate go run ./genschema ../../dlqwatch.schema.json ../../dlqwatch-include.schema.json

// JSONSchema describes the file for editors.
func JSONSchema(kinds []*descriptor.Kind) ([]byte, error) {
	return grammarOf(kinds).JSONSchema(reflect.TypeFor[fileSpec](), "dlqwatch configuration", familyKeys...)
}

// IncludeJSONSchema describes a file that the configuration includes.
func IncludeJSONSchema(kinds []*descriptor.Kind) ([]byte, error) {
	return grammarOf(kinds).JSONSchema(reflect.TypeFor[includedSpec](), "A file that a dlqwatch configuration includes")
}

// grammarOf tells the decoder what the tags of fileSpec cannot, above all the keys of each kind of source.
func grammarOf(kinds []*descriptor.Kind) *decode.Grammar {
	g := &decode.Grammar{
		Choices: map[reflect.Type][]string{
			reflect.TypeFor[HistoryKeys]():       decode.Words(RecordPlainKeys, RecordHashedKeys),
			reflect.TypeFor[Check]():             decode.Words(Checks()...),
			reflect.TypeFor[role]():              decode.Words(liveRole, retryRole),
			reflect.TypeFor[closer]():            decode.Words(byHand, byReplay),
			reflect.TypeFor[presetName]():        rules.PresetNames(),
			reflect.TypeFor[formatName]():        formatsOf(kinds),
			reflect.TypeFor[envelopeFormat]():    decode.Words(cloudEvents),
			reflect.TypeFor[rules.Severity]():    decode.Words(rules.Severities()...),
			reflect.TypeFor[rules.Criticality](): decode.Words(rules.Criticalities()...),
			reflect.TypeFor[rules.Class]():       decode.Words(rules.Classes()...),
		},
		Texts: map[reflect.Type]string{
			reflect.TypeFor[byteSize]():        byteSizeMistake,
			reflect.TypeFor[rules.Threshold](): "is not a threshold: write a number such as 500 or 0.8, or a duration such as 5m",
		},
		Synonyms: map[string]string{
			"ssl": "tls", "tls_config": "tls", "user": "username", "integration_key": "routing_key", "service_key": "routing_key",
			"groups": "consumers", "consumer_groups": "consumers", "topics": "streams", "interval": "poll_interval", "threshold": "above",
			"receivers": "receiver", "webhook_url": "url", "api_url": "url", "regex": "pattern", "basic_auth": "http_config", "authorization": "http_config", "proxy_url": "http_config",
		},
		URLMistake: clientconfig.URLMistake,
		IfEmpty:    "it needs `sources`, and `adopt` or `families`, which `dlqwatch discover` can write",
		Slots:      map[string][]reflect.Type{},
		Names:      map[reflect.Type]string{},
	}
	addReceiverKinds(g)
	for _, kind := range kinds {
		maps.Copy(g.Synonyms, kind.Synonyms)
		g.Names[structOf(kind.Settings)] = kind.Name
		g.Slots["source"] = append(g.Slots["source"], holderOf(kind.Name, kind.Settings))
		if kind.Entries != nil {
			g.Slots["target"] = append(g.Slots["target"], structOf(kind.Entries.Target))
			g.Slots["dlq"] = append(g.Slots["dlq"], structOf(kind.Entries.DLQ))
		}
	}
	return g
}

func formatsOf(kinds []*descriptor.Kind) (formats []string) {
	for _, kind := range kinds {
		if kind.Entries == nil {
			continue
		}
		for _, format := range kind.Entries.Formats {
			if !slices.Contains(formats, format) {
				formats = append(formats, format)
			}
		}
	}
	return formats
}

// structOf returns the struct that one of a descriptor's pointers points to. Where it has none, that has no keys.
func structOf[T any](pointer T) reflect.Type {
	if t := reflect.TypeOf(pointer); t != nil {
		return t.Elem()
	}
	return reflect.TypeFor[struct{}]()
}

// decoded returns what a slot holds of the struct that one of a descriptor's pointers points to.
func decoded[T any](slot decode.Slot, pointer T) T {
	value, _ := reflect.TypeAssert[T](slot.Get(structOf(pointer)))
	return value
}

// holderOf is a struct with one key, a kind's name, that holds its settings.
func holderOf[T any](name string, settings T) reflect.Type {
	return reflect.StructOf([]reflect.StructField{
		{Name: "Settings", Type: reflect.TypeOf(settings), Tag: reflect.StructTag(`yaml:"` + name + `"`)},
	})
}

// kindOf returns the one kind whose key a source has, with its settings. After a mistake it returns nil.
func (r *resolver) kindOf(spec sourceSpec, n *decode.Node) (*descriptor.Kind, descriptor.Settings) {
	names := r.kindNames(func(*descriptor.Kind) bool { return true })
	i := slices.Index(names, r.ExactlyOne(n, names...))
	if i < 0 {
		return nil, nil
	}
	field := spec.Settings.Get(holderOf(r.kinds[i].Name, r.kinds[i].Settings)).Elem().Field(0)
	if field.IsNil() { // its key was faulty, and so was not decoded
		return r.kinds[i], nil
	}
	settings, _ := reflect.TypeAssert[descriptor.Settings](field)
	return r.kinds[i], settings
}

func (r *resolver) kindNames(fits func(*descriptor.Kind) bool) (names []string) {
	for _, kind := range r.kinds {
		if fits(kind) {
			names = append(names, kind.Name)
		}
	}
	return names
}

// kindsThat words the kinds that fit as "a, b or c".
func (r *resolver) kindsThat(fit func(*descriptor.Kind) bool) string {
	return decode.Either(r.kindNames(fit))
}

// foreignKeys returns those of the keys that the entries of a kind do not have.
func (r *resolver) foreignKeys(kind *descriptor.Kind, keys []string) []string {
	own := slices.Concat(r.grammar.KeysOf(structOf(kind.Entries.Target)), r.grammar.KeysOf(structOf(kind.Entries.DLQ)))
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(own, key) })
}
