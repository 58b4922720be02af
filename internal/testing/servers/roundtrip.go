package servers

import (
	"net/http"
	"net/http/httptest"
)

// RoundTrip hands a request to a handler without a socket, whatever its host. It starts no goroutine.
func RoundTrip(handler http.Handler, r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		r = r.Clone(r.Context())
		r.Body = http.NoBody
	}
	defer r.Body.Close()
	recorder := httptest.NewRecorder()
	if r.Context().Err() == nil {
		handler.ServeHTTP(recorder, r)
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}
