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
	// Name is part of every dedup key. Replicas share it, and two estates that page one service must not.
	// Default: `default`.
	Name string `yaml:"name" config:"name"`
	// PollInterval is how often each source is read. DLQs are also watched for new letters in between.
	// Default: `10s`.
	PollInterval model.Duration `yaml:"poll_interval"`
	// DashboardURL is Grafana's address, for the link in a page.
	DashboardURL string `yaml:"dashboard_url" config:"url"`
	// TraceURL is the address of a trace, with `{trace_id}` where its id goes.
	TraceURL string `yaml:"trace_url" config:"url"`
	// HeartbeatURL is called while evaluation and delivery are healthy, for a dead man's switch.
	HeartbeatURL decode.Secret `yaml:"heartbeat_url"`
	// HeartbeatHTTP holds the [HTTP settings](#http-clients) for the heartbeat.
	HeartbeatHTTP *clientconfig.HTTP `yaml:"heartbeat_http_config"`
	// Sources are the [clusters and databases](#sources), by name.
	Sources map[collectors.SourceName]located[sourceSpec] `yaml:"sources" config:"required"`
	// Receivers are [where incidents go](#receivers), by name.
	Receivers map[receiverName]located[receiverSpec] `yaml:"receivers"`
	// Defaults holds any key of a family, for all families, included and adopted ones too. A family's own key wins. Maps merge key by
	// key, while a list or a signal is replaced whole.
	Defaults layer[familySpec] `yaml:"defaults"`
	// Families are [what is watched](#families), by name. They are required unless there is `adopt` or `include`.
	Families map[collectors.Family]layer[familySpec] `yaml:"families"`
	// Adopt gives [a family to each DLQ that has none](#adopt).
	Adopt []located[adoptSpec] `yaml:"adopt"`
	// Include names [more files](#a-file-for-each-team) with families, receivers and silences.
	Include []located[string] `yaml:"include"`
	// Silences are [planned periods without pages](#silences).
	Silences []located[silenceSpec] `yaml:"silences"`
	// Limits are the [budgets and caps](#limits).
	Limits limits.Limits `yaml:"limits"`
	// History says [what is kept of dead letters](#history).
	History historySpec `yaml:"history"`
	// Journal says [where processes share their decisions](#journal).
	Journal *Journal `yaml:"journal"`
	// Access says [who may log in](#access).
	Access accessSpec `yaml:"access"`
}

type sourceSpec struct {
	Settings decode.Slot `slot:"source"`
	// PollInterval is how often this source is read.
	// Default: the top level's.
	PollInterval model.Duration `yaml:"poll_interval"`
	// Timeout is the deadline of one poll.
	// Default: the interval, at least `5s`.
	Timeout model.Duration `yaml:"timeout"`
}

type presetName string

type familySpec struct {
	// Preset is the [preset](policy.md) that gives the family its criticality and rules.
	// Default: the family's name, if a preset has it.
	Preset presetName `yaml:"preset"`
	// Owner is the team that is named in pages and in `family_info`.
	Owner string `yaml:"owner"`
	// Class is what the audit asks of its stores: `domain`, `analytical`, `saga`, `operational`, `audit` or `compliance`.
	// Default: `domain`.
	Class rules.Class `yaml:"class"`
	// Criticality sets thresholds and severities: `maximal`, `very-high`, `high` or `medium-high`.
	// Default: the preset's, or `high`.
	Criticality rules.Criticality `yaml:"criticality"`
	// SLA is the bound of the rules `sla-risk` and `sla-breach`.
	// Default: `4h`.
	SLA model.Duration `yaml:"sla"`
	// ExpectedVersions is the bound of the rule `versions-coexist`.
	// Default: `2`.
	ExpectedVersions int `yaml:"expected_versions"`
	// MaxRetention is the longest that letters may be kept. The audit fails a DLQ that keeps them longer, and it bounds
	// `history_retention` too.
	MaxRetention model.Duration `yaml:"max_retention"`
	// HistoryRetention is how long the family's letters stay in the history after they have ended.
	// Default: `history.retention`.
	HistoryRetention model.Duration `yaml:"history_retention"`
	// Waive holds the audit checks not to apply, each with a reason: `{replicas: single-node staging}`.
	Waive map[Check]string `yaml:"waive"`
	// Receiver is who is told: one name, or a list such as `[oncall, chat]`. Without one, the rules show only in the metrics and on the
	// status page.
	Receiver located[[]string] `yaml:"receiver"`
	// RunbookURL is the runbook that its pages link to.
	// Default: the built-in one.
	RunbookURL string `yaml:"runbook_url" config:"url"`

	// Envelope says [where messages have their key, id and version](#envelope).
	Envelope *envelopeSpec `yaml:"envelope"`
	// Streams are the [topics and streams](#streams) whose consumers are watched.
	Streams []located[streamSpec] `yaml:"streams"`
	// DLQs are its [stores of dead letters](#dlqs).
	DLQs []located[dlqSpec] `yaml:"dlqs"`
	// Signals are [further numbers](#signals) for rules to test.
	Signals map[collectors.SignalName]located[signalSpec] `yaml:"signals"`
	// DoneWhen is [a query](#done-when) that ends the letters whose keys are in order.
	DoneWhen located[doneWhenSpec] `yaml:"done_when"`
	// Rules changes the [rules](#rules) of the preset, and adds others.
	Rules ruleOverrides `yaml:"rules"`
}

