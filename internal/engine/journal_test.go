package engine_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/testing/memjournal"
	"dlqwatch/internal/testing/memsource"
	"dlqwatch/internal/testing/servers"
)

const (
	journalBlind = "dlqwatch/default/source:@journal/blind"
	// shortRules turn `blind` on, and keep the stories short.
	shortRules = "dlq-growth: {severity: critical, within: 30s, keep_firing_for: 5s}, dlq-age: {above: 30s, severity: error}, blind: {above: 40s, keep_firing_for: 5s}"
	journalKey = "journal: {postgres: {dsn: 'postgres://never-dialled.invalid/journal?sslmode=disable'}}\n"
	usualRules = "dlq-growth: {severity: critical}, blind: {enabled: false}"
)

var (
	withoutJournal = edited(usualRules, shortRules)
	withJournal    = edited(usualRules, shortRules, "families:", journalKey+"families:")
)

// replica is one of the processes that share a broker and a journal. Each has a PagerDuty of its own, to tell their pages apart.
type replica struct {
	ledgerWorld
	db     *memjournal.Database
	cutOff *atomic.Bool
	// journalTakes and brokerTakes are the times of one call. Usually the broker answers first.
	journalTakes, brokerTakes time.Duration
}

func inReplicas(t *testing.T, story func(one, two replica)) {
	t.Helper()
	inLedgerWorld(t, func(w ledgerWorld) {
		db, other := &memjournal.Database{}, &world{T: w.T, folder: w.TempDir(), stop: func() {}}
		defer func() { other.stop() }()
		story(replica{w, db, new(atomic.Bool), 100 * time.Millisecond, 0}, replica{ledgerWorld{other, w.bus}, db, new(atomic.Bool), 100 * time.Millisecond, 0})
	})
}

func (r replica) start(from func() (*config.Config, error)) {
	r.Helper()
	r.world.start(from, r.connect)
}

func (r replica) connect(options *engine.Options) {
	options.Open = memsource.Network{
		Servers: map[string]*memsource.Server{"bus": r.bus},
		Carry: func(_ context.Context, _ string, _ collectors.Lane, read func()) error {
			time.Sleep(r.brokerTakes)
			read()
			return nil
		},
	}.Open
	options.OpenJournal = func(config.Journal, string) journal.Journal {
		return r.db.Connect(func(_ context.Context, do func()) error {
			time.Sleep(r.journalTakes)
			if r.cutOff.Load() {
				return errors.New("connection refused")
			}
			do()
			return nil
		})
	}
}

// pending is -1 while it is unknown.
func (r replica) pending() int64 {
	if depth := r.engine.Current().Families[0].Totals.DeadLetters; depth != nil {
		return *depth
	}
	return -1
}

func (r replica) lastSummary() string {
	triggers := slices.DeleteFunc(r.deliveries(), func(d alerts.Delivery) bool { return d.Page == nil })
	return triggers[len(triggers)-1].Page.Summary
}

// settledLetter leaves a letter that is old enough to page for its age, and that was settled through a replica.
func (r replica) settledLetter() {
	r.start(withJournal)
	r.bus.Write("dlt", memsource.Letter{Key: "BK-1"})
	r.pass(45 * time.Second)
	r.settleAll("orders", collectors.SettledFixed)
}

func TestADecisionReachesAReplicaWithinTwoSeconds(t *testing.T) {
	inReplicas(t, func(one, two replica) {
		two.start(withJournal)
		one.settledLetter()
		one.silence(decision.Silence{})
		two.pass(2 * time.Second)
		equal(one.T, "pending, and silences", []int{int(two.pending()), len(two.engine.Current().Silences)}, []int{0, 1})
		two.expect(20*time.Second, "trigger "+ordersGrowth, "resolve "+ordersGrowth)
	})
}

func TestAReplicaThatStartsPagesForNothingThatWasSettled(t *testing.T) {
	for name, before := range map[string]func(replica){
		"on a new volume":                func(replica) {},
		"after downtime":                 func(r replica) { r.start(withJournal); r.pass(time.Second); r.stop() },
		"and reaches the journal in 25s": func(r replica) { r.cutOff.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			inReplicas(t, func(one, two replica) {
				before(two)
				one.settledLetter()
				one.stop()
				two.start(withJournal)
				two.expect(25 * time.Second)
				two.cutOff.Store(false)
				two.expect(20 * time.Second)
				equal(one.T, "pending", two.pending(), 0)
			})
		})
	}
}

func TestWithoutACopyOlderLettersWait30SecondsAndNewOnesDoNot(t *testing.T) {
	inReplicas(t, func(one, two replica) {
		one.settledLetter()
		one.stop()
		two.cutOff.Store(true)
		two.start(withJournal)
		two.expect(3 * time.Second)
		two.folder = two.copyOfState()
		two.start(withJournal)
		two.expect(28 * time.Second)
		equal(one.T, "pending", two.pending(), -1)
		two.expect(2*time.Second, "trigger "+ordersGrowth)
		equal(one.T, "it says so: "+two.lastSummary(), strings.Contains(two.lastSummary(), "decisions are unknown"), true)

		two.folder = two.TempDir()
		two.start(withJournal)
		two.expect(time.Second)
		one.bus.Write("dlt", memsource.Letter{Key: "BK-2"})
		two.expect(10*time.Second, "trigger "+ordersGrowth)
	})
}

