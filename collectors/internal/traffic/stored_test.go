package traffic_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
	"dlqwatch/internal/testing/norace"
)

// A crash goes back to the last checkpoint that was written, and the same messages are read again.
func TestCrashesChangeNoFinding(t *testing.T) {
	norace.Defer(t)
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		steady, crashing := reading(newWatch()), reading(newWatch())
		stored, sequences := crashing.checkpoint(), map[int]int{}
		for poll := range 40 {
			batch := make([]string, random.IntN(200))
			for i := range batch {
				key := random.IntN(30)
				sequences[key] += random.IntN(3)
				batch[i] = fmt.Sprintf("id=%d op=%d key=%d seq=%d replay=%t",
					random.IntN(5000), random.IntN(5000), key, sequences[key]-random.IntN(3), random.IntN(10) == 0)
			}
			skipped, pause := uint64(random.IntN(20)/19), time.Duration(random.IntN(300))*time.Second
			read := func(r *reader) collectors.Traffic {
				r.Skip(r.now, skipped)
				for i, headers := range batch {
					r.observe(int32(i%2), newMessage(r.now, headers))
				}
				return r.traffic()
			}
			steady.pass(pause)
			crashing.pass(pause)
			for random.IntN(3) == 0 {
				read(crashing)
				crashing.restart(stored)
			}
			same(t, fmt.Sprintf("seed %d, poll %d", seed, poll), read(crashing), read(steady))
			stored = crashing.checkpoint()
		}
	}
}

func TestTheCheckpointIsBoundedAndKeepsThePromisedWindow(t *testing.T) {
	caps := limits.Default()
	caps.DuplicateIDs, caps.SequenceKeys = 2000, 500
	r := newReader(caps, newWatch())
	const messages = 30_000
	for i := range messages {
		r.pass(time.Second)
		r.publish(fmt.Sprintf("id=%d op=%d key=%d seq=%d", i, i, i%400, i/400))
	}
	stored, size := r.checkpoint(), 0
	for _, entry := range stored {
		size += len(entry)
	}
	if size > 120<<10 {
		t.Errorf("the checkpoint has %d bytes", size)
	}
	r.restart(stored)
	window := r.traffic().Windows[collectors.OperationCheck]
	if window < 1999*time.Second || window > 3000*time.Second {
		t.Errorf("the window is %v, want that of the stored operations", window)
	}
	oldest := messages - int(window.Seconds())
	r.publish(fmt.Sprintf("id=new op=%d", oldest), "id=other op=0", fmt.Sprintf("key=7 seq=%d", messages/400+1))
	same(t, "findings", r.findings(), findings{Operations: 1, Gaps: 1})
}

func TestAMessageChangesLittleOfTheCheckpointAndStoresNoKey(t *testing.T) {
	r := reading(newWatch())
	for i := range 20_000 {
		r.publish(fmt.Sprintf("id=event-%d op=charge-%d key=booking-%d seq=1", i, i, i))
	}
	before := r.checkpoint()
	r.pass(time.Minute)
	same(t, "an idle checkpoint", r.checkpoint(), before)

	r.publish("id=a op=b key=c seq=1")
	changed := 0
	for name, entry := range r.checkpoint() {
		if !bytes.Equal(entry, before[name]) {
			changed += len(entry)
		}
		for _, private := range []string{"event-", "charge-", "booking-"} {
			if bytes.Contains(entry, []byte(private)) {
				t.Errorf("%s holds %q", name, private)
			}
		}
	}
	if changed > 34<<10 {
		t.Errorf("one message changed entries of %d bytes", changed)
	}
}

func TestOnlyAnEditOfTheComparedFieldsNeedsARebuild(t *testing.T) {
	for name, c := range map[string]struct {
		edit     func(*collectors.StreamWatch)
		rebuilds bool
	}{
		"renamed":         {func(w *collectors.StreamWatch) { w.Family, w.Alias = "settlement", "charges" }, false},
		"another version": {func(w *collectors.StreamWatch) { w.Envelope.Version = message.Headers("schema") }, false},
		"another id":      {func(w *collectors.StreamWatch) { w.Envelope.ID = message.Headers("ce_id") }, true},
	} {
		t.Run(name, func(t *testing.T) {
			bystander := newWatch()
			bystander.Family, bystander.Envelope.Time = "bystander", nil
			r := reading(newWatch(), bystander)
			r.publish("id=a op=X")
			stored := r.checkpoint()
			c.edit(&r.plan.Streams[0])
			r.restart(stored)
			r.publish("id=b op=X")
			all, _ := r.Report(r.now)
			same(t, "behind", []bool{all[0].ChecksBehind, all[1].ChecksBehind}, []bool{c.rebuilds, false})
			same(t, "the edited family found it", all[0].Live.DuplicateOperations == 1, !c.rebuilds)
			same(t, "the other family's duplicates", all[1].Live.DuplicateOperations, 1)
		})
	}
}

func TestDamagedChecksAreRebuilt(t *testing.T) {
	r := reading(newWatch())
	r.publish("id=a op=X key=k seq=1", "id=b op=Y key=k seq=3")
	whole := r.checkpoint()
	for name, entry := range whole {
		if strings.Contains(name, "/") {
			stored := maps.Clone(whole)
			stored[name] = entry[:len(entry)-1]
			r.restart(stored)
			same(t, "rebuilding without the end of "+name, r.Rebuilding(), true)
		}
	}
}

func TestOnlyADowntimeMakesASignalOld(t *testing.T) {
	watch := newWatch()
	watch.Signals = []collectors.Match{{Signal: "cancellations", Field: typeIs("cancelled")}}
	r := reading(watch)
	for _, resuming := range []bool{true, false} {
		r.SetResuming(resuming)
		r.observe(0, newMessage(r.now.Add(-time.Hour), "type=cancelled"))
		r.observe(0, newMessage(r.now.Add(-time.Minute), "type=cancelled"))
		got := r.traffic()
		same(t, "events", got.Signals["cancellations"], 2)
		same(t, "old events", got.OldSignals["cancellations"], map[bool]uint64{true: 1}[resuming])
		same(t, "behind", got.ChecksBehind, resuming)
	}
}
