package config

import (
	"reflect"
	"regexp"

	"dlqwatch/internal/decode"
	"dlqwatch/internal/message"
)

type envelopeFormat string

const cloudEvents envelopeFormat = "cloudevents"

type envelopeSpec struct {
	// Format is [`cloudevents`](formats.md#cloudevents), which fills in the other keys.
	Format envelopeFormat `yaml:"format"`
	// ID is the event's id. It shows duplicates, failed replays and replays that succeeded.
	ID fieldSpec `yaml:"id"`
	// Type says what happened. Pages show it, and the backlog is counted by it.
	Type fieldSpec `yaml:"type"`
	// Producer says who published the event. The backlog is counted by it.
	Producer fieldSpec `yaml:"producer"`
	// Version is the version of the schema. It shows mismatches, and traffic is counted by it.
	Version fieldSpec `yaml:"version"`
	// Key is the business key, such as a booking's id. Pages list it, and `history` finds letters by it.
	Key fieldSpec `yaml:"key"`
	// Operation is an idempotency key. It shows operations that were published twice.
	Operation fieldSpec `yaml:"operation"`
	// Sequence is a whole number that counts each key's events. It shows late events and gaps.
	Sequence fieldSpec `yaml:"sequence"`
	// Time is RFC 3339, in UTC if it has no zone, or Unix time in s, ms, µs or ns. It shows late events where there is no sequence.
	Time fieldSpec `yaml:"time"`
	// Release is the producer's build. It shows the release with which a cause began.
	Release fieldSpec `yaml:"release"`
	// Trace is a W3C `traceparent`, Zipkin's `b3`, Jaeger's `uber-trace-id` or a trace id alone, for `trace_url`.
	// Default: `header:traceparent`.
	Trace fieldSpec `yaml:"trace"`
	// Replay says how a replayed message is marked.
	Replay replaySpec `yaml:"replay"`
	// Payload is the schema of Avro or Protobuf payloads [without a registry](payloads.md#without-a-registry).
	Payload localSchema `yaml:"schema"`
}

type replaySpec struct {
	// Marker is a field that is present, and not `false`, on a replayed message.
	Marker fieldSpec `yaml:"marker"`
	// Actor is who replayed it. Without an actor or without a reason, the replay is untraced.
	Actor fieldSpec `yaml:"actor"`
	// Reason is why it was replayed.
	Reason fieldSpec `yaml:"reason"`
}

// CloudEvents has no attribute for the version of the data: by custom it ends the type or the schema's address.
var (
	versionInType   = regexp.MustCompile(`[._-][vV](\d+(?:\.\d+)*)$`)
	versionInSchema = regexp.MustCompile(`[/._-][vV](\d+(?:\.\d+)*)(?:$|[/.#])`)
)

func (e *envelopeSpec) Decode(d *decode.Decoder, n *decode.Node) {
	format := n
	if n.Kind != decode.Scalar {
		format = n.Child("format")
	}
	if format != nil {
		if decode.Into(d, format, &e.Format); e.Format == cloudEvents {
			e.useCloudEvents()
		}
	}
	if format != n {
		decode.Struct(d, n, e)
	}
}

func (*envelopeSpec) Schema(s *decode.Schemas) *decode.Schema {
	return decode.AnyOf(s.Of(reflect.TypeFor[envelopeFormat]()), s.Object(reflect.TypeFor[envelopeSpec]()))
}

// useCloudEvents sets the fields that CloudEvents defines. It leaves out the `sequence` extension,
// which counts by producer and not by key, and so would show gaps where there are none.
func (e *envelopeSpec) useCloudEvents() {
	attribute := func(name string) fieldSpec {
		return fieldSpec{selectors: []message.Selector{{Place: inCloudEvent, Name: name}}}
	}
	e.ID, e.Type, e.Producer, e.Time = attribute("id"), attribute("type"), attribute("source"), attribute("time")
	e.Version = fieldSpec{selectors: []message.Selector{
		{Place: inCloudEvent, Name: "type", Pattern: versionInType},
		{Place: inCloudEvent, Name: "dataschema", Pattern: versionInSchema},
	}}
	if len(e.Key.selectors) == 0 {
		e.Key = fieldSpec{selectors: []message.Selector{
			{Place: inCloudEvent, Name: "subject"}, {Place: inCloudEvent, Name: "partitionkey"}, {Place: message.InKey},
		}}
	}
}

func (f fieldSpec) isImplied() bool { return f.node == nil && len(f.selectors) > 0 }

func (r reader) envelope(e *envelopeSpec) message.Envelope {
	return message.Envelope{
		ID:        r.field(e.ID),
		Type:      r.field(e.Type),
		Producer:  r.field(e.Producer),
		Version:   r.field(e.Version),
		Key:       r.field(e.Key),
		Operation: r.field(e.Operation),
		Sequence:  r.field(e.Sequence),
		Time:      r.field(e.Time),
		Release:   r.field(e.Release),
		Trace:     r.field(e.Trace),
		Replay: message.ReplayFields{
			Marker: r.field(e.Replay.Marker),
			Actor:  r.field(e.Replay.Actor),
			Reason: r.field(e.Replay.Reason),
		},
		Schema: r.schema, IDImplied: e.ID.isImplied(), KeyImplied: e.Key.isImplied(),
	}
}
