package engine_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/config"
	"dlqwatch/internal/deadline"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/testing/memsource"
	"dlqwatch/internal/testing/servers"
)

const (
	adoptsMain = `
sources:
  main: {memory: {server: bus}}
receivers:
  oncall: {pagerduty: {routing_key: 0123456789abcdef0123456789abcdef}}
adopt: [{source: main}]
`
	carsTeam = "families: {cars: {receiver: oncall, dlqs: [{source: main, store: cars.DLT}]}}\n"

	adoptedGrowth = "dlqwatch/default/cars.DLT/dlq-growth"
	carsGrowth    = "dlqwatch/default/cars/dlq-growth"
	onePoll       = 10 * time.Second
)

func inMemory(text string, families ...string) func() (*config.Config, error) {
	return func() (*config.Config, error) {
		cfg, err := config.Parse("dlqwatch.yml", []byte(text), []*descriptor.Kind{memsource.Kind})
		if err != nil {
			return nil, err
		}
		return cfg.Select(families)
	}
}

func (w ledgerWorld) createWithLetter(store string) {
	w.bus.CreateLog(store)
	w.bus.Write(store, memsource.Letter{Key: "CR-1"})
}

// shown maps the names in the snapshot to their families.
func (w ledgerWorld) shown() map[collectors.Family]*snapshot.Family {
	all := map[collectors.Family]*snapshot.Family{}
	for _, f := range w.engine.Current().Families {
		all[f.Name] = f
	}
	return all
}

func (w ledgerWorld) expectFamilies(want string) {
	w.Helper()
	var names []string
	for _, f := range w.engine.Current().Families {
		names = append(names, string(f.Name))
	}
	equal(w.T, "families", strings.Join(names, " "), want)
}

// startWithAdoptedIncident leaves the incident of cars.DLT open, for a letter that is no longer young.
func (w ledgerWorld) startWithAdoptedIncident() {
	w.Helper()
	w.start(inMemory(adoptsMain))
	w.createWithLetter("cars.DLT")
	w.expect(onePoll, "trigger "+adoptedGrowth)
	w.stop()
	w.pass(time.Hour)
	w.start(inMemory(adoptsMain))
}

func TestAdoptionBeginsAsAFirstStart(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.createWithLetter("old.DLT")
		w.createWithLetter("cars.failed")
		w.pass(16 * time.Minute)
		w.createWithLetter("cars.DLT")
		w.start(inMemory(adoptsMain))
		w.expect(time.Minute, "trigger "+adoptedGrowth)
		w.expectFamilies("cars.DLT dlt old.DLT")
		equal(t, "the depth of the old one", w.shown()["old.DLT"].Totals.DeadLetters, new(int64(1)))

		// A store that only a wider pattern matches is not new, and one that is excluded ends.
		servers.Check(t, w.reload(inMemory(strings.Replace(adoptsMain, "source: main}", `source: main, pattern: '\.', exclude: ^old}`, 1))))
		w.expect(time.Minute)
		w.expectFamilies("cars.DLT cars.failed")
	})
}

func TestTheFirstLetterOfAStoreThatCameInDowntimePages(t *testing.T) {
	for name, after := range map[string]string{"as it was": adoptsMain, "with the source renamed": strings.ReplaceAll(adoptsMain, "main", "primary")} {
		t.Run(name, func(t *testing.T) {
			inLedgerWorld(t, func(w ledgerWorld) {
				w.start(inMemory(adoptsMain))
				w.stop()
				w.createWithLetter("cars.DLT")
				w.pass(time.Hour)
				w.start(inMemory(after))
				w.expect(time.Second, "trigger "+adoptedGrowth)
			})
		})
	}
}

func TestALetterThatCameInDowntimePagesWhenAnEditHasItsStoreAdopted(t *testing.T) {
	for name, before := range map[string]string{
		"unclaimed":          adoptsMain + carsTeam,
		"no longer excluded": strings.Replace(adoptsMain, "source: main}", "source: main, exclude: ^cars}", 1),
	} {
		t.Run(name, func(t *testing.T) {
			inLedgerWorld(t, func(w ledgerWorld) {
				w.createWithLetter("cars.DLT")
				w.pass(time.Hour)
				w.start(inMemory(before))
				w.expect(time.Minute)
				w.stop()
				w.bus.Write("cars.DLT", memsource.Letter{Key: "CR-2"})
				w.pass(time.Hour)
				w.start(inMemory(adoptsMain))
				w.expect(time.Minute, "trigger "+adoptedGrowth)
				dlq := w.shown()["cars.DLT"].DLQs[0]
				equal(t, "its depth and arrivals", []int64{*dlq.Messages, int64(dlq.Arrivals)}, []int64{2, 1})
			})
		})
	}
}

