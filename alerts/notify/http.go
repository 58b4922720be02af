package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"dlqwatch/internal/clientconfig"
	"dlqwatch/internal/decode"
)

const maxAnswerBytes = 16 << 10

// Answer is what a server said to one request. Without a Status there was no answer, and Err says why.
type Answer struct {
	Status int
	Header http.Header
	// Body is the start of the body, without the space around it.
	Body string
	Err  error
}

// Do makes one request.
func Do(client *http.Client, request *http.Request) Answer {
	response, err := client.Do(request)
	if err != nil {
		return Answer{Err: err}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // the status stands without it
	return Answer{Status: response.StatusCode, Header: response.Header, Body: string(bytes.TrimSpace(body))}
}

// PostJSON posts a body to an address that is a secret. The header may be nil.
func PostJSON(ctx context.Context, client *http.Client, address Secret, header http.Header, body []byte) Answer {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(address), bytes.NewReader(body))
	if err != nil {
		return Answer{Err: err}
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Content-Type", "application/json")
	return Do(client, request)
}

// IsWebPage reports whether the body looks like HTML, as that of a proxy or a login does.
func (a Answer) IsWebPage() bool { return strings.HasPrefix(a.Body, "<") }

// Failure is the outcome of an answer that is no success. said is what the reason may quote of the body,
// and refusals are the statuses that another attempt would not change.
func (a Answer) Failure(said string, refusals ...int) Outcome {
	if a.Status == 0 {
		return Outcome{Result: Failed, Reason: unreachable(a.Err)}
	}
	outcome := Outcome{Result: Failed, Reason: fmt.Sprintf("HTTP %d %s", a.Status, http.StatusText(a.Status))}
	if said != "" {
		outcome.Reason += ", " + said
	}
	switch {
	case slices.Contains(refusals, a.Status):
		outcome.Result = Refused
	case a.Status == http.StatusTooManyRequests:
		outcome.Result = Throttled
	}
	wait := a.Header.Get("Retry-After")
	if n, err := strconv.Atoi(wait); err == nil {
		outcome.RetryAfter = time.Duration(min(n, math.MaxInt32)) * time.Second
	} else if at, err := http.ParseTime(wait); err == nil {
		outcome.RetryAfter = time.Until(at)
	}
	return outcome
}

func unreachable(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in time: check the receiver's url and proxy"
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the URL, which may be a secret
	}
	return err.Error()
}

// URLMistake says what is wrong with an address that is a secret, without quoting it. It is empty if nothing is.
func URLMistake(address string) string {
	if _, ok := clientconfig.ParseHTTP(strings.TrimSpace(address)); !ok {
		return "the value " + clientconfig.URLMistake(address)
	}
	return ""
}

// ReadURL reads an address that is a secret. It checks it again, since a file may have changed after it was loaded.
func ReadURL(secret decode.Secret) (Secret, error) {
	address, err := secret.Read()
	if err != nil {
		return "", err
	}
	if mistake := URLMistake(address); mistake != "" {
		return "", errors.New(mistake)
	}
	return Secret(strings.TrimSpace(address)), nil // A pasted address, or a variable, often ends in a space or a line break.
}
