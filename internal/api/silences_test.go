package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/api"
	"dlqwatch/internal/config"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/testing/servers"
)

const silences = "/api/v1/silences"

func (p *process) wantAnswer(user, method, target, body string, status int, says string) string {
	p.t.Helper()
	got, answer := p.send(user, method, target, body)
	if got != status || !strings.Contains(answer, says) {
		p.t.Errorf("%s %s %s as %q: got %d %s, want %d with %q", method, target, body, user, got, answer, status, says)
	}
	return answer
}

func TestAnOperatorSetsAndLiftsSilencesOnlyWithinTheirFamilies(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies+threeUsers)
	set := func(user, scope string, status int) string {
		t.Helper()
		var made api.Silenced
		answer := p.wantAnswer(user, http.MethodPost, silences, `{`+scope+`, "for": "1h", "why": "rebuild", "by": "somebody else"}`, status, "")
		servers.Check(t, json.Unmarshal([]byte(answer), &made))
		if status == http.StatusOK && made.By != user {
			t.Errorf("the silence of %s is by %s", user, made.By)
		}
		return silences + "/" + made.ID
	}
	const own = `"families": ["booking"]`
	set("", own, http.StatusUnauthorized)
	set("ben", own, http.StatusForbidden)
	anas := set("ana", own, http.StatusOK)
	for _, wider := range []string{`"families": ["payment"]`, `"families": ["booking", "payment"]`, `"families": ["booking", "*"]`, `"source": "main"`} {
		set("ana", wider, http.StatusForbidden)
		p.wantAnswer("ana", http.MethodDelete, set("root", wider, http.StatusOK), "", http.StatusForbidden, "ana has")
	}
	p.wantAnswer("ben", http.MethodDelete, anas, "", http.StatusForbidden, "operator")
	p.wantAnswer("ana", http.MethodDelete, anas, "", http.StatusOK, "rebuild")
	p.wantAnswer("ana", http.MethodDelete, anas, "", http.StatusOK, "already ended")
	p.wantAnswer("ana", http.MethodDelete, silences+"/ABCDEFGH", "", http.StatusNotFound, "no silence")

	p.wantAnswer("ana", http.MethodGet, silences, "", http.StatusOK, `["booking","(others)"]`)
	for user, want := range map[string]int{"ben": 4, "ana": 3} {
		var listed []snapshot.Silence
		servers.Check(t, json.Unmarshal([]byte(p.wantAnswer(user, http.MethodGet, silences, "", http.StatusOK, "")), &listed))
		if len(listed) != want {
			t.Errorf("%s sees %+v, want %d silences", user, listed, want)
		}
	}
}

func TestASilenceThatMakesNoSenseIsRefused(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies+threeUsers)
	for body, says := range map[string]string{
		`{"for": "1h", "why": "x"}`:                                                   "say what to silence",
		`{"families": [""], "for": "1h", "why": "x"}`:                                 "no family",
		`{"families": ["boking"], "for": "1h", "why": "x"}`:                           "did you mean `booking`",
		`{"families": ["booking"], "rules": ["growth"], "for": "1h", "why": "x"}`:     "no rule",
		`{"families": ["booking"], "rule": "dlq-age", "for": "1h", "why": "x"}`:       "unknown field",
		`{"families": ["booking"], "why": "x"}`:                                       "how long",
		`{"families": ["booking"], "for": "-1h", "why": "x"}`:                         "duration",
		`{"families": ["booking"], "for": "1h", "why": " "}`:                          "say why",
		`{"source": "main", "for": "1h", "why": "` + strings.Repeat("x", 1001) + `"}`: "the limit is 1000",
	} {
		p.wantAnswer("root", http.MethodPost, silences, body, http.StatusBadRequest, says)
	}
	if set := p.engine.Current().Silences; len(set) > 0 {
		t.Errorf("these were set: %+v", set)
	}
}

func TestRepeatingASilenceSetsItOnce(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies)
	request := api.SilenceRequest{Families: []collectors.Family{"payment", "booking"}, For: model.Duration(time.Hour), Why: "rebuild", By: "oncall", ID: "REPEATED"}
	first, err := p.client.Silence(t.Context(), request)
	servers.Check(t, err)
	request.For *= 2
	second, err := p.client.Silence(t.Context(), request)
	servers.Check(t, err)
	if all := p.engine.Current().Silences; len(all) != 1 || !second.Until.Equal(first.Until) {
		t.Errorf("after a repeat that ends at %v there are %+v", second.Until, all)
	}

	_, err = p.client.Lift(t.Context(), request.ID, "oncall", "")
	servers.Check(t, err)
	if _, err = p.client.Silence(t.Context(), request); !strings.Contains(fmt.Sprint(err), "was lifted") {
		t.Errorf("a repeat after the lift: %v", err)
	}
	request.Families = request.Families[:1]
	if _, err = p.client.Silence(t.Context(), request); !strings.Contains(fmt.Sprint(err), "another decision") {
		t.Errorf("another silence with the same id: %v", err)
	}
}

func TestAShardWithoutAJournalSaysWhatItsSilenceDoesNotReach(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies+threeUsers)
	servers.Check(t, p.engine.Reload(t.Context(), func() (*config.Config, error) { return p.engine.Config().Select([]string{"booking"}) }))
	p.wantAnswer("root", http.MethodPost, silences, `{"families": ["payment"], "for": "1h", "why": "x"}`, http.StatusNotFound, "another shard")
	p.wantAnswer("root", http.MethodPost, silences, `{"families": ["*"], "for": "31d", "why": "x"}`, http.StatusOK, `other shards: tell those too","this silence lasts over 30 days`)
}
