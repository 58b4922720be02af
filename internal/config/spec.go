package config

import (
	"reflect"
	"regexp"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/limits"
	"dlqwatch/rules"
)

// fileSpec is the file as it is written.
type fileSpec struct {
	Name          string                                        `yaml:"name" config:"name"`
	PollInterval  model.Duration                                `yaml:"poll_interval"`
	DashboardURL  string                                        `yaml:"dashboard_url" config:"url"`
	HeartbeatURL  Secret                                        `yaml:"heartbeat_url"`
	HeartbeatHTTP *HTTP                                         `yaml:"heartbeat_http_config"`
	Sources       map[collectors.SourceName]located[sourceSpec] `yaml:"sources" config:"required"`
	Receivers     map[receiverName]receiverSpec                 `yaml:"receivers"`
	Defaults      layer[familySpec]                             `yaml:"defaults"`
	Families      map[collectors.Family]layer[familySpec]       `yaml:"families" config:"required"`
	Silences      []located[Silence]                            `yaml:"silences"`
	Limits        limits.Limits                                 `yaml:"limits"`
}

type sourceSpec struct {
	Kafka        *Kafka         `yaml:"kafka"`
	NATS         *NATS          `yaml:"nats"`
	Postgres     *Postgres      `yaml:"postgres"`
	Prometheus   *Prometheus    `yaml:"prometheus"`
	PollInterval model.Duration `yaml:"poll_interval"`
	Timeout      model.Duration `yaml:"timeout"`
}

type receiverName string

type receiverSpec struct {
	PagerDuty PagerDuty `yaml:"pagerduty" config:"required"`
}

type presetName string

type familySpec struct {
	Preset           presetName        `yaml:"preset"`
	Owner            string            `yaml:"owner"`
	Class            rules.Class       `yaml:"class"`
	Criticality      rules.Criticality `yaml:"criticality"`
	SLA              model.Duration    `yaml:"sla"`
	ExpectedVersions int               `yaml:"expected_versions"`
	MaxRetention     model.Duration    `yaml:"max_retention"`
	Waive            map[Check]string  `yaml:"waive"`
	Receiver         located[string]   `yaml:"receiver"`
	RunbookURL       string            `yaml:"runbook_url" config:"url"`

	Envelope *envelopeSpec                                 `yaml:"envelope"`
	Streams  []located[streamSpec]                         `yaml:"streams"`
	DLQs     []located[dlqSpec]                            `yaml:"dlqs"`
	Signals  map[collectors.SignalName]located[signalSpec] `yaml:"signals"`
	Rules    ruleOverrides                                 `yaml:"rules"`
}

// targetSpec is what the entries of `streams` and `dlqs` share.
type targetSpec struct {
	Source       collectors.SourceName `yaml:"source" config:"required"`
	Name         string                `yaml:"name" config:"name"`
	Topic        string                `yaml:"topic"`
	TopicPattern *regexp.Regexp        `yaml:"topic_pattern"`
	Stream       string                `yaml:"stream"`
	Subject      string                `yaml:"subject"`
}

type role string

const (
	liveRole  role = "live"
	retryRole role = "retry"
)

type streamSpec struct {
	targetSpec
	Owner            string                  `yaml:"owner"`
	Role             role                    `yaml:"role"`
	Delay            model.Duration          `yaml:"delay" config:"zero"`
	Consumers        []located[consumerSpec] `yaml:"consumers"`
	ExcludeConsumers []*regexp.Regexp        `yaml:"exclude_consumers"`
}

type consumerSpec struct {
	Name           string         `yaml:"name" config:"required"`
	Owner          string         `yaml:"owner"`
	Versions       []string       `yaml:"versions" config:"commas"`
	ProcessingTime model.Duration `yaml:"processing_time"`
	DedupeWindow   model.Duration `yaml:"dedupe_window"`
}

type formatName string

type dlqSpec struct {
	targetSpec
	Format       formatName          `yaml:"format"`
	Match        fieldSpec           `yaml:"match"`
	ResolvedBy   string              `yaml:"resolved_by"`
	IgnoreBefore time.Time           `yaml:"ignore_before"`
	Envelope     layer[envelopeSpec] `yaml:"envelope"`
	Reason       layer[fieldSpec]    `yaml:"reason"` // SQL instead, on PostgreSQL

	Table            string         `yaml:"table"`
	Where            collectors.SQL `yaml:"where"`
	Pending          collectors.SQL `yaml:"pending"`
	ID               collectors.SQL `yaml:"id"`
	FailedAt         collectors.SQL `yaml:"failed_at"`
	Payload          collectors.SQL `yaml:"payload"`
	RetryCount       collectors.SQL `yaml:"retry_count"`
	RetryAfter       collectors.SQL `yaml:"retry_after"`
	MaxRetries       *int           `yaml:"max_retries"`
	PageAfterRetries int            `yaml:"page_after_retries" config:"zero"`
}

type signalSpec struct {
	Source      collectors.SourceName `yaml:"source"`
	Query       string                `yaml:"query"`
	DeadLetters fieldSpec             `yaml:"dead_letters"`
	Events      fieldSpec             `yaml:"events"`
}

// located is a value that remembers its node, for the errors that only show later.
type located[T any] struct {
	value T
	node  *node
}

func (l *located[T]) decode(d *decoder, n *node) {
	l.node = n
	decodeInto(d, n, &l.value)
}

func (*located[T]) schema(s *schemas) *schema { return s.of(reflect.TypeFor[T](), key{}) }

// layer is a value that is decoded later, once it is known what it goes onto.
type layer[T any] struct{ node *node }

func (l *layer[T]) decode(_ *decoder, n *node) { l.node = n }

func (*layer[T]) schema(s *schemas) *schema { return s.of(reflect.TypeFor[T](), key{}) }

func (l *layer[T]) onto(d *decoder, value *T) {
	if l.node != nil {
		decodeInto(d, l.node, value)
	}
}

// ruleOverrides holds the entries under `rules`: those of `defaults`, then the family's.
type ruleOverrides []*node

func (r *ruleOverrides) decode(d *decoder, n *node) {
	if !d.isMap(n, "RULE") {
		return
	}
	for _, child := range n.children {
		if d.spend(child, 0) && d.validMapKey(child, reflect.ValueOf(rules.Name(child.key))) {
			*r = append(*r, child)
		}
	}
}

func (*ruleOverrides) schema(s *schemas) *schema {
	return s.of(reflect.TypeFor[map[rules.Name]rules.Rule](), key{})
}

func (c *consumerSpec) decode(d *decoder, n *node) {
	if n.kind == scalarNode {
		decodeInto(d, n, &c.Name)
	} else {
		d.decodeStruct(n, reflect.ValueOf(c).Elem())
	}
}

func (*consumerSpec) schema(s *schemas) *schema {
	return anyOf(textSchema(), s.object(reflect.TypeFor[consumerSpec]()))
}
