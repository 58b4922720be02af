package alerts_test

import (
	"strings"
	"testing"
	"time"

	"dlqwatch/internal/testing/servers/hooktest"
	"dlqwatch/internal/testing/servers/slacktest"
	"dlqwatch/rules"
)

// replicas runs a story with two processes that share a journal. The world's own is the first.
func replicas(t *testing.T, s setup, story func(w *world, twin *process)) {
	t.Helper()
	emptyWorld(t, func(w *world) {
		w.journal = &journal{values: map[string][]byte{}}
		w.process = w.launch(s)
		story(w, w.launch(s))
	})
}

func TestTwoReplicasPostOnceAndALaterIncidentAgain(t *testing.T) {
	replicas(t, to(everywhere), func(w *world, twin *process) {
		for range 2 {
			w.write("booking", "BK-1")
			w.process.step()
			w.burst(299) // The twin never sees a depth of 1.
			w.wait(40 * second)
			w.expectChat(criticalPost, criticalPost)
			contains(t, w.lastMessage(), "Pending: 300")
			w.redrive("booking")
			w.wait(70 * second)
			w.expectChat(resolvedPost)
			w.expectHooks(hookTrigger, hookTrigger, hookResolve)
			equal(t, twin.pager.Incidents("booking"), nil)
		}
		for key, value := range w.journal.values {
			equal(t, strings.Contains(key+string(value), slacktest.Token) || strings.Contains(string(value), "BK-"), false)
		}
	})
}

func TestAReplicaThatComesLatePostsNothingForAWhile(t *testing.T) {
	for late, want := range map[time.Duration][]string{10 * minute: {criticalPost}, 20 * minute: {criticalPost, criticalPost}} {
		replicas(t, to("chat"), func(w *world, twin *process) {
			twin.kill()
			w.letter("booking")
			w.wait(late)
			twin.start()
			w.wait(5 * second)
			w.expectChat(want...)
		})
	}
}

func TestBothReplicasPostWhileTheJournalIsDown(t *testing.T) {
	for _, state := range []linkState{linkDown, linkHangs} {
		replicas(t, to("oncall, chat"), func(w *world, twin *process) {
			w.link.set(state)
			twin.link.set(state)
			w.letter("booking")
			w.expect(opened, repeated)
			w.wait(10 * second)
			w.expectChat(criticalPost, criticalPost)
		})
	}
}

func TestAResolveThatTheJournalMissedDoesNotSwallowTheNextIncident(t *testing.T) {
	replicas(t, to("chat"), func(w *world, twin *process) {
		w.letter("booking")
		w.wait(5 * second)
		w.kill()
		twin.link.set(linkDown)
		w.redrive("booking")
		w.wait(70 * second)
		twin.link.set(linkUp)
		w.letter("booking")
		w.expectChat(criticalPost, resolvedPost, criticalPost)
	})
}

func TestAReplicaWithoutStateDoesNotTakeAnEndedIncidentForANewOne(t *testing.T) {
	replicas(t, to("chat"), func(w *world, twin *process) {
		w.letter("booking")
		w.redrive("booking")
		w.wait(70 * second)
		twin.kill()
		w.disk = emptyDisk()
		w.restart()
		w.letter("booking")
		w.expectChat(criticalPost, resolvedPost, criticalPost)
	})
}

func TestAReplicaWithoutStatePostsThoughTheJournalMissedTheLastResolve(t *testing.T) {
	replicas(t, to("chat"), func(w *world, twin *process) {
		twin.kill()
		w.letter("booking")
		w.link.set(linkDown)
		w.redrive("booking")
		w.wait(70 * second)
		w.link.set(linkUp)
		w.disk = emptyDisk()
		w.restart()
		w.letter("booking")
		w.expectChat(criticalPost, resolvedPost, criticalPost)
	})
}

func TestNewReplicasThatStartTogetherPostOnce(t *testing.T) {
	replicas(t, to("chat"), func(w *world, twin *process) {
		twin.kill()
		w.letter("booking")
		w.wait(30 * second)
		twin.disk = emptyDisk()
		twin.start()
		w.wait(5 * second)
		w.expectChat(criticalPost)
	})
}

