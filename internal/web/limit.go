package web

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// answersAtOnce is how many large answers are held in memory at one time.
	answersAtOnce = 8
	// longestBlockedWrite is how long one write may block before its client gives way to one that waits.
	longestBlockedWrite = 200 * time.Millisecond
)

// answerLimit bounds the memory that clients can hold by not reading their answers. A plain limit would let
// a few such clients lock out Prometheus, so a stalled client is cut off as soon as another request needs its place.
type answerLimit struct {
	places  chan struct{}
	waiting atomic.Int64
}

func newAnswerLimit() *answerLimit { return &answerLimit{places: make(chan struct{}, answersAtOnce)} }

func (l *answerLimit) wrap(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !l.enter(r) {
			return
		}
		defer func() { <-l.places }()
		next(cutOffWriter{w, l}, r)
	}
}

// enter waits for a place, and returns false if the client leaves first.
func (l *answerLimit) enter(r *http.Request) bool {
	l.waiting.Add(1)
	defer l.waiting.Add(-1)
	select {
	case l.places <- struct{}{}:
		return true
	case <-r.Context().Done():
		return false
	}
}

// cutOffWriter fails a write that blocks while other requests wait for a place.
type cutOffWriter struct {
	http.ResponseWriter
	limit *answerLimit
}

func (w cutOffWriter) Write(data []byte) (int, error) {
	written := make(chan struct{})
	var watching sync.WaitGroup
	defer watching.Wait()
	defer close(written)
	watching.Go(func() { w.cutOffIfNeeded(written) })
	return w.ResponseWriter.Write(data)
}

func (w cutOffWriter) cutOffIfNeeded(written <-chan struct{}) {
	for {
		select {
		case <-written:
			return
		case <-time.After(longestBlockedWrite):
		}
		if w.limit.waiting.Load() > 0 && len(w.limit.places) == answersAtOnce {
			_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now()) // fails only when the client has gone
			return
		}
	}
}
