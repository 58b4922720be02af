package traffic_test

import (
	"fmt"
	"strings"
	"testing"

	"dlqwatch/internal/limits"
)

func TestReplaysKeepTheirTurnsUnlessTheyRunSideBySide(t *testing.T) {
	for actors, want := range map[string]string{"aabaaa": "a2 b1 a3 ", "abababa": "a4 b3 "} {
		r := newReader(limits.Default(), newWatch())
		for _, actor := range actors {
			r.publish("replay=1 by=" + string(actor))
		}
		var got strings.Builder
		for _, replay := range r.traffic().Replays {
			fmt.Fprint(&got, replay.Actor, replay.Messages, " ")
		}
		same(t, actors, got.String(), want)
	}
}
