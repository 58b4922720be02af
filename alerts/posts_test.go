package alerts_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/testing/servers/hooktest"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/internal/testing/servers/slacktest"
	"dlqwatch/internal/testing/servers/webhooktest"
	"dlqwatch/rules"
)

const (
	hookTrigger = "trigger " + growth
	hookResolve = "resolve " + growth
	everywhere  = "chat, oncall, tickets"
	lagWarning  = "lag-age: {severity: warning, for: 0s}"
)

func TestEachReceiverTakesWhatReachesItsMinSeverity(t *testing.T) {
	timeline(t, to(everywhere, lagWarning), func(w *world) {
		w.level(rules.LagSeconds, 600)
		w.expect()
		w.expectChat(warningPost)
		w.expectHooks("trigger booking/lag-age")
		_, why := w.pager.Quiet("booking", "lag-age")
		equal(t, why, "below the min_severity of oncall")
		w.wait(second)
		w.letter("booking")
		w.expect(opened)
		w.expectChat(criticalPost)
		w.expectHooks(hookTrigger)
		equal(t, strings.Contains(w.lastMessage(), "BK-1001"), false)
		equal(t, string(w.webhook.Messages()[1].Details["business_keys"]), `["BK-1001"]`)
	})
}

func TestAResolveSaysWhatEndedSinceTheTriggerAndHow(t *testing.T) {
	timeline(t, to(everywhere), func(w *world) {
		w.letter("booking")
		w.end(1, collectors.Lost)
		w.wait(20 * minute)
		w.expectChat(criticalPost, "⚫ Ended with losses: booking (prod)")

		w.adorn = knowAll
		w.burst(300)
		w.end(50, collectors.Discarded)
		w.restart()
		w.wait(41 * minute)
		w.end(250, collectors.Handled)
		w.wait(2 * minute)
		w.expectChat(criticalPost, resolvedPost)
		const what = "dlq-growth has ended after 42m: 250 handled, 50 discarded"
		contains(t, w.lastMessage(), what)
		resolve := w.webhook.Messages()[3]
		equal(t, []string{resolve.Action, resolve.Family, resolve.Rule, resolve.Severity, resolve.Owner, resolve.Summary, string(resolve.Details["endings"])},
			[]string{"resolve", "booking", "dlq-growth", "critical", "booking-team", "[prod] booking: " + what, `{"discarded":50,"handled":250}`})
	})
}

func TestAResolveDoesNotHideLettersThatAreStillPending(t *testing.T) {
	timeline(t, to("chat", "dlq-growth: {until_zero: null, within: 1m}"), func(w *world) {
		w.burst(3)
		w.end(1, collectors.Handled)
		w.wait(3 * minute)
		contains(t, w.lastMessage(), ": 1 handled, 2 still pending")
	})
}

func TestAReceiverOfPostsThatFailsDelaysNothingElseAndLosesNothing(t *testing.T) {
	for name, fault := range map[string]hooktest.Fault{"hangs": {Hang: true}, "500": {Status: 500}, "429": {Status: 429, RetryAfter: 20 * second}} {
		t.Run(name, func(t *testing.T) {
			timeline(t, to(everywhere), func(w *world) {
				w.slack.Fail(fault)
				w.letter("booking")
				w.expect(opened)
				w.expectHooks(hookTrigger)
				w.webhook.Fail(fault)
				w.end(1, collectors.Handled)
				w.wait(3 * minute)
				w.expect(resolved)
				equal(t, w.pager.Healthy(), true)
				w.restart()
				w.slack.Recover()
				w.webhook.Recover()
				w.wait(minute)
				w.expectChat(criticalPost, resolvedPost)
				w.expectHooks(hookResolve)
				output := fmt.Sprint(&w.log, w.pager.Receivers())
				equal(t, strings.Contains(output, slacktest.Token) || strings.Contains(output, webhooktest.Token), false)
			})
		})
	}
}

func TestAPagerThatHangsDelaysNoPost(t *testing.T) {
	timeline(t, to(everywhere), func(w *world) {
		w.pagerduty.Fail(pagerdutytest.Fault{Hang: true})
		w.letter("booking")
		w.expectChat(criticalPost)
		w.wait(2 * minute)
		equal(t, w.pager.Healthy(), false)
	})
}

func TestSlacksRetryAfterIsKept(t *testing.T) {
	timeline(t, to("chat"), func(w *world) {
		w.slack.Fail(hooktest.Fault{Status: http.StatusTooManyRequests, RetryAfter: 30 * second, Times: 1})
		w.letter("booking")
		w.wait(29 * second)
		equal(t, len(w.slack.Requests()), 1)
		w.wait(second)
		w.expectChat(criticalPost)
	})
}

func TestAWebhookIDLastsThroughRetriesAndARestartAndNamesOneEvent(t *testing.T) {
	timeline(t, to("tickets"), func(w *world) {
		for _, event := range []func(){func() { w.letter("booking") }, func() { w.redrive("booking") }, func() { w.letter("booking") }} {
			w.webhook.Fail(hooktest.Fault{Status: http.StatusBadGateway, Ingest: true})
			event()
			w.wait(90 * second)
			w.webhook.Recover()
			w.restart()
			w.wait(2 * second)
		}
		attempts := map[string]int{}
		for _, e := range w.webhook.Messages() {
			attempts[e.ID]++
		}
		equal(t, len(attempts), 3)
		for _, n := range attempts {
			equal(t, n > 2, true)
		}
	})
}

