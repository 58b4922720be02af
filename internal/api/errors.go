package api

import (
	"errors"
	"fmt"
	"net/http"

	"dlqwatch/internal/access"
)

// Invalid returns the error of a request that makes no sense.
func Invalid(format string, args ...any) error {
	return &access.Refusal{Status: http.StatusBadRequest, Reason: fmt.Sprintf(format, args...)}
}

// NotFound returns the error of a request for something that this process does not have.
func NotFound(format string, args ...any) error {
	return &access.Refusal{Status: http.StatusNotFound, Reason: fmt.Sprintf(format, args...)}
}

// conflict returns the error of a request that makes sense, but not in the present state.
func conflict(reason string) error {
	return &access.Refusal{Status: http.StatusConflict, Reason: reason}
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
