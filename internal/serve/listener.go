package serve

import (
	"context"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"

	"dlqwatch/internal/access"
	"dlqwatch/internal/config"
)

// serveListener serves routes behind what --web.config.file asks for, until the server is shut down.
//
// A request has only one Authorization header, so the file's basic_auth_users would shut out the users of `access`.
// The toolkit therefore wraps a handler that only answers 200, and listenerGate decides what to do with its refusals.
func (o Options) serveListener(listener net.Listener, server *http.Server, routes http.Handler, guard *access.Guard) error {
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })
	// The server calls this once, after the toolkit has wrapped the handler and before it accepts a connection.
	server.BaseContext = func(net.Listener) context.Context {
		server.Handler = listenerGate{toolkit: server.Handler, routes: routes, guard: guard, prefix: strings.TrimRight(o.ExternalURL.Path, "/")}
		return context.Background()
	}
	return toolkit.Serve(listener, server, &toolkit.FlagConfig{WebConfigFile: &o.WebConfigFile}, o.Log)
}

// listenerGate applies the headers, the rate limit and the passwords of --web.config.file.
// A login of `access` stands in for those passwords on the routes that are for people, which then show only its families.
type listenerGate struct {
	toolkit, routes http.Handler
	guard           *access.Guard
	prefix          string
}

func (g listenerGate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := &toolkitAnswer{header: w.Header()}
	g.toolkit.ServeHTTP(answer, r)
	if answer.status == http.StatusUnauthorized && !g.isForMachines(r.URL.Path) {
		if login, err := g.guard.Identify(r); err == nil {
			answer.status, r = http.StatusOK, r.WithContext(access.WithLogin(r.Context(), login))
			w.Header().Del("WWW-Authenticate")
			w.Header().Del("Content-Type")
		}
	}
	if answer.status != http.StatusOK {
		http.Error(w, http.StatusText(answer.status), answer.status)
		return
	}
	g.routes.ServeHTTP(w, r)
}

// isForMachines reports whether a path is only for the listener's own users.
func (g listenerGate) isForMachines(path string) bool {
	return slices.ContainsFunc([]string{path, strings.TrimPrefix(path, g.prefix)}, func(path string) bool {
		return path == "/metrics" || strings.HasPrefix(path, "/-/")
	})
}

// toolkitAnswer takes the toolkit's headers into the real answer, and holds back its status and body.
type toolkitAnswer struct {
	header http.Header
	status int
}

func (a *toolkitAnswer) Header() http.Header            { return a.header }
func (a *toolkitAnswer) WriteHeader(status int)         { a.status = status }
func (a *toolkitAnswer) Write(body []byte) (int, error) { return len(body), nil }

// warnOfClearPasswords is called for each configuration that is loaded.
func (o Options) warnOfClearPasswords(cfg *config.Config, listening net.Addr) {
	if cfg.Access.HasPasswords() && !listening.(*net.TCPAddr).IP.IsLoopback() && !o.usesTLS() {
		o.Log.Warn("The passwords of `access` cross the network without TLS: set it up in --web.config.file, or listen on loopback behind a proxy that has it",
			"address", listening.String())
	}
}

func (o Options) usesTLS() bool {
	var settings toolkit.Config
	text, _ := os.ReadFile(o.WebConfigFile) // The toolkit reports a file that it cannot read.
	return yaml.Unmarshal(text, &settings) == nil && settings.TLSConfig.IsEnabled()
}
