package discover

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"dlqwatch/collectors/jetstream"
	"dlqwatch/collectors/kafka"
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
)

func parsed(t *testing.T, text string) *config.Config {
	t.Helper()
	loaded, err := config.Parse("dlqwatch.yml", []byte(text), sources.Kinds())
	servers.Check(t, err)
	return loaded
}

func holding(value string) *message.Message { return &message.Message{Value: []byte(value)} }

func TestTheKeyIsFoundWhereverALetterKeepsIt(t *testing.T) {
	const event = `{"invoice_id":"IN-7731"}`
	encoded := base64.StdEncoding.EncodeToString([]byte(event))
	for name, m := range map[string]*message.Message{
		"in a string":           holding(fmt.Sprintf(`{"error":"TimeoutError: x","rawMessage":%q}`, event)),
		"in base64":             holding(fmt.Sprintf(`{"Failure":{"Type":"Timeout"},"BodyBase64":%q}`, encoded)),
		"all in base64":         holding(`"` + encoded + `"`),
		"a change":              holding(`{"schema":{"invoice_id":"x"},"payload":{"op":"u","before":{"invoice_id":"IN-1"},"after":` + event + `}}`),
		"a deletion":            holding(`{"op":"d","source":{"order_id":5},"before":` + event + `,"after":null}`),
		"a changed row's id":    holding(`{"op":"c","source":{"txId":5},"after":{"id":"IN-7731"}}`),
		"in a list":             holding(`{"job_id":"j","arguments":[` + event + `]}`),
		"in the thing":          holding(`{"customer":{"id":"C-1"},"invoice":{"id":"IN-7731"}}`),
		"another word":          holding(`{"user_id":4,"invoiceNumber":"IN-7731"}`),
		"another thing":         holding(`{"trace_id":"t","user_id":4,"shipment_id":"IN-7731"}`),
		"in a header":           withHeaders("x-invoice-id", "IN-7731"),
		"a key with a schema":   {Key: []byte("\x00\x00\x00\x00\x41\x0eIN-7731")},
		"a key in a wrapper":    {Key: []byte(`{"schema":{"type":"struct"},"payload":{"id":"IN-7731"}}`)},
		"a key of JSON":         {Key: []byte(`{"region":"eu","invoice_id":"IN-7731"}`)},
		"beside an opaque key":  {Key: []byte("\xff\xfe\x01"), Value: []byte(`{"shipment_id":"IN-7731"}`)},
		"under a key of a name": holding(`{"IN-1":{"invoice_id":"IN-1"},"data":` + event + `}`),
	} {
		text := propose(t, kafka.Kind, "invoices-dlq", map[string]*message.Message{"invoices-dlq": m})
		if got := parsed(t, text).Family("invoices").DLQs[0].Envelope.Read(m).Key; string(got) != "IN-7731" || strings.Contains(text, "IN-") {
			t.Errorf("%s: the key is %q in\n%s", name, got, text)
		}
	}
}

func TestOneEnvelopeReadsBothTheEventsAndTheirWrappers(t *testing.T) {
	live := holding(`{"booking_id":"BK-7731"}`)
	letter := holding(`{"originTopic":"bookings","error":"TimeoutError: no answer","rawMessage":"{\"booking_id\":\"BK-7731\"}"}`)
	text := propose(t, kafka.Kind, "bookings oops-rejected", map[string]*message.Message{"bookings": live, "oops-rejected": letter})
	f := parsed(t, text).Family("bookings")
	got := fmt.Sprintf("%s %s %s", f.Streams[0].Envelope.Read(live).Key, f.DLQs[0].Envelope.Read(letter).Key, f.DLQs[0].Failure.Reason(letter))
	if got != "BK-7731 BK-7731 TimeoutError" {
		t.Errorf("got %s from\n%s", got, text)
	}
}

func TestNothingUnfitIsProposed(t *testing.T) {
	for name, m := range map[string]*message.Message{
		"a name before a colon": holding(`{"error":"Ana: no room","payload":{}}`),
		"a sentence as a type":  holding(`{"type":"a room for Ana"}`),
		"the type of a part":    holding(`{"customer":{"type":"gold"}}`),
		"an opaque key":         {Key: []byte("\xff\xfe\x01\x02\x03")},
	} {
		text := propose(t, kafka.Kind, "a-dlq", map[string]*message.Message{"a-dlq": m})
		dlq := parsed(t, text).Family("a").DLQs[0]
		if fields := dlq.Envelope.Read(m); len(fields.Type)+len(fields.Key) > 0 || dlq.Failure.Reason(m) != message.Other {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestRetryStoresAreWatchedWithTheirDelays(t *testing.T) {
	for topic, delay := range map[string]string{
		"a-retry-30000-3": "30s", "a-retry-3-30000": "30s", "a.10min.retry": "10m0s", "retry-a-2h": "2h0m0s",
		"a.billing.retries.30-seconds": "30s", "a-retry5m": "5m0s", "a-retry-2": "0s", "a-error-retry": "0s",
	} {
		if got, want := outline(t, propose(t, kafka.Kind, "a a-dlt "+topic, nil)), "a: a "+topic+" after "+delay+" -> a-dlt"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got, want := outline(t, propose(t, jetstream.Kind, "A=a.><c A_RETRY_5M=r.><c", nil)), "a: A A_RETRY_5M after 5m0s ->"; got != want {
		t.Errorf("without a DLQ, got %q, want %q", got, want)
	}
}

func TestAConsumerThatOnlyLooksIsNoResolver(t *testing.T) {
	if got, want := outline(t, propose(t, kafka.Kind, "a-dlq<redrive-monitor replay-dlq<replay-dlq-reader", nil)), "a: -> a-dlq; replay: -> replay-dlq"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAProposalForThirtyTopicsIsShortAndGetsOneWarning(t *testing.T) {
	var topics strings.Builder
	messages := map[string]*message.Message{}
	for name := range strings.FieldsSeq("booking payment quote offer catalog usage invoice email search review refund loyalty") {
		fmt.Fprintf(&topics, "%[1]s<%[1]s-service %[1]s-dlt ", name)
		m := withHeaders("kafka_dlt-original-topic", name)
		m.Value = fmt.Appendf(nil, `{"%s_id":"X-1","event_id":"e","event_type":"made"}`, name)
		messages[name+"-dlt"] = m
	}
	text := propose(t, kafka.Kind, topics.String()+"booking-retry-0 booking-retry-1 quote-retry-5000 payment.failed audit clicks", messages)
	warnings := parsed(t, text).Warnings
	if closed := strings.Count(text, "closed_by: [hand]}"); closed != 12 {
		t.Errorf("%d of the 12 DLQs without a redrive group are closed by hand:\n%s", closed, text)
	}
	// The warning is that the routing key is a placeholder.
	if lines := strings.Count(text, "\n"); lines > 110 || len(warnings) != 1 || !strings.Contains(text, "in spite of their names: payment.failed") {
		t.Errorf("%d lines and the warnings %v:\n%s", lines, warnings, text)
	}
}