func TestNoPrecautionAndNoNeedlessRepeatIsPosted(t *testing.T) {
	timeline(t, to(everywhere), func(w *world) {
		w.wait(20 * minute)
		equal(t, len(w.requests(growth)), 1)
		w.letter("booking")
		w.wait(minute)
		w.kill()
		w.distrusts = true
		w.start()
		w.expect(opened, repeated)
		w.setDown("main", true)
		w.wait(10 * minute)
		w.setDown("main", false)
		w.wait(5 * minute)
		w.expectChat(criticalPost, "🟠 Error: source:main (prod)", "✅ Resolved: source:main (prod)")
		w.expectHooks(hookTrigger, "trigger source:main/blind", "resolve source:main/blind")

		w.letter("booking")
		w.wait(20 * minute)
		w.expectChat()
		w.expectHooks(hookTrigger)
	})
}

func TestAChatHearsOfMoreLettersAfterAQuietHourOrIfTheRuleAsks(t *testing.T) {
	for rule, quiet := range map[string]time.Duration{"": 61 * minute, "dlq-growth: {repeat_after: 5m}": 5 * minute} {
		timeline(t, to("chat", rule), func(w *world) {
			w.letter("booking")
			w.wait(quiet)
			w.letter("booking")
			w.redrive("booking")
			w.wait(2 * minute)
			w.expectChat(criticalPost, criticalPost, resolvedPost)
		})
	}
}

func TestAPostKeepsUpAsAPageDoes(t *testing.T) {
	for rule, wait := range map[string]time.Duration{"": 30 * second, "dlq-growth: {repeat_after: 100s}": 100 * second} {
		timeline(t, to("chat, tickets", rule), func(w *world) {
			w.letter("booking")
			for _, change := range []func(){func() { w.burst(299) }, func() { w.store("booking").causes = []cause.ID{"c1-a"} }} {
				change()
				w.wait(wait - second)
				w.expectChat(criticalPost)
				w.expectHooks(hookTrigger)
				w.wait(second)
				contains(t, w.lastMessage(), "300 new dead letters")
			}
			w.expectChat(criticalPost)
			w.expectHooks(hookTrigger)
		})
	}
}

func TestAQueuedPageThatMovesStillKeepsUp(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.pagerduty.Fail(outages["hangs"])
		w.letter("booking")
		w.burst(299)
		w.kill()
		w.pagerduty.Recover()
		w.setup.key = rotatedKey
		w.start()
		w.wait(31 * second)
		contains(t, w.lastTrigger().Payload.Summary, "300 new dead letters")
	})
}

func TestAPostHoldsBackOnlyAPostToTheSameReceiver(t *testing.T) {
	const age = "dlq-age: {above: 1m, severity: critical}"
	timeline(t, to(everywhere, age, "dlq-growth: {receiver: chat}"), func(w *world) {
		w.letter("booking")
		w.wait(2 * minute)
		w.expect("opened booking/dlq-age")
		w.expectHooks("trigger booking/dlq-age")
		w.expectChat(criticalPost)
		suppressed, _ := w.pager.Quiet("booking", "dlq-age")
		equal(t, suppressed, false)
	})
	timeline(t, to(everywhere, age, "dlq-growth: {receiver: oncall}"), func(w *world) {
		w.letter("booking")
		w.wait(2 * minute)
		w.expect(opened)
		w.expectChat()
	})
}

// Such a family may page through Alertmanager, which goes by the metrics.
func TestAFamilyThatOnlyPostsIsSuppressedAsOneWithoutAReceiver(t *testing.T) {
	timeline(t, to("chat", "dlq-age: {above: 1m}"), func(w *world) {
		w.slack.Fail(hooktest.Fault{Status: http.StatusGone})
		w.letter("booking")
		w.wait(2 * minute)
		w.expectQuiet("dlq-age", "inhibited by dlq-growth")
		suppressed, why := w.pager.Quiet("booking", "dlq-growth")
		equal(t, fmt.Sprint(suppressed, ", ", why), "false, it only posts to chat")
	})
}

func TestAStormBecomesAFewDigestsThatNameEveryFamily(t *testing.T) {
	families, names := manyFamilies(60, func(int) string { return "receiver: chat" })
	for name, apart := range map[string]time.Duration{"at once": 0, "two a second": second} {
		t.Run(name, func(t *testing.T) {
			timeline(t, setup{families: families}, func(w *world) {
				for i, family := range names {
					if w.write(family, "BK-1"); i%2 == 1 {
						w.wait(apart)
					}
				}
				w.wait(16 * second)
				var all strings.Builder
				for _, m := range w.slack.Messages() {
					all.WriteString(m.Shown())
				}
				for _, family := range names {
					contains(t, all.String(), string(family))
				}
				equal(t, len(w.slack.Requests()), map[time.Duration]int{0: 1, second: 7}[apart])
			})
		})
	}
}

func TestAPostThatLeavesLateDoesNotPutTheNextOverSlacksLimit(t *testing.T) {
	timeline(t, to("chat", lagWarning), func(w *world) {
		w.slowCommit = 250 * time.Millisecond
		w.letter("booking")
		w.level(rules.LagSeconds, 600)
		w.wait(250 * time.Millisecond) // The world looks for answers only when it steps.
		w.wait(3 * second)
		w.expectChat(criticalPost, warningPost)
		equal(t, len(w.slack.Requests()), 2)
	})
}

func TestSpaceAroundAnAddressIsNoPartOfIt(t *testing.T) {
	for _, end := range []string{" ", "\n"} {
		timeline(t, withReceiver("team", fmt.Sprintf("slack: {url: %q}", "http://127.0.0.1"+slacktest.Path+end)), func(w *world) {
			w.letter("booking")
			equal(t, w.slack.Requests()[0].Path, slacktest.Path)
		})
	}
}
