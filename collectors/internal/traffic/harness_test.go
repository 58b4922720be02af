package traffic_test

import (
	"maps"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/traffic"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var start = time.Date(2027, 1, 31, 3, 0, 0, 0, time.UTC)

func newWatch(consumers ...collectors.ConsumerWatch) collectors.StreamWatch {
	header := message.Headers
	return collectors.StreamWatch{
		Target: collectors.Target{Store: "events"}, Family: "booking", Consumers: consumers,
		Envelope: &message.Envelope{
			ID: header("id"), Operation: header("op"), Key: header("key"), Sequence: header("seq"), Time: header("time"),
			Type: header("type"), Producer: header("from"), Version: header("v"),
			Replay: message.ReplayFields{Marker: header("replay"), Actor: header("by"), Reason: header("why")},
		},
	}
}

func supports(name string, versions ...message.Version) collectors.ConsumerWatch {
	return collectors.ConsumerWatch{Name: name, Versions: versions}
}

func typeIs(pattern string) message.Field {
	return message.Field{{Place: message.InHeader, Name: "type", Pattern: regexp.MustCompile(pattern)}}
}

// newMessage takes headers as "id=a seq=1". The one named subject is the message's subject.
func newMessage(stamp time.Time, headers string) *message.Message {
	m := &message.Message{Time: stamp}
	for header := range strings.FieldsSeq(headers) {
		name, value, _ := strings.Cut(header, "=")
		m.Headers = append(m.Headers, message.Named{Name: name, Value: []byte(value)})
		if name == "subject" {
			m.Subject = value
		}
	}
	return m
}

// reader is a stream with its clock and its offsets.
type reader struct {
	*traffic.Stream
	now  time.Time
	next map[int32]uint64
	plan collectors.Plan
}

func newReader(caps limits.Limits, watches ...collectors.StreamWatch) *reader {
	r := &reader{now: start, plan: collectors.Plan{Streams: watches, Limits: caps}}
	r.restart(nil)
	return r
}

func (r *reader) position() traffic.Position {
	return traffic.Position{Partitions: len(r.next), Next: maps.Clone(r.next)}
}

// checkpoint drops the counts that have not been reported.
func (r *reader) checkpoint() collectors.Checkpoint {
	stored := collectors.Checkpoint{}
	r.Report(r.now)
	r.Save(stored, r.position())
	return stored
}

// restart keeps only a checkpoint, and begins the first poll. Without a checkpoint the stream is empty.
func (r *reader) restart(from collectors.Checkpoint) {
	r.Stream, r.next = traffic.New(r.plan, "events", from, r.now), map[int32]uint64{0: 0}
	if at, stored := traffic.StoredPosition(from, "events"); stored {
		r.next = at.Next
	}
	if r.Stream != nil {
		r.BeginPoll(r.now, r.position())
	}
}

func reading(watches ...collectors.StreamWatch) *reader {
	return newReader(limits.Default(), watches...)
}

func (r *reader) pass(d time.Duration) { r.now = r.now.Add(d) }

func (r *reader) observe(partition int32, m *message.Message) {
	offset := r.next[partition]
	r.Observe(r.now, partition, offset, m)
	r.Cover(traffic.Range{Partition: partition, From: offset, To: offset + 1})
	r.next[partition]++
}

func (r *reader) publish(messages ...string) {
	for _, headers := range messages {
		r.observe(0, newMessage(r.now, headers))
	}
}

func (r *reader) traffic() collectors.Traffic {
	all, _ := r.Report(r.now)
	return all[0]
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) {
		return // cmp would take a long time over bytes, which it compares one by one.
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// findings is what the checks say of one kind of traffic.
type findings struct {
	Events, Operations, Late uint64
	Gaps                     int64
}

func findingsOf(counts collectors.TrafficCounts, gaps int64) findings {
	return findings{counts.DuplicateEvents, counts.DuplicateOperations, counts.Late, gaps}
}

func (r *reader) findings() findings {
	got := r.traffic()
	return findingsOf(got.Live, got.OpenGaps)
}
