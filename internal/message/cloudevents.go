package message

// Binding is the way in which a transport carries CloudEvents attributes in headers.
type Binding struct {
	prefix  string
	escaped bool
}

// The bindings. The zero Binding has no headers, and finds structured events only.
var (
	KafkaBinding = Binding{prefix: "ce_"}
	NATSBinding  = Binding{prefix: "ce-", escaped: true}
)

// Attribute finds a CloudEvents attribute in a binary or a structured event.
func (b Binding) Attribute(name string) Field {
	structured := Selector{Place: InJSON, Name: name, Structured: true}
	if b.prefix == "" {
		return Field{structured}
	}
	return Field{{Place: InHeader, Name: b.prefix + name, Escaped: b.escaped}, structured}
}

// IsCloudEvent reports whether m is a CloudEvent in either mode.
func (b Binding) IsCloudEvent(m *Message) bool { return b.Attribute("specversion").Finds(m) }
