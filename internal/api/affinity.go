package api

import (
	"net/http"
	"sync/atomic"

	"dlqwatch/internal/access"
)

const (
	// processHeader names, in an answer, the process that gave it. In a request it names the only process that may answer.
	processHeader = "Dlqwatch-Process"
	// affinityTries lets a balancer that picks one of three replicas at random find the right one, bar one time in 100,000.
	affinityTries = 30
)

var errOtherProcess = &access.Refusal{
	Status: http.StatusMisdirectedRequest,
	Reason: "the first part of the answer came from another process, which may have been restarted: try again, or give each replica's own address",
}

// checkProcess refuses a request that is meant for another process.
func (s *Service) checkProcess(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set(processHeader, s.process)
	if wanted := r.Header.Get(processHeader); wanted != "" && wanted != s.process {
		return errOtherProcess
	}
	return nil
}

// affinity keeps the requests of one read with the process that answered the first. Each process numbers its records
// itself, so behind a load balancer a later part would otherwise skip letters, or describe the wrong ones.
// A nil affinity lets any process answer.
type affinity struct{ process atomic.Pointer[string] }

// reset begins another read.
func (a *affinity) reset() { a.process.Store(nil) }

func (a *affinity) addTo(request *http.Request) {
	if a == nil {
		return
	}
	if process := a.process.Load(); process != nil {
		request.Header.Set(processHeader, *process)
	}
}

func (a *affinity) learnFrom(response *http.Response) {
	if a != nil {
		a.process.CompareAndSwap(nil, new(response.Header.Get(processHeader)))
	}
}
