package alerts_test

import (
	"net/http"
	"testing"

	"dlqwatch/internal/testing/servers/hooktest"
	"dlqwatch/rules"
)

func TestARuleThatFallsBelowMinSeverityIsNotPostedAsResolved(t *testing.T) {
	timeline(t, to("chat, tickets"), func(w *world) {
		w.letter("booking")
		w.reload(to("chat, tickets", "dlq-growth: {severity: info}"))
		w.wait(2 * second)
		w.expectChat(criticalPost, "⚪ No longer reported: booking (prod)")
		contains(t, w.lastMessage(), "dlq-growth still fires, but its severity, info, is below this receiver's min_severity")
		equal(t, string(w.webhook.Messages()[1].Details["closure"]), `"downgraded"`)
	})
}

func TestAResolveSaysWhatItsRuleMeasuresNow(t *testing.T) {
	for want, story := range map[string]func(w *world){
		"lag-age has ended after 1m: the longest wait for a consumer is 3s now": func(w *world) {
			w.level(rules.LagSeconds, 600)
			w.level(rules.LagSeconds, 3)
		},
		"version-mismatch has ended after 2m: no message of an unsupported version in the last 1m": func(w *world) {
			w.event(rules.VersionMismatch)
		},
	} {
		timeline(t, to("chat", lagWarning, "version-mismatch: {within: 1m}"), func(w *world) {
			story(w)
			w.wait(2 * minute)
			contains(t, w.lastMessage(), want)
		})
	}
}

func TestANewCauseIsPostedOnceAndItsEndDoesNotReadAsAllClear(t *testing.T) {
	timeline(t, to("chat", "dlq-growth: {receiver: oncall}"), func(w *world) {
		w.letter("booking")
		w.event(rules.DLQNewCauses)
		w.burst(299)
		w.wait(17 * minute)
		w.expectChat(warningPost, "☑️ Ended with letters pending: booking (prod)")
		contains(t, w.lastMessage(), ": 300 still pending, no new cause of failure in the last 15m")
	})
}

func TestARefusedUpdateDoesNotHoldBackTheResolve(t *testing.T) {
	timeline(t, to("tickets"), func(w *world) {
		w.letter("booking")
		w.webhook.Fail(hooktest.Fault{Status: http.StatusRequestEntityTooLarge, Times: 1})
		w.burst(299)
		w.wait(minute)
		w.redrive("booking")
		w.wait(2 * minute)
		w.expectHooks(hookTrigger, hookResolve)
	})
}
