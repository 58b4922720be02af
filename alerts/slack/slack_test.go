package slack

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/testing/servers/hooktest"
	"dlqwatch/internal/testing/servers/slacktest"
	"dlqwatch/rules"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func trigger(page notify.Page) notify.Event {
	return notify.Event{Route: notify.Route{Key: "http://127.0.0.1" + slacktest.Path}, Page: &page}
}

// post fails the test unless the stand-in takes the message.
func post(t *testing.T, events ...notify.Event) slacktest.Message {
	t.Helper()
	service := slacktest.NewService()
	equal(t, send(t.Context(), &http.Client{Transport: service}, events), notify.Outcome{Result: notify.Accepted})
	return service.Messages()[0]
}

func TestATriggerLeadsWithWhatHappened(t *testing.T) {
	m := post(t, trigger(notify.Page{
		Summary: "booking: 300 new dead letters", Severity: rules.Critical, Instance: "default", Component: "booking", Rule: "dlq-growth",
		Details: notify.Details{
			WhatHappened: "300 new dead letters", Owner: "booking-team", Since: "2027-01-31T04:00:00Z", Inspect: "dlqwatch inspect booking",
			Resolves: "By itself, once no dead letter has been pending for 1m.",
			Depth:    new(int64(300)), OldestAge: "40s", AffectedKeys: new(212), BusinessKeys: strings.Fields("a b c d e f"),
			TopReasons: []string{"A: 200", "B: 60", "C: 30", "D: 10"},
		},
		Links: []notify.Link{{Href: "https://example.com/?a=1&b=2|3", Text: "Runbook"}},
	}))
	equal(t, m.Text, "🔴 booking: 300 new dead letters")
	equal(t, m.Shown(), `🔴 Critical: booking
300 new dead letters
Pending: 300 · oldest: 40s · keys affected: 212
Keys: a, b, c, d, e and more
• A: 200
• B: 60
• C: 30
• and 1 more
<https://example.com/?a=1&amp;b=2%7C3|Runbook>
Resolves: By itself, once no dead letter has been pending for 1m.
Rule dlq-growth · owner booking-team · since 2027-01-31T04:00:00Z · dlqwatch inspect booking`)
}

// saying is a page in which every text is the given one.
func saying(text, link string) notify.Event {
	list := []string{text, text, text, text, text, text}
	return trigger(notify.Page{
		Summary: text, Severity: rules.Error, Instance: text, Component: text, Rule: rules.Name(text), StatusURL: link,
		Details: notify.Details{
			WhatHappened: text, Owner: text, Resolves: text, Inspect: text, Depth: new(int64(1)), OldestAge: "1s", BusinessKeys: list, Causes: list,
			Problems: list, Consumers: list, Mismatches: list, Repeats: list, Replays: list,
		},
		Links: []notify.Link{{Href: link, Text: "Status page"}, {Href: link, Text: "Status page"}},
	})
}

func times(n int, event func(i int) notify.Event) (events []notify.Event) {
	for i := range n {
		events = append(events, event(i))
	}
	return events
}

func TestTextFromALetterMentionsNobodyAndDisguisesNoLink(t *testing.T) {
	const link = "<https://example.com/|Status page>"
	event := saying("<!channel> @here <@U1> <https://elsewhere.example.com|Runbook> https://elsewhere.example.com", "https://example.com/")
	equal(t, post(t, event).Markup(), []string{link, link})
	equal(t, post(t, times(20, func(int) notify.Event { return event })...).Markup(), []string{link})
}

func TestTheLargestMessagesKeepToSlacksLimits(t *testing.T) {
	for _, letter := range []string{"x", "ü", "😀", "&"} {
		for _, length := range []int{63, 140, 1024} {
			link := "https://example.com/" + strings.Repeat("p", 2900)
			event := func(i int) notify.Event { return saying(fmt.Sprint(i, strings.Repeat(letter, length)), link) }
			post(t, event(0))
			post(t, times(Kind.Pace.Digest, event)...)
		}
	}
}

func TestADigestDescribesTheFirstEventsAndNamesTheRest(t *testing.T) {
	m := post(t, times(14, func(i int) notify.Event {
		name := fmt.Sprint("f", i)
		event := trigger(notify.Page{Summary: name + ": trouble", Severity: rules.Error, Component: name, Rule: "dlq-growth", StatusURL: "https://example.com/?family=" + name})
		if i == 11 {
			event.Page.Rule = "dlq-age"
		}
		if i == 13 {
			event.Page, event.Resolution = nil, event.Page
		}
		return event
	})...)
	lines := strings.Split(m.Shown(), "\n")
	equal(t, append(lines[:2], lines[10:]...), []string{
		"🟠 13 error, 1 resolved", "🟠 Error: f0: trouble", "🟠 Error: f9: trouble",
		"🟠 Error, dlq-growth: f10, f12", "🟠 Error, dlq-age: f11", "✅ Resolved, dlq-growth: f13", "<https://example.com/|Status page>",
	})
}

func TestAnswersAreClassified(t *testing.T) {
	for fault, want := range map[hooktest.Fault]notify.Outcome{
		{Status: 410, Body: "channel_is_archived"}:           {Result: notify.Refused, Reason: "HTTP 410 Gone, channel_is_archived"},
		{Status: 404, Body: "Cannot POST " + slacktest.Path}: {Result: notify.Refused, Reason: "HTTP 404 Not Found"},
		{Status: 500, Body: "rollup_error"}:                  {Reason: "HTTP 500 Internal Server Error, rollup_error"},
		{Status: 200, Body: "<html>Sign in</html>"}: {
			Reason: "HTTP 200 OK, a web page, which an incoming webhook does not send: check the receiver's url and proxy",
		},
	} {
		service := slacktest.NewService()
		service.Fail(fault)
		equal(t, send(t.Context(), &http.Client{Transport: service}, []notify.Event{saying("a", "")}), want)
	}
}
