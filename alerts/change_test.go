package alerts_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"dlqwatch/internal/testing/norace"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/rules"
)

func TestAPageSurvivesACrashAtAnyPoint(t *testing.T) {
	for _, at := range moments {
		t.Run(string(at), func(t *testing.T) {
			timeline(t, setup{}, func(w *world) {
				w.diesAt = at
				w.letter("booking")
				equal(t, w.running(), false)
				w.redrive("booking")
				w.start()
				w.wait(2 * minute)
				if at == afterSend {
					w.expect(opened, repeated, resolved)
				} else {
					w.expect(opened, resolved)
				}
			})
		})
	}
}

func TestALetterDuringTwoHoursOfDowntimePagesOnReturn(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.kill()
		w.letter("booking")
		w.wait(2 * hour)
		w.start()
		w.expect(opened)
	})
}

func TestRestartsAndReloadsSendNothing(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.wait(hour)
		sent := len(w.pagerduty.Requests())
		w.restart()
		w.reload(setup{})
		w.wait(hour)
		equal(t, len(w.pagerduty.Requests()), sent)
	})
}

func TestLostStateStrandsNothingAndResolvesNothingEarly(t *testing.T) {
	for name, lose := range map[string]func(*disk){
		"gone": func(d *disk) { *d = emptyDisk() },
		"garbled": func(d *disk) {
			for key := range d.pager {
				d.pager[key] = []byte("{garbled")
			}
			d.rules["booking"]["dlq-growth"] = []byte("{garbled")
		},
	} {
		t.Run(name, func(t *testing.T) {
			timeline(t, setup{}, func(w *world) {
				w.letter("booking")
				w.wait(20 * minute)
				w.kill()
				lose(&w.disk)
				w.start()
				w.wait(30 * minute)
				w.expect(opened)
				w.redrive("booking")
				w.wait(minute)
				w.expect(resolved)
				w.restart()
				w.wait(hour)
				equal(t, len(w.requests(growth)), 2)
			})
		})
	}
}

func TestAFreshProcessResolvesACountOnlyAfterItsWholeWindow(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.event(rules.VersionMismatch)
		w.disk = emptyDisk()
		w.restart()
		w.wait(15*minute - second)
		w.expect("opened booking/version-mismatch")
		w.wait(second)
		w.expect("resolved booking/version-mismatch")
	})
}

// changes are the two ways in which a new configuration takes effect.
var changes = map[string]func(w *world, to setup){
	"by reload": func(w *world, to setup) { w.reload(to) },
	"by restart": func(w *world, to setup) {
		w.kill()
		w.setup = to
		w.start()
	},
}

func TestAnOpenIncidentFollowsTheConfiguration(t *testing.T) {
	for name, c := range map[string]struct {
		to       setup
		want     []string
		atTheEnd []string
	}{
		"another key":      {setup{key: rotatedKey}, []string{opened + " at rotated", resolved}, []string{resolved + " at rotated"}},
		"another receiver": {setup{booking: "receiver: finance"}, []string{opened + " at finance", resolved}, []string{resolved + " at finance"}},
		"another name":     {setup{name: "eu"}, []string{"opened dlqwatch/eu/" + growth, resolved}, []string{"resolved dlqwatch/eu/" + growth}},
		"another window":   {setup{booking: "rules: {dlq-growth: {within: 1m}}"}, nil, []string{resolved}},
		"no receiver":      {to: setup{booking: "receiver: null"}, want: []string{resolved}},
		"no rule":          {to: setup{booking: "rules: {dlq-growth: {enabled: false}}", key: rotatedKey}, want: []string{resolved}},
		"no family":        {to: setup{families: "{other: {dlqs: [{source: main, topic: a}]}}", key: rotatedKey}, want: []string{resolved}},
	} {
		for how, change := range changes {
			t.Run(name+" "+how, func(t *testing.T) {
				timeline(t, setup{}, func(w *world) {
					w.letter("booking")
					w.expect(opened)
					change(w, c.to)
					w.wait(5 * minute)
					w.expect(c.want...)
					w.redrive("booking")
					w.wait(2 * minute)
					w.expect(c.atTheEnd...)
				})
			})
		}
	}
}

func TestTheOldIncidentStaysUntilTheNewKeyHasItsPage(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.pagerduty.Fail(pagerdutytest.Fault{Status: refusal.Status, RoutingKey: rotatedKey})
		w.reload(setup{key: rotatedKey})
		w.wait(30 * minute)
		w.expect(opened)
		w.reload(setup{})
		w.wait(minute)
		w.expect(repeated)
		equal(t, len(w.pager.Incidents("booking")), 1)
		equal(t, w.pager.Healthy(), true)
	})
}

func TestAParkedPageMovesToTheMendedKey(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.pagerduty.Fail(pagerdutytest.Fault{Status: refusal.Status, RoutingKey: oncallKey})
		w.letter("booking")
		w.redrive("booking")
		w.wait(5 * minute)
		w.reload(setup{key: rotatedKey})
		w.expect(opened+" at rotated", resolved+" at rotated")
		equal(t, w.pager.Incidents("booking"), nil)
	})
}

func TestAnAddressThatIsNoLongerConfiguredIsGivenUpAfterADay(t *testing.T) {
	norace.Defer(t)
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.wait(hour)
		w.pagerduty.Fail(pagerdutytest.Fault{Status: outages["500"].Status, RoutingKey: oncallKey})
		w.reload(setup{key: rotatedKey})
		w.wait(23 * hour)
		equal(t, len(w.pager.Incidents("booking")), 2)
		equal(t, w.pager.Healthy(), true)
		w.wait(2 * hour)
		equal(t, len(w.pager.Incidents("booking")), 1)
	})
}

