package recovery_test

import (
	"fmt"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
)

func TestAConsumedReplayEndsItsLetter(t *testing.T) {
	timeline(t, "after the grace, with its evidence, and no other letter", func(w *world) {
		a, b := w.fail("a", in(projector)), w.fail("b", in(projector))
		w.wait(time.Hour / 6)
		at := w.publish(live, "a", marked("ana", "the supplier is back")).UTC()
		w.wait(enough)
		w.want(open, a)
		w.consume(projector)
		w.wait(grace - time.Second)
		w.want(open, a)
		w.wait(3 * time.Second)
		w.want(recovered, a)
		w.want(open, b)
		equal(w.tb, "the evidence", w.evidence[a], decision.Evidence{
			Source: "main", Stream: live, From: at, Until: at, Consumers: []string{projector}, Actor: "ana", Reason: "the supplier is back", Replays: 1,
		})
	})
	timeline(t, "in one entry for many letters, replayed out of order", func(w *world) {
		var letters []ledger.RecordID
		for i := range 300 {
			letters = append(letters, w.fail(fmt.Sprint(i)))
		}
		w.wait(time.Second)
		for i := range 250 {
			w.replay(fmt.Sprint(i * 7 % 250))
		}
		w.wait(enough)
		w.want(recovered, letters[:250]...)
		w.want(open, letters[250:]...)
		equal(w.tb, "the entries", w.entries, 1)
	})
	timeline(t, "if it keeps the original's stamp", func(w *world) {
		published, a := time.Now(), w.fail("a")
		w.wait(2 * time.Second)
		w.replay("a", stamped(published))
		w.wait(enough)
		w.want(recovered, a)
	})
	timeline(t, "if the original has been forgotten", func(w *world) {
		a := w.fail("a")
		w.wait(2 * time.Second)
		w.replay("a", forgotten)
		w.wait(enough)
		w.want(recovered, a)
	})
	timeline(t, "if it has the marker, however soon it comes after a letter without one", func(w *world) {
		a := w.deadLetter("a")
		w.replay("a", marked("ana", "fixed"))
		w.wait(enough)
		w.want(recovered, a)
	})
	timeline(t, "if it was read before the letter", func(w *world) {
		w.held[collectors.LetterLane] = true
		a := w.fail("a")
		w.replay("a")
		w.wait(2 * time.Second)
		clear(w.held)
		w.wait(enough)
		w.want(recovered, a)
	})
	timeline(t, "and both letters of an event that failed twice", func(w *world) {
		first, second := w.fail("a"), w.deadLetter("a")
		w.wait(enough)
		w.want(open, first, second)
		w.replay("a")
		w.wait(enough)
		w.want(recovered, first, second)
	})
	timeline(t, "once `closed_by` says so", func(w *world) {
		w.edit("[hand, replay]", "[hand]")
		a := w.fail("a")
		fact := w.changes.Followed[0]
		w.wait(time.Second)
		w.replay("a")
		w.wait(enough)
		w.want(open, a)
		w.edit()
		fact.ReplayGrace, fact.Arrived, fact.New = grace, false, false
		w.changes.Followed = append(w.changes.Followed, fact)
		w.wait(enough)
		w.want(recovered, a)
	})
}

