package engine_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/store"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/timeline"
)

// expectTimeline checks the entries of one kind in the state folder, with their times in whole minutes of the test's clock.
func (w *world) expectTimeline(kind timeline.Kind, want ...string) {
	w.Helper()
	recorded, err := store.OpenHistory(w.folder)
	servers.Check(w, err)
	entries, err := recorded.Timeline(w.Context(), store.TimelineSearch{Kinds: []timeline.Kind{kind}}, time.Now())
	servers.Check(w, err)
	minute := func(t time.Time) string {
		if t.IsZero() {
			return "?"
		}
		return fmt.Sprint(int(t.Sub(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).Round(time.Minute).Minutes()))
	}
	var got []string
	for _, e := range entries {
		var about string
		switch kind {
		case timeline.Incidents:
			about = fmt.Sprint(e.Incident.Rule, " ", e.Incident.Outcome, " ", e.Incident.Receivers, " delivered ", minute(e.Incident.Delivered))
		case timeline.Replays:
			about = fmt.Sprint(e.Replay.Via, " ", e.Replay.Messages, " ", e.Replay.By, " ", e.Replay.Why)
		case timeline.Silences:
			about = e.Silence.By + " " + e.Silence.Why + " " + e.Silence.Rules
		case timeline.Watches:
			about = strings.Join(e.Watch.Unreadable, ", ") + " " + string(e.Watch.Then)
		}
		if e.Family != "unassigned" {
			got = append(got, strings.Join(strings.Fields(fmt.Sprintf("%s %s-%s %s", e.Family, minute(e.From), minute(e.To), about)), " "))
		}
	}
	equal(w.T, "the timeline", got, want)
}

func TestTheTimelineHasEachIncidentAcrossARestartAndARename(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(edited())
		w.fail("BK-1")
		w.pass(5 * time.Minute)
		w.expectTimeline(timeline.Incidents, "orders 0-? dlq-growth open [oncall] delivered 0")
		w.start(edited())
		w.pass(5 * time.Minute)
		w.start(edited("orders:", "sales:"))
		w.pass(10 * time.Minute)
		w.handleAll()
		w.pass(10 * time.Minute)
		w.stop()
		w.expectTimeline(timeline.Incidents,
			"orders 0-10 dlq-growth family_removed [oncall] delivered 0", "sales 10-21 dlq-growth resolved [oncall] delivered 10")
		w.expectTimeline(timeline.Replays, "sales 20-20 dlq 1")
		w.expectTimeline(timeline.Watches, "orders 0-5 stopped", "orders 5-10 stopped", "sales 10-30 stopped", "orders 10-10 not_configured")
	})
}

func TestTheTimelineSaysWhenAPageArrivedLate(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.answer = func(context.Context) notify.Result { return notify.Failed }
		w.start(edited())
		w.fail("BK-1")
		w.pass(time.Minute)
		w.handleAll()
		w.pass(19*time.Minute - 20*time.Second)
		w.expectTimeline(timeline.Incidents, "orders 0-? dlq-growth open [oncall] delivered ?")
		w.change(func() { w.answer = nil })
		w.pass(time.Minute)
		w.expectTimeline(timeline.Incidents, "orders 0-20 dlq-growth resolved [oncall] delivered 20")
	})
}

func TestTheTimelineHasTheFiringOfARuleWithoutAReceiver(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(edited("    receiver: oncall\n", "", "receivers:\n  oncall: {pagerduty: {routing_key: 0123456789abcdef0123456789abcdef}}\n", ""))
		w.fail("BK-1")
		w.pass(20 * time.Minute)
		w.handleAll()
		w.pass(10 * time.Minute)
		w.expectTimeline(timeline.Incidents, "orders 0-21 dlq-growth resolved [] delivered ?")
	})
}

func TestTheTimelineNamesOutagesAndAKill(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(edited())
		for _, change := range []func(){
			func() { w.setDown(true) }, func() { w.setDown(false) },
			func() { w.bus.SetUnreadable("dlt", true) }, func() { w.bus.SetUnreadable("dlt", false) }, func() {},
		} {
			w.pass(2 * time.Minute)
			change()
		}
		killed := w.copyOfState()
		w.stop()
		w.folder = killed
		w.pass(5 * time.Minute)
		before := []string{"orders 0-2", "orders 2-4 source main", "orders 4-6", "orders 6-8 dlq/dlt on main", "orders 8-10 killed"}
		w.expectTimeline(timeline.Watches, before...)
		w.start(edited())
		w.pass(time.Minute)
		w.expectTimeline(timeline.Watches, append(before, "orders 15-16")...)
	})
}

func TestTheTimelineNamesAPause(t *testing.T) {
	inWorld(t, func(w *world) {
		m := &machine{origin: time.Now()}
		w.start(load(base), func(o *engine.Options) { o.Clock = m.read })
		w.pass(time.Minute)
		m.stopFor(w, 10*time.Minute, 0, 0, func() {})
		w.pass(time.Minute)
		w.expectTimeline(timeline.Watches, booking+" 0-1 paused", booking+" 11-12")
	})
}

func TestTheTimelineHasASilenceWithTheRewindThatItAnnounced(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base + "silences: [{family: booking-transitions, from: 2000-01-01T00:02:00Z, until: 2000-01-01T00:06:00Z, by: platform, reason: rebuild}]"))
		w.pass(3 * time.Minute)
		w.change(func() { w.consumer.Rewound = true })
		w.pass(time.Minute)
		w.expectTimeline(timeline.Silences, booking+" 2-? platform rebuild")
		w.stop()
		w.pass(20 * time.Minute)
		w.expectTimeline(timeline.Silences, booking+" 2-6 platform rebuild")
		w.start(load(base))
		w.pass(time.Minute)
		w.expectTimeline(timeline.Silences, booking+" 2-6 platform rebuild")
		w.expectTimeline(timeline.Replays, booking+" 3-3 rewind 0 platform rebuild")
	})
}

func TestTheTimelineTakesOverFromFormat1AndIsKeptAsLongAsLetters(t *testing.T) {
	inWorld(t, func(w *world) {
		servers.Check(t, os.CopyFS(w.folder, os.DirFS("testdata/format-1")))
		w.pass(5 * time.Minute)
		w.written, w.pending = 1, 1
		for range 2 {
			w.start(load(base + "history: {retention: 30m}"))
			w.pass(time.Minute)
		}
		w.expectTimeline(timeline.Replays, booking+" 0-0 rewind 0")
		stillOpen := booking + " 0-? dlq-growth open [oncall] delivered 0"
		w.pass(22 * time.Minute)
		w.expectTimeline(timeline.Replays, booking+" 0-0 rewind 0")
		w.expectTimeline(timeline.Incidents, stillOpen, booking+" 0-16 replay-untraced resolved [oncall] delivered 5")
		w.pass(20 * time.Minute)
		w.expectTimeline(timeline.Replays)
		w.expectTimeline(timeline.Incidents, stillOpen)
	})
}
