// Package hooktest is what the stand-ins for Slack and for a webhook share: they record every request, and fail on demand.
package hooktest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"dlqwatch/internal/testing/servers"
)

// A Fault makes requests fail. Set either Status or Hang.
type Fault struct {
	Status     int
	Body       string
	RetryAfter time.Duration // sent as a header, if not zero
	Hang       bool          // give no answer until the sender gives up or Recover is called
	Ingest     bool          // the request takes effect all the same: only its answer is lost
	Times      int           // how many requests fail; 0 for all until Recover
}

// A Request is one attempt, with its body as the stand-in has read it.
type Request[T any] struct {
	At       time.Time
	Path     string
	Header   http.Header
	Body     []byte
	Content  T
	Accepted bool
}

// A Judge fills in the Content of a request, and returns why the service would not take it, or nil.
type Judge[T any] func(request *Request[T], earlier []Request[T]) *Fault

// A Service is an [http.Handler] and an [http.RoundTripper]. It starts no goroutine, so it works inside a synctest bubble.
type Service[T any] struct {
	judge Judge[T]

	mu        sync.Mutex
	requests  []Request[T]
	fault     *Fault
	recovered chan struct{}
}

// NewService returns a stand-in that listens nowhere.
func NewService[T any](judge Judge[T]) *Service[T] {
	return &Service[T]{judge: judge, recovered: make(chan struct{})}
}

// Listen serves on a loopback port for as long as the test lasts, and returns the address without a path.
func (s *Service[T]) Listen(tb testing.TB) string {
	tb.Helper()
	server := httptest.NewServer(s)
	tb.Cleanup(func() {
		s.Recover()
		server.Close()
	})
	return server.URL
}

// Fail sets the fault, in place of any other.
func (s *Service[T]) Fail(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = &fault
}

// Recover removes the fault. Requests that hang are answered with 503.
func (s *Service[T]) Recover() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.recovered)
	s.fault, s.recovered = nil, make(chan struct{})
}

// Requests returns every request in order of arrival, refused ones included.
func (s *Service[T]) Requests() []Request[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Messages returns the content of the accepted requests in order of arrival.
func (s *Service[T]) Messages() (messages []T) {
	for _, request := range s.Requests() {
		if request.Accepted {
			messages = append(messages, request.Content)
		}
	}
	return messages
}

func (s *Service[T]) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
		http.Error(w, "invalid_payload", http.StatusBadRequest)
		return
	}
	answer, recovered := s.receive(Request[T]{At: time.Now(), Path: r.URL.Path, Header: r.Header, Body: body})
	if answer.Hang {
		select {
		case <-r.Context().Done():
		case <-recovered:
		}
		answer.Status = http.StatusServiceUnavailable
	}
	if answer.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(answer.RetryAfter.Seconds())))
	}
	w.WriteHeader(answer.Status)
	_, _ = io.WriteString(w, answer.Body) // The sender may have gone.
}

func (s *Service[T]) receive(request Request[T]) (answer Fault, recovered <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refusal, fault := s.judge(&request, s.requests), s.fault
	request.Accepted = refusal == nil && (fault == nil || fault.Ingest)
	s.requests = append(s.requests, request)
	switch {
	case fault != nil:
		if fault.Times--; fault.Times == 0 {
			s.fault = nil
		}
		return *fault, s.recovered
	case refusal != nil:
		return *refusal, nil
	default:
		return Fault{Status: http.StatusOK, Body: "ok"}, nil
	}
}

// RoundTrip takes a request, whatever its host, without a socket.
func (s *Service[T]) RoundTrip(r *http.Request) (*http.Response, error) {
	return servers.RoundTrip(s, r)
}
