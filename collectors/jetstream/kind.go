package jetstream

import (
	"regexp"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/collectors/discovery"
	"dlqwatch/collectors/internal/subject"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/message"
)

const advisoryFormat = "advisory"

// Kind describes NATS JetStream as a kind of source.
var Kind = &descriptor.Kind{
	Name:     "nats",
	Settings: (*Config)(nil),
	Entries: &descriptor.Entries{
		Streams:   true,
		Target:    (*targetKeys)(nil),
		StoreKeys: []string{"stream"},
		Usage:     "`stream`, and `subject` for a part of it",
		DLQ:       (*dlqKeys)(nil),
		Formats:   append(descriptor.HeaderFormats(), advisoryFormat),
	},
	Places:  []message.Place{message.InHeader, message.InSubject},
	Binding: message.NATSBinding,
	Discovery: &discovery.Conventions{
		NewFlags:  func() discovery.Flags { return new(flags) },
		Usage:     "--nats=URL",
		IfHarmful: "To go on all the same, add --nats.allow-advisory-capture.",
		IsDLQ:     isDLQ,
		Propose:   proposeStream,
		Stores:    "streams",
		Sought:    "dlq or dead-letter in its name or subjects, or consumer advisories in it",
		Example:   "stream: YOUR_STREAM",
		ScopeKey:  "subject",
		Advice: []string{
			"A letter is pending until it is deleted, or the consumer under `resolved_by` has acknowledged it. Never name one that only logs.",
			"All consumers of a stream are watched. List them under `consumers` to be paged for one that is stopped or gone.",
		},
	},
	Audit: descriptor.Audit{HoldsNotices: func(w collectors.DLQWatch) bool { return holdsAdvisories(&w) }},
}

// Open implements descriptor.Settings.
func (s *Config) Open(plan collectors.Plan) (collectors.Source, error) { return Open(*s, plan) }

// Options is what an entry says of its stream beside the name.
type Options struct {
	// Subject is the filter for the entry's part of the stream. Empty means all of it.
	Subject string
	// Advisory means that the stream holds advisories about the real letters.
	Advisory bool
}

// Scope implements collectors.Options.
func (o Options) Scope() string { return o.Subject }

// Takes implements collectors.SubjectFilter.
func (o Options) Takes(sentTo string) bool { return subject.Covers(o.Subject, sentTo) }

// Overlaps implements collectors.Comparable.
func (o Options) Overlaps(other collectors.Options) bool {
	return subject.Overlap(o.Subject, other.Scope())
}

func holdsAdvisories(w *collectors.DLQWatch) bool {
	options, _ := w.Options.(Options)
	return options.Advisory
}

type targetKeys struct {
	// Stream is the name of a JetStream stream.
	Stream string `yaml:"stream"`
	// Subject narrows the entry to a part of that stream. It may have wildcards.
	Subject string `yaml:"subject"`
}

var (
	validStream  = regexp.MustCompile(`^[^\s.*>/\\[:cntrl:]]{1,255}$`)
	validSubject = regexp.MustCompile(`^(?:(?:\*|[^\s.*>]+)\.)*(?:[*>]|[^\s.*>]+)$`)
)

func (k *targetKeys) Target(d *decode.Decoder, n *decode.Node) collectors.Target {
	d.CheckForm(n, "stream", k.Stream, validStream, "the name of a stream, which has no dot, space or wildcard: a subject goes under `subject`")
	d.CheckForm(n, "subject", k.Subject, validSubject, "one subject: write tokens between dots, with `*` for one token and a last `>` for the rest")
	return collectors.Target{Store: k.Stream, Options: Options{Subject: k.Subject}}
}

// dlqKeys has no key: only the `format` of a DLQ adds to its options.
type dlqKeys struct{}

func (*dlqKeys) Complete(_ *decode.Decoder, _ *decode.Node, format string, watch *collectors.DLQWatch) {
	watch.Options = Options{Subject: watch.Scope(), Advisory: format == advisoryFormat}
}
