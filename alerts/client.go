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
	"sync/atomic"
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

// Client is the Sender that reaches the receivers, of whichever kind.
type Client struct {
	receivers map[string]config.Receiver
	// connections has each receiver's, and under "" one with the default settings.
	connections map[string]*connection
	log         *slog.Logger
}

// connection is the way to one receiver.
type connection struct {
	withLogin *http.Client
	// withoutLogin has only the receiver's proxy and TLS settings.
	withoutLogin *http.Client
	// address is the receiver's when it was last read. It may be a secret.
	address atomic.Pointer[string]
}

// NewClient prepares a client for each receiver, without connecting.
func NewClient(all map[string]config.Receiver, log *slog.Logger) (*Client, error) {
	c := &Client{receivers: all, connections: map[string]*connection{}, log: log}
	for _, name := range append(slices.Collect(maps.Keys(all)), "") {
		var err error
		if c.connections[name], err = newConnection(all[name].HTTP); err != nil {
			return nil, fmt.Errorf("http_config of receiver %s: %w", name, err)
		}
	}
	for name := range all {
		_, _ = c.Route(name) // This only notes the address. Whoever needs the route reports an error.
	}
	return c, nil
}

func newConnection(settings *clientconfig.HTTP) (*connection, error) {
	withLogin, err := settings.Client()
	if err != nil {
		return nil, err
	}
	withoutLogin, err := settings.WithoutLogin().Client()
	if err != nil {
		return nil, err
	}
	// A redirect would turn the event into a GET whose success means nothing, or hand the key to another host.
	withLogin.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	withoutLogin.CheckRedirect = withLogin.CheckRedirect
	c := &connection{withLogin: withLogin, withoutLogin: withoutLogin}
	c.address.Store(new(""))
	return c, nil
}

// Route reads the secrets of a configured receiver as they are now.
func (c *Client) Route(name string) (notify.Route, error) {
	receiver := c.receivers[name]
	route, err := receiver.Settings.Route()
	if address := route.Address(); address != "" {
		c.connections[name].address.Store(&address)
	}
	if err != nil {
		return notify.Route{}, fmt.Errorf("a secret of receiver %s: %w", name, err)
	}
	route.Receiver, route.Kind = name, receiver.Kind.Name
	return route, nil
}

// UseTransport sends every request through transport, such as a stand-in that has no socket.
func (c *Client) UseTransport(transport http.RoundTripper) {
	for _, each := range c.connections {
		each.withLogin.Transport, each.withoutLogin.Transport = transport, transport
	}
}

// Close drops the idle connections. Requests under way go on.
func (c *Client) Close() {
	for _, each := range c.connections {
		each.withLogin.CloseIdleConnections()
		each.withoutLogin.CloseIdleConnections()
	}
}

// httpFor returns the HTTP client for a route. A login goes only to the address that it is configured for. An address that
// the configuration no longer has borrows the proxy and the TLS settings of a receiver on the same host, or else of the one that has its name.
func (c *Client) httpFor(route notify.Route) *http.Client {
	own := cmp.Or(c.connections[route.Receiver], c.connections[""])
	candidates := []*connection{own}
	for _, name := range slices.Sorted(maps.Keys(c.receivers)) {
		candidates = append(candidates, c.connections[name])
	}
	for _, each := range candidates {
		if *each.address.Load() == route.Address() {
			return each.withLogin
		}
	}
	for _, each := range candidates {
		if hostOf(*each.address.Load()) == hostOf(route.Address()) {
			return each.withoutLogin
		}
	}
	return own.withoutLogin
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Host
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
		log.Error(kind.Subject()+" refused the event; fix the receiver and reload", "reason", outcome.Reason)
	case notify.Failed, notify.Throttled:
		log.Warn("The event did not reach "+kind.Title, "reason", outcome.Reason)
	}
	return outcome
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
