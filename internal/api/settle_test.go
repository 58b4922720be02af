package api_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"dlqwatch/collectors"
	"dlqwatch/internal/api"
	"dlqwatch/internal/testing/servers"
)

func (p *process) settle(request api.SettleRequest) api.Settled {
	p.t.Helper()
	request.Family, request.By, request.Why = "booking", "oncall", "a test"
	answer, err := p.client.Settle(p.t.Context(), request)
	servers.Check(p.t, err)
	return answer
}

func TestOnlyAnOperatorOfTheFamilyDecides(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies+threeUsers)
	p.fail("BK-1", "PAY-1")
	payment := p.letters()[1].LetterID
	_, shownToRoot := p.request("root", "/api/v1/decisions", `{"family": "payment", "as": "fixed", "all": true, "dry_run": true}`)
	var payments api.Settled
	servers.Check(t, json.Unmarshal([]byte(shownToRoot), &payments))

	const booking = `{"family": "booking", "as": "fixed", "why": "x", `
	for _, c := range []struct {
		user, body string
		status     int
		says       string
	}{
		{"", booking + `"all": true}`, http.StatusUnauthorized, "needs a login"},
		{"ben", booking + `"all": true}`, http.StatusForbidden, "role operator"},
		{"ben", `nonsense`, http.StatusForbidden, "role operator"},
		{"ana", `{"family": "payment", "as": "fixed", "all": true, "dry_run": true}`, http.StatusForbidden, "no access to the family"},
		{"ana", booking + `"letters": ["` + payment + `"]}`, http.StatusOK, `"letters":0`},
		{"ana", booking + `"keys": ["PAY-1"]}`, http.StatusOK, `"letters":0`},
		{"ana", booking + `"all": true, "shown": "` + payments.Shown + `"}`, http.StatusOK, `"letters":0`},
		{"root", `{"family": "boking", "as": "fixed", "why": "x", "all": true}`, http.StatusNotFound, "did you mean `booking`"},
		{"ana", `{"as": "fixed", "why": "x", "all": true}`, http.StatusBadRequest, "family is missing"},
		{"ana", `{"family": "booking", "as": "lost", "why": "x", "all": true}`, http.StatusBadRequest, "cannot be settled as"},
		{"ana", `{"family": "booking", "as": "fixed", "why": " ", "all": true}`, http.StatusBadRequest, "say why"},
		{"ana", booking + `"keys": []}`, http.StatusBadRequest, "say which"},
		{"ana", booking + `"reasons": [""]}`, http.StatusBadRequest, "is empty"},
		{"ana", booking + `"all": true, "key": "BK-2"}`, http.StatusBadRequest, "unknown field"},
		{"ana", booking + `"all": true} {}`, http.StatusBadRequest, "more follows"},
		{"ana", booking + `"all": true, "shown": "yes"}`, http.StatusBadRequest, "dry run"},
	} {
		if status, answer := p.request(c.user, "/api/v1/decisions", c.body); status != c.status || !strings.Contains(answer, c.says) {
			t.Errorf("%s sends %.120s: got %d %s, want %d with %s", c.user, c.body, status, answer, c.status, c.says)
		}
	}
	p.wantHistory("BK-1 pending", "PAY-1 pending")

	if _, answer := p.request("ana", "/api/v1/decisions", booking+`"all": true, "by": "root"}`); !strings.Contains(answer, "for this process only") {
		t.Errorf("the answer does not say how far the decision reaches: %s", answer)
	}
	p.wantHistory("BK-1 fixed ana", "PAY-1 pending")
}

