package access_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/bcrypt"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/testing/servers"
)

// These addresses only fill in requests that are handed to the guard. Nothing connects to them.
const (
	proxyPeer  = "10.1.2.3:4000"
	officePeer = "192.0.2.7:4000"
	otherPeer  = "192.0.2.8:4000"
)

func settings(t *testing.T) *access.Settings {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte("ben-secret"), bcrypt.MinCost)
	servers.Check(t, err)
	return &access.Settings{
		Users: map[string]access.User{
			"ana":            {Rights: access.Rights{Role: access.Operator, Families: []collectors.Family{"booking"}}, Password: decode.NewSecret("ana-secret")},
			"ben":            {Rights: access.Rights{Role: access.Viewer}, PasswordHash: decode.NewSecret(string(hash))},
			"cy@example.com": {Rights: access.Rights{Role: access.Viewer}},
		},
		Proxy: &access.Proxy{Header: "X-Forwarded-Email", Trusted: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}, Rights: access.Rights{Role: access.Operator}},
	}
}

func guardOf(s *access.Settings) *access.Guard {
	return access.NewGuard(func() *access.Settings { return s }, slog.New(slog.DiscardHandler))
}

// post makes a request with a login written as name:password, or none, and headers from pairs of name and value.
func post(t *testing.T, peer, login string, headers ...string) *http.Request {
	t.Helper()
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://dlqwatch.example.com/", nil)
	r.RemoteAddr = peer
	if name, password, given := strings.Cut(login, ":"); given {
		r.SetBasicAuth(name, password)
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Add(pair[0], pair[1])
	}
	return r
}

// admit returns the name and role of the login, or the status of the refusal.
func admit(g *access.Guard, r *http.Request, role access.Role) string {
	login, err := g.Admit(httptest.NewRecorder(), r, role)
	if refusal, refused := errors.AsType[*access.Refusal](err); refused {
		return fmt.Sprint(refusal.Status)
	}
	return fmt.Sprint(login.Name, " ", login.Role)
}

func TestWhoIsAdmitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const email = "X-Forwarded-Email"
		guard := guardOf(settings(t))
		for name, c := range map[string]struct {
			request *http.Request
			role    access.Role
			want    string
		}{
			"no login":                      {post(t, officePeer, ""), access.Viewer, "401"},
			"a password":                    {post(t, officePeer, "ana:ana-secret"), access.Operator, "ana operator"},
			"a hash":                        {post(t, officePeer, "ben:ben-secret"), access.Viewer, "ben viewer"},
			"too little right":              {post(t, officePeer, "ben:ben-secret"), access.Operator, "403"},
			"another user's password":       {post(t, officePeer, "ana:ben-secret"), access.Viewer, "401"},
			"a wrong password for a hash":   {post(t, officePeer, "ben:ana-secret"), access.Viewer, "401"},
			"an unknown user":               {post(t, officePeer, "nobody:"), access.Viewer, "401"},
			"a user without a password":     {post(t, officePeer, "cy@example.com:"), access.Viewer, "401"},
			"the proxy":                     {post(t, proxyPeer, "", email, "dee@example.com"), access.Operator, "dee@example.com operator"},
			"the proxy on a dual socket":    {post(t, "[::ffff:10.1.2.3]:4000", "", email, "dee@example.com"), access.Viewer, "dee@example.com operator"},
			"a listed user in another case": {post(t, proxyPeer, "", email, "CY@example.com"), access.Viewer, "cy@example.com viewer"},
			"the header from elsewhere":     {post(t, officePeer, "", email, "dee@example.com", "X-Forwarded-For", "10.1.2.3"), access.Viewer, "401"},
			"the header beside a password":  {post(t, officePeer, "ben:ben-secret", email, "ana"), access.Viewer, "ben viewer"},
			"the header twice":              {post(t, proxyPeer, "", email, "ana", email, "dee@example.com"), access.Viewer, "403"},
			"a list in the header":          {post(t, proxyPeer, "", email, "ana, dee@example.com"), access.Viewer, "403"},
			"the proxy without its header":  {post(t, proxyPeer, ""), access.Viewer, "401"},
			"the page's own form":           {post(t, officePeer, "ana:ana-secret", "Sec-Fetch-Site", "same-origin"), access.Operator, "ana operator"},
			"another site's form":           {post(t, officePeer, "ana:ana-secret", "Sec-Fetch-Site", "cross-site"), access.Operator, "403"},
			"a sibling site's form":         {post(t, proxyPeer, "", email, "ana", "Origin", "http://wiki.example.com"), access.Operator, "403"},
		} {
			if got := admit(guard, c.request, c.role); got != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
		}
		if got := admit(guardOf(nil), post(t, proxyPeer, "ana:ana-secret"), access.Viewer); got != "403" {
			t.Errorf("without access: got %s, want 403", got)
		}
		time.Sleep(time.Second) // lets the rest after a hash end
	})
}

func TestABodyIsBoundedWhetherOrNotItStatesItsLength(t *testing.T) {
	guard := guardOf(settings(t))
	r := post(t, officePeer, "ana:ana-secret")
	r.Body, r.ContentLength = io.NopCloser(strings.NewReader(strings.Repeat("x", access.MaxBodyBytes+1))), access.MaxBodyBytes+1
	if got := admit(guard, r, access.Operator); got != "413" {
		t.Errorf("got %s, want 413", got)
	}
	r.ContentLength = -1
	admit(guard, r, access.Operator)
	if _, err := io.ReadAll(r.Body); err == nil {
		t.Error("the whole body could be read")
	}
}

func TestAPasswordFileIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "ana.secret")
		guard := guardOf(&access.Settings{Users: map[string]access.User{"ana": {Rights: access.Rights{Role: access.Viewer}, Password: decode.SecretFile(file)}}})
		for _, step := range []struct{ content, login, want string }{
			{"first\n", "ana:first", "ana viewer"},
			{"\uFEFFsecond\r\n", "ana:first", "401"},
			{"\uFEFFsecond\r\n", "ana:second", "ana viewer"},
			{"", "ana:second", "401"},
			{"", "ana:", "401"},
		} {
			servers.Check(t, os.WriteFile(file, []byte(step.content), 0o600))
			if got := admit(guard, post(t, officePeer, step.login), access.Viewer); got != step.want {
				t.Errorf("%s with %q in the file: got %s, want %s", step.login, step.content, got, step.want)
			}
		}
	})
}

func TestWrongPasswordsAreSlowedAndLockNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := guardOf(settings(t))
		timed := func(peer, login string) (string, time.Duration) { return timeAdmit(guard, post(t, peer, login)) }
		_, known := timed(officePeer, "ana:wrong")
		if _, unknown := timed(officePeer, "nobody:wrong"); known != 500*time.Millisecond || unknown != known {
			t.Errorf("a wrong password took %s and an unknown user %s, want half a second each", known, unknown)
		}

		const mistakes = 100
		var mistaken sync.WaitGroup
		for i := range mistakes {
			mistaken.Go(func() { timed(officePeer, fmt.Sprint("ana:wrong", i)) })
		}
		synctest.Wait()
		for _, c := range []struct {
			who, peer, login, want string
			wait                   time.Duration
		}{
			{"the user elsewhere", otherPeer, "ana:ana-secret", "ana operator", 0},
			{"another user there", officePeer, "ben:ben-secret", "ben viewer", 0},
			{"the user there", officePeer, "ana:ana-secret", "ana operator", mistakes * 50 * time.Millisecond},
		} {
			if got, waited := timed(c.peer, c.login); got != c.want || waited != c.wait {
				t.Errorf("%s: got %s after %s, want %s after %s", c.who, got, waited, c.want, c.wait)
			}
		}
		mistaken.Wait()
	})
}

// mistype sends different wrong passwords for ana, all at once, and returns once they all wait.
func mistype(t *testing.T, guard *access.Guard, count int, headers func(i int) []string) *sync.WaitGroup {
	t.Helper()
	var mistaken sync.WaitGroup
	for i := range count {
		mistaken.Go(func() { admit(guard, post(t, proxyPeer, fmt.Sprint("ana:wrong", i), headers(i)...), access.Viewer) })
	}
	synctest.Wait()
	return &mistaken
}

func timeAdmit(guard *access.Guard, r *http.Request) (string, time.Duration) {
	began := time.Now()
	return admit(guard, r, access.Viewer), time.Since(began)
}

func TestOneClientOfAProxyDoesNotLockOutAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := guardOf(settings(t))
		// The proxy adds the last address. The client may have written those before it.
		defer mistype(t, guard, 1000, func(i int) []string {
			return []string{"X-Forwarded-For", fmt.Sprintf("203.0.113.%d, 192.0.2.7:%d", i%256, 4000+i)}
		}).Wait()
		got, waited := timeAdmit(guard, post(t, proxyPeer, "ana:ana-secret", "X-Forwarded-For", "192.0.2.8"))
		if got != "ana operator" || waited > 100*time.Millisecond {
			t.Errorf("her first login got %s after %s", got, waited)
		}
	})
}

func TestClaimingManyAddressesGivesNoMoreTries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		mistype(t, guardOf(settings(t)), 200, func(i int) []string { return []string{"X-Forwarded-For", fmt.Sprint("203.0.113.", i)} }).Wait()
		if took := time.Since(began); took < 10*time.Second {
			t.Errorf("200 passwords were tried in %s", took)
		}
	})
}

// A password that has worked must not be told from a wrong one by a quick answer, or nobody would need to wait for the slow one.
func TestAKnownPasswordIsNeitherLockedOutNorAnsweredAtOnceAmongWrongOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := guardOf(settings(t))
		admit(guard, post(t, proxyPeer, "ana:ana-secret"), access.Viewer)
		defer mistype(t, guard, 1000, func(int) []string { return nil }).Wait()
		if got, waited := timeAdmit(guard, post(t, proxyPeer, "ana:ana-secret")); got != "ana operator" || waited != 3*time.Second {
			t.Errorf("got %s after %s, want her login after 3s", got, waited)
		}
		hungUp, hangUp := context.WithCancel(t.Context())
		hangUp()
		for _, login := range []string{"ana:ana-secret", "ana:wrong"} {
			if _, waited := timeAdmit(guard, post(t, proxyPeer, login).WithContext(hungUp)); waited != 3*time.Second {
				t.Errorf("%s from a caller who has hung up was answered after %s", login, waited)
			}
		}
	})
}

func TestALoginReachesOnlyItsFamilies(t *testing.T) {
	limited := access.Login{Name: "ana", Rights: access.Rights{Role: access.Operator, Families: []collectors.Family{"booking"}}}
	if families, err := limited.Narrow(nil); err != nil || !slices.Equal(families, limited.Families) {
		t.Errorf("a query for all reads %v, with error %v", families, err)
	}
	if _, err := limited.Narrow([]collectors.Family{"booking", "payment"}); err == nil {
		t.Error("a query may name another family")
	}
	if limited.NeedEverywhere(access.Viewer) == nil || limited.May(access.Viewer, "") || limited.By("ben") != "ana" {
		t.Error("the login reaches every family, or decides under another name")
	}
	for _, nobody := range []access.Login{{}, {Rights: access.Rights{Role: access.Viewer, Families: []collectors.Family{}}}} {
		if _, err := nobody.Narrow(nil); err == nil {
			t.Errorf("%+v may read", nobody)
		}
	}
}
