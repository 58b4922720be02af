package engine_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/store"
	"dlqwatch/internal/testing/servers"
)

const settlement = `
  settlement-reconciliation:
    dlqs: [{source: main, topic: settlement-dlt}]
`

func TestAReloadKeepsCountersPositionsAndIncidents(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base))
		w.deadLetter()
		w.expect(poll, "trigger "+growth)

		servers.Check(t, w.reload(load(strings.Replace(base, "booking-team", "another-team", 1))))
		equal(t, "sources opened", w.opens, 1)
		equal(t, "owner", w.family().Owner, "another-team")

		w.deadLetter()
		servers.Check(t, w.reload(load("poll_interval: 5s"+base)))
		equal(t, "sources opened", w.opens, 2)
		equal(t, "arrivals", w.family().DLQs[0].Arrivals, 2)
		w.expect(10 * time.Minute)
		w.redrive()
		w.expect(2*time.Minute, "resolve "+growth)
	})
}

func TestAFailedReloadLeavesTheOldConfigurationRunning(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base))
		w.change(func() { w.openErr = errors.New("no such certificate") })
		for text, cause := range map[string]string{"families: [": "line 1", "poll_interval: 5s" + base: "source main: no such certificate"} {
			if err := w.reload(load(text)); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("the reload gave %v, want %q in it", err, cause)
			}
			equal(t, "gauge", w.engine.Current().ReloadSuccessful, false)
		}
		w.deadLetter()
		w.expect(poll, "trigger "+growth)
		servers.Check(t, w.reload(load(base)))
		equal(t, "gauge", w.engine.Current().ReloadSuccessful, true)
	})
}

func TestAFamilyIsResolvedWhenRemovedButNotWhenMoved(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base + settlement))
		w.deadLetter()
		w.expect(poll, "trigger "+growth)

		w.start(load(base+settlement, "settlement-reconciliation"))
		w.expect(20 * time.Minute)
		// The process that had it meanwhile may have resolved it.
		w.start(load(base + settlement))
		w.expect(20*time.Minute, "trigger "+growth)
		equal(t, "firing", w.rule("dlq-growth").Firing, true)

		withoutBooking, _, _ := strings.Cut(base, "  booking-transitions")
		servers.Check(t, w.reload(load(strings.ReplaceAll(withoutBooking+settlement, "main", "renamed"))))
		w.expect(time.Second, "resolve "+growth)
		w.stop()
		stored, err := store.Open(w.folder, slog.New(slog.DiscardHandler))
		servers.Check(t, err)
		defer stored.Close()
		for _, section := range stored.Sections() {
			for key := range stored.Entries(section) {
				if name := string(section) + " " + key; strings.Contains(name, booking) || strings.Contains(name, "main") {
					t.Errorf("%s is still stored", name)
				}
			}
		}
	})
}

func TestAnOpenIncidentFollowsARotatedKeyFile(t *testing.T) {
	inWorld(t, func(w *world) {
		file := filepath.Join(t.TempDir(), "key")
		write := func(key string) { servers.Check(t, os.WriteFile(file, []byte(key+"\n"), 0o600)) }
		first, second := strings.Repeat("a", 32), strings.Repeat("b", 32)
		write(first)
		w.start(load(strings.Replace(base, "routing_key: 0123456789abcdef0123456789abcdef", "routing_key_file: "+file, 1)))
		write("")
		w.deadLetter()
		w.expect(poll, "trigger "+growth)

		write(second)
		w.pass(poll)
		got := map[string]notify.Secret{}
		w.change(func() {
			for _, event := range w.accepted[w.told:] {
				got[event.Action()] = event.Route.Key
			}
		})
		equal(t, "routing keys", got, map[string]notify.Secret{"resolve": notify.Secret(first), "trigger": notify.Secret(second)})
	})
}
