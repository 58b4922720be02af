package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"dlqwatch/internal/access"
	"dlqwatch/internal/decode"
)

const (
	// answerTimeout is how long a route may work. A query over millions of letters takes seconds.
	answerTimeout = 2 * time.Minute
	// sendTimeout is the further time in which the client must take the answer.
	sendTimeout = 30 * time.Second
)

// failure is the body of every answer but a success.
type failure struct {
	Error string `json:"error"`
}

// Handle gives work the login of a caller who has a role, and a request that ends with the time limit of an answer.
// The caller of Handle answers its error with StatusOf. Nothing is logged, since a request may hold keys.
func (s *Service) Handle(w http.ResponseWriter, r *http.Request, role access.Role, work func(*http.Request, access.Login) error) error {
	login, err := s.Guard.Admit(w, r, role)
	if err != nil {
		return err
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(answerTimeout + sendTimeout)) // fails only when the client has gone
	ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
	defer cancel()
	return work(r.WithContext(ctx), login)
}

// route admits callers with a role, and sends them as JSON what answer returns.
func route[T any](s *Service, role access.Role, answer func(*http.Request, access.Login) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body T
		err := s.Handle(w, r, role, func(r *http.Request, login access.Login) (err error) {
			if err = s.checkProcess(w, r); err == nil {
				body, err = answer(r, login)
			}
			return err
		})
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

// knownParameters returns the parameters of a request, and refuses one that is not known.
func knownParameters(r *http.Request, known ...string) (url.Values, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, Invalid("the query cannot be read: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return nil, Invalid("%s is not a parameter: %s", decode.Quote(name), decode.Advise(name, known))
		}
	}
	return values, nil
}