func TestOnlyWhatWasShownIsSettledAndOnlyOnce(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies)
	p.fail("BK-1", "BK-2", "BK-3")
	p.settle(api.SettleRequest{As: collectors.Fixed, Keys: []string{"BK-2"}})
	shown := p.settle(api.SettleRequest{As: collectors.Discarded, All: true, DryRun: true})
	if shown.Letters != 2 || len(shown.Causes) != 1 || shown.Causes[0].Letters != 2 || shown.ID != "" {
		t.Fatalf("the dry run answered %+v", shown)
	}

	// One letter arrives, and an older one becomes pending again.
	p.fail("BK-4")
	p.settle(api.SettleRequest{As: collectors.Pending, All: true})
	confirmed := api.SettleRequest{As: collectors.Discarded, All: true, Shown: shown.Shown}
	first := p.settle(confirmed)
	p.wantHistory("BK-1 discarded oncall", "BK-2 pending", "BK-3 discarded oncall", "BK-4 pending")

	// A late repeat does not overrule what has been decided since.
	p.settle(api.SettleRequest{As: collectors.Pending, Keys: []string{"BK-1"}})
	if repeat := p.settle(confirmed); repeat.ID != first.ID || repeat.Letters != 2 {
		t.Errorf("the repeat answered %+v, and the first %+v", repeat, first)
	}
	p.wantHistory("BK-1 pending", "BK-2 pending", "BK-3 discarded oncall", "BK-4 pending")

	_, err := p.client.Settle(t.Context(), api.SettleRequest{Family: "booking", As: collectors.Fixed, By: "oncall", Why: "x", All: true, ID: first.ID})
	if api.StatusOf(err) != http.StatusConflict {
		t.Errorf("another decision with the same id: got %v", err)
	}
}

func TestASelectionTooLargeToCarryIsBoundedByItsTimeAndCount(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies)
	showWithoutLetters := func() string {
		text, err := base64.RawURLEncoding.DecodeString(p.settle(api.SettleRequest{As: collectors.Fixed, All: true, DryRun: true}).Shown)
		servers.Check(t, err)
		return base64.RawURLEncoding.EncodeToString(regexp.MustCompile(`"letters":\[.*\]`).ReplaceAll(text, []byte(`"letters":null`)))
	}
	p.fail("BK-1", "BK-2")
	p.settle(api.SettleRequest{As: collectors.Discarded, Keys: []string{"BK-1"}})
	shown := showWithoutLetters()
	p.settle(api.SettleRequest{As: collectors.Pending, All: true})
	_, err := p.client.Settle(t.Context(), api.SettleRequest{Family: "booking", As: collectors.Fixed, By: "oncall", Why: "x", All: true, Shown: shown})
	if api.StatusOf(err) != http.StatusConflict {
		t.Errorf("with more old letters than were shown: got %v", err)
	}

	shown = showWithoutLetters()
	p.fail("BK-3")
	p.settle(api.SettleRequest{As: collectors.Fixed, All: true, Shown: shown})
	p.wantHistory("BK-1 fixed oncall", "BK-2 fixed oncall", "BK-3 pending")
}

func TestADecisionThatDoesNotShowYetSaysSo(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies)
	p.fail("BK-1", "BK-2")
	late := func(key string) bool {
		return strings.Contains(strings.Join(p.settle(api.SettleRequest{As: collectors.Fixed, Keys: []string{key}}).Notes, ""), "does not show")
	}
	if late("BK-1") {
		t.Error("a decision that shows has the note")
	}
	p.hanging.Lock()
	if !late("BK-2") {
		t.Error("with a source that hangs, the note is missing")
	}
	p.hanging.Unlock()
	servers.Until(t, "the decision shows", func() bool { return len(p.letters(collectors.Fixed)) == 2 })
}

func TestKeysAreFoundWhereOnlyTheirHashesAreKept(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies+"history: {keys: hash}")
	p.fail("BK-1", "BK-2", "BK-3")
	answer := p.settle(api.SettleRequest{As: collectors.Fixed, Keys: []string{"BK-1", p.letters()[1].Key, "BK-9"}})
	if notes := strings.Join(answer.Notes, "\n"); answer.Letters != 2 || !strings.Contains(notes, `for 1 of the keys: "BK-9"`) {
		t.Errorf("got %+v, want two letters, and a note of the third key", answer)
	}
}
