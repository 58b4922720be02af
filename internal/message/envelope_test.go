package message_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/internal/message"
)

var inHeaders = message.Envelope{
	ID: message.Headers("id"), Type: message.Headers("type"), Producer: message.Headers("producer"),
	Version: message.Headers("version"), Key: message.Headers("key"), Operation: message.Headers("operation"),
	Sequence: message.Headers("sequence"), Time: message.Headers("time"),
	Replay: message.ReplayFields{Marker: message.Headers("marker"), Actor: message.Headers("actor"), Reason: message.Headers("reason")},
}

var whole = withHeaders("id", "e1", "type", "booked", "producer", "api", "version", "V2", "key", "bk-1", "operation", "op-1",
	"sequence", "7", "time", "2027-01-31T06:00:00Z", "marker", "r1", "actor", "ops", "reason", "rebuild")

func TestEnvelopeRead(t *testing.T) {
	for name, c := range map[string]struct {
		message *message.Message
		want    message.Fields
	}{
		"every field": {whole, message.Fields{
			ID: []byte("e1"), Type: []byte("booked"), Producer: []byte("api"), Version: "2", Key: []byte("bk-1"), Operation: []byte("op-1"),
			Sequence: 7, HasSequence: true, Time: time.Date(2027, 1, 31, 6, 0, 0, 0, time.UTC),
			Replayed: true, ReplayActor: []byte("ops"), ReplayReason: []byte("rebuild"),
		}},
		"an empty message":         {&message.Message{}, message.Fields{Version: message.UnknownVersion}},
		"a marker that says false": {withHeaders("marker", "False", "actor", "ops"), message.Fields{Version: message.UnknownVersion}},
		"sequence 0":               {withHeaders("sequence", "0"), message.Fields{Version: message.UnknownVersion, HasSequence: true}},
		"a sequence that is none":  {withHeaders("sequence", "1.5"), message.Fields{Version: message.UnknownVersion}},
		"a sequence past 64 bits":  {withHeaders("sequence", "99999999999999999999"), message.Fields{Version: message.UnknownVersion}},
	} {
		if diff := cmp.Diff(c.want, inHeaders.Read(c.message)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTimes(t *testing.T) {
	second := time.Date(2027, 1, 31, 6, 0, 0, 0, time.UTC)
	half := second.Add(500 * time.Millisecond)
	for text, want := range map[string]time.Time{
		"2027-01-31T07:00:00.5+01:00":  half,
		"2027-01-31T07:00:00.500+0100": half, // Jackson's
		"2027-01-31T06:00:00":          second,
		"2027-01-31 07:00:00.5+01":     half, // PostgreSQL's
		"2027-01-31 11:30:00+05:30":    second,
		"2027-01-31 06:00:00":          second,
		"1801375200":                   second,
		"1801375200.5":                 half,
		"1801375200500":                half,
		"1801375200500000":             half,
		"1801375200500000000":          half,
		"0":                            {},
		"-1":                           {},
		"NaN":                          {},
		"06:00":                        {},
		"yesterday":                    {},
	} {
		if got := inHeaders.Read(withHeaders("time", text)).Time; !got.Equal(want) {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
}

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]message.Version{
		"2": "2", "V2": "2", " v 2\n": "2", "1.10": "1.10", "2.0": "2.0", "2024-06-BETA": "2024-06-beta",
		"": message.UnknownVersion, " ": message.UnknownVersion, "v": message.UnknownVersion,
	} {
		if got := message.ParseVersion(text); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func BenchmarkEnvelopeRead(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		inHeaders.Read(whole)
	}
}
