// Package config reads, checks and resolves the configuration file. It never connects to anything.
//
// The file becomes a tree of nodes (tree.go), which one decoder (decode.go) reads into the types that
// mirror it (spec.go, connection.go). Those types also give the JSON Schema. The resolve files
// check what spans several keys, and build a Config.
package config

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
	"dlqwatch/rules"
)

// Config is a valid configuration with every default filled in. It is never changed once loaded.
type Config struct {
	Name         string
	DashboardURL string
	Heartbeat    Heartbeat
	Limits       limits.Limits
	Silences     []Silence
	Sources      map[collectors.SourceName]Source
	Receivers    map[string]PagerDuty

	// Families are those that this process runs, by name. Before Select that is all, with `unassigned`.
	Families []*Family
	// Elsewhere are the families that Select left to other processes.
	Elsewhere []*Family

	// Warnings name what is valid but probably not meant.
	Warnings []Remark
}

// Kind is the kind of a source, and the key that holds its settings.
type Kind string

// The kinds of source.
const (
	KafkaSource      Kind = "kafka"
	NATSSource       Kind = "nats"
	PostgresSource   Kind = "postgres"
	PrometheusSource Kind = "prometheus"
)

// Source is one cluster or database. Only the settings of its kind are set.
// Two loads of the same settings are reflect.DeepEqual.
type Source struct {
	Name         collectors.SourceName
	Kind         Kind
	PollInterval time.Duration
	Timeout      time.Duration

	Kafka      *Kafka
	NATS       *NATS
	Postgres   *Postgres
	Prometheus *Prometheus
}

// Silence holds back the triggers of one family for a time.
type Silence struct {
	Family collectors.Family `yaml:"family" config:"required"`
	Rules  []rules.Name      `yaml:"rules" config:"commas"` // empty means all
	From   time.Time         `yaml:"from"`                  // zero means at once
	Until  time.Time         `yaml:"until" config:"required"`
	By     string            `yaml:"by"`
	Reason string            `yaml:"reason"`
}

// Holds reports whether the silence is in force for a family now, whichever rules it names.
func (s Silence) Holds(now time.Time, family collectors.Family) bool {
	return s.Family == family && !now.Before(s.From) && now.Before(s.Until)
}

// Family is one family of events, after `defaults` and its preset.
type Family struct {
	Name   collectors.Family
	Preset rules.Preset // the zero value where it has none
	// Configured is false only for an `unassigned` that the file does not name.
	Configured bool

	Owner            string
	Class            rules.Class
	Criticality      rules.Criticality
	SLA              time.Duration
	ExpectedVersions int
	MaxRetention     time.Duration // 0 sets no bound
	Waivers          map[Check]string
	Receiver         string // empty pages nobody, unless a rule has its own
	RunbookURL       string

	Streams []Stream
	DLQs    []DLQ
	Signals []Signal // by name
	// Kinds holds the family's signals, and those of its preset that it leaves unbound.
	Kinds rules.Kinds
	// Rules holds the disabled ones too. Each has the family's receiver unless it names its own.
	Rules map[rules.Name]rules.Rule
}

// Stream is one entry of a family's `streams`.
type Stream struct {
	collectors.StreamWatch
	Source collectors.SourceName
	Kind   Kind
	Owner  string // its own, or else the family's
	// Declared holds what the configuration says of each listed consumer.
	Declared map[string]Consumer
}

// Consumer is what the audit needs to be told about a consumer. A duration that is not declared is 0.
type Consumer struct {
	Owner          string // its own, or else the stream's
	ProcessingTime time.Duration
	DedupeWindow   time.Duration
}

// DLQ is one entry of a family's `dlqs`.
type DLQ struct {
	collectors.DLQWatch
	Source collectors.SourceName
	Kind   Kind
}

// SignalForm says where a signal's number comes from.
type SignalForm string

// The forms, named after their keys.
const (
	QuerySignal       SignalForm = "query"
	DeadLettersSignal SignalForm = "dead_letters"
	EventsSignal      SignalForm = "events"
)

// Signal is one of a family's own signals. Source and Query are set for a query.
type Signal struct {
	Name   collectors.SignalName
	Form   SignalForm
	Source collectors.SourceName
	Query  string
}

// Check is the name of an audit check.
type Check string

// Checks lists the checks that a family can waive.
func Checks() []Check {
	return []Check{
		"owner", "receiver", "dlq-present", "dlq-resolvable", "dlq-retention", "dlq-lossy", "immutable",
		"retry-bounded", "retry-backoff", "ack-window", "dedupe-window", "limits", "replicas",
		"failure-domains", "advisory-capture", "table-index", "unassigned", "coverage",
	}
}

func (k Kind) binding() message.Binding {
	return map[Kind]message.Binding{KafkaSource: message.KafkaBinding, NATSSource: message.NATSBinding}[k]
}
