package family_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
)

func TestAConsumerThatDrainsIsFallingUntilItHasCaughtUp(t *testing.T) {
	for name, ageWhileDraining := range map[string]func(poll int) int{
		"steady traffic": func(poll int) int { return 120 - 5*poll },
		"a burst":        func(poll int) int { return 120 + 10*poll },
	} {
		s := start(booking, nil).readAll()
		poll := func(messages, age, stalled int) snapshot.Course {
			c := consumer("events", "projector", int64(messages))
			c.Age, c.Stalled = new(time.Duration(age)*time.Second), time.Duration(stalled)*time.Second
			s.after(10 * time.Second).lag(c)
			return s.View(s.now).Consumers[0].Course
		}
		for i := range 30 {
			equal(t, name+", keeping up", poll(i%3*400, i%3*4, 0), "")
		}
		for i := 1; i <= 12; i++ {
			if course := poll(100*i, 10*i, 10*i); i > 3 {
				equal(t, name+", stopped", course, snapshot.Rising)
			}
		}
		for i := 1; i <= 20; i++ {
			if course := poll(1200-50*i, ageWhileDraining(i), 0); i > 1 {
				equal(t, fmt.Sprint(name, ", draining at poll ", i), course, snapshot.Falling)
			}
		}
		for i := 1; i <= 20; i++ {
			course := poll(200, ageWhileDraining(20)+10*min(i, 5), 0)
			if want, checked := map[int]snapshot.Course{4: snapshot.Rising, 20: ""}[i]; checked {
				equal(t, fmt.Sprint(name, ", no longer gaining at poll ", i), course, want)
			}
		}
		equal(t, name+", caught up", poll(0, 0, 0), "")
	}
}

func TestTheTrailHasARowForEachTurnNewestFirst(t *testing.T) {
	for want, readings := range map[string][]string{
		"a1 b1 a1 ": {"a", "b", "a"},
		"a2 b1 a1 ": {"aba", "a"},
		"b1 a2 ":    {"a", "a", "b"},
		"a4 b3 ":    {"a", "ba", "ab", "ba"}, // side by side
	} {
		s := start(booking, nil).readAll()
		for _, actors := range readings {
			var replays []collectors.MarkedReplay
			for _, actor := range actors {
				replays = append(replays, collectors.MarkedReplay{Actor: string(actor), Messages: 1})
			}
			s.after(10 * time.Second).traffic(collectors.Traffic{Replays: replays})
		}
		var got strings.Builder
		for _, row := range s.View(s.now).Trail {
			fmt.Fprint(&got, row.Actor, row.Messages, " ")
		}
		equal(t, fmt.Sprint(readings), got.String(), want)
	}
}
