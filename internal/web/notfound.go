package web

import (
	"net/http"
	"strings"
)

// withNotFoundPage gives people who have mistyped an address a page with a way back, in place of the router's bare 404.
// A pattern for all other paths would do the same, but would turn the router's 405 into a 404 too.
func (o Options) withNotFoundPage(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fallback, pattern := mux.Handler(r); pattern == "" && !strings.HasPrefix(r.URL.Path, "/api/") {
			answer := &statusOnly{header: http.Header{}}
			if fallback.ServeHTTP(answer, r); answer.status == http.StatusNotFound {
				render(w, http.StatusNotFound, "message", message{o.frame(r, "No such page"), "dlqwatch has no page at this address."})
				return
			}
		}
		mux.ServeHTTP(w, r)
	})
}

// statusOnly keeps the status of an answer, and sends nothing.
type statusOnly struct {
	header http.Header
	status int
}

func (s *statusOnly) Header() http.Header            { return s.header }
func (s *statusOnly) WriteHeader(status int)         { s.status = status }
func (s *statusOnly) Write(data []byte) (int, error) { return len(data), nil }
