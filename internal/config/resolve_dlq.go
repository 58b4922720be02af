package config

import (
	"cmp"
	"slices"
	"strings"

	"dlqwatch/collectors"
	tableformat "dlqwatch/collectors/postgres/format"
	"dlqwatch/internal/message"
)

const advisoryFormat = "advisory"

// commonFailure is shared by every DLQ without a format.
var commonFailure = message.CommonFailure()

func formatsOf(kind Kind) []string {
	if kind == PostgresSource {
		return tableformat.Names()
	}
	var names []string
	for _, format := range message.Formats() {
		names = append(names, format.Name)
	}
	if kind == NATSSource {
		names = append(names, advisoryFormat)
	}
	return names
}

func (f *familyResolver) dlq(source Source, spec dlqSpec, n *node) DLQ {
	var envelope envelopeSpec
	if f.spec.Envelope != nil {
		envelope = *f.spec.Envelope
	}
	if own := n.entry("envelope"); own != nil {
		decodeInto(f.decoder, own, &envelope)
	}
	r := f.reader(source, &envelope)
	dlq := DLQ{Source: source.Name, Kind: source.Kind, DLQWatch: collectors.DLQWatch{
		Target:       f.target(source.Kind, spec.targetSpec, n),
		Family:       f.family.Name,
		Match:        f.ownField(r, spec.Match),
		ResolvedBy:   spec.ResolvedBy,
		IgnoreBefore: spec.IgnoreBefore,
		Envelope:     r.envelope(&envelope),
		Signals:      f.matches(r, DeadLettersSignal),
		Advisory:     spec.Format == advisoryFormat,
	}}
	if formats := formatsOf(source.Kind); spec.Format != "" && !slices.Contains(formats, string(spec.Format)) {
		f.failf(n.at("format"), "`%s` is not a format of a %s source: use one of %s", spec.Format, source.Kind, join(formats))
	}
	if source.Kind == PostgresSource {
		dlq.Store, dlq.Table = f.table(spec, n)
	} else {
		f.refuse(n, "only a table takes SQL and retry counts, and this source is "+string(source.Kind), tableKeys...)
		dlq.Failure = f.failure(r, spec)
	}
	return dlq
}

// failure takes the format's headers, with the entry's own `reason` in place of the format's.
func (f *familyResolver) failure(r reader, spec dlqSpec) message.Failure {
	failure := commonFailure
	if format, ok := message.FindFormat(string(spec.Format)); ok {
		failure = format.Failure
	}
	if spec.Reason.node == nil {
		return failure
	}
	var reason fieldSpec
	spec.Reason.onto(f.decoder, &reason)
	failure.Class, failure.Text = f.ownField(r, reason), r.field(reason)
	for i := range failure.Text {
		failure.Text[i].Pattern = nil
	}
	return failure
}

func (f *familyResolver) table(spec dlqSpec, n *node) (string, collectors.Table) {
	f.refuse(n, "a row is dealt with when it no longer matches `pending`", "resolved_by")
	format, _ := tableformat.Named(string(spec.Format))
	name := cmp.Or(spec.Table, format.Table)
	if name == "" && !n.has("table") && n.sound() {
		f.lacks(n, "`table`")
	}
	table := collectors.Table{
		Format: string(spec.Format), Where: spec.Where, Pending: spec.Pending, ID: spec.ID, FailedAt: spec.FailedAt,
		Payload: spec.Payload, RetryCount: spec.RetryCount, RetryAfter: spec.RetryAfter,
		MaxRetries: spec.MaxRetries, PageAfterRetries: spec.PageAfterRetries,
	}
	if reason := spec.Reason.node; reason != nil {
		if reason.kind == mapNode || reason.kind == listNode || isField(reason.text) {
			f.failf(reason, "a table's `reason` is a SQL expression, not a field: write a column's name, or substring(error from '^\\w+')")
			reason.faulty = true
		}
		decodeInto(f.decoder, reason, &table.Reason)
	}
	return name, table
}

func isField(text string) bool {
	place, name, _ := strings.Cut(text, ":")
	return slices.Contains(namedPlaces, message.Place(place)) && name != "" && name[0] != ':'
}
