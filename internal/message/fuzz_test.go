package message_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"dlqwatch/internal/message"
)

func FuzzEnvelope(f *testing.F) {
	f.Add([]byte(`{"specversion":"1.0","id":"a","time":"2027-01-31T06:00:00Z","seq":7}`), []byte(`"a%20b"`), 20)
	f.Add([]byte("\x00\x00\x00\x00\x01{\"id\":[[{\"a\":"), []byte("%"), 0)
	f.Add([]byte(`{"id":"\ud83d","seq":1e400}`), []byte("1801375200.5"), 9)
	f.Fuzz(func(t *testing.T, value, header []byte, maxBytes int) {
		m := &message.Message{Value: bytes.Clone(value), Headers: []message.Named{{Name: "ce-time", Value: bytes.Clone(header)}}}
		envelope := message.Envelope{
			ID: inJSON("id"), Key: message.Field{{Place: message.InJSON, Name: "id", MaxBytes: maxBytes}},
			Time: message.NATSBinding.Attribute("time"), Sequence: append(inJSON("seq"), message.Headers("ce-time")...),
		}
		fields := envelope.Read(m)
		if !bytes.Equal(m.Value, value) || !bytes.Equal(m.Headers[0].Value, header) {
			t.Error("reading changed the message")
		}
		if json.Valid(value) && fields.Key != nil && !bytes.Equal(fields.Key, fields.ID) {
			t.Errorf("the limit turned %q into %q", fields.ID, fields.Key)
		}
	})
}

func FuzzReason(f *testing.F) {
	f.Add([]byte("TimeoutError: bk-1041"))
	f.Add([]byte(" A::B\r\n"))
	f.Add([]byte("a:\xff"))
	f.Fuzz(func(t *testing.T, text []byte) {
		reason := message.ReasonOf(text)
		if reason != message.Other && (!bytes.HasPrefix(bytes.TrimSpace(text), []byte(reason)) || strings.ContainsAny(reason, " @/=\"")) {
			t.Errorf("%q is not an identifier that starts %q", reason, text)
		}
		if reason == "" || message.Clean(reason, len(reason)) != reason {
			t.Errorf("%q is not fit for a label", reason)
		}
	})
}

func FuzzVersion(f *testing.F) {
	f.Add("2")
	f.Add("1.0 Beta")
	f.Add("\xff\u00a0")
	f.Fuzz(func(t *testing.T, text string) {
		text = "1" + text
		if plain, dressed := message.ParseVersion(text), message.ParseVersion(" V"+text+"\n"); plain != dressed || plain == message.UnknownVersion {
			t.Errorf("%q is %q, and %q with a V and space", text, plain, dressed)
		}
	})
}

func FuzzClean(f *testing.F) {
	f.Add("a\x1b[2J\n\u202e€\xff", uint8(9))
	f.Fuzz(func(t *testing.T, text string, maxBytes uint8) {
		clean := message.Clean(text, int(maxBytes))
		unprintable := strings.ContainsFunc(clean, func(r rune) bool { return !unicode.IsPrint(r) })
		if len(clean) > int(maxBytes) || !utf8.ValidString(clean) || unprintable || message.Clean(clean, int(maxBytes)) != clean {
			t.Errorf("%q became %q within %d bytes", text, clean, maxBytes)
		}
	})
}
