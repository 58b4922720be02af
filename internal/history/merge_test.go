package history_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/collectors"
	"dlqwatch/internal/history"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/testing/servers"
)

var errDown = errors.New("down")

// pagerOf serves letters that are written as "SECOND ID FAMILY STATE". It fails at the page that starts with "down".
func pagerOf(letters ...string) history.Pager {
	return func(_ context.Context, _ history.Query, size int) (page history.Page, _ error) {
		some := letters[:min(size, len(letters))]
		if letters = letters[len(some):]; len(letters) > 0 {
			page.Next = new(history.Cursor)
		}
		for _, text := range some {
			var second int64
			l := &history.Letter{}
			if _, err := fmt.Sscan(text, &second, &l.LetterID, &l.Family, &l.State); err != nil {
				return history.Page{}, errDown
			}
			l.Time, page.Letters = time.Unix(second, 0), append(page.Letters, l)
		}
		return page, nil
	}
}

func listMerged(t *testing.T, pagers ...history.Pager) (listed []string, err error) {
	t.Helper()
	merged, err := history.Merge(t.Context(), pagers, history.Query{}, 2)
	if err != nil {
		return nil, err
	}
	merged.List(t.Context(), func(l *history.Letter) bool {
		listed = append(listed, fmt.Sprint(l.Time.Unix(), " ", l.LetterID, " ", l.Family, " ", l.State))
		return true
	})
	return listed, merged.Err()
}

func TestShardsAndReplicasMakeOneList(t *testing.T) {
	listed, err := listMerged(t,
		pagerOf("1 a booking pending", "2 b booking pending", "2 c booking fixed", "2 d booking pending"),
		pagerOf("2 d booking pending", "2 c booking pending", "2 b booking handled", "4 e booking pending"),
		pagerOf("2 b payment pending", "3 f payment lost"),
		pagerOf())
	servers.Check(t, err)
	want := []string{
		"1 a booking pending", "2 b booking handled", "2 c booking fixed", "2 d booking pending", "2 b payment pending", "3 f payment lost", "4 e booking pending",
	}
	if diff := cmp.Diff(want, listed); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestALetterThatReplicasFirstSawAtDifferentTimesIsListedOnce(t *testing.T) {
	listed, err := listMerged(t, pagerOf("1 a booking pending", "4 b booking pending"), pagerOf("2 a booking pending", "3 b booking pending"))
	if want := []string{"1 a booking pending", "3 b booking pending"}; err != nil || !slices.Equal(listed, want) {
		t.Errorf("got %q and %v, want %q", listed, err, want)
	}
}

func TestAServerThatFailsLeavesTheOthersLettersAndAnError(t *testing.T) {
	listed, err := listMerged(t, pagerOf("down"), pagerOf("1 a booking pending", "2 b booking pending", "down"), pagerOf("3 c payment pending"))
	if want := []string{"1 a booking pending", "2 b booking pending", "3 c payment pending"}; !slices.Equal(listed, want) || !errors.Is(err, errDown) {
		t.Errorf("got %q and %v, want %q and the error", listed, err, want)
	}
}

func TestALetterKeepsItsAddressThroughJSON(t *testing.T) {
	letter := &history.Letter{Letter: inspect.Letter{
		DLQ: `"position":"x"`, Position: "id <7>", Key: "BK-1", Address: collectors.Address{{Name: "row", Value: json.RawMessage(`"7"`)}},
	}}
	text, err := letter.MarshalJSON()
	servers.Check(t, err)
	var read history.Letter
	servers.Check(t, json.Unmarshal(text, &read))
	if !strings.Contains(string(text), `"position":"id <7>","row":"7","key":"BK-1"`) || !cmp.Equal(read.Address, letter.Address) {
		t.Errorf("%s was read with the address %s", text, read.Address)
	}
}
