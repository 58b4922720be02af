package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"dlqwatch/internal/access"
)

const (
	// answerTimeout is how long a route may work. A query over millions of letters takes seconds.
	answerTimeout = 2 * time.Minute
	// sendTimeout is the further time in which the client must take the answer.
	sendTimeout = 30 * time.Second
)

// Invalid returns the error of a request that makes no sense.
func Invalid(format string, args ...any) error {
	return &access.Refusal{Status: http.StatusBadRequest, Reason: fmt.Sprintf(format, args...)}
}

// NotFound returns the error of a request for something that this process does not have.
func NotFound(format string, args ...any) error {
	return &access.Refusal{Status: http.StatusNotFound, Reason: fmt.Sprintf(format, args...)}
}

// StatusOf is the HTTP status for an error of the Guard, of the Service or of reading a body. Any error that is no
// refusal means that the disk, the journal or the engine could not do the work now, and that a repeat may succeed.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*access.Refusal](err); ok {
		return refusal.Status
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusServiceUnavailable
}

// failure is the body of every answer but a success.
type failure struct {
	Error string `json:"error"`
}

// route admits callers with a role, and sends them as JSON what answer returns. It logs nothing, since a request may hold keys.
func route[T any](s *Service, role access.Role, answer func(*http.Request, access.Login) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body T
		login, err := s.Guard.Admit(w, r, role)
		if err == nil {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(answerTimeout + sendTimeout)) // fails only when the client has gone
			ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
			defer cancel()
			body, err = answer(r.WithContext(ctx), login)
		}
		if err != nil {
			writeJSON(w, StatusOf(err), failure{err.Error()})
			return
		}
		writeJSON(w, http.StatusOK, body)
	})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // fails only when the client has gone
}

// withBody makes the answer of a route from an operation, whose request is the JSON in the body.
// An unknown key is refused, since a misspelt filter would otherwise select more than was meant.
func withBody[Request, Answer any](operation func(context.Context, access.Login, Request) (Answer, error)) func(*http.Request, access.Login) (Answer, error) {
	return func(r *http.Request, login access.Login) (none Answer, _ error) {
		var request Request
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&request)
		if err == nil {
			if _, err = decoder.Token(); errors.Is(err, io.EOF) {
				return operation(r.Context(), login, request)
			} else if err == nil {
				err = errors.New("more follows it")
			}
		}
		if StatusOf(err) == http.StatusRequestEntityTooLarge {
			return none, access.ErrTooLarge
		}
		return none, Invalid("the body is not one JSON object of this route: %v", err)
	}
}
