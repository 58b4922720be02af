package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/hooktest"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/internal/testing/servers/slacktest"
	"dlqwatch/internal/testing/servers/webhooktest"
)

func TestAnIncidentReachesEveryKindOfReceiverAndMovesWithoutAGap(t *testing.T) {
	t.Parallel()
	s, pd := sharedJetStream(t), newPager(t)
	chat, tickets := slacktest.New(t), webhooktest.New(t, webhooktest.Secret)
	dlq, teamKey := s.dlq(), pagerdutytest.Key("team")
	config := func(family, receivers string) string {
		text := pd.config("main: "+s.source, strings.Replace(lettersOnly(family, dlq), "oncall", receivers, 1))
		return strings.Replace(text, "receivers:", fmt.Sprintf(`receivers:
  team: {pagerduty: {routing_key: %s, url: %q}}
  chat: {slack: {url: %q}}
  tickets: {webhook: {url: %q, secret: %q}}`, teamKey, pd.URL, chat.URL, tickets.URL, webhooktest.Secret), 1)
	}
	awaitChat := func(part string) {
		t.Helper()
		servers.Until(t, "the channel reads "+part, func() bool {
			return slices.ContainsFunc(chat.Messages(), func(m slacktest.Message) bool { return strings.Contains(m.Shown(), part) })
		})
	}
	exporter := serve(t, config(booking, "[chat, oncall, tickets]"))

	tickets.Fail(hooktest.Fault{Status: 500, Body: "no route for " + tickets.URL})
	dlq.put(event{Key: "BK-1"})
	pd.awaitOpen(bookingGrowth)
	awaitChat("Critical: " + booking)
	exporter.AwaitAbove(t, "notification_failures_total receiver=tickets", 0)
	wantNoLeak(t, exporter, slacktest.Token, webhooktest.Token, webhooktest.Secret)
	status, err := exporter.Status(t.Context())
	servers.Check(t, err)
	if rule := status.Families[0].Rules[0]; rule.Receiver != "oncall" || !slices.Equal(rule.Receivers, []string{"chat", "oncall", "tickets"}) {
		t.Errorf("got %+v, want oncall as the receiver, and all three as the receivers", rule)
	}
	tickets.Recover()
	servers.Until(t, "the webhook has the trigger", func() bool { return len(tickets.Messages()) == 1 })

	pd.Fail(pagerdutytest.Fault{Status: 500, RoutingKey: teamKey})
	servers.Check(t, exporter.Reload(t.Context(), config("rentals", "[team, chat]")))
	awaitChat("its letters now belong to rentals")
	pd.awaitOpen(bookingGrowth)
	pd.Recover()
	pd.awaitOpen(incident("rentals", "dlq-growth"))

	dlq.drain()
	awaitChat(": 1 handled")
	pd.awaitOpen()
	if posted := chat.Messages(); len(posted) != 4 {
		t.Errorf("got %+v, want a trigger and a resolve for each family", posted)
	}
}
