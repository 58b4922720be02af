package message_test

import (
	"regexp"

	"dlqwatch/internal/message"
)

// withHeaders returns a message with these names and values, in this order.
func withHeaders(pairs ...string) *message.Message {
	m := &message.Message{}
	for i := 0; i < len(pairs); i += 2 {
		m.Headers = append(m.Headers, message.Named{Name: pairs[i], Value: []byte(pairs[i+1])})
	}
	return m
}

func withValue(value string) *message.Message { return &message.Message{Value: []byte(value)} }

func inJSON(path string) message.Field { return message.Field{{Place: message.InJSON, Name: path}} }

func matching(pattern string) message.Field {
	return message.Field{{Place: message.InHeader, Name: "h", Pattern: regexp.MustCompile(pattern)}}
}

func read(f message.Field, m *message.Message) string {
	value, _ := f.Read(m)
	return string(value)
}
