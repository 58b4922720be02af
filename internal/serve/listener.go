package serve

import (
	"context"
	"net"
	"net/http"
	"os"
	"strings"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"

	"dlqwatch/internal/access"
	"dlqwatch/internal/config"
)

// serveListener serves routes behind what --web.config.file asks for, until the server is shut down.
//
// A request has only one Authorization header, so the file's basic_auth_users would shut out the users of `access`.
// The toolkit therefore gets a handler that only notes its verdict, and listenerGate has the last word.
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
// A login of `access` stands in for those passwords on the routes that are for people.
type listenerGate struct {
	toolkit, routes http.Handler
	guard           *access.Guard
	prefix          string
}

func (g listenerGate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := &verdict{header: w.Header()}
	g.toolkit.ServeHTTP(answer, r)
	if answer.status == http.StatusUnauthorized && g.loginSuffices(r) {
		answer.status = http.StatusOK
		w.Header().Del("WWW-Authenticate")
		w.Header().Del("Content-Type")
	}
	if answer.status != http.StatusOK {
		http.Error(w, http.StatusText(answer.status), answer.status)
		return
	}
	g.routes.ServeHTTP(w, r)
}

// loginSuffices keeps the routes for machines to the listener's own users. The status shows every family,
// so it is not for a login that has only some.
func (g listenerGate) loginSuffices(r *http.Request) bool {
	showsStatus := false
	for _, path := range []string{r.URL.Path, strings.TrimPrefix(r.URL.Path, g.prefix)} {
		if path == "/metrics" || strings.HasPrefix(path, "/-/") {
			return false
		}
		showsStatus = showsStatus || path == "/" || path == "/api/v1/status"
	}
	login, err := g.guard.Identify(r)
	return err == nil && (!showsStatus || login.NeedEverywhere(access.Viewer) == nil)
}

// verdict takes the toolkit's headers into the real answer, and holds back its status and body.
type verdict struct {
	header http.Header
	status int
}

func (v *verdict) Header() http.Header            { return v.header }
func (v *verdict) WriteHeader(status int)         { v.status = status }
func (v *verdict) Write(body []byte) (int, error) { return len(body), nil }

// warnOfClearPasswords is called for each configuration that is loaded.
func (o Options) warnOfClearPasswords(cfg *config.Config, listening net.Addr) {
	if cfg.Access.HasPasswords() && !listening.(*net.TCPAddr).IP.IsLoopback() && !o.usesTLS() {
		o.Log.Warn("The passwords of `access` cross the network without TLS: set it up in --web.config.file, or listen on loopback behind a proxy that has it",
			"address", listening.String())
	}
}

func (o Options) usesTLS() bool {
	var settings struct {
		TLS map[string]yaml.Node `yaml:"tls_server_config"`
	}
	text, _ := os.ReadFile(o.WebConfigFile) // The toolkit reports a file that it cannot read.
	return yaml.Unmarshal(text, &settings) == nil && len(settings.TLS) > 0
}
