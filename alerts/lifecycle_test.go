package alerts_test

import (
	"testing"
	"time"

	"dlqwatch/internal/testing/norace"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/rules"
)

const (
	growth   = "booking/dlq-growth"
	opened   = "opened " + growth
	repeated = "repeated " + growth
	resolved = "resolved " + growth
)

func TestTheFirstLetterPagesAndItsRedriveResolves(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.expect(opened)
		equal(t, w.lastTrigger().Payload.Severity, "critical")
		w.redrive("booking")
		w.wait(59 * second)
		w.expect()
		w.wait(second)
		w.expect(resolved)
		equal(t, w.pager.Incidents("booking"), nil)
	})
}

func TestAPendingLetterKeepsItsIncidentOpenAndNoTimerPagesAgain(t *testing.T) {
	norace.Defer(t)
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.wait(3 * day)
		w.expect(opened)
	})
}

func TestALetterThatCameAndWentBetweenPollsPages(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.write("booking", "BK-1")
		w.redrive("booking")
		w.expect(opened)
		w.wait(2 * minute)
		w.expect(resolved)
	})
}

func TestASourceThatIsDownResolvesNothing(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.expect(opened)
		w.setDown("main", true)
		w.redrive("booking")
		w.wait(2 * minute)
		w.expect()
		w.wait(hour)
		w.expectBlindAtBoth(29)
		w.setDown("main", false)
		w.wait(2 * minute)
		w.expectInAnyOrder(resolved, "resolved source:main/blind", "resolved source:main/blind at finance")
	})
}

func TestNewLettersPageAgainAtMostOnceInRepeatAfter(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.expect(opened)
		for range 7 {
			w.wait(2 * minute)
			w.letter("booking")
		}
		w.expect()
		w.wait(minute)
		w.expect(repeated)
		contains(t, w.lastTrigger().Payload.Summary, "BK-1008")
		w.wait(30 * minute)
		w.expect()
		w.letter("booking")
		w.expect(repeated)
	})
}

func TestWhoeverResolvedByHandHearsWhenItGetsWorse(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.byHand(pagerdutytest.Resolve, growth)
		w.wait(5 * minute)
		w.letter("booking")
		w.restart()
		w.expect(opened)
		w.wait(10 * minute)
		w.expect(opened)
	})
}

func TestLettersAfterDaysOfQuietOpenAFurtherIncident(t *testing.T) {
	norace.Defer(t)
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.byHand(pagerdutytest.Acknowledge, growth)
		w.wait(3*day + 4*hour)
		w.restart()
		w.expect(opened)
		w.letter("booking")
		w.expect(opened + "/2000-01-04T04")
		contains(t, string(w.lastTrigger().Body), "An incident for this rule was opened at 2000-01-01T00:00:00Z")
		w.wait(20 * minute)
		w.letter("booking")
		w.expect(repeated + "/2000-01-04T04")
		w.redrive("booking")
		w.wait(minute)
		w.expect(resolved, resolved+"/2000-01-04T04")
	})
}

func TestARuleThatNeverClosesRemembersABoundedNumberOfIncidents(t *testing.T) {
	norace.Defer(t)
	timeline(t, setup{}, func(w *world) {
		w.stepsInAWait = 1
		for range 205 {
			w.letter("booking")
			w.wait(hour)
		}
		equal(t, len(w.pagerduty.OpenKeys()), 205)
		equal(t, len(w.pager.Incidents("booking")), 200)
		w.redrive("booking")
		w.wait(5 * minute)
		equal(t, len(w.pagerduty.OpenKeys()), 5)
	})
}

func TestASteadyTrickleOpensNoFurtherIncident(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		for range 4 {
			w.letter("booking")
			w.wait(59 * minute)
		}
		w.expect(opened, repeated, repeated, repeated)
	})
}

