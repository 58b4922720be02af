package alerts

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/alerts/receivers"
	"dlqwatch/internal/clientconfig"
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
)

const (
	requestTimeout = 10 * time.Second
	maxReasonBytes = 400
)

// Sender makes a single attempt at a delivery. The reason of its outcome holds no secret or business key.
// It is safe for concurrent use.
type Sender interface {
	Send(ctx context.Context, d Delivery) notify.Outcome
}

// Client is the Sender that reaches the receivers, of whichever kind.
type Client struct {
	receivers map[string]config.Receiver
	// urls has the addresses that are no secret.
	urls map[string]string
	// http holds each receiver's client, and under "" the one for receivers that have been removed.
	http map[string]*http.Client
	log  *slog.Logger
}

// NewClient prepares a client for each receiver, without connecting.
func NewClient(all map[string]config.Receiver, log *slog.Logger) (*Client, error) {
	c := &Client{receivers: all, urls: map[string]string{}, http: map[string]*http.Client{}, log: log}
	settings := map[string]*clientconfig.HTTP{"": nil}
	for name, receiver := range all {
		route, _ := receiver.Settings.Route() // The URL needs no secret.
		settings[name], c.urls[name] = receiver.HTTP, route.URL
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

// Route reads the secrets of a configured receiver as they are now.
func (c *Client) Route(name string) (notify.Route, error) {
	receiver := c.receivers[name]
	route, err := receiver.Settings.Route()
	if err != nil {
		return notify.Route{}, fmt.Errorf("a secret of receiver %s: %w", name, err)
	}
	route.Receiver, route.Kind = name, receiver.Kind.Name
	return route, nil
}

// UseTransport sends every request through transport, such as a stand-in that has no socket.
func (c *Client) UseTransport(transport http.RoundTripper) {
	for _, client := range c.http {
		client.Transport = transport
	}
}

// Close drops the idle connections. Requests under way go on.
func (c *Client) Close() {
	for _, client := range c.http {
		client.CloseIdleConnections()
	}
}

// httpFor returns the HTTP client for a route. A receiver that has been removed borrows the proxy and the CA of one with
// the same public URL. It borrows from no other, whose settings may hold a login.
func (c *Client) httpFor(route notify.Route) *http.Client {
	for _, name := range slices.Insert(slices.Sorted(maps.Keys(c.receivers)), 0, route.Receiver) {
		if route.URL != "" && c.urls[name] == route.URL {
			return c.http[name]
		}
	}
	if c.receivers[route.Receiver].Kind == receivers.Named(route.Kind) {
		return c.http[route.Receiver]
	}
	return c.http[""]
}

// Send makes one attempt, of ten seconds at most, and logs its outcome.
func (c *Client) Send(ctx context.Context, d Delivery) notify.Outcome {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var events []notify.Event
	for _, each := range d.all() {
		events = append(events, each.Event)
	}
	kind := receivers.Named(d.Route.Kind)
	outcome := kind.Send(ctx, c.httpFor(d.Route), events)
	outcome.Reason = message.Clean(d.redact(outcome.Reason), maxReasonBytes)
	switch log := d.logger(c.log); outcome.Result {
	case notify.Accepted:
		log.Info(kind.Subject() + " accepted the event")
	case notify.Refused:
		log.Error(kind.Subject()+" refused the event; mend the receiver and reload", "reason", outcome.Reason)
	case notify.Failed, notify.Throttled:
		log.Warn("The event did not reach "+kind.Title, "reason", outcome.Reason)
	}
	return outcome
}

// logger returns log with the attributes that identify the event. None of them holds a business key.
func (d Delivery) logger(log *slog.Logger) *slog.Logger {
	log = log.With("action", d.Action(), "dedup_key", d.DedupKey, "receiver", d.Route.Receiver)
	if page := d.Content(); page != nil {
		log = log.With("severity", page.Severity, "what", page.Details.WhatHappened)
	}
	if len(d.others) > 0 {
		log = log.With("digest_of", len(d.others)+1)
	}
	return log
}

// redact removes the route's key and the business keys from text, in which a receiver may have echoed the request.
// A key that is an address is also looked for in parts, since errors of the network name the host.
func (d Delivery) redact(text string) string {
	secrets := []string{string(d.Route.Key)}
	if address, err := url.Parse(string(d.Route.Key)); err == nil && address.Host != "" {
		secrets = append(secrets, address.RequestURI(), address.Path, address.RawQuery, address.Host, address.Hostname())
	}
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= leastMaskedKey {
			pairs = append(pairs, secret, d.Route.Key.String())
		}
	}
	for _, key := range cmp.Or(d.Page, &notify.Page{}).Details.BusinessKeys {
		if len(key) >= leastMaskedKey {
			pairs = append(pairs, key, maskedKey)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// DryRun logs events, without their business keys, in place of sending them.
type DryRun struct {
	Log *slog.Logger
}

// Send logs the events and accepts them.
func (r DryRun) Send(_ context.Context, d Delivery) notify.Outcome {
	for _, each := range d.all() {
		each.logger(r.Log).Info("Dry run: the event is not sent")
	}
	return notify.Outcome{Result: notify.Accepted}
}
