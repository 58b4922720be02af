package alerts_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/rules"
)

var outages = map[string]pagerdutytest.Fault{
	"429":   {Status: http.StatusTooManyRequests},
	"500":   {Status: http.StatusInternalServerError},
	"403":   {Status: http.StatusForbidden},
	"hangs": {Hang: true},
}

var refusal = pagerdutytest.Fault{Status: http.StatusBadRequest}

func (w *world) oncall() snapshot.Receiver {
	all := w.pager.Receivers()
	return all[slices.IndexFunc(all, func(r snapshot.Receiver) bool { return r.Name == "oncall" })]
}

func TestALongOutageDelaysEventsInOrderAndHoldsUpNoOtherReceiver(t *testing.T) {
	for name, fault := range outages {
		t.Run(name, func(t *testing.T) {
			timeline(t, setup{}, func(w *world) {
				fault.RoutingKey = oncallKey
				w.pagerduty.Fail(fault)
				w.letter("booking")
				w.letter("settlement")
				w.expect("opened settlement/dlq-growth at finance")
				w.redrive("booking")
				w.wait(hour)
				w.expect()
				equal(t, w.pager.Healthy(), false)
				equal(t, w.pager.Incidents("booking")[0].Delivery, "retrying")
				w.pagerduty.Recover()
				w.wait(minute)
				w.expect(opened, resolved)
				equal(t, w.pager.Healthy(), true)
				equal(t, w.oncall().Pending, 0)
			})
		})
	}
}

func TestRetriesBackOffToHalfAMinute(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.pagerduty.Fail(outages["500"])
		began := time.Now()
		w.letter("booking")
		w.wait(2 * minute)
		var after []float64
		for _, e := range w.requests(growth) {
			after = append(after, e.At.Sub(began).Seconds())
		}
		equal(t, after, []float64{0, 1, 3, 7, 15, 31, 61, 91})
	})
}

func TestRetryAfterPausesTheWholeKeyUpToFiveMinutes(t *testing.T) {
	for asked, paused := range map[time.Duration]time.Duration{90 * second: 90 * second, day: 5 * minute} {
		timeline(t, setup{}, func(w *world) {
			w.pagerduty.Fail(pagerdutytest.Fault{Status: http.StatusTooManyRequests, RetryAfter: asked, Times: 1})
			w.letter("booking")
			w.event(rules.VersionMismatch)
			w.wait(paused - second)
			w.expect()
			w.wait(second)
			w.expectInAnyOrder(opened, "opened booking/version-mismatch")
		})
	}
}

func TestALostAnswerMakesADuplicateAndNoSecondIncident(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.pagerduty.Fail(pagerdutytest.Fault{Hang: true, Ingest: true, Times: 1})
		w.letter("booking")
		w.wait(15 * second)
		w.expect(opened, repeated)
	})
}

func TestAQueuedTriggerCarriesTheNewestLetters(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.pagerduty.Fail(outages["500"])
		for range 3 {
			w.letter("booking")
			w.wait(minute)
		}
		w.pagerduty.Recover()
		w.wait(30 * minute)
		w.expect(opened)
		contains(t, w.lastTrigger().Payload.Summary, "BK-1003, BK-1002, BK-1001")
	})
}

// queueResolve leaves the resolve of a delivered incident in the outbox, with PagerDuty failing.
func (w *world) queueResolve(fault pagerdutytest.Fault) {
	w.letter("booking")
	w.expect(opened)
	w.redrive("booking")
	w.wait(59 * second)
	w.pagerduty.Fail(fault)
	w.wait(2 * second)
}

func TestAQueuedResolveWaitsWhileItsRuleIsUnknown(t *testing.T) {
	timeline(t, setup{booking: "rules: {blind: {enabled: false}}"}, func(w *world) {
		w.queueResolve(outages["500"])
		w.setDown("main", true)
		w.pagerduty.Recover()
		w.wait(50 * second)
		w.restart()
		w.wait(50 * second)
		w.expect()
		w.setDown("main", false)
		w.expect(resolved)
	})
}

