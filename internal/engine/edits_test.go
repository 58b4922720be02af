package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/testing/memsource"
	"dlqwatch/rules"
)

const (
	withLedger = `
sources:
  main: {memory: {server: bus}}
receivers:
  oncall: {pagerduty: {routing_key: 0123456789abcdef0123456789abcdef}}
families:
  orders:
    receiver: oncall
    envelope: {key: "header:key"}
    dlqs: [{source: main, store: dlt, resolved_by: redrive}]
    rules: {dlq-growth: {severity: critical}, blind: {enabled: false}}
`
	ordersGrowth  = "dlqwatch/default/orders/dlq-growth"
	ordersExpired = "dlqwatch/default/orders/dlq-expired"
	salesGrowth   = "dlqwatch/default/sales/dlq-growth"
)

// ledgerWorld is a world whose source reports its letters to the real ledger.
type ledgerWorld struct {
	*world
	bus *memsource.Server
}

func inLedgerWorld(t *testing.T, story func(ledgerWorld)) {
	t.Helper()
	inWorld(t, func(w *world) {
		bus := memsource.NewServer()
		bus.CreateLog("dlt")
		story(ledgerWorld{w, bus})
	})
}

// edited loads withLedger after replacing each old text by the new one that follows it.
func edited(oldNew ...string) func() (*config.Config, error) {
	return func() (*config.Config, error) {
		text := strings.NewReplacer(oldNew...).Replace(withLedger)
		return config.Parse("dlqwatch.yml", []byte(text), []*descriptor.Kind{memsource.Kind})
	}
}

func (w ledgerWorld) start(from func() (*config.Config, error)) {
	w.Helper()
	network := memsource.Network{Servers: map[string]*memsource.Server{"bus": w.bus}, Carry: w.carry}
	w.world.start(from, func(options *engine.Options) { options.Open = network.Open })
}

func (w ledgerWorld) carry(_ context.Context, _ string, _ collectors.Lane, read func()) (err error) {
	w.change(func() {
		if w.down {
			err = errors.New("connection refused")
		} else {
			read()
		}
	})
	return err
}

func (w ledgerWorld) setDown(down bool) { w.change(func() { w.down = down }) }
func (w ledgerWorld) fail(key string)   { w.bus.Write("dlt", memsource.Letter{Key: key}) }
func (w ledgerWorld) handleAll()        { w.bus.Commit("dlt", "redrive") }

// lastPage returns the latest trigger that was accepted under a dedup key.
func (w ledgerWorld) lastPage(dedupKey string) (page *notify.Page) {
	w.change(func() {
		for _, d := range w.accepted {
			if d.DedupKey == dedupKey && d.Page != nil {
				page = d.Page
			}
		}
	})
	return page
}

func TestARenamedFamilyOpensItsIncidentBeforeTheOldOneResolves(t *testing.T) {
	renamed := edited("orders:", "sales:")
	for how, rename := range map[string]func(ledgerWorld){
		"by a reload":      func(w ledgerWorld) { equal(w.T, "the reload's error", w.reload(renamed), nil) },
		"across a restart": func(w ledgerWorld) { w.start(renamed) },
	} {
		for fault, setFault := range map[string]func(ledgerWorld, bool){
			"no fault":             nil,
			"the source down":      ledgerWorld.setDown,
			"the store unreadable": func(w ledgerWorld, unreadable bool) { w.bus.SetUnreadable("dlt", unreadable) },
		} {
			t.Run(how+" with "+fault, func(t *testing.T) {
				inLedgerWorld(t, func(w ledgerWorld) {
					w.start(edited())
					w.fail("BK-1")
					w.expect(20*time.Minute, "trigger "+ordersGrowth)

					if setFault == nil {
						rename(w)
					} else {
						setFault(w, true)
						rename(w)
						w.expect(5 * time.Minute)
						setFault(w, false)
					}
					w.expect(5*time.Minute, "trigger "+salesGrowth, "resolve "+ordersGrowth)
					equal(t, "the keys", w.lastPage(salesGrowth).Details.BusinessKeys, []string{"BK-1"})

					w.handleAll()
					w.expect(2*time.Minute, "resolve "+salesGrowth)
				})
			})
		}
	}
}

func TestALetterPagesThatCameWhileItsSourceWasRenamedInDowntime(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(edited())
		w.expect(time.Minute)
		w.stop()
		w.fail("BK-1")
		w.pass(20 * time.Minute)
		w.start(edited("main", "primary"))
		w.expect(time.Second, "trigger "+ordersGrowth)
	})
}

func TestANewNameOfADLQMakesNoArrival(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(edited())
		w.fail("BK-1")
		w.expect(time.Minute, "trigger "+ordersGrowth)
		equal(t, "the reload's error", w.reload(edited("store: dlt", "store: dlt, name: parked")), nil)
		// An arrival would send the trigger again, after repeat_after.
		w.expect(20 * time.Minute)
		dlqs := w.engine.Current().Families[0].DLQs
		equal(t, "how many DLQs there are", len(dlqs), 1)
		equal(t, "its name", dlqs[0].Name, "parked")
		equal(t, "its depth", dlqs[0].Messages, new(int64(1)))
		equal(t, "its arrivals", dlqs[0].Arrivals, 0)
	})
}

func TestADestroyedStorePagesWithItsKeysAndAsSeverelyAsItsLettersDid(t *testing.T) {
	for name, from := range map[string]func() (*config.Config, error){
		"with a resolver":    edited(),
		"without a resolver": edited(", resolved_by: redrive", ""),
	} {
		t.Run(name, func(t *testing.T) {
			inLedgerWorld(t, func(w ledgerWorld) {
				w.start(from)
				w.fail("BK-1")
				w.fail("BK-2")
				w.expect(20*time.Minute, "trigger "+ordersGrowth)
				w.bus.Destroy("dlt")
				w.expect(2*time.Minute, "trigger "+ordersExpired, "resolve "+ordersGrowth)
				page := w.lastPage(ordersExpired)
				equal(t, "the severity", page.Severity, rules.Critical)
				equal(t, "the summary", page.Summary,
					"orders: 2 dead letters lost in the last 1h: a DLQ was deleted or recreated: BK-2, BK-1")
			})
		})
	}
}

func TestAReturningReplicaSaysThatALetterCameAndWasHandledMeanwhile(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(edited())
		w.expect(time.Minute)
		w.stop()
		w.fail("BK-1")
		w.pass(10 * time.Minute)
		w.handleAll()
		w.start(edited())
		w.expect(2*time.Minute, "trigger "+ordersGrowth, "resolve "+ordersGrowth)
		equal(t, "what happened", w.lastPage(ordersGrowth).Details.WhatHappened, "1 dead letter came and was handled meanwhile")
	})
}
