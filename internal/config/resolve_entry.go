package config

import (
	"regexp"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

var (
	tableKeys = []string{"table", "where", "pending", "id", "failed_at", "payload", "retry_count", "retry_after", "max_retries", "page_after_retries"}

	validTopic   = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,249}$`)
	validStream  = regexp.MustCompile(`^[^\s.*>/\\[:cntrl:]]{1,255}$`)
	validSubject = regexp.MustCompile(`^(?:(?:\*|[^\s.*>]+)\.)*(?:[*>]|[^\s.*>]+)$`)
)

// labelled is an entry, as far as its labels go.
type labelled struct {
	source collectors.SourceName
	target collectors.Target
	node   *node
}

func (f *familyResolver) addEntries() {
	var streams, dlqs []labelled
	for _, written := range f.spec.Streams {
		if source, ok := f.sourceOf(written.value.Source, written.node); ok {
			stream := f.stream(source, written.value, written.node)
			f.family.Streams = append(f.family.Streams, stream)
			streams = append(streams, labelled{source.Name, stream.Target, written.node})
		}
	}
	for _, written := range f.spec.DLQs {
		if source, ok := f.sourceOf(written.value.Source, written.node); ok {
			dlq := f.dlq(source, written.value, written.node)
			f.family.DLQs = append(f.family.DLQs, dlq)
			dlqs = append(dlqs, labelled{source.Name, dlq.Target, written.node})
		}
	}
	f.checkLabels(streams)
	f.checkLabels(dlqs)
}

func (f *familyResolver) sourceOf(name collectors.SourceName, entry *node) (Source, bool) {
	if entry == nil || entry.faulty || !f.spend(entry, 0) {
		return Source{}, false
	}
	source, _ := lookUp(f.resolver, entry.at("source"), "sources", f.config.Sources, name)
	if source.Kind == PrometheusSource {
		f.failf(entry.at("source"), "a prometheus source is for `signals` only: name a kafka, nats or postgres source")
	}
	return source, source.Kind != "" && source.Kind != PrometheusSource
}

// target checks the keys that name what an entry watches. A table's name is left to the caller.
func (f *familyResolver) target(kind Kind, spec targetSpec, n *node) collectors.Target {
	target := collectors.Target{Alias: spec.Name}
	switch kind {
	case KafkaSource:
		misplaced := n.has("stream") || n.has("table")
		f.refuse(n, "a kafka source takes `topic` or `topic_pattern`", "stream", "subject", "table")
		if !misplaced {
			f.exactlyOne(n, "topic", "topic_pattern")
		}
		target.Store, target.Pattern = spec.Topic, spec.TopicPattern
		f.checkForm(n, "topic", spec.Topic, validTopic, "the name of one topic: give each its own entry, or use `topic_pattern`")
	case NATSSource:
		if len(n.given("stream", "topic", "topic_pattern", "table")) == 0 {
			f.lacks(n, "`stream`")
		}
		f.refuse(n, "a nats source takes `stream`, and `subject` for a part of it", "topic", "topic_pattern", "table")
		target.Store, target.Subject = spec.Stream, spec.Subject
		f.checkForm(n, "stream", spec.Stream, validStream, "the name of a stream, which has no dot, space or wildcard: a subject goes under `subject`")
		f.checkForm(n, "subject", spec.Subject, validSubject, "one subject: write tokens between dots, with `*` for one token and a last `>` for the rest")
	case PostgresSource, PrometheusSource:
		f.refuse(n, "a postgres source takes `table`, and `where` for a part of it", "topic", "topic_pattern", "stream", "subject")
	}
	return target
}

func (d *decoder) checkForm(n *node, key, value string, form *regexp.Regexp, wanted string) {
	if value != "" && !form.MatchString(value) {
		d.failf(n.at(key), "%s is not %s", n.at(key).shown(), wanted)
	}
}

// checkLabels refuses two entries that would be reported under the same labels.
func (f *familyResolver) checkLabels(entries []labelled) {
	first := map[[2]string]*node{}
	var patterns []labelled
	for _, entry := range entries {
		label := entry.target.Label(entry.target.Store)
		if label == "" && entry.target.Pattern != nil {
			label = "~" + entry.target.Pattern.String()
			patterns = append(patterns, entry)
		}
		if id := [2]string{string(entry.source), label}; first[id] == nil {
			first[id] = entry.node
		} else if label != "" {
			f.sameLabels(entry.node, first[id])
		}
	}
	for _, pattern := range patterns {
		for _, entry := range entries {
			if !f.spend(entry.node, 0) {
				return
			}
			if entry.source == pattern.source && entry.target.Alias == "" && entry.target.Store != "" && pattern.target.Covers(entry.target.Store) {
				f.sameLabels(entry.node, pattern.node)
			}
		}
	}
}

func (d *decoder) sameLabels(n, other *node) {
	d.failf(n, "this entry would have the same labels as the one on line %d: give one of them a `name`, or remove it", other.line)
}

func (f *familyResolver) reader(source Source, envelope *envelopeSpec) reader {
	if version := envelope.Version; source.Kafka != nil && source.Kafka.SchemaRegistry == nil && len(version.selectors) == 1 &&
		version.selectors[0].Place == message.InRegistry {
		f.failf(version.node, "the source `%s` has no registry: add `schema_registry: {url: ...}` under its `kafka`", source.Name)
	}
	return reader{kind: source.Kind, cloudEvents: envelope.Format == cloudEvents, payloadBytes: f.config.Limits.PayloadBytes}
}
