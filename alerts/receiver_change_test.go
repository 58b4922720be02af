package alerts_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"dlqwatch/internal/testing/servers/hooktest"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/internal/testing/servers/webhooktest"
)

// withReceiver is the family booking with one further receiver, which is its only one.
func withReceiver(name, settings string, rules ...string) setup {
	s := to(name, rules...)
	s.extra = fmt.Sprintf("%s: {%s}", name, settings)
	return s
}

func pagerAt(key, more string) string {
	return fmt.Sprintf(`pagerduty: {url: "http://127.0.0.1", routing_key: %s, %s}`, key, more)
}

func TestAQueuedPageShowsNoMoreThanItsReceiverMaySeeNow(t *testing.T) {
	const key, hash, errorText = "BK-1001", "sha256:99e41930cab1e75b", "Ada"
	for _, c := range []struct{ from, to, want string }{
		{"page_errors: masked", "page_errors: masked", key + " " + errorText},
		{"page_errors: masked", "", key},
		{"page_errors: masked", "page_errors: masked, page_keys: hash", hash},
		{"", "page_keys: none", ""},
		{"page_keys: hash", "page_keys: none", ""},
		{"page_keys: hash", "", hash},
	} {
		for where, after := range map[string]setup{
			"the same receiver": withReceiver("team", pagerAt(oncallKey, c.to)),
			"another receiver":  withReceiver("vendor", pagerAt(rotatedKey, c.to)),
		} {
			for how, change := range changes {
				t.Run(fmt.Sprintf("from %q to %q at %s %s", c.from, c.to, where, how), func(t *testing.T) {
					timeline(t, withReceiver("team", pagerAt(oncallKey, c.from)), func(w *world) {
						w.adorn = knowCauses
						w.pagerduty.Fail(outages["500"])
						w.letter("booking")
						w.pagerduty.Recover()
						change(w, after)
						w.wait(second)
						trigger := w.lastTrigger()
						contains(t, trigger.Payload.Summary, "booking: 1 new dead letter")
						var shown []string
						for _, part := range []string{key, hash, errorText} {
							if strings.Contains(string(trigger.Body), part) {
								shown = append(shown, part)
							}
						}
						equal(t, strings.Join(shown, " "), c.want)
					})
				})
			}
		}
	}
}

func TestAQueuedWarningDoesNotMoveToAReceiverThatTakesNone(t *testing.T) {
	const warning = "dlq-growth: {severity: warning}"
	timeline(t, withReceiver("daytime", pagerAt(financeKey, "min_severity: warning"), warning), func(w *world) {
		w.pagerduty.Fail(pagerdutytest.Fault{Status: 500, RoutingKey: financeKey})
		w.letter("booking")
		w.reload(to("oncall", warning))
		w.wait(minute)
		w.pagerduty.Recover()
		w.wait(minute)
		w.expect(opened+" at finance", resolved+" at finance")
	})
}

func TestARenamedReceiverKeepsTheIncidentOfASource(t *testing.T) {
	for how, change := range changes {
		t.Run(how, func(t *testing.T) {
			timeline(t, to("oncall, chat"), func(w *world) {
				w.setDown("main", true)
				w.wait(3 * minute)
				renamed := to("team, same-chat")
				renamed.extra = "team: {" + pagerAt(oncallKey, "") + "}"
				change(w, renamed)
				w.wait(3 * minute)
				w.expectChat("🟠 Error: source:main (prod)")
				equal(t, len(w.pagerduty.Alerts()), 1)
				w.setDown("main", false)
				w.wait(2 * minute)
				w.expectChat("✅ Resolved: source:main (prod)")
				equal(t, w.pagerduty.OpenKeys(), nil)
			})
		})
	}
}

func TestAWebhookIDOutlastsARenameOfItsReceiver(t *testing.T) {
	timeline(t, to("tickets"), func(w *world) {
		w.webhook.Fail(hooktest.Fault{Status: http.StatusBadGateway, Ingest: true, Times: 1})
		w.letter("booking")
		w.reload(withReceiver("helpdesk", fmt.Sprintf(`webhook: {url: "http://127.0.0.1%s", secret: %q}`, webhooktest.Path, webhooktest.Secret)))
		w.wait(second)
		attempts := w.webhook.Messages()
		equal(t, attempts[1].ID, attempts[0].ID)
	})
}

func TestARefusedPostIsTriedAgainWithANewSigningSecret(t *testing.T) {
	timeline(t, to("tickets"), func(w *world) {
		right, _ := w.client.Route("tickets")
		wrong := right
		wrong.SigningKey = "whsec_d3Jvbmc="
		w.pager.SetRoute(wrong)
		w.webhook.Fail(hooktest.Fault{Status: http.StatusBadRequest, Times: 1})
		w.letter("booking")
		w.wait(minute)
		w.expectHooks()
		w.pager.SetRoute(right)
		w.step()
		w.expectHooks(hookTrigger)
	})
}

func TestAWebhookThatMayHaveItsTriggerIsSentTheResolveWhenItIsReplaced(t *testing.T) {
	timeline(t, to("tickets"), func(w *world) {
		w.webhook.Fail(hooktest.Fault{Status: http.StatusBadGateway, Ingest: true, Times: 1})
		w.letter("booking")
		w.reload(withReceiver("helpdesk", fmt.Sprintf(`webhook: {url: "http://127.0.0.1%s?new", secret: %q}`, webhooktest.Path, webhooktest.Secret)))
		w.wait(5 * second)
		w.expectHooks(hookTrigger, hookTrigger, hookResolve)
	})
}