func TestWhatIsNoReplay(t *testing.T) {
	for name, story := range map[string]func(*world) ledger.RecordID{
		"the original, read after its letter": func(w *world) ledger.RecordID { return w.fail("a") },
		"the original of a producer whose clock is ahead": func(w *world) ledger.RecordID {
			w.publish(live, "a", stamped(time.Now().Add(20*time.Millisecond)))
			a := w.deadLetter("a")
			time.Sleep(time.Second / 2)
			return a
		},
		"the original of a letter without a time": func(w *world) ledger.RecordID {
			return w.deadLetter("a", undated(w.publish(live, "a")))
		},
		"the original of a letter without any stamp": func(w *world) ledger.RecordID { return w.fail("a", undated(time.Time{})) },
		"the original, which an open transaction hid": func(w *world) ledger.RecordID {
			published, a := time.Now(), w.deadLetter("a")
			w.wait(5 * time.Second)
			w.publish(live, "a", stamped(published))
			return a
		},
		"a duplicate from before the failure": func(w *world) ledger.RecordID {
			w.publish(live, "a")
			return w.fail("a")
		},
		"a duplicate from before the failure, from a clock that is ahead": func(w *world) ledger.RecordID {
			for range 2 {
				w.publish(live, "a", stamped(time.Now().Add(20*time.Millisecond)))
			}
			a := w.deadLetter("a")
			time.Sleep(time.Second / 2)
			return a
		},
		"a replay from before a failure that has no time": func(w *world) ledger.RecordID {
			published := w.publish(live, "a")
			w.publish(live, "a", marked("ana", "backfill"))
			w.wait(5 * time.Second)
			return w.deadLetter("a", undated(published))
		},
		"the replay that made the letter, from a clock that is ahead": func(w *world) ledger.RecordID {
			w.publish(live, "a", marked("ana", "backfill"), stamped(time.Now().Add(20*time.Millisecond)))
			a := w.deadLetter("a", func(f *ledger.Followed) { f.FailedReplay = true })
			time.Sleep(time.Second / 2)
			return a
		},
		"the backfill that made the letter, without a marker and from a clock that is ahead": func(w *world) ledger.RecordID {
			w.replay("a")
			w.wait(time.Minute)
			w.publish(live, "a", stamped(time.Now().Add(20*time.Millisecond)))
			a := w.deadLetter("a")
			time.Sleep(time.Second / 2)
			return a
		},
		"an event of another key that has its id": func(w *world) ledger.RecordID {
			a := w.fail("a")
			w.wait(2 * time.Second)
			w.publish(live, "a", func(m *collectors.Published) { m.Key = fingerprint("another") })
			return a
		},
		"another event of its key": func(w *world) ledger.RecordID {
			a := w.fail("a")
			w.wait(2 * time.Second)
			w.publish(live, "a.2")
			return a
		},
		"a replay from before a person took the ending back": func(w *world) ledger.RecordID {
			a := w.fail("a")
			fact := w.changes.Followed[0]
			w.wait(2 * time.Second)
			w.replay("a")
			w.wait(enough)
			w.want(recovered, a)
			w.end(a, open)
			fact.Arrived, fact.New = false, false
			w.changes.Undone = []ledger.Undo{{Record: a, Time: time.Now()}}
			w.changes.Followed = append(w.changes.Followed, fact)
			return a
		},
	} {
		timeline(t, name, func(w *world) {
			a := story(w)
			w.consume(projector, mailer)
			w.wait(enough)
			w.want(open, a)
			w.replay("a")
			w.wait(enough)
			w.want(recovered, a)
		})
	}
}

func TestWhoMustPassAReplay(t *testing.T) {
	for name, test := range map[string]struct {
		failed letterOption
		replay messageOption
		// needed is nil if no consumer will do.
		needed []string
	}{
		"the group that failed":                       {failed: in(mailer), needed: []string{mailer}},
		"every listed one, if that is not known":      {failed: inHandler(""), needed: []string{mailer, projector}},
		"every listed one, for the name of a handler": {failed: inHandler("onBooking"), needed: []string{mailer, projector}},
		"the group of a connector":                    {failed: inHandler("sink"), needed: []string{"connect-sink"}},
		"a group that is not watched":                 {failed: in("archiver")},
		"not one whose filter leaves it out":          {failed: inHandler(""), replay: hiddenFrom(mailer), needed: []string{projector}},
		"the one that failed, which does not get it":  {failed: in(mailer), replay: hiddenFrom(mailer)},
	} {
		timeline(t, name, func(w *world) {
			everyone := []string{mailer, projector, "connect-sink"}
			w.topics[live].commits["connect-sink"] = 0
			// The original has gone the way that its replay will.
			if test.replay == nil {
				test.replay = forgotten
			}
			w.publish(live, "a", test.replay)
			a := w.deadLetter("a", test.failed)
			w.wait(2 * time.Second)
			w.publish(live, "a", test.replay)
			if w.consume(everyone...); test.needed != nil {
				w.topics[live].commits[test.needed[0]]--
			}
			w.wait(enough)
			if w.want(open, a); test.needed == nil {
				return
			}
			w.consume(everyone...)
			w.wait(enough)
			w.want(recovered, a)
			equal(w.tb, "who passed it", w.evidence[a].Consumers, test.needed)
		})
	}
}

