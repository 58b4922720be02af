package prometheus

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"dlqwatch/internal/message"
)

const (
	maxDetailBytes = 300
	// maxAnswerBytes is far more than one number takes.
	maxAnswerBytes = 1 << 20
)

// queryError is trouble with one query on a server that answers. Every other error is the whole source's.
type queryError string

func (e queryError) Error() string { return string(e) }

// statusError is an answer that did not come from the query API.
type statusError int

func (e statusError) Error() string {
	mend := "check the url, which ends before /api/v1"
	switch {
	case e == http.StatusUnauthorized || e == http.StatusForbidden:
		mend = "check the credentials in http_config"
	case e == http.StatusTooManyRequests || e >= http.StatusInternalServerError:
		mend = "its log says why"
	}
	return fmt.Sprintf("the server answered %d %s: %s", int(e), http.StatusText(int(e)), mend)
}

// checkedTransport bounds the size of an answer, and keeps the status that the API client would lose.
type checkedTransport struct{ http.RoundTripper }

func (t checkedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	switch code := response.StatusCode; {
	case code == http.StatusServiceUnavailable && response.Header.Get("Content-Type") == "application/json":
		// This is how the API says that a query timed out, and the client reads the cause only under another status.
		response.StatusCode = http.StatusUnprocessableEntity
	case code <= http.StatusBadRequest || code == http.StatusUnprocessableEntity:
	case request.Method == http.MethodPost && (code == http.StatusForbidden || code == http.StatusMethodNotAllowed || code == http.StatusNotImplemented):
		// The client tries again with GET.
	default:
		_ = response.Body.Close()
		return nil, statusError(code)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	return response, nil
}

// explain words a failure in one line, without the url, which may hold a password.
func explain(err error) error {
	if refusal, ok := errors.AsType[*v1.Error](err); ok {
		return explainRefusal(refusal)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	switch {
	case errors.As(err, new(statusError)):
		return err
	case errors.As(err, new(*http.MaxBytesError)):
		return queryError("the query gave far more than one number: make it give one, with sum() or max()")
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return errors.New("the server's certificate is signed by an unknown authority: set http_config.tls_config.ca_file")
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the server did not answer in time: check it and the network, or raise the source's timeout")
	default:
		return fmt.Errorf("the request failed (%s): check the server, the url and http_config", message.Clean(err.Error(), maxDetailBytes))
	}
}

// explainRefusal repeats the server's text only where it is about the PromQL: otherwise it may quote label values.
func explainRefusal(refusal *v1.Error) error {
	switch refusal.Type {
	case v1.ErrBadData:
		return queryError(message.Clean(refusal.Msg, maxDetailBytes) + ": mend the PromQL in the configuration")
	case v1.ErrTimeout, v1.ErrCanceled:
		return queryError("the query took too long and was cancelled: use a recording rule, or raise the source's timeout")
	case v1.ErrExec:
		return queryError("the query failed while it ran: try it in Prometheus, which says why")
	case v1.ErrBadResponse:
		return errors.New("the answer is not from a Prometheus query API, or the query gives a string: check the url and the query")
	default:
		return errors.New("the server cannot answer queries now: its log says why")
	}
}