func TestALetterThatCameInDowntimePagesWhenAnEditClaimsItsStore(t *testing.T) {
	for name, downtime := range map[string]func(w ledgerWorld, meanwhile func()){
		"of the process": func(w ledgerWorld, meanwhile func()) {
			w.stop()
			meanwhile()
			w.start(inMemory(adoptsMain + carsTeam))
		},
		"of the source": func(w ledgerWorld, meanwhile func()) {
			w.setDown(true)
			meanwhile()
			servers.Check(w, w.reload(inMemory(adoptsMain+carsTeam)))
			w.pass(time.Minute)
			w.setDown(false)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inLedgerWorld(t, func(w ledgerWorld) {
				w.start(inMemory(adoptsMain))
				w.expect(time.Minute)
				downtime(w, func() {
					w.createWithLetter("cars.DLT")
					w.pass(20 * time.Minute)
				})
				w.pass(time.Minute)
				equal(t, "whether it has paged", slices.Contains(w.newEvents(), "trigger "+carsGrowth), true)
			})
		})
	}
}

func TestClaimingAStoreThatWasListedAndNotAdoptedPagesForNoOldLetter(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(inMemory(adoptsMain))
		w.createWithLetter("cars.failed")
		w.expect(20 * time.Minute)
		servers.Check(t, w.reload(inMemory(adoptsMain+strings.Replace(carsTeam, "cars.DLT", "cars.failed", 1))))
		w.expect(time.Minute)
		equal(t, "its depth", w.shown()["cars"].Totals.DeadLetters, new(int64(1)))
	})
}

// startSlow has each request take some time, and counts how often a source is opened.
func (w ledgerWorld) startSlow(text string, delay time.Duration) {
	network := memsource.Network{Servers: map[string]*memsource.Server{"bus": w.bus}}
	network.Carry = func(ctx context.Context, _ string, _ collectors.Lane, read func()) error {
		deadline.Pause(ctx, delay)
		read()
		return nil
	}
	w.world.start(inMemory(text), func(o *engine.Options) {
		o.Open = func(source config.Source, plan collectors.Plan) (collectors.Source, error) {
			w.change(func() { w.opens++ })
			return network.Open(source, plan)
		}
	})
}

func TestNeitherAnAdoptionNorAClaimOpensTheSourceOrBlindsAnotherFamily(t *testing.T) {
	const vansGrowth = "dlqwatch/default/vans.DLT/dlq-growth"
	inLedgerWorld(t, func(w ledgerWorld) {
		w.bus.CreateLog("cars.DLT")
		w.startSlow(adoptsMain+carsTeam, 500*time.Millisecond) // A source that had been reopened would be unread for so long.
		w.expect(time.Minute)
		expectUndisturbed := func(events ...string) {
			w.Helper()
			for range 200 {
				if !w.shown()["dlt"].Complete {
					t.Fatal("a family was incomplete while another one changed")
				}
				w.pass(100 * time.Millisecond)
			}
			w.expect(2*time.Minute, events...)
			w.change(func() { equal(t, "how often the source was opened", w.opens, 1) })
		}
		w.createWithLetter("vans.DLT")
		expectUndisturbed("trigger " + vansGrowth)
		servers.Check(t, w.reload(inMemory(adoptsMain+strings.Replace(carsTeam, "cars.DLT", "vans.DLT", 1))))
		expectUndisturbed("trigger "+carsGrowth, "resolve "+vansGrowth)
		servers.Check(t, w.reload(inMemory(adoptsMain)))
		expectUndisturbed("trigger "+vansGrowth, "resolve "+carsGrowth)
	})
}

func TestAnAdoptionDoesNotHurryTheRetriesOfOthers(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(inMemory(adoptsMain))
		w.change(func() { w.answer = func(context.Context) notify.Result { return notify.Refused } })
		w.fail("BK-1")
		w.pass(2 * onePoll)
		w.change(func() { w.answer = nil })
		w.bus.CreateLog("cars.DLT")
		w.expect(onePoll)
		w.expectFamilies("cars.DLT dlt")
		servers.Check(t, w.reload(inMemory(adoptsMain)))
		w.expect(time.Second, "trigger dlqwatch/default/dlt/dlq-growth")
	})
}

func TestAReloadWaitsOnlyBrieflyForASlowSource(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.createWithLetter("cars.DLT")
		w.startSlow(adoptsMain, 9*time.Second)
		w.expect(2*time.Minute, "trigger "+adoptedGrowth)
		began := time.Now()
		servers.Check(t, w.reload(inMemory(adoptsMain+carsTeam)))
		equal(t, "the wait", time.Since(began), time.Second)
		w.expect(2*time.Minute, "trigger "+carsGrowth, "resolve "+adoptedGrowth)
	})
}

func TestAdoptionsOutliveARestartWhileTheSourceIsDown(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		w.startWithAdoptedIncident()
		w.setDown(true)
		w.folder = w.copyOfState()
		w.start(inMemory(adoptsMain))
		w.pass(time.Minute)
		w.expectFamilies("cars.DLT dlt")
		w.setDown(false)
		w.pass(time.Minute)
		for _, event := range w.newEvents() {
			equal(t, "an event after the crash", event, "trigger "+adoptedGrowth)
		}
		w.settleAll("cars.DLT", collectors.SettledFixed)
		w.expect(2*time.Minute, "resolve "+adoptedGrowth)
	})
}