func TestAClaimWhoseHolderDiesLosesNoPost(t *testing.T) {
	replicas(t, to("chat"), func(w *world, _ *process) {
		w.slack.Fail(hooktest.Fault{Hang: true, Times: 1})
		w.letter("booking")
		w.link.set(linkDown)
		w.kill()
		w.wait(19 * second)
		w.expectChat()
		w.wait(second)
		w.expectChat(criticalPost)
	})
}

func TestAPostThatFailsAtOneReplicaIsMadeByTheOtherAtOnce(t *testing.T) {
	replicas(t, to("chat"), func(w *world, _ *process) {
		w.slack.Fail(hooktest.Fault{Status: 500, Times: 1})
		w.letter("booking")
		w.expectChat(criticalPost)
		w.wait(minute)
		w.expectChat()
	})
}

func TestAReplicaThatMissedAResolvePostsTheNextLetterAndOtherwiseNothing(t *testing.T) {
	for resolves, want := range map[bool][]string{true: {criticalPost, resolvedPost, criticalPost}, false: {criticalPost}} {
		replicas(t, to("chat", "blind: {enabled: false}"), func(w *world, twin *process) {
			w.letter("booking")
			twin.cutOff = true
			if resolves {
				w.redrive("booking")
			}
			w.wait(2 * minute)
			w.kill()
			twin.cutOff = false
			w.letter("booking")
			w.wait(5 * second)
			w.expectChat(want...)
		})
	}
}

func TestTwoReplicasPostOneDigest(t *testing.T) {
	families, names := manyFamilies(20, func(int) string { return "receiver: chat" })
	replicas(t, setup{families: families}, func(w *world, _ *process) {
		for _, family := range names {
			w.write(family, "BK-1")
		}
		w.wait(20 * second)
		w.expectChat("🟠 20 error")
	})
}

func TestAnEarlierResolveOfAReplicaDoesNotReplaceTheLastOne(t *testing.T) {
	replicas(t, to("chat", lagWarning, "blind: {enabled: false}"), func(w *world, twin *process) {
		lag := func(seconds float64) {
			w.level(rules.LagSeconds, seconds)
			w.wait(70 * second)
		}
		lag(600)
		twin.cutOff = true
		lag(0)
		lag(600)
		w.kill()
		twin.cutOff = false
		lag(0)
		w.expectChat(warningPost, resolvedPost, warningPost, resolvedPost)
	})
}

func TestARecordFromBeforeAnUnrecordedPostDoesNotReplaceTheNext(t *testing.T) {
	replicas(t, to("chat"), func(w *world, twin *process) {
		twin.cutOff = true
		w.letter("booking")
		w.wait(5 * second)
		w.reload(to(""))
		w.wait(second)
		twin.link.set(linkDown)
		twin.cutOff = false
		w.step()
		twin.link.set(linkUp)
		twin.reload(to(""))
		w.wait(5 * second)
		const removed = "⚪ No longer reported: booking (prod)"
		w.expectChat(criticalPost, removed, criticalPost, removed)
	})
}

func TestAReceiverThatComesBackIsToldAgainThoughTheJournalMissedItsResolve(t *testing.T) {
	replicas(t, to("chat"), func(w *world, twin *process) {
		twin.kill()
		w.letter("booking")
		w.link.set(linkDown)
		w.reload(to(""))
		w.wait(5 * second)
		w.link.set(linkUp)
		w.restart()
		w.reload(to("same-chat"))
		w.wait(5 * second)
		w.expectChat(criticalPost, "⚪ No longer reported: booking (prod)", criticalPost)
	})
}

func TestTheTimeOfAPostIsStoredForADay(t *testing.T) {
	replicas(t, to("chat"), func(w *world, twin *process) {
		twin.kill()
		w.letter("booking")
		w.reload(setup{families: "{rentals: {receiver: chat, dlqs: [{source: main, topic: rentals-dlt}]}}"})
		w.wait(5 * second)
		time.Sleep(day + hour)
		w.letter("rentals")
		equal(t, len(w.disk.pager), 2) // the incident of rentals, and the time of its post
	})
}
