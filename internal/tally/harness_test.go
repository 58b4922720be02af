package tally_test

import (
	"fmt"
	"maps"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"dlqwatch/collectors"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
	"dlqwatch/internal/tally"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var start = time.Date(2027, 1, 31, 3, 0, 0, 0, time.UTC)

type events = collectors.DLQEvents

func typeIs(pattern string) message.Field {
	return message.Field{{Place: message.InHeader, Name: "type", Pattern: regexp.MustCompile(pattern)}}
}

// everything is an entry that claims all the letters.
func everything(family collectors.Family) collectors.DLQWatch {
	return collectors.DLQWatch{
		Target: collectors.Target{Store: "dlq"},
		Family: family,
		Envelope: message.Envelope{
			ID: message.Headers("id"), Key: message.Headers("key"), Type: message.Headers("type"),
			Replay: message.ReplayFields{Marker: message.Headers("replay")},
		},
		Failure: message.Failure{Text: message.Headers("error"), Origin: message.Headers("origin")},
	}
}

// own is an entry that claims the letters whose type starts with the family's name.
func own(family collectors.Family) collectors.DLQWatch {
	watch := everything(family)
	watch.Match = typeIs("^" + string(family))
	return watch
}

func resolvedBy(resolver string, watch collectors.DLQWatch) collectors.DLQWatch {
	watch.ResolvedBy = resolver
	return watch
}

func newMessage(stamp time.Time, headers ...string) *message.Message {
	m := &message.Message{Time: stamp}
	for i := 0; i < len(headers); i += 2 {
		m.Headers = append(m.Headers, message.Named{Name: headers[i], Value: []byte(headers[i+1])})
	}
	return m
}

func at(offset uint64) tally.Position { return tally.Position{Offset: offset} }

// process is a tally with its clock and its stored checkpoint.
type process struct {
	*tally.Tally
	plan     collectors.Plan
	store    tally.Store
	now      time.Time
	stored   collectors.Checkpoint
	problems []collectors.Problem // of the last poll
}

func newProcess(watches ...collectors.DLQWatch) *process {
	p := &process{
		plan: collectors.Plan{DLQs: watches, Limits: limits.Default(), Unassigned: true},
		store: tally.Store{
			Name: "dlq", Gone: tally.DealtWith,
			Word: func(p tally.Position) string { return fmt.Sprint("offset ", p.Offset) },
		},
		now:    start,
		stored: collectors.Checkpoint{},
	}
	p.restart()
	return p
}

func (p *process) restart() { p.Tally = tally.New(p.plan, p.store, p.stored, p.now) }

func (p *process) pass(d time.Duration) { p.now = p.now.Add(d) }

func (p *process) add(offset uint64, novelty tally.Novelty, stamp time.Time, headers ...string) {
	p.Add(p.now, tally.Letter{At: at(offset), Message: newMessage(stamp, headers...), Novelty: novelty})
}

func (p *process) arrive(offset uint64, headers ...string) {
	p.add(offset, tally.Fresh, p.now, headers...)
}

func (p *process) pollWith(status tally.Status) map[collectors.Family]collectors.DLQ {
	var dlqs []collectors.DLQ
	dlqs, p.problems = p.Report(p.now, status)
	p.stored = maps.Clone(p.stored)
	p.Save(p.stored)
	byFamily := map[collectors.Family]collectors.DLQ{}
	for _, dlq := range dlqs {
		byFamily[dlq.Family] = dlq
	}
	return byFamily
}

func (p *process) poll() map[collectors.Family]collectors.DLQ { return p.pollWith(tally.Status{}) }

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func expect(t *testing.T, got collectors.DLQ, pending int64, want events) {
	t.Helper()
	if got.Family == "" || got.Pending != pending || got.Events != want {
		t.Fatalf("family %q has %d pending and %+v, want %d and %+v", got.Family, got.Pending, got.Events, pending, want)
	}
}
