package alerts_test

import (
	"slices"
	"strings"
	"testing"

	"dlqwatch/collectors"
	"dlqwatch/internal/testing/servers/hooktest"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/rules"
)

func TestAnOpenIncidentFollowsItsListOfReceivers(t *testing.T) {
	for name, c := range map[string]struct {
		from, to     string
		pages, posts []string
	}{
		"another order":      {from: "oncall, finance, chat", to: "chat, finance, oncall"},
		"a renamed chat":     {from: "chat, other-chat", to: "other-chat, same-chat"},
		"one name of a chat": {from: "chat, same-chat", to: "chat"},
		"a further receiver": {from: "oncall", to: "oncall, chat", posts: []string{criticalPost}},
		"one less":           {from: "oncall, finance", to: "oncall", pages: []string{resolved + " at finance"}},
		"another pager":      {from: "oncall, chat", to: "finance, chat", pages: []string{opened + " at finance", resolved}},
		"another chat":       {from: "chat", to: "other-chat", posts: []string{criticalPost, movedPost}},
		"another kind":       {from: "chat", to: "oncall", pages: []string{opened}, posts: []string{movedPost}},
		"nobody":             {from: "chat", posts: []string{"⚪ No longer reported: booking (prod)"}},
	} {
		for how, change := range changes {
			t.Run(name+" "+how, func(t *testing.T) {
				timeline(t, to(c.from), func(w *world) {
					w.letter("booking")
					w.wait(5 * second)
					w.news()
					w.chatRead = len(w.slack.Messages())
					change(w, to(c.to))
					w.wait(10 * second)
					w.expect(c.pages...)
					w.expectChat(c.posts...)
					w.redrive("booking")
					w.wait(65 * second)
					equal(t, w.pagerduty.OpenKeys(), nil)
					equal(t, w.pager.Incidents("booking"), nil)
				})
			})
		}
	}
}

func TestAPageStaysUntilAReceiverOfAnotherKindHasIt(t *testing.T) {
	timeline(t, to("oncall"), func(w *world) {
		w.letter("booking")
		w.kill()
		w.setup, w.down["main"] = to("chat"), true
		w.start()
		w.wait(10 * second)
		w.slack.Fail(hooktest.Fault{Status: 500})
		w.setDown("main", false)
		w.wait(minute)
		w.expect(opened)
		w.slack.Recover()
		w.wait(31 * second)
		w.expectChat(criticalPost)
		w.expect(resolved)
	})
}

func TestAnIncidentStaysUntilTheFamilyThatTookItsLettersHasPaged(t *testing.T) {
	timeline(t, to("oncall, chat"), func(w *world) {
		w.letter("booking")
		w.wait(5 * second)
		w.pagerduty.Fail(pagerdutytest.Fault{Status: 500, RoutingKey: financeKey})
		w.write("rentals", "BK-1")
		w.pager.NoteLettersMoved("booking", "rentals")
		w.reload(setup{families: strings.Replace(to("finance, chat").families, "booking:", "rentals:", 1)})
		w.wait(minute)
		w.restart()
		w.wait(minute)
		w.expect(opened)
		w.expectChat(criticalPost, "🔴 Critical: rentals (prod)", movedPost)
		contains(t, w.lastMessage(), "its letters now belong to rentals")
		w.pagerduty.Recover()
		w.wait(31 * second)
		w.expect("opened rentals/dlq-growth at finance", resolved)
	})
}

func TestTheIncidentOfASourceStaysUntilItsNewReceiverHasIt(t *testing.T) {
	timeline(t, to("oncall"), func(w *world) {
		w.setDown("main", true)
		w.wait(3 * minute)
		w.pagerduty.Fail(pagerdutytest.Fault{Status: 500, RoutingKey: financeKey})
		w.reload(to("finance"))
		w.wait(minute)
		w.expect("opened source:main/blind")
		w.pagerduty.Recover()
		w.wait(31 * second)
		w.expect("opened source:main/blind at finance", "resolved source:main/blind")
	})
}

func TestTheIncidentOfASourceStaysUntilAReceiverOfAnotherKindHasIt(t *testing.T) {
	for how, change := range changes {
		t.Run(how, func(t *testing.T) {
			timeline(t, to("oncall"), func(w *world) {
				w.setDown("main", true)
				w.wait(3 * minute)
				w.slack.Fail(hooktest.Fault{Status: 500})
				change(w, to("chat"))
				w.wait(3 * minute)
				w.expect("opened source:main/blind")
				w.slack.Recover()
				w.wait(2 * minute)
				equal(t, len(w.slack.Messages()), 1)
				w.expect("resolved source:main/blind")
			})
		})
	}
}

func TestTheIncidentOfASourceResolvesAtAFormerReceiverIfNoneWillReplaceIt(t *testing.T) {
	for name, c := range map[string]struct {
		to   setup
		down bool
	}{
		"the source is back": {to: to("chat")},
		"no receiver":        {to: to(""), down: true},
		"no rule":            {to: to("chat", "blind: {enabled: false}"), down: true},
		"too low a severity": {to: to("chat", "blind: {severity: info}"), down: true},
	} {
		t.Run(name, func(t *testing.T) {
			timeline(t, to("oncall"), func(w *world) {
				w.setDown("main", true)
				w.wait(3 * minute)
				w.kill()
				w.setup, w.down["main"] = c.to, c.down
				w.start()
				w.wait(70 * second)
				w.expect("opened source:main/blind", "resolved source:main/blind")
			})
		})
	}
}

func TestAnIncidentThatOutlivesAMoveOfSomeLettersEndsAsResolved(t *testing.T) {
	timeline(t, to("chat"), func(w *world) {
		w.letter("booking")
		w.pager.NoteLettersMoved("booking", "rentals")
		w.wait(2 * minute)
		w.endings.Letters[slices.Index(collectors.EndStates[:], collectors.Handled)]++
		w.redrive("booking")
		w.wait(5 * second)
		w.restart()
		w.wait(70 * second)
		w.expectChat(criticalPost, resolvedPost)
		contains(t, w.lastMessage(), "1 handled, others now belong to rentals")
	})
}

func TestEveryPostOfAFamilyWhoseLettersMovedSaysSo(t *testing.T) {
	timeline(t, to("chat"), func(w *world) {
		w.letter("booking")
		w.event(rules.DLQNewCauses)
		w.wait(5 * second)
		w.departing = map[collectors.Family][]rules.Name{"booking": {"dlq-growth"}}
		w.reload(setup{families: strings.Replace(to("chat").families, "booking:", "rentals:", 1)})
		w.wait(5 * second)
		w.pager.NoteLettersMoved("booking", "rentals")
		w.pager.Depart()
		w.wait(5 * second)
		w.expectChat(criticalPost, warningPost, movedPost, movedPost)
	})
}