// targetSpec is what the entries of `streams` and `dlqs` share.
type targetSpec struct {
	// Source is the name of a source.
	Source collectors.SourceName `yaml:"source" config:"required"`
	// Name is the entry's label in metrics. Two entries with the same labels are refused.
	// Default: the store's name.
	Name   string      `yaml:"name" config:"name"`
	Target decode.Slot `slot:"target"`
}

type role string

const (
	liveRole  role = "live"
	retryRole role = "retry"
)

type streamSpec struct {
	targetSpec
	// Owner is who runs the stream, for the audit.
	// Default: the family's.
	Owner string `yaml:"owner"`
	// Role is `live` or `retry`. A retry topic has lag, but its traffic is not counted.
	// Default: `live`.
	Role role `yaml:"role"`
	// Delay is how long a message is meant to wait in a retry topic. That time is not lag.
	Delay model.Duration `yaml:"delay" config:"zero"`
	// Consumers are the groups or consumers to watch, each of which must exist.
	// Default: all that are found.
	Consumers []located[consumerSpec] `yaml:"consumers"`
	// ExcludeConsumers are exact names or patterns to leave out of all that are found.
	ExcludeConsumers []*regexp.Regexp `yaml:"exclude_consumers"`
}

type consumerSpec struct {
	// Name is the name of the group or consumer.
	Name string `yaml:"name" config:"required"`
	// Owner is who runs it, for the audit.
	// Default: the stream's.
	Owner string `yaml:"owner"`
	// Versions are the versions that it can handle. Any other is a mismatch as soon as it is published.
	Versions []string `yaml:"versions" config:"commas"`
	// ProcessingTime is how long a message may take it, for the audit.
	ProcessingTime model.Duration `yaml:"processing_time"`
	// DedupeWindow is how long it remembers what it has handled, for the audit.
	DedupeWindow model.Duration `yaml:"dedupe_window"`
}

type formatName string

type dlqSpec struct {
	targetSpec
	// Format is the framework that writes the letters: see [formats](formats.md), and [job queues](postgres.md#job-queues) for a table.
	Format formatName `yaml:"format"`
	// Match is a [field](#fields). The family claims the letters in which it finds a value.
	Match fieldSpec `yaml:"match"`
	// ResolvedBy is the group or consumer that redrives letters. Those that it has passed are handled, so do not name a listener that
	// only logs. A table has none.
	ResolvedBy string `yaml:"resolved_by"`
	// ClosedBy says how else letters end: `hand`, [`replay`](recovery.md#closing-by-replay) or both. `settle` always works. Naming
	// `hand` says that people use it, so on Kafka [rules on age keep their severity](paging.md#a-kafka-dlq-without-resolved_by).
	ClosedBy []closer `yaml:"closed_by" config:"commas"`
	// ReplayGrace is how long no new letter may come for a replayed event before its letter has recovered.
	// Default: `2m`.
	ReplayGrace model.Duration `yaml:"replay_grace"`
	// IgnoreBefore is a time. Older letters count as dealt with.
	IgnoreBefore time.Time `yaml:"ignore_before"`
	// Envelope is merged over the family's, for letters that are wrapped in another shape.
	Envelope layer[envelopeSpec] `yaml:"envelope"`
	// Reason is a [field](#fields) with the error. With a pattern, what it captures is the reason. For a table it is SQL.
	// Default: the format's; for a table, `error_reason`.
	Reason layer[fieldSpec] `yaml:"reason"` // unless the kind reads it itself

	Own decode.Slot `slot:"dlq"`
}

type signalSpec struct {
	// Source is the PostgreSQL or Prometheus source that answers `query`.
	Source collectors.SourceName `yaml:"source"`
	// Query is [SQL or PromQL](postgres.md#signals) that gives one number. The signal is a level.
	Query string `yaml:"query"`
	// DeadLetters is a [field](#fields). The signal is a level: the pending letters in which the field finds a value.
	DeadLetters fieldSpec `yaml:"dead_letters"`
	// Events is a [field](#fields). The signal is a count: the live messages in which the field finds a value.
	Events fieldSpec `yaml:"events"`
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
