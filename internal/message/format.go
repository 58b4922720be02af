package message

import (
	"regexp"
	"slices"
)

// Format is the headers that one framework writes on a dead letter.
type Format struct {
	Name string
	Failure
}

var formats = []Format{
	{"spring", Failure{
		// The cause comes first: the exception itself is nearly always the listener's wrapper.
		// @RetryableTopic writes the same headers without "dlt-".
		Class: Headers("kafka_dlt-exception-cause-fqcn", "kafka_exception-cause-fqcn",
			"kafka_dlt-exception-fqcn", "kafka_exception-fqcn", "kafka_dlt-key-exception-fqcn"),
		Text:     Headers("kafka_dlt-exception-message", "kafka_exception-message", "kafka_dlt-key-exception-message"),
		Stack:    Headers("kafka_dlt-exception-stacktrace", "kafka_exception-stacktrace", "kafka_dlt-key-exception-stacktrace"),
		Origin:   Headers("kafka_dlt-original-topic", "kafka_original-topic"),
		Consumer: Headers("kafka_dlt-original-consumer-group"),
	}},
	{"spring-cloud-stream", Failure{
		Class:  Headers("x-exception-fqcn"),
		Text:   Headers("x-exception-message"),
		Stack:  Headers("x-exception-stacktrace"),
		Origin: Headers("x-original-topic"),
	}},
	{"connect", Failure{
		Class:             Headers("__connect.errors.exception.class.name"),
		Text:              Headers("__connect.errors.exception.message"),
		Stack:             Headers("__connect.errors.exception.stacktrace"),
		Origin:            Headers("__connect.errors.topic"),
		Consumer:          Headers("__connect.errors.connector.name"),
		KeepsOriginalTime: true,
	}},
	{"streams", Failure{
		Class:             Headers("__streams.errors.exception"),
		Text:              Headers("__streams.errors.message"),
		Stack:             Headers("__streams.errors.stacktrace"),
		Origin:            Headers("__streams.errors.topic"),
		KeepsOriginalTime: true,
	}},
	{"share-group", Failure{
		// The broker writes one of two fixed sentences, and no exception.
		Class:    Field{{Place: InHeader, Name: "__dlq.errors.message", Pattern: regexp.MustCompile(`rejected by client|delivery count exceeded`)}},
		Text:     Headers("__dlq.errors.message"),
		Origin:   Headers("__dlq.errors.topic"),
		Consumer: Headers("__dlq.errors.group"),
	}},
	{"smallrye", Failure{
		Class: prepended("dead-letter-cause-class-name", "dead-letter-exception-class-name",
			"delayed-retry-cause-class-name", "delayed-retry-exception-class-name"),
		Text: prepended("dead-letter-reason", "dead-letter-cause", "deserialization-failure-reason",
			"delayed-retry-reason", "delayed-retry-cause"),
		Origin: prepended("dead-letter-topic", "deserialization-failure-topic", "delayed-retry-topic"),
	}},
	{"watermill", Failure{
		Text:     Headers("reason_poisoned"),
		Origin:   Headers("topic_poisoned"),
		Consumer: Headers("handler_poisoned"),
	}},
	{"karafka", Failure{
		Origin:   Headers("source_topic", "original_topic"),
		Consumer: Headers("source_consumer_group", "original_consumer_group"),
	}},
}

// groupHeaders are those of the formats' headers that name a Kafka group, and not a connector or a handler.
var groupHeaders = Headers("kafka_dlt-original-consumer-group", "__dlq.errors.group", "source_consumer_group", "original_consumer_group")

// NamesGroup reports whether a dead letter names the consumer group in which it failed.
func NamesGroup(m *Message) bool { return groupHeaders.Finds(m) }

// Headers is the field that takes the first of the named headers that is present.
func Headers(names ...string) Field {
	field := make(Field, len(names))
	for i, name := range names {
		field[i] = Selector{Place: InHeader, Name: name}
	}
	return field
}

// prepended is Headers for a framework that puts the latest failure's headers before the earlier ones.
func prepended(names ...string) Field {
	field := Headers(names...)
	for i := range field {
		field[i].First = true
	}
	return field
}

// Formats lists the known formats. The caller must not change their fields.
func Formats() []Format { return slices.Clone(formats) }

// FindFormat returns the format with a name.
func FindFormat(name string) (Format, bool) {
	return firstFormat(func(f Format) bool { return f.Name == name })
}

// RecogniseFormat returns the format whose headers a dead letter carries.
func RecogniseFormat(m *Message) (Format, bool) {
	return firstFormat(func(f Format) bool { return f.Origin.Finds(m) || f.Class.Finds(m) || f.Text.Finds(m) })
}

func firstFormat(fits func(Format) bool) (Format, bool) {
	if i := slices.IndexFunc(formats, fits); i >= 0 {
		return formats[i], true
	}
	return Format{}, false
}

// CommonFailure reads a DLQ that names no format, by the headers of every format.
func CommonFailure() Failure {
	var all Failure
	for _, format := range formats {
		all.Class = append(all.Class, format.Class...)
		all.Text = append(all.Text, format.Text...)
		all.Stack = append(all.Stack, format.Stack...)
		all.Origin = append(all.Origin, format.Origin...)
		all.Consumer = append(all.Consumer, format.Consumer...)
		if format.KeepsOriginalTime {
			all.OriginalTimeIf = append(all.OriginalTimeIf, format.Origin...)
		}
	}
	return all
}
