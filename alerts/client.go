package alerts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/PagerDuty/go-pagerduty"

	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
)

const (
	requestTimeout = 10 * time.Second
	maxAnswerBytes = 16 << 10
	maxReasonBytes = 400
)

// Client sends events to PagerDuty's Events API v2.
type Client struct {
	receivers map[string]config.PagerDuty
	// http holds each receiver's client, and under "" the one for receivers that have been removed.
	http map[string]*http.Client
	log  *slog.Logger
}

// NewClient prepares a client for each receiver, without connecting.
func NewClient(receivers map[string]config.PagerDuty, log *slog.Logger) (*Client, error) {
	c := &Client{receivers: receivers, http: map[string]*http.Client{}, log: log}
	settings := map[string]*config.HTTP{"": nil}
	for name, receiver := range receivers {
		settings[name] = receiver.HTTP
	}
	for name, setting := range settings {
		client, err := setting.Client()
		if err != nil {
			return nil, fmt.Errorf("http_config of receiver %s: %w", name, err)
		}
		// A redirect would turn the event into a GET whose success means nothing, or hand the key to another host.
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		c.http[name] = client
	}
	return c, nil
}

// Route reads a receiver's routing key as it is now.
func (c *Client) Route(receiver string) (Route, error) {
	key, err := c.receivers[receiver].RoutingKey.Read()
	if err != nil {
		return Route{}, fmt.Errorf("routing key of receiver %s: %w", receiver, err)
	}
	return routeTo(receiver, c.receivers[receiver], RoutingKey(key)), nil
}

// Close drops the idle connections. Requests under way go on.
func (c *Client) Close() {
	for _, client := range c.http {
		client.CloseIdleConnections()
	}
}

// httpFor finds the way to a route. That of a removed receiver needs the proxy and the CA of one with the same URL.
func (c *Client) httpFor(route Route) *http.Client {
	for _, name := range slices.Insert(slices.Sorted(maps.Keys(c.receivers)), 0, route.Receiver) {
		if receiver, ok := c.receivers[name]; ok && routeTo(name, receiver, "").URL == route.URL {
			return c.http[name]
		}
	}
	return cmp.Or(c.http[route.Receiver], c.http[""])
}

// Send makes one attempt, of ten seconds at most, and logs its outcome.
func (c *Client) Send(ctx context.Context, d Delivery) Outcome {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	exchange := &exchange{client: c.httpFor(d.Route)}
	api := pagerduty.NewClient("", pagerduty.WithV2EventsAPIEndpoint(d.Route.URL))
	api.HTTPClient = exchange
	_, err := api.ManageEventWithContext(ctx, d.event())

	outcome := exchange.outcome(err)
	outcome.Reason = message.Clean(d.redact(outcome.Reason), maxReasonBytes)
	log := d.logger(c.log)
	switch outcome.Result {
	case Accepted:
		log.Info("PagerDuty accepted the event")
	case Refused:
		log.Error("PagerDuty refused the event; mend the receiver and reload", "reason", outcome.Reason)
	case Failed, Throttled:
		log.Warn("The event did not reach PagerDuty", "reason", outcome.Reason)
	}
	return outcome
}

func (d Delivery) event() *pagerduty.V2Event {
	event := &pagerduty.V2Event{RoutingKey: string(d.Route.Key), Action: d.Action(), DedupKey: d.DedupKey}
	page := d.Page
	if page == nil {
		return event
	}
	event.Client, event.ClientURL = "dlqwatch", page.StatusURL
	event.Payload = &pagerduty.V2Payload{
		Summary:   page.Summary,
		Source:    "dlqwatch/" + page.Instance,
		Severity:  string(page.Severity),
		Timestamp: stamp(page.Time),
		Component: page.Component,
		Group:     page.Details.Owner,
		Class:     string(page.Rule),
		Details:   page.Details,
	}
	for _, link := range page.Links {
		event.Links = append(event.Links, link)
	}
	return event
}

// redact takes out what an answer may have echoed of the request.
func (d Delivery) redact(text string) string {
	var pairs []string
	if d.Route.Key != "" {
		pairs = append(pairs, string(d.Route.Key), d.Route.Key.String())
	}
	if d.Page != nil {
		for _, key := range d.Page.Details.BusinessKeys {
			if len(key) >= leastMaskedKey {
				pairs = append(pairs, key, maskedKey)
			}
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// exchange makes one request for go-pagerduty, and keeps what its errors lose:
// the cause of a failure, the reason for a 400 and Retry-After.
type exchange struct {
	client *http.Client
	err    error
	status int
	header http.Header
	body   []byte
}

func (e *exchange) Do(request *http.Request) (*http.Response, error) {
	response, err := e.client.Do(request)
	if err != nil {
		e.err = err
		return nil, err
	}
	defer response.Body.Close()
	e.status, e.header = response.StatusCode, response.Header
	e.body, _ = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // the status stands without it
	response.Body = io.NopCloser(bytes.NewReader(e.body))
	return response, nil
}

func (e *exchange) outcome(libraryErr error) Outcome {
	if e.status == 0 {
		return Outcome{Result: Failed, Reason: unreachable(cmp.Or(e.err, libraryErr))}
	}
	var answer pagerduty.V2EventResponse
	said := strings.TrimSpace(string(e.body))
	if json.Unmarshal(e.body, &answer) == nil {
		said = phrase(append([]string{answer.Message}, answer.Errors...)...)
	} else if strings.HasPrefix(said, "<") {
		said = "a web page, which the Events API does not send: check the receiver's url and proxy"
	}
	if e.status == http.StatusAccepted || (e.status/100 == 2 && answer.Status == "success") {
		return Outcome{Result: Accepted}
	}

	outcome := Outcome{Result: Failed, Reason: phrase(fmt.Sprintf("HTTP %d %s", e.status, http.StatusText(e.status)), said)}
	switch e.status {
	case http.StatusBadRequest:
		outcome.Result = Refused
	case http.StatusTooManyRequests:
		outcome.Result = Throttled
	}
	wait := e.header.Get("Retry-After")
	if n, err := strconv.Atoi(wait); err == nil {
		outcome.RetryAfter = seconds(float64(n))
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
		err = wrapped.Err // without the URL, which may hold a password
	}
	return err.Error()
}