func TestWhileTheJournalIsDownPagesGoOnFromTheCopyAndBlindFollows(t *testing.T) {
	inReplicas(t, func(one, _ replica) {
		one.settledLetter()
		one.expect(20*time.Second, "trigger "+ordersGrowth, "resolve "+ordersGrowth)
		one.stop()
		one.cutOff.Store(true)
		one.bus.Write("dlt", memsource.Letter{Key: "BK-2"})
		one.pass(time.Second)
		one.start(withJournal)
		one.expect(time.Second, "trigger "+ordersGrowth)
		equal(one.T, "pending", one.pending(), 1)
		equal(one.T, "the error", one.engine.Current().Journal.Error, "connection refused")
		err := one.engine.Decide(one.Context(), decision.Entry{ID: "REFUSED", Silence: &decision.Silence{Until: time.Now().Add(time.Hour)}})
		equal(one.T, "refused with the cause", errors.Is(err, engine.ErrJournalDown) && strings.Contains(err.Error(), "connection refused"), true)

		one.expect(25 * time.Second)
		one.start(withJournal)
		one.expect(20*time.Second, "trigger "+journalBlind)
		one.cutOff.Store(false)
		one.expect(20*time.Second, "resolve "+journalBlind)
	})
}

func TestASourceThatHasJustGoneDownDoesNotPageWithTheJournal(t *testing.T) {
	inReplicas(t, func(one, _ replica) {
		one.cutOff.Store(true)
		one.start(withJournal)
		one.expect(25 * time.Second)
		var busDown atomic.Bool
		one.world.start(withJournal, one.connect, func(options *engine.Options) {
			options.Open = memsource.Network{
				Servers: map[string]*memsource.Server{"bus": one.bus},
				Carry: func(_ context.Context, _ string, _ collectors.Lane, read func()) error {
					if busDown.Load() {
						return errors.New("connection refused")
					}
					read()
					return nil
				},
			}.Open
		})
		one.expect(2 * time.Second)
		busDown.Store(true)
		one.expect(20*time.Second, "trigger "+journalBlind)
	})
}

func TestAReloadAddsAJournalAndRemovesIt(t *testing.T) {
	inReplicas(t, func(one, two replica) {
		one.start(withoutJournal)
		two.start(withJournal)
		one.bus.Write("dlt", memsource.Letter{Key: "BK-1"})
		one.pass(20 * time.Second)
		one.settleAll("orders", collectors.SettledDiscarded)
		servers.Check(one, one.reload(withJournal))
		one.pass(2 * time.Second)
		equal(one.T, "pending after the earlier decision was appended", two.pending(), 0)

		one.cutOff.Store(true)
		one.expect(50*time.Second, "trigger "+ordersGrowth, "resolve "+ordersGrowth, "trigger "+journalBlind)
		servers.Check(one, one.reload(withoutJournal))
		one.expect(2*time.Second, "resolve "+journalBlind)
		one.settleAll("orders", "")
		one.pass(2 * time.Second)
		equal(one.T, "pending in each", []int64{one.pending(), two.pending()}, []int64{1, 0})
	})
}

func TestANewLetterDoesNotPageUnderASilenceThatIsAboutToBeRead(t *testing.T) {
	inReplicas(t, func(one, two replica) {
		one.start(withJournal)
		one.silence(decision.Silence{})
		two.world.start(withJournal, two.connect, func(options *engine.Options) {
			options.Open = memsource.Network{
				Servers: map[string]*memsource.Server{"bus": two.bus},
				Carry: func(_ context.Context, _ string, _ collectors.Lane, read func()) error {
					time.Sleep(10 * time.Millisecond)
					two.fail("BK-1")
					read()
					return nil
				},
			}.Open
		})
		two.expect(20 * time.Second)
	})
}

func TestALetterThatCameAndWasHandledInDowntimePagesAfterTheWaitForSilences(t *testing.T) {
	for _, journalTakes := range []time.Duration{100 * time.Millisecond, 3 * time.Second} {
		inReplicas(t, func(one, _ replica) {
			one.start(withJournal)
			one.expect(20 * time.Second)
			one.stop()
			one.fail("BK-1")
			one.handleAll()
			one.pass(time.Minute)
			one.journalTakes, one.brokerTakes = journalTakes, 20*time.Millisecond
			one.start(withJournal)
			one.expect(2*time.Second, "trigger "+ordersGrowth)
		})
	}
}

func TestAReplicaThatReturnsDoesNotPageForTheAgeOfALetterThatWasSettledMeanwhile(t *testing.T) {
	byAge := edited(usualRules, "dlq-growth: {enabled: false}, dlq-age: {above: 30s, severity: error}", "families:", journalKey+"families:")
	for _, journalTakes := range []time.Duration{100 * time.Millisecond, time.Second} {
		inReplicas(t, func(one, two replica) {
			one.start(byAge)
			two.start(byAge)
			one.fail("BK-1")
			two.expect(15 * time.Second)
			two.stop()
			one.settleAll("orders", collectors.SettledFixed)
			one.pass(time.Minute)
			two.journalTakes, two.brokerTakes = journalTakes, 20*time.Millisecond
			two.start(byAge)
			two.expect(20 * time.Second)
		})
	}
}

func TestANewVolumeLearnsThatARowWasSettledUnderItsOldID(t *testing.T) {
	inReplicas(t, func(one, two replica) {
		one.bus.CreateTable("dlt")
		one.settledLetter()
		one.bus.Renumber("dlt")
		one.pass(twoPolls)
		two.start(withJournal)
		two.expect(twoPolls)
		one.wantPending("under the new id", 0, one, two)
	})
}