func TestAReplayMustReachWhoeverMayHaveFailed(t *testing.T) {
	const invoices, biller = "invoices", "biller"
	addStream := func(w *world) {
		w.topics[invoices] = newTopic(biller)
		w.edit("      - {source: main, topic: events-retry", "      - {source: main, topic: invoices, consumers: [biller]}\n      - {source: main, topic: events-retry")
		w.wait(time.Second)
	}
	for name, astray := range map[string]func(*world){
		"not on a stream of other consumers": func(w *world) { w.publish(invoices, "a") },
		"not past the filter of one of them": func(w *world) { w.publish(live, "a", hiddenFrom(mailer)) },
	} {
		timeline(t, name, func(w *world) {
			addStream(w)
			a := w.fail("a")
			w.wait(2 * time.Second)
			w.stop()
			w.start()
			astray(w)
			w.consume(projector, mailer, biller)
			w.wait(enough)
			w.want(open, a)
			w.replay("a")
			w.wait(enough)
			w.want(recovered, a)
		})
	}
	for name, failed := range map[string]letterOption{"by its group": in(projector), "by its origin": func(f *ledger.Followed) { f.Origin = live }} {
		timeline(t, "whatever other streams the event goes to, "+name, func(w *world) {
			addStream(w)
			w.publish(invoices, "a")
			a := w.fail("a", failed)
			w.wait(2 * time.Second)
			w.replay("a")
			w.publish(invoices, "a")
			w.wait(enough)
			w.want(recovered, a)
			equal(w.tb, "the stream", w.evidence[a].Stream, live)
		})
	}
	timeline(t, "going by the letter's origin, if the original was not read", func(w *world) {
		addStream(w)
		a := w.deadLetter("a", func(f *ledger.Followed) { f.Origin = live })
		w.wait(2 * time.Second)
		w.publish(invoices, "a")
		w.consume(biller)
		w.wait(enough)
		w.want(open, a)
		w.replay("a")
		w.wait(enough)
		w.want(recovered, a)
	})
	timeline(t, "but for one that is no longer listed", func(w *world) {
		a := w.fail("a")
		w.wait(2 * time.Second)
		w.edit(", {name: mailer, versions: [1]}", "")
		w.replay("a")
		w.wait(enough)
		w.want(recovered, a)
	})
}

func TestANewLetterMeansThatTheReplayFailed(t *testing.T) {
	timeline(t, "round after round", func(w *world) {
		first := w.fail("a")
		w.wait(2 * time.Second)
		w.replay("a", marked("ben", "try"))
		w.wait(grace - 5*time.Second)
		second := w.deadLetter("a")
		w.wait(enough)
		w.want(failedAgain, first)
		w.want(open, second)
		equal(w.tb, "the actor", w.evidence[first].Actor, "ben")

		// This time the letter is read before the replay, whose clock is ahead.
		w.replay("a", stamped(time.Now().Add(20*time.Millisecond)))
		third := w.deadLetter("a")
		time.Sleep(time.Second / 2)
		w.wait(enough)
		w.want(failedAgain, second)
		w.want(open, third)
		equal(w.tb, "the replays before the third", w.note(third).Replays, 2)

		w.replay("a")
		w.wait(enough)
		w.want(recovered, third)
		equal(w.tb, "the rounds", []int{w.evidence[first].Replays, w.evidence[second].Replays, w.evidence[third].Replays}, []int{1, 2, 3})
	})
	timeline(t, "even one that was handled before the replay was read", func(w *world) {
		first := w.fail("a")
		w.wait(2 * time.Second)
		w.held[collectors.TrafficLane] = true
		w.replay("a")
		w.end(w.deadLetter("a"), collectors.Resolved)
		w.wait(2 * time.Second)
		clear(w.held)
		w.wait(2 * time.Second)
		w.want(failedAgain, first)
	})
	timeline(t, "even one without a record", func(w *world) {
		first := w.fail("a")
		w.wait(2 * time.Second)
		w.replay("a")
		w.deadLetter("a", func(f *ledger.Followed) { f.Record = 0 })
		w.wait(2 * time.Second)
		w.want(failedAgain, first)
	})
	timeline(t, "even if its id then turns out to be that of very many letters", func(w *world) {
		first := w.fail("a")
		w.wait(2 * time.Second)
		w.replay("a")
		w.wait(2 * time.Second)
		second := w.deadLetter("a")
		w.report(collectors.LetterLane, w.readLetters)
		for range 200 {
			w.deadLetter("a")
		}
		w.wait(2 * time.Second)
		w.replay("a")
		w.wait(enough)
		w.want(failedAgain, first)
		w.want(open, second)
	})
	timeline(t, "but not one of another consumer", func(w *world) {
		first := w.fail("a", in(projector))
		w.wait(2 * time.Second)
		w.replay("a")
		second := w.deadLetter("a", in(mailer))
		w.wait(enough)
		w.want(recovered, first)
		w.want(open, second)
	})
}

func TestWithoutEvidenceALetterStaysPending(t *testing.T) {
	for name, mishap := range map[string]func(*world){
		"the replay was skipped": func(w *world) {
			w.replay("a")
			w.skip(live)
		},
		"the replay expired before it was consumed": func(w *world) {
			w.publish(live, "a")
			w.wait(2 * time.Second)
			w.topics[live].start = 2
			w.consume(projector, mailer)
		},
		"the topic was made anew": func(w *world) {
			w.publish(live, "a")
			w.wait(2 * time.Second)
			w.topics[live] = newTopic(projector, mailer)
			w.topics[live].next = collectors.Batch{Recreated: true}
			w.replay("b")
			w.replay("c")
		},
		"a letter came and went unread": func(w *world) {
			w.replay("a")
			w.wait(2 * time.Second)
			w.missed++
		},
		"its row was updated": func(w *world) {
			w.replay("a")
			w.wait(2 * time.Second)
			w.changes.Followed = append(w.changes.Followed, ledger.Followed{
				Family: w.family, Book: book, Record: 1, Event: fingerprint("a"), ReplayGrace: grace, Changed: true,
			})
		},
		"its retry expired": func(w *world) {
			w.replay("a")
			w.publish(retry, "a")
			w.wait(2 * time.Second)
			w.topics[retry].start = 1
			w.consume(retrier)
		},
	} {
		timeline(t, name, func(w *world) {
			a := w.fail("a")
			w.wait(2 * time.Second)
			mishap(w)
			w.wait(2 * enough)
			w.want(open, a)
			w.replay("a")
			w.wait(enough)
			w.want(recovered, a)
		})
	}
}

