// Package limits names every budget and cap, with its default.
package limits

// Limits is the configuration's top-level `limits`. Every value is positive.
type Limits struct {
	// PendingLetters is how many pending letters of one store get a record. The rest are [still counted and still
	// page](letters.md#limits), and the DLQ is flagged `approximate`.
	PendingLetters int `yaml:"pending_letters"`
	// DeadLetterIDs is how many ids of past letters one DLQ remembers. If a forgotten one fails again without a marker, it is an arrival
	// but no failed replay.
	DeadLetterIDs int `yaml:"dead_letter_ids"`
	// PageLetters is how many of the newest letters a page lists.
	PageLetters int `yaml:"page_letters"`

	// LabelBytes is the length at which a label, key or type from a message is cut.
	LabelBytes int `yaml:"label_bytes"`
	// LabelValues is how many reasons, causes, versions, types or producers one DLQ or stream may have. The rest count as `other`.
	LabelValues int `yaml:"label_values"`
	// PayloadBytes is how much of a payload is searched for `json:` fields. A field further in is absent, and longer Avro or Protobuf is
	// not decoded. The message is still counted.
	PayloadBytes int `yaml:"payload_bytes"`

	// Streams is how many topics the patterns of one Kafka source may match. Past it the entry is flagged `over_limit`, and `blind`
	// follows.
	Streams int `yaml:"streams"`
	// AdoptedFamilies is how many stores of one source `adopt` takes. The rest go unwatched, `adopt:SOURCE` is flagged `over_limit`, and
	// `blind` follows. Lowering it ends no family.
	AdoptedFamilies int `yaml:"adopted_families"`
	// Consumers is how many pairs of consumer and stream one source may have. The rest go unread, their stream is flagged `over_limit`,
	// and `blind` follows.
	Consumers int `yaml:"consumers"`

	// TrafficBytesPerSecond is one source's budget for reading live traffic. Past it reading skips ahead, and `skipped_messages_total`
	// counts what it passed. DLQs and lag are not affected.
	TrafficBytesPerSecond int `yaml:"traffic_bytes_per_second"`
	// BacklogMessages is how many unconsumed messages of one stream are remembered by type and producer. Older ones count under
	// `unknown`. Lag is not affected. As many of a family's latest messages are [kept for letters that are read late](recovery.md#cost).
	BacklogMessages int `yaml:"backlog_messages"`
	// DuplicateIDs is how many recent ids, and as many operations, one family is sure to remember of a stream. It holds up to twice as
	// many. The oldest are forgotten, so the window for duplicates shortens.
	DuplicateIDs int `yaml:"duplicate_ids"`
	// SequenceKeys is how many keys one family follows the order of on a stream. Idle ones are forgotten, and one that returns starts
	// afresh with no gap. A quarter of it bounds the runs of missing sequences.
	SequenceKeys int `yaml:"sequence_keys"`
	// SchemaCache is how many answers of a schema registry are kept. A forgotten one is asked for again when needed.
	SchemaCache int `yaml:"schema_cache"`

	// ReplayTrail is how many of the latest replays the status page keeps for each family.
	ReplayTrail int `yaml:"replay_trail"`
	// EventsPerMinute is the most that is sent to one PagerDuty routing key. Further events wait, and the most severe go first. A
	// critical trigger [does not wait](paging.md#delivery).
	EventsPerMinute int `yaml:"events_per_minute"`
}

// Default returns the limits that hold where the configuration names none.
func Default() Limits {
	return Limits{
		PendingLetters:        2_000_000,
		DeadLetterIDs:         100_000,
		PageLetters:           20,
		LabelBytes:            128,
		LabelValues:           50,
		PayloadBytes:          1 << 20,
		Streams:               20_000,
		AdoptedFamilies:       1000,
		Consumers:             100_000,
		TrafficBytesPerSecond: 32 << 20,
		BacklogMessages:       200_000,
		DuplicateIDs:          500_000,
		SequenceKeys:          200_000,
		SchemaCache:           10_000,
		ReplayTrail:           100,
		EventsPerMinute:       100,
	}
}

// Ceiling is the highest value of a limit that dlqwatch can honour.
type Ceiling struct {
	Key         string
	Value, Most int
	Why         string
}

// Ceilings lists the limits that have one. The others are bounded only by memory.
func (l Limits) Ceilings() []Ceiling {
	return []Ceiling{
		{"page_letters", l.PageLetters, 500, "a page has no room for so many letters"},
		{"label_bytes", l.LabelBytes, 1<<16 - 1, "a label cannot be so long"},
		{"label_values", l.LabelValues, 1 << 20, "a DLQ cannot tell so many values apart"},
		{"payload_bytes", l.PayloadBytes, 1 << 30, "no source gives so much of a payload"},
	}
}