func TestQuietCountsFromThePageOfARuleThatWaited(t *testing.T) {
	timeline(t, setup{booking: "rules: {dlq-growth: {for: 2m}}"}, func(w *world) {
		w.letter("booking")
		w.wait(119 * second)
		w.expect()
		w.wait(minute)
		w.letter("booking")
		w.expect(opened)
	})
}

func TestOldLettersPageNobodyOnFirstInstall(t *testing.T) {
	emptyWorld(t, func(w *world) {
		w.store("booking").unresolvable = true
		w.write("booking", "BK-1")
		w.wait(30 * day)
		w.process = w.launch(setup{})
		w.wait(2 * hour)
		w.expect()
		_, why := w.pager.Quiet("booking", "dlq-age")
		equal(t, why, "below the min_severity of oncall")
	})
}

func TestMinSeverityDecidesWhatPages(t *testing.T) {
	lagWarns := setup{booking: "rules: {lag-age: {severity: warning, for: 0s}}"}
	timeline(t, lagWarns, func(w *world) {
		w.level(rules.LagSeconds, 600)
		w.wait(hour)
		equal(t, len(w.requests("booking/lag-age")), 0)
		wantsWarnings := lagWarns
		wantsWarnings.receiver = "min_severity: warning"
		w.reload(wantsWarnings)
		w.expect("opened booking/lag-age")
		equal(t, w.lastTrigger().Payload.Severity, "warning")
		w.reload(lagWarns)
		w.expect("resolved booking/lag-age")
	})
}

func TestAWarningThatTurnsUrgentOpensAnIncidentOfItsOwn(t *testing.T) {
	at := func(severity string) setup {
		return setup{receiver: "min_severity: warning", booking: "rules: {dlq-growth: {severity: " + severity + "}}"}
	}
	timeline(t, at("warning"), func(w *world) {
		w.letter("booking")
		w.reload(at("error"))
		w.expect(opened, opened+"/error")
		w.reload(at("critical"))
		w.expect(repeated + "/error")
		w.redrive("booking")
		w.wait(minute)
		w.expect(resolved, resolved+"/error")
	})
}

func TestARuleMayHaveItsOwnReceiver(t *testing.T) {
	timeline(t, setup{booking: "rules: {dlq-growth: {receiver: finance}}"}, func(w *world) {
		w.letter("booking")
		w.expect(opened + " at finance")
	})
}

func TestAFamilyWithoutAReceiverPagesNobody(t *testing.T) {
	timeline(t, setup{booking: "receiver: null"}, func(w *world) {
		w.letter("booking")
		w.wait(2 * hour)
		equal(t, len(w.requests(growth)), 0)
		suppressed, why := w.pager.Quiet("booking", "dlq-growth")
		equal(t, suppressed, false)
		equal(t, why, "no receiver")
		// Those who page from the metrics get one page for one cause too.
		suppressed, _ = w.pager.Quiet("booking", "dlq-age")
		equal(t, suppressed, true)
	})
}

func TestADryRunLogsAndLeavesThePageToARealRun(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.dryRun = true
		w.restart()
		w.letter("booking")
		w.wait(hour)
		equal(t, len(w.pagerduty.Requests()), 0)
		contains(t, w.log.String(), "action=trigger dedup_key=dlqwatch/prod/booking/dlq-growth")
		w.dryRun = false
		w.restart()
		w.expect(opened)
	})
}

func TestAQuietProcessStoresNothing(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.wait(2 * hour)
		w.disk.pager = map[string][]byte{}
		clear(w.disk.rules)
		w.wait(2 * hour)
		equal(t, len(w.disk.pager)+len(w.disk.rules["booking"]), 0)
	})
}

// A replica whose clock for `keep_firing_for` started a little earlier has resolved by then, and may have died.
func TestANewLetterPagesAtOnceWhereAReplicaMayHaveResolved(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.expect(opened)
		w.redrive("booking")
		w.wait(55 * time.Second)
		w.byHand(pagerdutytest.Resolve, growth)
		w.news()
		w.letter("booking")
		w.expect(opened)
		w.wait(minute)
		w.letter("booking")
		w.expect()
	})
}
