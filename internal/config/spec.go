package config

import (
	"reflect"
	"regexp"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/clientconfig"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/limits"
	"dlqwatch/rules"
)

// fileSpec is the file as it is written.
type fileSpec struct {
	Name          string                                        `yaml:"name" config:"name"`
	PollInterval  model.Duration                                `yaml:"poll_interval"`
	DashboardURL  string                                        `yaml:"dashboard_url" config:"url"`
	TraceURL      string                                        `yaml:"trace_url" config:"url"`
	HeartbeatURL  decode.Secret                                 `yaml:"heartbeat_url"`
	HeartbeatHTTP *clientconfig.HTTP                            `yaml:"heartbeat_http_config"`
	Sources       map[collectors.SourceName]located[sourceSpec] `yaml:"sources" config:"required"`
	Receivers     map[receiverName]located[receiverSpec]        `yaml:"receivers"`
	Defaults      layer[familySpec]                             `yaml:"defaults"`
	Families      map[collectors.Family]layer[familySpec]       `yaml:"families"`
	Adopt         []located[adoptSpec]                          `yaml:"adopt"`
	Include       []located[string]                             `yaml:"include"`
	Silences      []located[silenceSpec]                        `yaml:"silences"`
	Limits        limits.Limits                                 `yaml:"limits"`
	History       historySpec                                   `yaml:"history"`
	Journal       *Journal                                      `yaml:"journal"`
	Access        accessSpec                                    `yaml:"access"`
}

type sourceSpec struct {
	Settings     decode.Slot    `slot:"source"`
	PollInterval model.Duration `yaml:"poll_interval"`
	Timeout      model.Duration `yaml:"timeout"`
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
	HistoryRetention model.Duration    `yaml:"history_retention"`
	Waive            map[Check]string  `yaml:"waive"`
	Receiver         located[[]string] `yaml:"receiver"`
	RunbookURL       string            `yaml:"runbook_url" config:"url"`

	Envelope *envelopeSpec                                 `yaml:"envelope"`
	Streams  []located[streamSpec]                         `yaml:"streams"`
	DLQs     []located[dlqSpec]                            `yaml:"dlqs"`
	Signals  map[collectors.SignalName]located[signalSpec] `yaml:"signals"`
	DoneWhen located[doneWhenSpec]                         `yaml:"done_when"`
	Rules    ruleOverrides                                 `yaml:"rules"`
}

// targetSpec is what the entries of `streams` and `dlqs` share.
type targetSpec struct {
	Source collectors.SourceName `yaml:"source" config:"required"`
	Name   string                `yaml:"name" config:"name"`
	Target decode.Slot           `slot:"target"`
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
	ClosedBy     []closer            `yaml:"closed_by" config:"commas"`
	ReplayGrace  model.Duration      `yaml:"replay_grace"`
	IgnoreBefore time.Time           `yaml:"ignore_before"`
	Envelope     layer[envelopeSpec] `yaml:"envelope"`
	Reason       layer[fieldSpec]    `yaml:"reason"` // unless the kind reads it itself

	Own decode.Slot `slot:"dlq"`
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
	node  *decode.Node
}

func (l *located[T]) Decode(d *decode.Decoder, n *decode.Node) {
	l.node = n
	decode.Into(d, n, &l.value)
}

func (*located[T]) Schema(s *decode.Schemas) *decode.Schema { return s.Of(reflect.TypeFor[T]()) }

// layer is a value that is decoded later, once it is known what it goes onto.
type layer[T any] struct{ node *decode.Node }

func (l *layer[T]) Decode(_ *decode.Decoder, n *decode.Node) { l.node = n }

func (*layer[T]) Schema(s *decode.Schemas) *decode.Schema { return s.Of(reflect.TypeFor[T]()) }

func (l *layer[T]) onto(d *decode.Decoder, value *T) {
	if l.node != nil {
		decode.Into(d, l.node, value)
	}
}

// ruleOverrides holds the entries under `rules`: those of `defaults`, then the family's.
type ruleOverrides []*decode.Node

func (r *ruleOverrides) Decode(d *decode.Decoder, n *decode.Node) {
	if !d.IsMap(n, "RULE") {
		return
	}
	for _, child := range n.Children {
		if d.Spend(child, 0) && d.ValidMapKey(child, reflect.ValueOf(rules.Name(child.Key))) {
			*r = append(*r, child)
		}
	}
}

func (*ruleOverrides) Schema(s *decode.Schemas) *decode.Schema {
	return s.Of(reflect.TypeFor[map[rules.Name]rules.Rule]())
}

func (c *consumerSpec) Decode(d *decode.Decoder, n *decode.Node) {
	if n.Kind == decode.Scalar {
		decode.Into(d, n, &c.Name)
	} else {
		decode.Struct(d, n, c)
	}
}

func (*consumerSpec) Schema(s *decode.Schemas) *decode.Schema {
	return decode.AnyOf(decode.TextSchema(), s.Object(reflect.TypeFor[consumerSpec]()))
}
