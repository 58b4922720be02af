// Package limits names every budget and cap, with its default.
package limits

// Limits is the configuration's top-level `limits`. Every value is positive.
type Limits struct {
	// PendingLetters is how many pending letters of one store get a record. The rest are only counted.
	PendingLetters int `yaml:"pending_letters"`
	// DeadLetterIDs is how many ids of past letters one DLQ remembers, to recognise a failed replay.
	DeadLetterIDs int `yaml:"dead_letter_ids"`
	// PageLetters is how many of the newest letters a page lists.
	PageLetters int `yaml:"page_letters"`

	// LabelBytes bounds the length of a label whose value comes from a message.
	LabelBytes int `yaml:"label_bytes"`
	// LabelValues is how many values such a label may have in one DLQ or stream. The rest become "other".
	LabelValues int `yaml:"label_values"`
	// PayloadBytes is how much of a payload is searched for json: fields.
	PayloadBytes int `yaml:"payload_bytes"`

	// Streams is how many streams and DLQs the patterns of one source may match.
	Streams int `yaml:"streams"`
	// AdoptedFamilies is how many stores of one source `adopt` may give a family.
	AdoptedFamilies int `yaml:"adopted_families"`
	// Consumers is how many pairs of consumer and stream one source may report.
	Consumers int `yaml:"consumers"`

	// TrafficBytesPerSecond is one source's budget for reading live traffic. Past it, reading skips ahead.
	TrafficBytesPerSecond int `yaml:"traffic_bytes_per_second"`
	// BacklogMessages is how many unconsumed messages of one stream are remembered by type and producer.
	BacklogMessages int `yaml:"backlog_messages"`
	// DuplicateIDs is how many recent ids, and as many operations, one family remembers of a stream.
	DuplicateIDs int `yaml:"duplicate_ids"`
	// SequenceKeys is how many business keys one family follows the order of on a stream.
	SequenceKeys int `yaml:"sequence_keys"`
	// SchemaCache is how many answers of a schema registry are kept.
	SchemaCache int `yaml:"schema_cache"`

	// ReplayTrail is how many replays are kept for each family.
	ReplayTrail int `yaml:"replay_trail"`
	// EventsPerMinute is the most that is sent to one PagerDuty routing key.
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
