package recovery_test

import (
	"fmt"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/recovery"
)

func TestSuperseded(t *testing.T) {
	timeline(t, "by a later event of its key, and by no replay", func(w *world) {
		w.publish(live, "b.0")
		a, b := w.fail("a"), w.fail("b")
		w.wait(2 * time.Second)
		w.publish(live, "b")
		w.publish(live, "b.0")
		w.publish(live, "a.2")
		w.publish(live, "a", forgotten)
		w.wait(time.Second)
		w.wantCautions(a, recovery.Superseded)
		w.wantCautions(b)
	})
	timeline(t, "by one that was published before it failed, whatever its stamp", func(w *world) {
		w.publish(live, "a")
		w.publish(live, "a.2", stamped(time.Now().Add(-time.Hour)))
		w.wait(time.Minute)
		a := w.deadLetter("a")
		w.wait(time.Second)
		w.wantCautions(a, recovery.Superseded)
	})
	timeline(t, "as the letter was whose replay made it", func(w *world) {
		first := w.fail("a")
		w.publish(live, "a.2")
		w.wait(time.Second)
		w.stop()
		w.start()
		w.replay("a")
		second := w.deadLetter("a")
		w.wait(2 * time.Second)
		w.want(failedAgain, first)
		w.wantCautions(second, recovery.Superseded)
	})
	timeline(t, "during downtime", func(w *world) {
		a := w.fail("a")
		w.wait(time.Second)
		w.stop()
		w.publish(live, "a.2")
		w.wait(time.Hour)
		w.start()
		w.wait(time.Second)
		w.wantCautions(a, recovery.Superseded)
	})
}

func TestUnsupportedGoesByTheConsumerThatFailed(t *testing.T) {
	timeline(t, "until it takes the version", func(w *world) {
		inProjector, inMailer, inUnknown, unversioned := w.fail("a", in(projector)), w.fail("b", in(mailer)), w.fail("c"), w.fail("d")
		for id, record := range w.records {
			if id != unversioned {
				record.Version = "2"
				w.records[id] = record
			}
		}
		w.wait(time.Second)
		w.wantCautions(inProjector)
		w.wantCautions(inMailer, recovery.Unsupported)
		w.wantCautions(inUnknown, recovery.Unsupported)
		w.wantCautions(unversioned)
		w.edit("versions: [1]}", "versions: [1, 2]}")
		w.wait(time.Second)
		w.wantCautions(inMailer)
	})
}

func TestUnchecked(t *testing.T) {
	timeline(t, "for good, if messages were skipped after the failure", func(w *world) {
		before := w.fail("a")
		w.wait(time.Second)
		w.publish(live, "x")
		w.skip(live)
		w.wait(time.Second)
		after := w.fail("b")
		w.wait(10 * time.Minute)
		w.wantCautions(before, recovery.Unchecked)
		w.wantCautions(after)
	})
	timeline(t, "for good, if they were forgotten before the letter was read", func(w *world) {
		w.held[collectors.LetterLane] = true
		a := w.fail("a")
		for i := range 2000 {
			w.publish(live, fmt.Sprint(i))
		}
		w.wait(time.Second)
		clear(w.held)
		w.wait(time.Second)
		w.wantCautions(a, recovery.Unchecked)
	})
	timeline(t, "as the letter was whose replay made it", func(w *world) {
		w.fail("a")
		w.wait(time.Second)
		w.publish(live, "a.2")
		w.skip(live)
		w.wait(2 * time.Second)
		w.replay("a")
		second := w.deadLetter("a")
		w.wait(2 * time.Second)
		w.wantCautions(second, recovery.Unchecked)
	})
	timeline(t, "while the stream cannot be read", func(w *world) {
		a := w.fail("a")
		w.wait(time.Second)
		w.failing[collectors.TrafficLane] = true
		w.wait(time.Second)
		w.wantCautions(a, recovery.Unchecked)
		clear(w.failing)
		w.wait(time.Second)
		w.wantCautions(a)
	})
	timeline(t, "once the process has been down for minutes, until it has caught up", func(w *world) {
		a := w.fail("a")
		w.wait(10 * time.Minute)
		w.stop()
		w.wait(time.Minute)
		w.wantCautions(a)
		w.wait(2 * time.Minute)
		w.wantCautions(a, recovery.Unchecked)
		w.start()
		w.wait(time.Second)
		w.wantCautions(a)
	})
}