func TestAQueuedResolveIsDroppedWhenItsRuleIsTrueAgain(t *testing.T) {
	for name, fault := range map[string]pagerdutytest.Fault{"failed": outages["500"], "under way": outages["hangs"], "refused": refusal} {
		t.Run(name, func(t *testing.T) {
			timeline(t, setup{}, func(w *world) {
				w.queueResolve(fault)
				w.pagerduty.Recover()
				w.letter("booking")
				w.wait(30 * minute)
				w.expect(repeated)
			})
		})
	}
}

func TestALetterDuringAResolveThatArrivedOpensAnew(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.queueResolve(pagerdutytest.Fault{Hang: true, Ingest: true, Times: 1, RoutingKey: oncallKey})
		w.letter("booking")
		w.wait(minute)
		w.expect(resolved, opened)
	})
}

func TestARefusedEventIsParkedUntilTheNextReload(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.pagerduty.Fail(pagerdutytest.Fault{Status: http.StatusBadRequest, Times: 1})
		w.letter("booking")
		w.wait(20 * minute)
		w.letter("booking")
		equal(t, len(w.requests(growth)), 1)
		const reason = "HTTP 400 Bad Request, Event object is invalid, the stand-in was told to refuse this event"
		contains(t, w.log.String(), reason)
		incident := w.pager.Incidents("booking")[0]
		equal(t, []string{incident.Delivery, incident.LastError}, []string{"parked", reason})
		equal(t, w.oncall().Failures, 1)
		equal(t, w.oncall().Pending, 1)
		equal(t, w.oncall().LastError, reason)
		equal(t, w.pager.Healthy(), false)
		w.reload(setup{})
		w.expect(opened)
		equal(t, w.pager.Healthy(), true)
	})
}

func TestAFloodStaysWithinTheRateLimitMostSevereFirst(t *testing.T) {
	families, names := manyFamilies(150, func(i int) string { return "criticality: " + []string{"high", "maximal"}[i%2] })
	timeline(t, setup{families: families}, func(w *world) {
		for _, name := range names {
			w.write(name, "BK-1")
		}
		w.step()
		equal(t, len(w.news()), 90)
		w.wait(minute)
		equal(t, len(w.news()), 60)
		var severities []string
		for _, e := range w.pagerduty.Requests() {
			equal(t, e.Status, http.StatusAccepted)
			if e.Action == pagerdutytest.Trigger {
				severities = append(severities, e.Payload.Severity)
			}
		}
		equal(t, slices.Compact(severities), []string{"critical", "error"})
	})
}

func TestPrecautionsLeaveRoomForAPage(t *testing.T) {
	families, names := manyFamilies(100, func(int) string { return "" })
	timeline(t, setup{families: families}, func(w *world) {
		w.wait(70 * second)
		equal(t, len(w.pagerduty.Requests()), 50)
		w.letter(names[99])
		w.expect("opened f099/dlq-growth")
	})
}

func TestARequestThatHangsDoesNotDelayACriticalPage(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.pagerduty.Fail(pagerdutytest.Fault{Hang: true, Times: 1})
		w.event(rules.ReplayUntraced)
		w.letter("booking")
		w.expect(opened)
	})
}

func TestATriggerWaitsForItsRoutingKey(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.pager.SetRoute(notify.Route{Receiver: "oncall"})
		w.letter("booking")
		w.wait(minute)
		w.expect()
		equal(t, strings.Contains(w.oncall().LastError, "routing_key_file"), true)
		equal(t, w.pager.Healthy(), false)
		w.reload(setup{})
		w.expect(opened)
	})
}

func TestARefusedPrecautionIsMadeAgainAfterAReload(t *testing.T) {
	emptyWorld(t, func(w *world) {
		shared := setup{key: oncallKey, families: "{a: {dlqs: [{source: main, topic: a}]}}"}
		first := w.launch(shared)
		first.cutOff = true
		w.wait(3 * minute)
		w.expect("opened source:main/blind")
		first.kill()
		w.pagerduty.Fail(pagerdutytest.Fault{Status: http.StatusBadRequest})
		second := w.launch(shared)
		w.wait(3 * minute)
		w.pagerduty.Recover()
		w.wait(minute)
		w.expect()
		second.reload(shared)
		w.wait(minute)
		w.expect("resolved source:main/blind")
	})
}
