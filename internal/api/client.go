package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"syscall"

	"dlqwatch/internal/access"
)

// maxAnswerBytes is far above the largest page. It keeps a wrong address from filling the memory.
const maxAnswerBytes = 256 << 20

var (
	// ErrNotRunning means that nothing listens on the socket of a storage folder.
	ErrNotRunning = errors.New("`dlqwatch serve` is not running")
	// ErrNoAnswer means that a request may have arrived, and that its answer did not.
	ErrNoAnswer = errors.New("no answer")
)

// Client calls one running dlqwatch. A refusal comes back as an *access.Refusal.
type Client struct {
	// Name is the server's address or the storage folder, for messages. It holds no password.
	Name string

	base  *url.URL
	http  *http.Client
	local bool
	// listing is for the pages of Letters.
	listing affinity
}

// LocalClient calls the `serve` that uses a storage folder.
func LocalClient(folder string) *Client {
	connect := func(ctx context.Context, _, _ string) (net.Conn, error) {
		connection, err := dial(ctx, folder)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOTDIR):
			err = fmt.Errorf("%w with the storage folder %s: start it, or give its --storage.path or --server", ErrNotRunning, folder)
		case errors.Is(err, fs.ErrPermission):
			err = fmt.Errorf("you may not enter the storage folder %s: run this as the user of `dlqwatch serve`, or give --server", folder)
		}
		if err != nil {
			return nil, unreachable{err}
		}
		return connection, nil
	}
	return &Client{
		Name: folder, base: &url.URL{Scheme: "http", Host: "localhost"}, local: true,
		http: &http.Client{Transport: &http.Transport{DialContext: connect}},
	}
}

// unreachable is an error of connecting that names the folder itself.
type unreachable struct{ error }

func (u unreachable) Unwrap() error { return u.error }

// RemoteClient calls a web listener. The HTTP client carries the login, and should follow no redirect.
func RemoteClient(base *url.URL, client *http.Client) *Client {
	return &Client{Name: base.Redacted(), base: base, http: client}
}

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// request is one call of a route.
type request struct {
	method, path string
	query        url.Values
	body         []byte
	affinity     *affinity
}

// get calls a route that only reads.
func get[Answer any](ctx context.Context, c *Client, path string, query url.Values) (Answer, error) {
	return call[Answer](ctx, c, request{method: http.MethodGet, path: path, query: query})
}

// post calls a route that was made by withBody.
func post[Answer, Body any](ctx context.Context, c *Client, path string, body Body, to *affinity) (none Answer, _ error) {
	text, err := json.Marshal(body)
	if err != nil {
		return none, err
	}
	if len(text) > access.MaxBodyBytes {
		return none, access.ErrTooLarge
	}
	return call[Answer](ctx, c, request{method: http.MethodPost, path: path, body: text, affinity: to})
}

// call's errors name the server, and never the query, which may hold keys.
func call[Answer any](ctx context.Context, c *Client, r request) (answer Answer, _ error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout+sendTimeout)
	defer cancel()
	text, err := c.send(ctx, r)
	for try := 1; try < affinityTries && StatusOf(err) == errOtherProcess.Status; try++ {
		c.http.CloseIdleConnections() // Some balancers choose a replica only for a new connection.
		text, err = c.send(ctx, r)
	}
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return answer, fmt.Errorf("%s does not answer as dlqwatch does: %w", c.Name, err)
	}
	return answer, nil
}

// send returns the body of a successful answer.
func (c *Client) send(ctx context.Context, r request) ([]byte, error) {
	address := c.base.JoinPath(r.path)
	address.RawQuery = r.query.Encode()
	request, err := http.NewRequestWithContext(ctx, r.method, address.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, c.explain(err)
	}
	if r.body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	r.affinity.addTo(request)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.explain(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, c.explain(err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, c.refusal(response, text)
	}
	r.affinity.learnFrom(response)
	return text, nil
}

func (c *Client) explain(err error) error {
	if failed, ok := errors.AsType[unreachable](err); ok {
		return failed.error
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if isConnectError(err) {
		return fmt.Errorf("%s cannot be reached: %w", c.Name, err)
	}
	return fmt.Errorf("%w from %s: %w", ErrNoAnswer, c.Name, err)
}

func isConnectError(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, http.ErrSchemeMismatch) || (ok && failed.Op == "dial")
}

// refusal also explains the answers of a proxy, of the listener's own passwords and of an earlier release.
func (c *Client) refusal(response *http.Response, body []byte) error {
	var said failure
	_ = json.Unmarshal(body, &said) // Another program's answer leaves it empty.
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		said.Error = cmp.Or(said.Error, "the login was refused") + ": check --user and DLQWATCH_PASSWORD"
	case said.Error != "":
	case status == http.StatusNotFound:
		// This is no Refusal, whose 404 would mean that dlqwatch has looked and does not have the thing.
		return fmt.Errorf("%s has no such route: check the address, and that dlqwatch there is as new as this one", c.Name)
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("%w from %s: %s", ErrNoAnswer, c.Name, response.Status)
	case response.Header.Get("Location") != "":
		said.Error = "the answer is a redirect, as to a login page or to https: give dlqwatch's own address"
	case bytes.Contains(body, []byte("HTTPS")):
		said.Error = "the listener uses TLS: write the address with https://"
	default:
		said.Error = response.Status
	}
	refusal := &access.Refusal{Status: response.StatusCode, Reason: said.Error}
	if c.local {
		return refusal
	}
	return fmt.Errorf("%s: %w", c.Name, refusal)
}
