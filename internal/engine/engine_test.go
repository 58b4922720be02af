package engine_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/alerts/notify"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/testing/servers"
)

const poll = 10 * time.Second

func TestALetterPagesUntilItIsDealtWith(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base))
		w.expect(time.Minute)
		w.deadLetter()
		w.expect(poll, "trigger "+growth)

		sent := w.deliveries()
		page := sent[len(sent)-1].Page
		equal(t, "severity", page.Severity, "critical")
		equal(t, "owner", page.Details.Owner, "booking-team")
		equal(t, "depth", page.Details.Depth, new(int64(1)))
		equal(t, "affected keys", page.Details.AffectedKeys, new(1))
		equal(t, "keys", page.Details.BusinessKeys, []string{"BK-1042"})
		var links []string
		for _, link := range page.Links {
			address, _, _ := strings.Cut(link.Href, "?")
			links = append(links, address)
		}
		equal(t, "links", links, []string{
			"https://dlqwatch.example.com/runbooks#dlq-growth", "https://grafana.example.com/d/dlqwatch-family", "https://dlqwatch.example.com/", "https://dlqwatch.example.com/silences",
		})

		w.expect(30 * time.Minute)
		equal(t, "delivery", w.family().Incidents[0].Delivery, "delivered")
		w.redrive()
		w.expect(time.Minute - time.Second)
		w.expect(poll+2*time.Second, "resolve "+growth)
		equal(t, "incidents", len(w.family().Incidents), 0)
	})
}

func TestACrashWhileSendingLosesNoPage(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base))
		w.pass(time.Second / 2)
		var crashed string
		w.change(func() {
			w.answer = func(ctx context.Context) notify.Result {
				crashed = w.copyOfState()
				<-ctx.Done()
				return notify.Failed
			}
		})
		w.deadLetter()
		w.expect(poll)
		w.stop()

		// With the broker gone, only the outbox can know.
		w.folder, w.answer, w.down = crashed, nil, true
		w.start(load(base))
		w.expect(0, "trigger "+growth)
	})
}

func TestALetterDuringDowntimePagesOnReturn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base))
		w.pass(2 * time.Second)
		crashed := w.copyOfState()
		w.stop()
		w.deadLetter()
		w.expect(30 * time.Minute)
		w.folder = crashed
		w.start(load(base))
		w.expect(0, "trigger "+growth)
	})
}

func TestARestartNeitherRepeatsNorForgetsAnIncident(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base))
		w.deadLetter()
		w.expect(poll, "trigger "+growth)
		w.start(load(base))
		w.expect(20 * time.Minute)
		w.redrive()
		w.expect(2*time.Minute, "resolve "+growth)
	})
}

func TestAnUnreadableSourceResolvesNothing(t *testing.T) {
	for name, fault := range map[string]func(*world) *bool{
		"down":   func(w *world) *bool { return &w.down },
		"frozen": func(w *world) *bool { return &w.frozen },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.start(load(base))
				w.deadLetter()
				w.expect(poll, "trigger "+growth)
				w.change(func() { *fault(w), w.pending = true, 0 })
				w.expect(2 * poll)
				equal(t, "up", w.engine.Current().Sources[0].Up, false)
				w.expect(19*time.Minute, slices.Repeat([]string{"trigger " + sourceDown}, 9)...) // every two minutes
				equal(t, "depth", w.family().Totals.DeadLetters, nil)
				equal(t, "unknown", w.rule("dlq-growth").Unknown, true)

				w.change(func() { *fault(w), w.pending = false, 1 })
				w.expect(2*time.Minute, "resolve "+sourceDown)
			})
		})
	}
}

func TestLagGetsGraceAfterAnOutage(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base))
		w.change(func() { w.down = true })
		w.expect(90 * time.Second)
		w.change(func() { w.down, w.consumer.Lag, w.consumer.Age = false, 500, new(10*time.Minute) })
		w.expect(5*time.Minute - time.Second)
		equal(t, "held back", w.rule("lag-age").Firing && w.rule("lag-age").Suppressed, true)
		w.expect(2*poll, "trigger dlqwatch/default/booking-transitions/lag-age")
	})
}

func TestASilenceAnnouncesARewind(t *testing.T) {
	inWorld(t, func(w *world) {
		until := time.Now().Add(20 * time.Minute).UTC().Format(time.RFC3339)
		w.start(load(base + `silences: [{family: booking-transitions, rules: [lag-age], until: "` + until + `", by: booking-team, reason: rebuild}]`))
		w.change(func() { w.consumer.Rewound = true })
		w.expect(30 * time.Minute)
		equal(t, "actor", w.family().Trail[0].Actor, "booking-team")
		w.change(func() { w.consumer.Rewound = true })
		w.expect(poll, "trigger dlqwatch/default/booking-transitions/replay-untraced")
	})
}

func TestWhatADryRunOnlyLoggedIsSentLater(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base), func(o *engine.Options) { o.DryRun, o.Sender = true, alerts.DryRun{Log: o.Log} })
		w.deadLetter()
		w.expect(20 * time.Minute)
		w.start(load(base))
		w.expect(0, "trigger "+growth)
	})
}

func TestStoppingTakesUnderFiveSecondsWhateverHangs(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base))
		never := make(chan struct{})
		defer close(never)
		w.change(func() { w.answer = func(context.Context) notify.Result { <-never; return notify.Failed } })
		w.deadLetter()
		w.pass(poll)
		w.change(func() { w.frozen = true })
		w.pass(poll)
		began := time.Now()
		w.stop()
		if took := time.Since(began); took > 3*time.Second {
			t.Errorf("stopping took %v, which leaves the last commit under 2s", took)
		}
	})
}

func TestAnIdleEngineWritesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base))
		read := func() string {
			data, err := os.ReadFile(filepath.Join(w.folder, "ledger.db-wal"))
			servers.Check(t, err)
			return string(data)
		}
		w.pass(61 * time.Minute) // past the longest window
		before := read()
		w.pass(10 * time.Minute)
		equal(t, "the file is unchanged", read() == before, true)
	})
}

func TestTheAuditIsRepeatedSlowly(t *testing.T) {
	inWorld(t, func(w *world) {
		replicas := snapshot.Finding{Family: booking, Check: "replicas", Result: snapshot.Fail}
		unclaimed := snapshot.Finding{Family: booking, Check: "unassigned", Result: snapshot.Pass}
		w.start(load(base), func(o *engine.Options) {
			o.Audit = &engine.Audit{
				Settings: func(context.Context, *config.Config, *slog.Logger) []snapshot.Finding {
					w.change(func() { w.audits++ })
					return []snapshot.Finding{replicas}
				},
				Letters: func(*config.Config, *snapshot.Snapshot) []snapshot.Finding { return []snapshot.Finding{unclaimed} },
			}
		})
		audits := func(after time.Duration, want int) {
			t.Helper()
			w.pass(after)
			w.change(func() { equal(t, "audits", w.audits, want) })
		}
		audits(14*time.Minute, 1)
		equal(t, "findings", w.family().Findings, []snapshot.Finding{replicas, unclaimed})
		audits(2*time.Minute, 2)
		servers.Check(t, w.reload(load(base)))
		audits(time.Second, 3)
		w.change(func() { w.down = true })
		audits(poll, 3)
		w.change(func() { w.down = false })
		audits(time.Minute, 4)
	})
}