func TestAnIncidentMovesToTheTeamThatClaimsTheStoreAndBack(t *testing.T) {
	for name, change := range map[string]func(ledgerWorld, string){
		"by a reload":      func(w ledgerWorld, text string) { servers.Check(w, w.reload(inMemory(text))) },
		"across a restart": func(w ledgerWorld, text string) { w.start(inMemory(text)) },
	} {
		t.Run(name, func(t *testing.T) {
			inLedgerWorld(t, func(w ledgerWorld) {
				w.startWithAdoptedIncident()
				change(w, adoptsMain+carsTeam)
				w.expect(2*time.Minute, "trigger "+carsGrowth, "resolve "+adoptedGrowth)
				w.expectFamilies("cars dlt")
				dlq := w.shown()["cars"].DLQs[0]
				equal(t, "its depth and arrivals", []int64{*dlq.Messages, int64(dlq.Arrivals)}, []int64{1, 0})

				change(w, adoptsMain)
				w.expect(2*time.Minute, "trigger "+adoptedGrowth, "resolve "+carsGrowth)
				equal(t, "its arrivals", w.shown()["cars.DLT"].DLQs[0].Arrivals, 0)
			})
		})
	}
}

func TestAShardThatClaimsAnAdoptedStoreOpensItsIncident(t *testing.T) {
	inLedgerWorld(t, func(w ledgerWorld) {
		const orders = "families:\n  orders: {receiver: oncall, dlqs: [{source: main, store: dlt}]}\n"
		w.fail("BK-1")
		w.pass(time.Hour)
		w.start(inMemory(adoptsMain+orders, "orders"))
		w.createWithLetter("cars.DLT")
		w.expect(time.Minute)
		w.expectFamilies("orders")
		w.stop()
		w.pass(time.Hour)
		w.start(inMemory(adoptsMain+orders+"  cars: {receiver: oncall, dlqs: [{source: main, store: cars.DLT}]}", "orders", "cars"))
		w.expect(time.Minute, "trigger "+carsGrowth)
	})
}

func TestAnAdoptedFamilyOutlivesItsStoreUntilItsPagesAreResolved(t *testing.T) {
	const expired = "dlqwatch/default/cars.DLT/dlq-expired"
	inLedgerWorld(t, func(w ledgerWorld) {
		w.startWithAdoptedIncident()
		servers.Check(t, w.reload(inMemory(adoptsMain+"defaults: {rules: {dlq-expired: {within: 4m}}}")))
		w.bus.Drop("dlt")
		w.bus.Drop("cars.DLT")
		w.expect(3*time.Minute, "trigger "+expired, "resolve "+adoptedGrowth)
		w.expectFamilies("cars.DLT")

		w.change(func() { w.answer = func(context.Context) notify.Result { return notify.Failed } })
		w.expect(5 * time.Minute)
		equal(t, "what is to be delivered", w.shown()["cars.DLT"].Incidents[0].Next, "resolve")
		w.change(func() { w.answer = nil })
		w.expect(6*time.Minute, "resolve "+expired)
		w.expectFamilies("")

		w.stop()
		w.createWithLetter("cars.DLT")
		w.pass(time.Hour)
		w.start(inMemory(adoptsMain))
		w.expect(time.Second, "trigger "+adoptedGrowth)
	})
}

func TestPastTheLimitAdoptionPagesAndANewStoreStaysNew(t *testing.T) {
	const blind = "dlqwatch/default/adopt:main/blind"
	inLedgerWorld(t, func(w ledgerWorld) {
		w.start(inMemory(adoptsMain + "limits: {adopted_families: 1}"))
		w.createWithLetter("cars.DLT")
		w.expect(3*time.Minute, "trigger "+blind)
		w.expectFamilies("adopt:main dlt")
		equal(t, "the problem", w.shown()["adopt:main"].Problems[0].Kind, collectors.OverLimit)
		w.stop()
		w.pass(time.Hour)
		w.start(inMemory(adoptsMain))
		w.expect(3*time.Minute, "trigger "+adoptedGrowth, "resolve "+blind)
		w.expectFamilies("cars.DLT dlt")
	})
}

func TestASourceThatIsDownPagesBeforeAnythingIsAdopted(t *testing.T) {
	const outage = "dlqwatch/default/source:main/blind"
	inLedgerWorld(t, func(w ledgerWorld) {
		w.setDown(true)
		w.start(inMemory(adoptsMain))
		w.expect(3*time.Minute, "trigger "+outage)
		w.setDown(false)
		w.expect(3*time.Minute, "resolve "+outage)
		w.expectFamilies("dlt")
	})
}
