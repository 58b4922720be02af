package pagerdutytest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"dlqwatch/internal/testing/servers"
)

// A Server is a [Service] on a loopback port.
type Server struct {
	*Service
	// URL has no path; events go to URL + EnqueuePath.
	URL string

	http *httptest.Server
}

// New starts a stand-in that lasts for the test.
func New(tb testing.TB, options Options) *Server {
	tb.Helper()
	return servers.ForTest(tb, func() (*Server, error) { return Start(options) })
}

// Start starts a stand-in.
func Start(options Options) (*Server, error) {
	listener, err := servers.Listen()
	if err != nil {
		return nil, err
	}
	service := NewService(options)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: service}}
	server.Start()
	return &Server{Service: service, URL: server.URL, http: server}, nil
}

// Close stops the server. What it recorded can still be read.
func (s *Server) Close() error {
	s.Recover()
	s.http.Close()
	return nil
}

// Client returns a client whose requests, whatever their host, go straight to
// the service without a socket.
func (s *Service) Client() *http.Client { return &http.Client{Transport: s} }

// RoundTrip makes the service an [http.RoundTripper].
func (s *Service) RoundTrip(r *http.Request) (*http.Response, error) { return servers.RoundTrip(s, r) }

// Await waits for the first accepted event with this action and dedup key.
func (s *Service) Await(tb testing.TB, action Action, dedupKey string) Event {
	tb.Helper()
	var found Event
	servers.Eventually(tb, func() error {
		var seen []string
		for _, e := range s.Requests() {
			if e.Effect != "" && e.Action == action && e.DedupKey == dedupKey {
				found = e
				return nil
			}
			seen = append(seen, fmt.Sprint(e.Action, " ", e.DedupKey, " ", e.Status, e.Errors))
		}
		return fmt.Errorf("no %s for %s among %q", action, dedupKey, seen)
	})
	return found
}
