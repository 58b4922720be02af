package ledger_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
	"dlqwatch/internal/message/payload"
)

// switchedRegistry has one schema, and answers only while it is up.
type switchedRegistry struct {
	schema payload.Schema
	up     bool
}

func (*switchedRegistry) Version(message.SchemaRef) ([]byte, error) { return nil, nil }

func (r *switchedRegistry) Schema(message.SchemaRef) (payload.Schema, error) {
	if !r.up {
		return nil, message.ErrUnavailable
	}
	return r.schema, nil
}

// avroLog is a log whose letters have their topic and key in an Avro value.
type avroLog struct {
	collectors.LogBook
	registry *switchedRegistry
}

func (a avroLog) Add(l collectors.SeenLetter) {
	l.Message.Schemas, l.Message.Value = a.registry, []byte{0, 0, 0, 0, 1}
	for _, header := range []string{"topic", "key"} {
		text, _ := message.Headers(header).Read(l.Message)
		l.Message.Value = append(append(l.Message.Value, byte(2*len(text))), text...)
	}
	a.LogBook.Add(l)
}

// avroWorld starts with its registry down.
type avroWorld struct {
	*world
	registry *switchedRegistry
}

func newAvroWorld(t *testing.T, entries ...collectors.DLQWatch) avroWorld {
	schema, err := payload.AvroFile([]byte(`{"type":"record","name":"R","fields":[{"name":"kind","type":"string"},{"name":"ref","type":"string"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	return avroWorld{newWorld(t, entries...), &switchedRegistry{schema: schema}}
}

// poll collects for long enough that provisional letters are read again.
func (w avroWorld) poll() {
	if w.book == nil {
		w.open()
		w.book = avroLog{w.book.(collectors.LogBook), w.registry}
	}
	for range 2 {
		w.now = w.now.Add(time.Minute)
		w.catchUp()
	}
}

func matchingPayload(family collectors.Family, kinds string) collectors.DLQWatch {
	w := entry(family, "", "redrive")
	w.Match = message.Field{{Place: message.InJSON, Name: "kind", Pattern: regexp.MustCompile(kinds)}}
	w.Envelope.Key = message.Field{{Place: message.InJSON, Name: "ref"}}
	return w
}

func TestALetterReachesItsFamilyWhenTheRegistryIsBack(t *testing.T) {
	for _, c := range []struct{ unassigned, restart bool }{{true, false}, {true, true}, {false, false}, {false, true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			w := newAvroWorld(t, matchingPayload("booking", "a"), matchingPayload("payment", "b"))
			w.plan.Unassigned = c.unassigned
			w.poll()
			w.write("a", 2)
			w.write("b", 1)
			w.poll()
			equal(t, "placed without the registry", w.pending("booking")+w.pending("payment"), 0)
			if c.unassigned {
				equal(t, "unassigned arrivals", w.eventsOf(collectors.Unassigned).Arrived, 3)
			}
			if w.now = w.now.Add(time.Hour); c.restart {
				w.restart()
			}
			w.poll()

			w.registry.up = true
			w.poll()
			equal(t, "bookings", w.recorded("booking", ""), []string{"a-0", "a-1"})
			equal(t, "payments", w.recorded("payment", ""), []string{"b-2"})
			equal(t, "arrivals of bookings", w.eventsOf("booking").Arrived, 2)
			equal(t, "arrivals of payments", w.eventsOf("payment").Arrived, 1)
			equal(t, "still unassigned", w.pending(collectors.Unassigned), 0)
			equal(t, "unassigned letters that count as handled", w.eventsOf(collectors.Unassigned).DealtWith, 0)
			equal(t, "records", len(w.records), 3)
			reads := w.reads
			w.poll()
			equal(t, "further reads", w.reads-reads, 0)
		})
	}
}

func TestNoFieldIsMissingWhileTheRegistryIsDown(t *testing.T) {
	for path, c := range map[string]struct {
		keys     []string
		problems []collectors.ProblemKind
	}{
		"ref":      {keys: []string{"a-0", "a-1", "a-2"}},
		"misspelt": {[]string{"", "", ""}, []collectors.ProblemKind{collectors.FieldMissing}},
	} {
		watch := entry("booking", "a", "redrive")
		watch.Envelope.Key = message.Field{{Place: message.InJSON, Name: path}}
		w := newAvroWorld(t, watch)
		w.poll()
		w.write("a", 3)
		w.poll()
		equal(t, "arrivals without the registry", w.eventsOf("booking").Arrived, 3)
		equal(t, "keys without it", w.recorded("booking", ""), []string{"", "", ""})
		equal(t, "problems without it", w.problems(), nil)

		w.registry.up = true
		w.poll()
		equal(t, "arrivals with it", w.eventsOf("booking").Arrived, 3)
		equal(t, "keys with it", w.recorded("booking", ""), c.keys)
		equal(t, "problems with it", w.problems(), c.problems)
	}
}

func TestAnImpliedFieldIsNeverMissing(t *testing.T) {
	watch := entry("booking", "a", "redrive")
	watch.Envelope = message.Envelope{Key: message.Headers("ce_subject"), ID: message.Headers("ce_id"), KeyImplied: true, IDImplied: true}
	w := newWorld(t, watch)
	w.write("a", 3)
	w.catchUp()
	equal(t, "pending", w.pending("booking"), 3)
	equal(t, "problems", w.problems(), nil)
}
