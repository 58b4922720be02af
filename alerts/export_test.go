package alerts

import "net/http"

// UseTransport sends every request through a stand-in that has no socket.
func (c *Client) UseTransport(transport http.RoundTripper) {
	for _, client := range c.http {
		client.Transport = transport
	}
}
