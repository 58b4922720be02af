package ledger_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

const day = 24 * time.Hour

// diagnosing is an entry that also reads error texts, consumers, versions and releases.
func diagnosing(family collectors.Family, topics string) collectors.DLQWatch {
	w := entry(family, topics, "redrive")
	w.Failure.Text, w.Failure.Consumer = message.Headers("text"), message.Headers("group")
	w.Envelope.Version, w.Envelope.Release = message.Headers("version"), message.Headers("release")
	return w
}

// fail writes a letter of the topic "a" a second later, with further headers as names and values in turn.
func (w *world) fail(class string, headers ...string) *letter {
	w.now = w.now.Add(time.Second)
	w.write("a", 1)
	l := &w.letters[len(w.letters)-1]
	l.reason = class
	for pair := range slices.Chunk(headers, 2) {
		l.headers = append(l.headers, message.Named{Name: pair[0], Value: []byte(pair[1])})
	}
	return l
}

func (w *world) handleAll() {
	w.commits["redrive"] = w.end
	if w.table {
		w.letters = nil
	}
	w.catchUp()
}

// newClasses reads a few letters at a time until all are read, and returns "FAMILY CLASS" for each new cause.
func (w *world) newClasses() (found []string) {
	for more := true; more; more = w.reading.CatchingUp {
		w.collect(700)
		for _, d := range w.reading.DLQs {
			for _, known := range d.KnownCauses {
				if slices.Contains(d.NewCauses, known.ID) {
					found = append(found, fmt.Sprint(d.Family, " ", known.Class))
				}
			}
		}
	}
	return found
}

func inLogAndTable(t *testing.T, test func(*testing.T, *world)) {
	for name, table := range map[string]bool{"log": false, "table": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, diagnosing("booking", "a"))
			w.table = table
			test(t, w)
		})
	}
}

func TestACausesHistoryOutlivesItsLettersAndARestart(t *testing.T) {
	inLogAndTable(t, func(t *testing.T, w *world) {
		first := w.fail("NoRoomError", "text", "booking 17", "version", "2", "release", "4.1", "group", "projector").stamp
		w.catchUp()
		w.handleAll()
		w.restart()
		waiting := w.fail("NoRoomError", "text", "booking 18", "version", "3", "release", "4.2", "group", "mailer").stamp
		last := w.fail("NoRoomError", "text", "booking 19").stamp
		w.catchUp()

		d := w.bookingDLQ()
		equal(t, "causes", len(d.KnownCauses), 1)
		got := d.KnownCauses[0].CauseHistory
		equal(t, "history", got, collectors.CauseHistory{
			Cause: got.Cause, First: first, Last: last, Version: "2", Release: "4.1", Consumers: []string{"projector", "mailer"},
		})
		equal(t, "pending", d.Causes[got.ID], collectors.CauseLevel{Letters: 2, Oldest: waiting})
	})
}

func TestACauseIsNewOnceIn30Days(t *testing.T) {
	inLogAndTable(t, func(t *testing.T, w *world) {
		w.fail("OldError")
		equal(t, "at a first start", w.newClasses(), nil)
		w.fail("OldError")
		w.fail("FreshError")
		w.fail("FreshError")
		equal(t, "later", w.newClasses(), []string{"booking FreshError"})
		w.handleAll()

		w.restart()
		w.now = w.now.Add(29 * day)
		w.fail("FreshError")
		equal(t, "after a restart and 29 days", w.newClasses(), nil)
		w.now = w.now.Add(2 * day)
		w.fail("FreshError")
		w.fail("OldError")
		equal(t, "after 31 days", w.newClasses(), []string{"booking OldError"})
	})
}

func TestAnEditMakesNoCauseNew(t *testing.T) {
	otherFormat := diagnosing("booking", "a")
	otherFormat.Failure.Text = message.Headers("detail")
	for name, edited := range map[string]collectors.DLQWatch{"rename": diagnosing("orders", "a"), "format": otherFormat} {
		t.Run(name, func(t *testing.T) {
			inLogAndTable(t, func(t *testing.T, w *world) {
				w.fail("EndedError", "text", "no room", "detail", "full")
				w.catchUp()
				w.handleAll()
				w.restart(edited)
				w.fail("EndedError", "text", "no room", "detail", "full")
				w.fail("FreshError")
				equal(t, "new", w.newClasses(), []string{string(edited.Family) + " FreshError"})
			})
		})
	}
}

