package ledger

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
)

func TestTheIndexOfRunsFindsWhatASearchOfAllWould(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		// The positions of rows are hashes, so offsets also come from the far end of their range.
		base := rapid.SampledFrom([]uint64{0, math.MaxUint64 - 200})
		position := rapid.Custom(func(t *rapid.T) collectors.Position {
			return collectors.Position{Partition: rapid.Int32Range(0, 1).Draw(t, "partition"), Offset: base.Draw(t, "base") + rapid.Uint64Range(0, 100).Draw(t, "offset")}
		})
		var index runIndex
		var all []*settlement
		runsOf := map[*settlement][]decision.Run{}
		for order := range decision.Order(rapid.IntRange(1, 4).Draw(t, "settlements")) {
			by := &settlement{order: order}
			all = append(all, by)
			for range rapid.IntRange(0, 5*pageRuns).Draw(t, "runs") {
				at, oldest := position.Draw(t, "first"), rapid.Int64Range(-2, 2).Draw(t, "oldest")
				run := decision.Run{Partition: at.Partition, First: at.Offset, Last: at.Offset + rapid.Uint64Range(0, 100).Draw(t, "length"), Oldest: oldest, Newest: oldest + 2}
				runsOf[by] = append(runsOf[by], run)
				index.add(by, run)
			}
			index.sort()
		}
		for range 20 {
			at, stamp := position.Draw(t, "letter"), rapid.Int64Range(-2, 4).Draw(t, "stamp")
			var want []*settlement
			for _, by := range all {
				for _, run := range runsOf[by] {
					if run.Has(at, stamp) {
						want = append(want, by)
					}
				}
			}
			if got := index.covering(at, stamp); !slices.Equal(got, want) {
				t.Fatalf("at %v: found %d settlements, want %d, in their order", at, len(got), len(want))
			}
		}
	})
}
