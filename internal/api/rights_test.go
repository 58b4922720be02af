package api_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"dlqwatch/internal/testing/servers"
)

func TestNoRouteTellsALoginOfAnotherFamily(t *testing.T) {
	t.Parallel()
	// cy's only family has left the configuration, and dee has that one too, as after a rename.
	p := start(t, twoFamilies+threeUsers+`    cy: {password: cy, role: operator, families: [gone]}
    dee: {password: dee, role: operator, families: [booking, gone]}
`)
	p.fail("BK-1", "PAY-1", "PAY-2")
	const decisions, report = "/api/v1/decisions", "/api/v1/report"
	p.wantAnswer("root", http.MethodPost, decisions, `{"family": "payment", "as": "fixed", "why": "PAY-why", "keys": ["PAY-2"], "id": "DECISION"}`, http.StatusOK, "")
	p.wantAnswer("root", http.MethodPost, silences, `{"families": ["payment"], "for": "1h", "why": "PAY-why", "id": "SILENCED"}`, http.StatusOK, "")
	theirLetter := p.letters()[1].LetterID
	servers.Until(t, "the silence is on record", func() bool {
		_, answer := p.request("root", report+"/outline", "{}")
		return strings.Contains(answer, "SILENCED")
	})

	for _, user := range []string{"ana", "cy", "dee"} {
		for _, c := range [][3]string{
			{http.MethodGet, "/api/v1/letters"},
			{http.MethodGet, "/api/v1/letters?family=gone"},
			{http.MethodGet, report},
			{http.MethodGet, report + "?family=gone"},
			{http.MethodGet, report + "/verify"},
			{http.MethodPost, report + "/outline", `{"families": []}`},
			{http.MethodPost, report + "/page", `{}`},
			{http.MethodPost, report + "/page", `{"families": ["gone"]}`},
			{http.MethodPost, report + "/records", `[1, 2, 3, 4, 5, 6]`},
			{http.MethodGet, silences},
			{http.MethodDelete, silences + "/SILENCED"},
			{http.MethodDelete, silences + "/DECISION"},
			{http.MethodPost, silences, `{"families": ["gone"], "for": "1h", "why": "x"}`},
			{http.MethodPost, silences, `{"families": ["booking"], "for": "1h", "why": "x", "id": "SILENCED"}`},
			{http.MethodPost, decisions, `{"family": "gone", "as": "fixed", "why": "x", "all": true}`},
			{http.MethodPost, decisions, `{"family": "booking", "as": "fixed", "why": "x", "all": true, "id": "DECISION"}`},
			{http.MethodPost, decisions, fmt.Sprintf(`{"family": "booking", "as": "fixed", "why": "x", "letters": [%q]}`, theirLetter)},
		} {
			if status, answer := p.send(user, c[0], c[1], c[2]); status >= 500 || strings.Contains(answer, "PAY-") || strings.Contains(answer, "payment") {
				t.Errorf("%s, %s: got %d %s", user, c, status, answer)
			}
		}
	}
	p.wantHistory("BK-1 pending", "PAY-1 pending", "PAY-2 fixed root")
	if set := p.engine.Current().Silences; len(set) != 1 {
		t.Errorf("the silences are %+v", set)
	}
}

// A decision's id is logged and kept for good, so it must not be free text.
func TestAnEditedPreviewCannotNameTheDecision(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies+threeUsers)
	p.fail("BK-1")
	edited, err := json.Marshal(map[string]any{"id": "BK-1 of Ada Lovelace\x00", "count": 1, "latest": "2999-01-01T00:00:00Z"})
	servers.Check(t, err)
	body := fmt.Sprintf(`{"family": "booking", "as": "fixed", "why": "x", "all": true, "shown": %q}`, base64.RawURLEncoding.EncodeToString(edited))
	p.wantAnswer("ana", http.MethodPost, "/api/v1/decisions", body, http.StatusBadRequest, "what a dry run answered")
	p.wantHistory("BK-1 pending")
}