func TestTwoReplicasMakeOneIncident(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.launch(setup{})
		w.letter("booking")
		w.expect(opened, repeated)
		w.redrive("booking")
		w.wait(minute)
		w.expect(resolved)
	})
}

func TestAReplicaThatIsCutOffNeverResolves(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		blind := w.launch(setup{})
		w.wait(hour)
		w.letter("booking")
		w.expect(opened, repeated)
		blind.cutOff = true
		w.wait(10 * minute)
		blind.disk = emptyDisk()
		blind.restart()
		w.wait(40 * minute)
		for _, news := range w.news() {
			equal(t, strings.Contains(news, "source:main/blind") && !strings.HasPrefix(news, "resolved"), true)
		}
		w.redrive("booking")
		w.wait(minute)
		equal(t, slices.DeleteFunc(w.news(), func(news string) bool { return strings.HasPrefix(news, "repeated source:main/blind") }), []string{resolved})
	})
}

func TestAReplicaThatStillCannotSeeOpensWhatItsTwinResolved(t *testing.T) {
	const source, own = "source:main/blind", "booking/blind"
	for key, blind := range map[string]func(w *world, cannotSee bool){
		source: func(w *world, cannotSee bool) { w.down["main"] = cannotSee },
		own:    func(w *world, cannotSee bool) { w.store("booking").missing = cannotSee },
	} {
		timeline(t, setup{families: "{booking: {dlqs: [{source: main, topic: a}]}}"}, func(w *world) {
			blind(w, true)
			w.wait(3 * minute)
			w.expect("opened " + key)
			w.byHand(pagerdutytest.Resolve, key) // to PagerDuty, a twin's resolve is the same
			w.wait(map[string]time.Duration{source: 2 * minute, own: 15 * minute}[key])
			w.expect("opened " + key)
			blind(w, false)
			w.wait(hour)
			w.expect("resolved " + key)
		})
	}
}

func TestAShortReopenAfterGivesEachBurstAKeyOnWhichReplicasAgree(t *testing.T) {
	timeline(t, setup{booking: "rules: {dlq-growth: {reopen_after: 10m}, dlq-age: {enabled: false}}"}, func(w *world) {
		twin := w.launch(w.setup)
		for _, suffix := range []string{"", "/2000-01-01T00:10:00", "/2000-01-01T00:20:00"} {
			w.write("booking", "BK-1")
			w.process.step()
			time.Sleep(10 * second)
			twin.step()
			w.expect(opened+suffix, repeated+suffix)
			w.wait(11 * minute)
		}
	})
}

func (p *process) run(families ...string) {
	p.only = families
	p.restart()
}

func TestAFamilyThatMovesToAnotherShardIsResolvedThere(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.wait(20 * minute)
		w.run("settlement")
		w.launch(setup{}, "booking")
		w.wait(30 * minute)
		w.expect(opened)
		w.redrive("booking")
		w.wait(minute)
		w.expect(resolved)
	})
}

func TestAShardDeliversWhatItQueuedForAFamilyThatMoved(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.diesAt = afterCommit
		w.letter("booking")
		w.run("settlement")
		w.wait(day)
		w.expect(opened)
	})
}

func TestAFamilyThatComesBackPagesForWhatTheOtherShardResolved(t *testing.T) {
	timeline(t, setup{booking: "rules: {lag-age: {for: 0s}}"}, func(w *world) {
		w.level(rules.LagSeconds, 600)
		w.run("settlement")
		other := w.launch(w.setup, "booking")
		w.level(rules.LagSeconds, 0)
		w.wait(minute)
		w.expect("opened booking/lag-age", "repeated booking/lag-age", "resolved booking/lag-age")
		other.kill()
		w.level(rules.LagSeconds, 600)
		w.run()
		w.expect("opened booking/lag-age")
	})
}

func TestAFamilyThatComesBackWithoutItsPositionsResolvesNothingEarly(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.run("settlement")
		w.wait(20 * minute)
		delete(w.disk.positions, "booking")
		delete(w.disk.rules, "booking")
		w.run()
		w.wait(30 * minute)
		w.expect(opened)
		w.redrive("booking")
		w.wait(minute)
		w.expect(resolved)
	})
}

func TestAShardThatIsStillCutOffSaysSoAgain(t *testing.T) {
	shared := setup{key: oncallKey, families: "{a: {dlqs: [{source: main, topic: a}]}, b: {dlqs: [{source: main, topic: b}]}}"}
	emptyWorld(t, func(w *world) {
		a, b := w.launch(shared, "a"), w.launch(shared, "b")
		a.cutOff, b.cutOff = true, true
		w.wait(3 * minute)
		w.expect("opened source:main/blind", "repeated source:main/blind")
		a.cutOff = false
		w.wait(2 * minute)
		w.expect("resolved source:main/blind", "opened source:main/blind")
		b.cutOff = false
		w.wait(2 * minute)
		w.expect("resolved source:main/blind")
	})
}

func TestAShardThatLostItsStateResolvesTheIncidentOfASharedSource(t *testing.T) {
	shared := setup{key: oncallKey, families: "{a: {dlqs: [{source: main, topic: a}]}, b: {dlqs: [{source: main, topic: b}]}}"}
	emptyWorld(t, func(w *world) {
		a := w.launch(shared, "a")
		w.launch(shared, "b")
		w.wait(2 * minute)
		a.cutOff = true
		w.wait(3 * minute)
		w.expect("opened source:main/blind")
		a.kill()
		w.launch(shared, "a")
		w.wait(3 * minute)
		w.expect("resolved source:main/blind")
	})
}
