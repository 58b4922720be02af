package inspect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/message"
	"dlqwatch/internal/message/payload"
	"dlqwatch/internal/recovery"
)

// Letter is one dead letter. Its texts are as the message has them, and not fit for a terminal. Its JSON form is public.
type Letter struct {
	LetterID string                `json:"letter"`
	Source   collectors.SourceName `json:"source"`
	DLQ      string                `json:"dlq"`
	Store    string                `json:"store"`
	Position string                `json:"position"`
	// Address has the position in keys that differ with the kind of store. WithAddress adds them to the JSON.
	Address collectors.Address `json:"-"`
	Time    time.Time          `json:"time,omitzero"`
	// TimeIsOriginal is set where the time is the event's and not the failure's.
	TimeIsOriginal bool `json:"time_is_original,omitempty"`

	Key       string `json:"key"`
	KeyBase64 []byte `json:"key_base64,omitempty"` // where the key is not text
	ID        string `json:"id"`
	Type      string `json:"type"`
	Version   string `json:"version"`
	Reason    string `json:"reason"`
	Error     string `json:"error"`
	Origin    string `json:"origin,omitempty"`
	Subject   string `json:"subject,omitempty"`

	Family   collectors.Family `json:"family,omitempty"`
	State    collectors.State  `json:"state,omitempty"`
	Cause    cause.ID          `json:"cause"`
	Producer string            `json:"producer,omitempty"`
	Release  string            `json:"release,omitempty"`
	Consumer string            `json:"consumer"`
	Frame    string            `json:"frame,omitempty"`
	TraceID  string            `json:"trace_id,omitempty"`
	// Replays is how often the event is known to have been replayed.
	Replays  int                `json:"replays,omitempty"`
	Cautions []recovery.Caution `json:"cautions"`

	Message *message.Message `json:"-"`
	schema  *payload.File
	// statedClass is the exception class that the message names. Reason differs where that class only wraps another.
	statedClass string
	// causeText is the masked text of the cause, where Error is not that.
	causeText string
	// field is the value of Request.Field.
	field string
}

func letterOf(source collectors.SourceName, listed *ledger.Listed) *Letter {
	m := listed.Message
	fields, report := listed.Watch.Envelope.Read(m), listed.Watch.Failure.Read(m)
	letter := &Letter{
		LetterID: ledger.LetterID(listed.Store, listed.At, listed.Stamp),
		Source:   source, DLQ: listed.DLQ, Store: listed.Store, Position: listed.Where, Address: listed.Address,
		Time: listed.Failed.UTC(), TimeIsOriginal: listed.EventTime,
		ID: string(fields.ID), Type: string(fields.Type), Version: string(fields.Version),
		Reason: listed.Reason, Error: cmp.Or(listed.Error, string(report.Text)), Origin: string(report.Origin), Subject: m.Subject,
		Family: listed.Family, State: collectors.Pending, Cause: listed.Cause.ID, Frame: listed.Cause.Frame,
		Producer: listed.Producer, Release: listed.Release, Consumer: listed.Consumer, TraceID: listed.TraceID,
		Message: m, schema: listed.Watch.Envelope.Schema, statedClass: string(report.Class), causeText: listed.Cause.Text,
	}
	letter.Key, letter.KeyBase64 = keyOf(m, fields.Key)
	return letter
}

// WithAddress puts the keys of the letter's address after `position` in its JSON, since a struct cannot have keys that vary.
func (l *Letter) WithAddress(encoded []byte) []byte {
	var address []byte
	for _, part := range l.Address {
		address = fmt.Appendf(address, ",%q:%s", part.Name, part.Value)
	}
	position := gjson.GetBytes(encoded, "position")
	return slices.Insert(encoded, position.Index+len(position.Raw), address...)
}

// keyOf falls back on the record's own key. It also returns the bytes of a key that is not text.
func keyOf(m *message.Message, found []byte) (shown string, binary []byte) {
	raw := found
	if len(found) == 0 || (!utf8.Valid(m.Key) && bytes.Equal(found, m.ShownKey())) {
		found, raw = m.ShownKey(), m.Key
	}
	_, binary = textOrBytes(raw)
	return string(found), binary
}

// Failure is the error's text, after the reason unless that is in its first maxBytes.
func (l *Letter) Failure(maxBytes int) string {
	if l.Reason == "" || l.Reason == message.Other || strings.Contains(l.Error[:min(len(l.Error), maxBytes)], l.Reason) {
		return l.Error
	}
	return strings.TrimSuffix(l.Reason+": "+l.Error, ": ")
}

// WholeLetter is a letter with all that is needed to publish it again. What is not text is in base64.
type WholeLetter struct {
	*Letter
	RecordKey       *string         `json:"record_key,omitempty"`
	RecordKeyBase64 []byte          `json:"record_key_base64,omitempty"`
	Headers         []Header        `json:"headers,omitempty"`
	Payload         *string         `json:"payload,omitempty"`
	PayloadBase64   []byte          `json:"payload_base64,omitempty"`
	PayloadDecoded  json.RawMessage `json:"payload_decoded,omitempty"`
}

// Header is one header of a WholeLetter.
type Header struct {
	Name        string  `json:"name"`
	Value       *string `json:"value,omitempty"`
	ValueBase64 []byte  `json:"value_base64,omitempty"`
}

// Decoded is the payload as JSON where it is something else, such as Avro or Protobuf, that can be decoded. Otherwise it is nil.
func (l *Letter) Decoded() []byte {
	if decoded, able := l.Message.ValueJSON(l.schema); able && !json.Valid(l.Message.Value) {
		return decoded
	}
	return nil
}

// Whole adds the message itself.
func (l *Letter) Whole() WholeLetter {
	whole := WholeLetter{Letter: l, PayloadDecoded: l.Decoded()}
	whole.RecordKey, whole.RecordKeyBase64 = textOrBytes(l.Message.Key)
	whole.Payload, whole.PayloadBase64 = textOrBytes(l.Message.Value)
	for _, named := range l.Message.Headers {
		header := Header{Name: named.Name}
		header.Value, header.ValueBase64 = textOrBytes(named.Value)
		whole.Headers = append(whole.Headers, header)
	}
	return whole
}

func textOrBytes(value []byte) (*string, []byte) {
	if value != nil && utf8.Valid(value) {
		return new(string(value)), nil
	}
	return nil, value
}