func TestACauseThatLiesDeepInABacklogIsNotNew(t *testing.T) {
	w := newWorld(t, diagnosing("booking", "b"))
	w.plan.Unassigned = false
	w.fail("BuriedError")
	w.write("a", 3000)
	w.catchUp()
	w.restart(diagnosing("booking", "a"))
	w.fail("BuriedError")
	equal(t, "new", w.newClasses(), nil)
}

func TestACauseIsNewInEachFamilyOfAStore(t *testing.T) {
	w := newWorld(t, diagnosing("booking", "a"), diagnosing("offers", "b"))
	w.fail("SharedError")
	w.catchUp()
	w.fail("SharedError").topic = "b"
	equal(t, "new", w.newClasses(), []string{"offers SharedError"})
}

func TestCausesAreBounded(t *testing.T) {
	word := func(i int) string {
		return string([]byte{'q', byte('g' + i/400), byte('g' + i/20%20), byte('g' + i%20)})
	}
	w := newWorld(t, diagnosing("booking", "a"))
	for i := range 100 {
		w.fail("NoGuestError", "text", "no guest named "+word(i))
	}
	w.catchUp()
	d := w.bookingDLQ()
	equal(t, "causes of one class", len(d.Causes), 21)
	equal(t, "letters that share one", d.Causes[d.KnownCauses[0].Overflow().ID].Letters, 80)

	for i := range 600 {
		w.fail("Q" + word(i) + "Error")
	}
	w.catchUp()
	d = w.bookingDLQ()
	equal(t, "labels", len(d.Causes), w.plan.Limits.LabelValues+1)
	equal(t, "histories", len(d.KnownCauses), 200)
	for id := range d.Causes {
		described := slices.ContainsFunc(d.KnownCauses, func(k collectors.KnownCause) bool { return k.ID == id })
		equal(t, "a history for "+string(id), described, id != message.Other)
	}
}

func TestAFieldIsMissingWhenNoRecentLetterHasIt(t *testing.T) {
	inLogAndTable(t, func(t *testing.T, w *world) {
		missing := []collectors.ProblemKind{collectors.FieldMissing}
		keyless := func(letters int) []collectors.ProblemKind {
			for range letters {
				w.fail("Timeout").key = ""
			}
			w.catchUp()
			return w.problems()
		}
		equal(t, "two letters", keyless(2), nil)
		w.letters[0].version++
		equal(t, "one of them read again", keyless(0), nil)
		equal(t, "three", keyless(1), missing)
		detail := w.reading.Problems[0].Detail
		equal(t, detail, strings.Contains(detail, "envelope.key") && !strings.Contains(detail, "envelope.id"), true)
		w.restart()
		equal(t, "after a restart", keyless(0), missing)

		w.fail("Timeout")
		equal(t, "one with the key among the recent", keyless(19), nil)
		equal(t, "no longer among them", keyless(1), missing)

		corrected := diagnosing("booking", "a")
		corrected.Envelope.Key = message.Headers("id")
		w.restart(corrected)
		equal(t, "after the envelope was corrected", keyless(0), nil)
	})
}

func TestNoCauseIsNewInATableThatReportsBeforeItsFirstSurveyAfterAMigration(t *testing.T) {
	w := newWorld(t, diagnosing("booking", "a"))
	w.table, w.store.Format1 = true, collectors.Checkpoint{"table/spec": []byte("{}")}
	w.open()
	w.book.(collectors.TableBook).Resume("booking", nil, false, true)
	w.fail("Timeout")
	w.collect(0)
	equal(t, "new causes at the first survey", w.newClasses(), nil)
	equal(t, "pending", w.bookingDLQ().Pending, 1)
	w.fail("Refused")
	equal(t, "new causes after it", w.newClasses(), []string{"booking Refused"})
}
