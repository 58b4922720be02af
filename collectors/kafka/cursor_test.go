package kafka

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"dlqwatch/internal/tally"
)

// TestCursorCountsEachOffsetOnce checks that, in any order of growth, reads, rereads and restarts,
// each offset is read exactly once with the novelty that it came with.
func TestCursorCountsEachOffsetOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c cursor
		uncounted := map[int64]tally.Novelty{}
		read := func(most int64) {
			s, found := c.pick(false)
			if !found {
				return
			}
			next := min(s.to, s.from+most)
			for offset := s.from; offset < next; offset++ {
				want, owed := uncounted[offset]
				if !owed {
					want = tally.Reread
				}
				if s.novelty != want {
					t.Fatalf("offset %d is read as %v, want %v", offset, s.novelty, want)
				}
				delete(uncounted, offset)
			}
			c.advance(s.from, next)
		}
		t.Repeat(map[string]func(*rapid.T){
			"grow": func(t *rapid.T) {
				end := c.next + rapid.SampledFrom([]int64{0, 1, 7, 2*tailOffsets + 1}).Draw(t, "by")
				novelty := rapid.SampledFrom([]tally.Novelty{tally.Fresh, tally.Found}).Draw(t, "novelty")
				for offset := c.next; offset < end; offset++ {
					uncounted[offset] = novelty
				}
				c.extend(end, novelty)
			},
			"read": func(t *rapid.T) { read(rapid.Int64Range(1, tailOffsets).Draw(t, "most")) },
			"reread": func(t *rapid.T) {
				c.reread(rapid.Int64Range(0, c.next).Draw(t, "from"), rapid.Int64Range(0, c.next+1).Draw(t, "to"))
			},
			"restart": func(t *rapid.T) {
				mark, usable := decodeBookmark(bookmark{Partitions: []partitionMark{markOf(&letterLog{cursor: c})}}.encode())
				if !usable {
					t.Fatal("a bookmark does not decode")
				}
				c = mark.Partitions[0].cursor()
			},
		})
		for len(c.unread) > 0 {
			read(c.next)
		}
		if len(uncounted) > 0 {
			t.Fatalf("never read: %v", slices.Min(slices.Collect(maps.Keys(uncounted))))
		}
	})
}

func TestBookmarkFormat(t *testing.T) {
	const stored = `{"life":7,"partitions":[{"next":9,"fresh":[[8,9]],"found":[[2,4]]},{"unseen":true,"next":0}],"resolved":{"redrive":[2,-1]}}`
	mark, usable := decodeBookmark([]byte(stored))
	want := []stretch{{0, 2, tally.Reread}, {2, 4, tally.Found}, {4, 8, tally.Reread}, {8, 9, tally.Fresh}}
	if got := mark.Partitions[0].cursor().unread; !usable || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := string(mark.encode()); got != stored {
		t.Errorf("encoded as %s", got)
	}
	for _, damaged := range []string{"", "{", `{"partitions":7}`} {
		if _, usable := decodeBookmark([]byte(damaged)); usable {
			t.Errorf("%q is taken for a bookmark", damaged)
		}
	}
}
