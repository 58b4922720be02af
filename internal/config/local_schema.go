package config

import (
	"reflect"

	"dlqwatch/internal/decode"
	"dlqwatch/internal/message/payload"
)

// localSchema is an envelope's `schema`. One that is written replaces the whole of one that is inherited.
type localSchema struct {
	file *payload.File // nil if there is none, or if only the syntax is checked
}

type schemaFileSpec struct {
	// Avro is the path of an `.avsc` file.
	Avro string `yaml:"avro" config:"file"`
	// Protobuf is the path of a descriptor set instead.
	Protobuf string `yaml:"protobuf" config:"file"`
	// Message is the full name of a type in that descriptor set.
	Message string `yaml:"message"`
}

func (s *localSchema) Decode(d *decode.Decoder, n *decode.Node) {
	*s = localSchema{}
	if !d.IsMap(n, "{avro: booking.avsc}") {
		return
	}
	var spec schemaFileSpec
	decode.Into(d, n, &spec)
	switch d.ExactlyOne(n, "avro", "protobuf") {
	case "avro":
		d.Refuse(n, "an Avro schema has just one type", "message")
		s.load(d, n, "avro", spec.Avro, spec, payload.AvroFile)
	case "protobuf":
		if !n.Has("message") {
			d.Lacks(n, "`message`")
			return
		}
		s.load(d, n, "protobuf", spec.Protobuf, spec, func(data []byte) (*payload.File, error) { return payload.ProtobufFile(data, spec.Message) })
	}
}

func (s *localSchema) load(d *decode.Decoder, n *decode.Node, key, path string, spec schemaFileSpec, compile func([]byte) (*payload.File, error)) {
	if d.SyntaxOnly || !n.Sound() {
		return
	}
	const compiledBytesPerByte = 8
	s.file = decode.Shared(d, spec, func() (file *payload.File) {
		data, err := decode.ReadAtMost(path, payload.MaxSchemaBytes)
		if err == nil && d.Reserve(n, compiledBytesPerByte*len(data)) {
			file, err = compile(data)
		}
		if err != nil {
			d.Failf(n.At(key), "cannot use the schema: %v", err)
			return nil
		}
		return file
	})
}

func (*localSchema) Schema(s *decode.Schemas) *decode.Schema {
	return s.Object(reflect.TypeFor[schemaFileSpec]())
}
