// Package web serves every HTTP route: the metrics, the probes, the status page and its JSON.
package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"dlqwatch/internal/api"
	"dlqwatch/internal/metrics"
	"dlqwatch/internal/snapshot"
)

// Options is what the routes are made from.
type Options struct {
	// Current returns the latest snapshot, or nil before the first. It must not block.
	Current func() *snapshot.Snapshot
	// Hung reports whether evaluation has stopped. It must not block, and may be nil.
	Hung func() bool
	// Collectors are metrics of the process that the snapshot does not hold.
	Collectors []prometheus.Collector
	// Reload loads the configuration again. It is nil unless the lifecycle routes are enabled.
	// Its error is shown to the caller.
	Reload func(context.Context) error
	// ExternalURL is where users reach the routes. It may be nil.
	ExternalURL *url.URL
	// API has the routes and operations that need a login. It may be nil. With it, Current never returns nil.
	API *api.Service
}

// Handler serves every route both at the root and under the path of the external URL,
// so a proxy may strip that path or pass it on.
func Handler(o Options) http.Handler {
	mux, large := http.NewServeMux(), newAnswerLimit()
	mux.HandleFunc("GET /{$}", large.wrap(o.serveStatusPage))
	mux.HandleFunc("GET /runbooks", large.wrap(o.serveRunbooks))
	mux.Handle("GET /assets/{file}", http.FileServerFS(assets))
	mux.Handle("GET /metrics", large.wrap(metrics.Handler(o.Current, o.Collectors...).ServeHTTP))
	mux.HandleFunc("GET /api/v1/status", large.wrap(o.serveStatus))
	mux.HandleFunc("GET /-/healthy", o.serveHealthy)
	mux.HandleFunc("GET /-/ready", o.serveReady)
	mux.Handle("POST /-/reload", http.NewCrossOriginProtection().Handler(http.HandlerFunc(o.serveReload)))
	o.mountGuardedPages(mux)
	if o.API != nil {
		o.API.Mount(mux)
	}
	return alsoUnder(o.prefix(), mux, o.withNotFoundPage(mux))
}

// prefix is the path of the external URL, with no slash at its end.
func (o Options) prefix() string {
	if o.ExternalURL == nil {
		return ""
	}
	return strings.TrimRight(o.ExternalURL.Path, "/")
}

// alsoUnder serves routes, which has the patterns of mux, both at the root and under prefix.
func alsoUnder(prefix string, mux *http.ServeMux, routes http.Handler) http.Handler {
	stripped := http.StripPrefix(prefix, routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, atRoot := mux.Handler(r)
		switch {
		case atRoot == "" && r.URL.Path == prefix:
			http.Redirect(w, r, (&url.URL{Path: prefix + "/", RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
		case atRoot == "" && strings.HasPrefix(r.URL.Path, prefix+"/"):
			stripped.ServeHTTP(w, r)
		default:
			routes.ServeHTTP(w, r)
		}
	})
}

func (o Options) serveHealthy(w http.ResponseWriter, _ *http.Request) {
	if o.Hung != nil && o.Hung() {
		http.Error(w, "dlqwatch has stopped evaluating its rules. Restart it.", http.StatusServiceUnavailable)
		return
	}
	say(w, "dlqwatch is healthy.")
}

func (o Options) serveReady(w http.ResponseWriter, _ *http.Request) {
	if snap := o.Current(); snap == nil || !snap.Ready {
		http.Error(w, "dlqwatch has not tried every source yet.", http.StatusServiceUnavailable)
		return
	}
	say(w, "dlqwatch is ready.")
}

func (o Options) serveReload(w http.ResponseWriter, r *http.Request) {
	if o.Reload == nil {
		http.Error(w, "Reloading over HTTP is off. Start with --web.enable-lifecycle, or send SIGHUP.", http.StatusForbidden)
		return
	}
	if err := o.Reload(r.Context()); err != nil {
		http.Error(w, "The old configuration keeps running:\n"+err.Error(), http.StatusInternalServerError)
		return
	}
	say(w, "The configuration was reloaded.")
}

func say(w http.ResponseWriter, line string) {
	_, _ = fmt.Fprintln(w, line) // fails only when the client has gone
}
