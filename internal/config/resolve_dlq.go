package config

import (
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/message"
)

// commonFailure is shared by every DLQ without a format.
var commonFailure = message.CommonFailure()

func (f *familyResolver) dlq(source Source, spec dlqSpec, n *decode.Node) DLQ {
	var envelope envelopeSpec
	if f.spec.Envelope != nil {
		envelope = *f.spec.Envelope
	}
	if own := n.Entry("envelope"); own != nil {
		decode.Into(f.Decoder, own, &envelope)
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
	}}
	f.addClosers(&dlq.DLQWatch, spec, n)
	entries := source.Kind.Entries
	if spec.Format != "" && !slices.Contains(entries.Formats, string(spec.Format)) {
		f.Failf(n.At("format"), "`%s` is not a format of a %s source: use one of %s", spec.Format, source.Kind, decode.Join(entries.Formats))
	}
	for _, other := range f.kinds {
		if other.Entries != nil {
			keys := f.foreignKeys(source.Kind, f.grammar.KeysOf(structOf(other.Entries.DLQ)))
			f.Refuse(n, other.Entries.DLQKeysAreFor+", and this source is "+source.Kind.Name, keys...)
		}
	}
	if entries.DLQ != nil {
		decoded(spec.Own, entries.DLQ).Complete(f.Decoder, n, string(spec.Format), &dlq.DLQWatch)
	}
	if !entries.ReadsReason {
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
	spec.Reason.onto(f.Decoder, &reason)
	failure.Class, failure.Text, failure.OwnReason = f.ownField(r, reason), r.field(reason), true
	for i := range failure.Text {
		failure.Text[i].Pattern = nil
	}
	return failure
}
