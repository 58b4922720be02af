package kafka

import (
	"regexp"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/message"
)

// Kind describes Kafka as a kind of source.
var Kind = &descriptor.Kind{
	Name:     "kafka",
	Settings: (*Config)(nil),
	Synonyms: map[string]string{"bootstrap_servers": "brokers", "bootstrap.servers": "brokers", "servers": "brokers"},
	Entries: &descriptor.Entries{
		Streams:   true,
		Target:    (*targetKeys)(nil),
		StoreKeys: []string{"topic", "topic_pattern"},
		Usage:     "`topic` or `topic_pattern`",
		Formats:   descriptor.HeaderFormats(),
		WithoutResolver: "nothing says how the letters of this DLQ end, so its incident stays open until someone runs `dlqwatch settle`: " +
			"set `closed_by: [hand]` if that is the way, `[hand, replay]` if they are also replayed, " +
			"or `resolved_by` to the consumer group that redrives them",
	},
	Places:    []message.Place{message.InHeader, message.InKey, message.InRegistry},
	Binding:   message.KafkaBinding,
	Discovery: conventions,
}

// Open implements descriptor.Settings.
func (k *Config) Open(plan collectors.Plan) (collectors.Source, error) { return Open(*k, plan) }

// Lacks implements descriptor.PartlySet.
func (k *Config) Lacks(place message.Place) string {
	if place == message.InRegistry && k.SchemaRegistry == nil {
		return "has no registry: add `schema_registry: {url: ...}` under its `kafka`"
	}
	return ""
}

type targetKeys struct {
	// Topic is the name of a Kafka topic.
	Topic string `yaml:"topic"`
	// Pattern is a pattern in place of `topic`. It also takes topics that are created later.
	Pattern *regexp.Regexp `yaml:"topic_pattern"`
}

var validTopic = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,249}$`)

func (k *targetKeys) Target(d *decode.Decoder, n *decode.Node) collectors.Target {
	d.CheckForm(n, "topic", k.Topic, validTopic, "the name of one topic: give each its own entry, or use `topic_pattern`")
	return collectors.Target{Store: k.Topic, Pattern: k.Pattern}
}