func TestOnlyWatchedTimeIsGrace(t *testing.T) {
	for name, interrupt := range map[string]func(*world){
		"the DLQ cannot be read":     func(w *world) { w.failing[collectors.LetterLane] = true; w.wait(enough) },
		"the streams cannot be read": func(w *world) { w.failing[collectors.TrafficLane] = true; w.wait(enough) },
		"the process is paused":      func(*world) { time.Sleep(enough) },
		"the process is down":        func(w *world) { w.stop(); w.wait(enough); w.start() },
	} {
		timeline(t, name, func(w *world) {
			a := w.fail("a")
			w.wait(2 * time.Second)
			w.replay("a")
			w.wait(grace / 4)
			interrupt(w)
			clear(w.failing)
			w.wait(grace / 2)
			w.want(open, a)
			w.wait(grace/2 + 5*time.Second)
			w.want(recovered, a)
		})
	}
	timeline(t, "a DLQ is read once more when it is over", func(w *world) {
		a := w.fail("a")
		w.wait(2 * time.Second)
		w.replay("a")
		w.wait(grace - 5*time.Second)
		w.held[collectors.LetterLane] = true
		w.deadLetter("a")
		w.wait(enough)
		w.want(open, a)
		clear(w.held)
		w.wait(2 * time.Second)
		w.want(failedAgain, a)
	})
}

func TestAReplayThatIsRetriedIsNotOver(t *testing.T) {
	for name, read := range map[string]func(*world){"seen": func(*world) {}, "skipped": func(w *world) { w.skip(retry) }} {
		timeline(t, name, func(w *world) {
			a := w.fail("a")
			w.wait(2 * time.Second)
			w.replay("a")
			w.publish(retry, "a")
			read(w)
			w.wait(enough)
			w.stop()
			w.start()
			w.wait(enough)
			w.consume(retrier)
			w.wait(grace - time.Second)
			w.want(open, a)
			w.wait(4 * time.Second)
			w.want(recovered, a)
		})
	}
	timeline(t, "but other retries, and its own earlier ones, do not count", func(w *world) {
		clear(w.topics[retry].commits)
		w.publish(retry, "a")
		a := w.fail("a")
		w.wait(2 * time.Second)
		w.replay("a")
		w.publish(retry, "b")
		w.wait(enough)
		w.want(recovered, a)
	})
}

func TestEvidenceOutlastsTheProcessAndItsConfiguration(t *testing.T) {
	timeline(t, "a replay during downtime, with the original's stamp", func(w *world) {
		published, a := time.Now(), w.fail("a")
		w.wait(time.Second)
		w.stop()
		w.wait(time.Hour)
		w.replay("a", stamped(published))
		w.start()
		w.wait(enough)
		w.want(recovered, a)
	})
	timeline(t, "two failures and two replays during downtime, among more messages than are remembered", func(w *world) {
		w.stop()
		first := w.fail("a")
		w.replay("a")
		second := w.deadLetter("a")
		w.replay("a")
		for i := range 2000 {
			w.replay(fmt.Sprint(i))
		}
		w.start()
		w.wait(enough)
		w.want(failedAgain, first)
		w.want(recovered, second)
	})
	timeline(t, "a rename of the family and its source during downtime", func(w *world) {
		old := w.fail("a")
		fact := w.changes.Followed[0]
		w.wait(2 * time.Second)
		w.publish(live, "a", marked("ana", "fixed"))
		w.wait(2 * time.Second)
		w.stop()
		w.edit("booking", "bookings", "main", "primary")
		w.start()
		fact.Family, fact.Record, fact.Replaces, fact.Arrived, fact.New = w.family, 1000, old, false, false
		w.changes = ledger.Changes{Followed: []ledger.Followed{fact}, Withdrawn: []ledger.RecordID{old}}
		w.consume(projector, mailer)
		w.wait(enough)
		w.want(recovered, fact.Record)
		equal(w.tb, "the evidence", []string{string(w.evidence[fact.Record].Source), w.evidence[fact.Record].Actor}, []string{"primary", "ana"})
		equal(w.tb, "what is stored, with no letter left", len(w.stored), 1)
	})
}
