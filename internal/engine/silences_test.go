package engine_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/testing/memsource"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/rules"
)

// silence sets one for an hour.
func (w *world) silence(s decision.Silence) decision.ID {
	w.Helper()
	s.Until = time.Now().Add(time.Hour)
	entry := decision.Entry{ID: decision.NewID(), By: "oncall", Why: "rebuild", Silence: &s}
	servers.Check(w, w.engine.Decide(w.Context(), entry))
	return entry.ID
}

func TestASilenceThatWasSetOutlastsACrashAndAReloadUntilItIsLifted(t *testing.T) {
	for name, scope := range map[string]decision.Silence{
		"all": {}, "a source": {Source: "main"}, "a rule": {Families: []collectors.Family{"orders"}, Rules: []rules.Name{"dlq-growth"}},
	} {
		t.Run(name, func(t *testing.T) {
			inLedgerWorld(t, func(w ledgerWorld) {
				w.start(edited())
				id := w.silence(scope)
				w.folder = w.copyOfState()
				w.start(edited())
				servers.Check(w, w.reload(edited()))
				w.bus.Write("dlt", memsource.Letter{Key: "BK-1"})
				w.expect(20 * time.Second)
				equal(w.T, "shown", w.engine.Current().Silences[0].ID, string(id))

				servers.Check(w, w.engine.Decide(w.Context(), decision.Entry{ID: decision.NewID(), By: "oncall", Lift: id}))
				w.expect(time.Second, "trigger "+ordersGrowth)
				w.start(edited())
				equal(w.T, "silences after the lift and a restart", len(w.engine.Current().Silences), 0)
			})
		})
	}
}

func TestALiftThatComesBeforeItsSilenceEndsIt(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(edited())
		servers.Check(w, w.engine.Record(w.Context(), decision.Entry{ID: "LIFT", Lift: "SILENCE"}))
		servers.Check(w, w.engine.Record(w.Context(), decision.Entry{ID: "SILENCE", Silence: &decision.Silence{Until: time.Now().Add(time.Hour)}}))
		w.silence(decision.Silence{Source: "another"})
		w.bus.Write("dlt", memsource.Letter{Key: "BK-1"})
		w.expect(20*time.Second, "trigger "+ordersGrowth)
	})
}

func TestASilenceThatWasSetAnnouncesARewind(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(load(base))
		w.silence(decision.Silence{Source: "main", Rules: []rules.Name{"lag-age"}})
		w.change(func() { w.consumer.Rewound = true })
		w.expect(20 * time.Second)
		trail := w.family().Trail
		equal(w.T, "who and why", []string{trail[0].Actor, trail[0].Reason}, []string{"oncall", "rebuild"})
	})
}

func TestTheLogWarnsWhenASilencedNameIsRenamed(t *testing.T) {
	for name, c := range map[string]struct {
		scope       decision.Silence
		renamed     string
		wantWarning bool
	}{
		"its family":    {decision.Silence{Families: []collectors.Family{"orders"}}, "orders", true},
		"its source":    {decision.Silence{Source: "main"}, "main", true},
		"anything else": {decision.Silence{Source: "main"}, "orders", false},
	} {
		t.Run(name, func(t *testing.T) {
			inLedgerWorld(t, func(w ledgerWorld) {
				var log bytes.Buffer
				w.world.start(edited(), func(o *engine.Options) {
					o.Log, o.Open = slog.New(slog.NewTextHandler(&log, nil)), memsource.Network{Servers: map[string]*memsource.Server{"bus": w.bus}}.Open
				})
				id := w.silence(c.scope)
				servers.Check(w, w.reload(edited(c.renamed, "renamed")))
				w.stop()
				equal(t, "whether it warned", strings.Contains(log.String(), `silence the new name" silence=`+string(id)), c.wantWarning)
			})
		})
	}
}
