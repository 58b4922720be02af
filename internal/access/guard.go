package access

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxBodyBytes bounds the body of a request. It has room for 100,000 keys of the length of a UUID.
	MaxBodyBytes = 4 << 20
	// MaxNameBytes is the length of the longest email address.
	MaxNameBytes = 254
)

var (
	errNoAccess = &Refusal{http.StatusForbidden, "nobody can log in, because the configuration has no `access`: " +
		"add it, or run the command beside serve with its --storage.path"}
	errNoLogin    = &Refusal{http.StatusUnauthorized, "this needs a login"}
	errWrongLogin = &Refusal{http.StatusUnauthorized, "the user or the password is wrong"}
	errCrossSite  = &Refusal{http.StatusForbidden, "the request came from a page of another site"}
	// ErrTooLarge refuses a body of more than MaxBodyBytes.
	ErrTooLarge = &Refusal{http.StatusRequestEntityTooLarge, "the request is larger than the limit of 4 MiB"}
)

// Guard finds out who is calling. It is safe for concurrent use.
type Guard struct {
	settings    func() *Settings
	passwords   *passwordChecker
	crossOrigin http.CrossOriginProtection
}

// NewGuard calls settings for each request, so that a reload applies at once. It returns nil where there is no `access`.
func NewGuard(settings func() *Settings, log *slog.Logger) *Guard {
	return &Guard{settings: settings, passwords: newPasswordChecker(log)}
}

// Enabled reports whether anyone can log in.
func (g *Guard) Enabled() bool { return g.settings() != nil }

type loginKey struct{}

// WithLogin marks the context of requests whose caller is already known, so that a Guard asks them for nothing more.
func WithLogin(ctx context.Context, login Login) context.Context {
	return context.WithValue(ctx, loginKey{}, login)
}

// LoginOf returns what WithLogin has marked a context with.
func LoginOf(ctx context.Context) (login Login, known bool) {
	login, known = ctx.Value(loginKey{}).(Login)
	return login, known
}

// Admit starts every handler that needs a login. It refuses another site's form, a caller without the role and a body that
// is too large, and keeps the answer out of caches. After an error, the handler answers with the Refusal's status.
func (g *Guard) Admit(w http.ResponseWriter, r *http.Request, role Role) (Login, error) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if g.crossOrigin.Check(r) != nil {
		return Login{}, errCrossSite
	}
	login, err := g.Identify(r)
	if errors.Is(err, errNoLogin) || errors.Is(err, errWrongLogin) {
		w.Header().Set("WWW-Authenticate", `Basic realm="dlqwatch", charset="UTF-8"`)
	}
	if err == nil {
		err = login.Need(role)
	}
	if err == nil && r.ContentLength > MaxBodyBytes {
		err = ErrTooLarge
	}
	if err != nil {
		return Login{}, err
	}
	r.Body = http.MaxBytesReader(w, r.Body, MaxBodyBytes)
	return login, nil
}

// Identify returns the login of a request, or a Refusal. It is slow to refuse a wrong password.
func (g *Guard) Identify(r *http.Request) (Login, error) {
	if login, known := LoginOf(r.Context()); known {
		return login, nil
	}
	settings := g.settings()
	if settings == nil {
		return Login{}, errNoAccess
	}
	peer := peerOf(r)
	if settings.Proxy.trusts(peer) && r.Header.Get(settings.Proxy.Header) != "" {
		// A proxy that adds its header to the client's own, instead of replacing it, sends two values or a list.
		names := r.Header.Values(settings.Proxy.Header)
		if len(names) > 1 || strings.Contains(names[0], ",") || !ValidName(names[0]) {
			return Login{}, forbidden("the proxy's header %s must hold one name", settings.Proxy.Header)
		}
		return settings.behindProxy(names[0]), nil
	}
	name, password, given := r.BasicAuth()
	if !given {
		return Login{}, errNoLogin
	}
	user := settings.Users[name]
	if err := g.passwords.check(r.Context(), attempt{peer, forwardedFor(r), name, password}, user); err != nil {
		return Login{}, err
	}
	return Login{Name: name, Rights: user.Rights}, nil
}

// peerOf is the other end of the connection. It ignores X-Forwarded-For, which any client can write.
func peerOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // No network contains the zero address.
	return peer.Addr().Unmap().WithZone("")
}

// forwardedFor is the client that the nearest proxy has added to X-Forwarded-For, or the zero address. It gives no rights.
func forwardedFor(r *http.Request) netip.Addr {
	list := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	last := strings.TrimSpace(list[strings.LastIndex(list, ",")+1:])
	if withPort, err := netip.ParseAddrPort(last); err == nil {
		return withPort.Addr().Unmap()
	}
	client, _ := netip.ParseAddr(last)
	return client.Unmap()
}

// ValidName reports whether a text can stand for a person in a decision.
func ValidName(name string) bool {
	return strings.TrimSpace(name) != "" && len(name) <= MaxNameBytes && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}
