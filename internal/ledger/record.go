package ledger

import (
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/message"
)

// backlogRecords is how many records in one report show that a backlog is being read. Room for a whole report is then
// made at once, since growing by steps would copy each record five times.
const backlogRecords = 512

// write queues the letter's record if it has one or there is room for one, and returns how well the letter is then known.
func (a *addition) write(record *Record, e *entry, known reading) reading {
	l, again := a.ledger, false
	if e.record == 0 {
		if l.condition.NoRecords != "" || a.recorded >= int64(l.plan.Limits.PendingLetters) {
			return max(known, unrecorded)
		}
		neverSeen := a.novelty == found || (a.novelty == fresh && a.ordered && !a.head.Incomplete)
		e.record, again = RecordID(l.options.Storage.NextID()), !neverSeen
	}
	record.ID = e.record
	if len(l.changes.Written) == backlogRecords {
		l.changes.Written = slices.Grow(l.changes.Written, 2*reportWork-backlogRecords)
	}
	l.changes.Written = append(l.changes.Written, Written{*record, again})
	l.work++
	return known
}

// keyBytes bounds a recorded key or event id. A longer key is still found, by its hash.
const keyBytes = 256

// recordFor reads a letter's fields as one family sees them. The key is returned too, since the record may keep only its hash.
func (a *addition) recordFor(view claim) (record Record, key string) {
	l, envelope, labelBytes := a.letter, &view.watch.Envelope, a.ledger.plan.Limits.LabelBytes
	text := func(f message.Field, maxBytes int) string {
		value, _ := f.Read(l.Message)
		return message.Clean(value, maxBytes)
	}
	diagnosis := diagnose(view.watch, l)
	a.consumerFromPayload = diagnosis.ConsumerFromPayload
	record = Record{
		Book: a.stored.ID, At: l.At, Where: message.Clean(l.Where, 2*labelBytes), Stamp: a.stamp.time(), Failed: view.failure.at.time(),
		EventID: text(envelope.ID, keyBytes), TraceID: envelope.TraceID(l.Message),
		Traits: Traits{
			Family: view.owner.family, DLQ: view.dlq.label,
			Type: text(envelope.Type, labelBytes), Producer: text(envelope.Producer, labelBytes), Release: text(envelope.Release, labelBytes),
			Consumer: message.Clean(diagnosis.Consumer, labelBytes), Origin: message.Clean(diagnosis.Origin, labelBytes),
			Reason: message.Clean(diagnosis.Reason, labelBytes), Cause: a.recent.Causes[view.owner.family].admit(diagnosis.Cause),
		},
	}
	if version := text(envelope.Version, labelBytes); version != "" {
		record.Version = string(message.ParseVersion(version))
	}
	if value, found := a.keyField(view.watch, l.Message).Read(l.Message); found {
		key, record.KeyHash = message.Clean(value, keyBytes), HashKey(value)
	}
	if !a.ledger.options.HashKeys {
		record.Key = key
	}
	return record, key
}

// diagnose lets what the collector knows of a failure stand in for what the message does not say.
func diagnose(w *collectors.DLQWatch, l *collectors.SeenLetter) message.Diagnosis {
	d := w.Failure.Diagnose(l.Message)
	if d.Reason == message.Other && l.Reason != "" {
		d.Reason = l.Reason
	}
	if d.Cause.ID == "" && l.Reason+l.Error != "" {
		d.Cause = cause.Of(l.Reason, l.Error, "")
	}
	if d.Consumer == "" {
		d.Consumer = l.Consumer
	}
	return d
}
