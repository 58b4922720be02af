package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"dlqwatch/internal/clientconfig"
	"dlqwatch/internal/message/payload"
)

// maxAnswerBytes leaves room for the escapes that a schema's text gains in an answer.
const maxAnswerBytes = 2 * payload.MaxSchemaBytes

// client makes one attempt at each request.
type client struct {
	settings *SchemaRegistry

	mu   sync.Mutex
	http *http.Client // made on first use, since making it reads certificates
}

var (
	errForbidden = errors.New("the registry answered 403 Forbidden: check the credentials in schema_registry.http_config")
	errTooLong   = fmt.Errorf("the schema is larger than %d MiB, with those that it refers to", payload.MaxSchemaBytes>>20)
)

// answer fails only if the registry could not be asked. Whatever it said is in the answer.
func (c *client) answer(ctx context.Context, q question) (got answer, err error) {
	if q.purpose == forVersion {
		got.version, err = c.version(ctx, q.SchemaRef)
	} else {
		got, err = c.schema(ctx, q.SchemaRef)
	}
	if errors.Is(err, errUnknown) || errors.Is(err, errTooLong) || errors.Is(err, errTooManyReferences) {
		return answer{err: err}, nil
	}
	return got, err
}

// get decodes the answer to a request. The error is errUnknown if the registry has nothing at that path.
func get[T any](ctx context.Context, c *client, path string, query url.Values) (found T, _ error) {
	httpClient, err := c.connect()
	if err != nil {
		return found, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(c.settings.URL, "/")+path, nil)
	if err != nil {
		return found, err
	}
	request.URL.RawQuery = query.Encode()
	response, err := httpClient.Do(request)
	if err != nil {
		return found, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case err != nil:
		return found, err
	case response.StatusCode != http.StatusOK:
		return found, refusal(response.StatusCode, body)
	case len(body) > maxAnswerBytes:
		return found, errTooLong
	case json.Unmarshal(body, &found) != nil:
		return found, notARegistry(path)
	}
	return found, nil
}

func notARegistry(path string) error {
	return fmt.Errorf("the answer to %s is not a schema registry's: check schema_registry.url", path)
}

// refusal is errUnknown for the registry's own "no such schema", which a 404 from a wrong URL is not.
func refusal(status int, body []byte) error {
	var reason struct {
		Code int `json:"error_code"`
	}
	switch {
	case status == http.StatusNotFound && json.Unmarshal(body, &reason) == nil && reason.Code/100 == http.StatusNotFound:
		return errUnknown
	case status == http.StatusForbidden:
		return errForbidden
	case status == http.StatusUnauthorized:
		return errors.New("the registry answered 401 Unauthorized: check the credentials in schema_registry.http_config")
	default:
		return fmt.Errorf("the registry answered %d %s: check the registry and schema_registry.url", status, http.StatusText(status))
	}
}

func (c *client) connect() (*http.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	if c.http == nil {
		c.http, err = c.settings.HTTP.Client()
	}
	return c.http, err
}

func (c *client) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.http != nil {
		c.http.CloseIdleConnections()
	}
}

// SchemaRegistry says how to reach a Confluent-compatible registry.
type SchemaRegistry struct {
	// URL is the address of the registry.
	URL string `yaml:"url" config:"required,url"`
	// HTTP holds the [HTTP settings](#http-clients) for the registry.
	HTTP *clientconfig.HTTP `yaml:"http_config"`
}
