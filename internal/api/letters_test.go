package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"dlqwatch/internal/config"
	"dlqwatch/internal/history"
	"dlqwatch/internal/testing/servers"
)

func TestPagesHoldEveryLetterOnce(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies)
	var keys []string
	for i := range 12 { // Most of them fail in the same millisecond.
		keys = append(keys, fmt.Sprint("BK-", i))
	}
	p.fail(keys...)
	for size, wantPages := range map[int]int{1: 12, 5: 3, 6: 2, 12: 1} {
		var listed []string
		var query history.Query
		pages := 0
		for more := true; more; pages++ {
			page, err := p.client.Letters(t.Context(), query, size)
			servers.Check(t, err)
			for _, letter := range page.Letters {
				listed = append(listed, letter.Key)
			}
			query.After, more = page.Next, page.Next != nil
		}
		if !slices.Equal(listed, keys) || pages != wantPages {
			t.Errorf("%d pages of %d hold %q", pages, size, listed)
		}
	}
}

func TestNobodyReadsOutsideTheirFamilies(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies+threeUsers)
	p.fail("BK-1", "PAY-1")
	for _, c := range []struct {
		user, query string
		status      int
		keys        string
	}{
		{"", "", http.StatusUnauthorized, ""},
		{"ben", "", http.StatusOK, "BK-1 PAY-1"},
		{"ben", "key=PAY-1&state=pending&since=1h", http.StatusOK, "PAY-1"},
		{"ana", "", http.StatusOK, "BK-1"},
		{"ana", "family=", http.StatusOK, "BK-1"},
		{"ana", "key=PAY-1", http.StatusOK, ""},
		{"ana", "after=0.0.0.0&state=pending", http.StatusOK, "BK-1"},
		{"ana", "family=payment", http.StatusForbidden, ""},
		{"ana", "family=booking&family=payment", http.StatusForbidden, ""},
		{"ana", "family=none", http.StatusForbidden, ""},
		{"ana", "kye=BK-1", http.StatusBadRequest, ""},
		{"ana", "state=done", http.StatusBadRequest, ""},
		{"ana", "limit=10001", http.StatusBadRequest, ""},
		{"ana", "limit=all", http.StatusBadRequest, ""},
		{"ana", "after=end", http.StatusBadRequest, ""},
		{"ana", "key=%zz", http.StatusBadRequest, ""},
	} {
		status, answer := p.request(c.user, "/api/v1/letters?"+c.query, "")
		shown := slices.DeleteFunc([]string{"BK-1", "PAY-1"}, func(key string) bool { return !strings.Contains(answer, key) })
		if status != c.status || strings.Join(shown, " ") != c.keys || (c.user == "ana" && status == http.StatusOK && strings.Contains(answer, "payment")) {
			t.Errorf("%s asks %s: got %d %s, want %d with the keys %q", c.user, c.query, status, answer, c.status, c.keys)
		}
	}
}

func TestAccessFollowsReloads(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies)
	for _, step := range []struct {
		access string
		want   int
	}{
		{"", http.StatusForbidden},
		{threeUsers, http.StatusOK},
		{"access: {users: {ana: {pasword: ana}}}", http.StatusOK}, // The reload fails.
		{"access: {users: {ben: {password: ben}}}", http.StatusUnauthorized},
		{"", http.StatusForbidden},
	} {
		_ = p.engine.Reload(t.Context(), func() (*config.Config, error) { return parseConfig(twoFamilies + step.access) })
		if status, answer := p.request("ana", "/api/v1/letters", ""); status != step.want {
			t.Errorf("with %q: got %d %s, want %d", step.access, status, answer, step.want)
		}
	}
}
