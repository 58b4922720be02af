// Package pagerduty opens and resolves incidents through PagerDuty's Events API v2.
package pagerduty

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/decode"
	"dlqwatch/rules"
)

// Kind is the receiver `pagerduty`.
var Kind = &notify.Kind{
	Name: "pagerduty", Title: "PagerDuty", Role: notify.Pager, Settings: (*Config)(nil), Send: send, Placeholder: placeholder,
	Advice: notify.Advice{
		Unreadable: "the routing key could not be read: check the receiver's routing_key_file",
		Refused: "set `routing_key` to the Integration Key of the service's Events API v2 integration. " +
			"An account in the EU also needs `url: https://events.eu.pagerduty.com`",
		Throttled: "the routing key is over its rate limit: try again in a minute, and look for what else sends to it",
	},
}

// Config holds the keys under `pagerduty`.
type Config struct {
	// RoutingKey is the 32-character Integration Key of an Events API v2 integration.
	RoutingKey decode.Secret `yaml:"routing_key" config:"required"`
	// URL is the address before `/v2/enqueue`. In the EU it is `https://events.eu.pagerduty.com`.
	// Default: `https://events.pagerduty.com`.
	URL string `yaml:"url" config:"url"`
	notify.Options
}

const (
	routingKeyLength = 32
	placeholder      = "00000000000000000000000000000000"
)

var alphanumeric = regexp.MustCompile(`^[A-Za-z0-9]+$`)

// Check implements decode.Checked.
func (c *Config) Check(d *decode.Decoder, n *decode.Node) {
	d.CheckSecret(n, "routing_key", c.RoutingKey, routingKeyMistake)
	if key, _ := c.RoutingKey.Read(); key == placeholder {
		d.Warnf(n.At("routing_key"), "this routing key is a placeholder, and pages nobody: copy the Integration Key of your PagerDuty service")
	}
	c.URL = strings.TrimSuffix(strings.TrimRight(cmp.Or(c.URL, "https://events.pagerduty.com"), "/"), "/v2/enqueue")
	c.Complete(rules.Error, notify.PlainKeys)
}

// Route implements notify.Settings.
func (c *Config) Route() (notify.Route, error) {
	key, err := c.RoutingKey.Read()
	return notify.Route{URL: c.URL, Key: notify.Secret(key)}, err
}

func routingKeyMistake(key string) string {
	const advice = "copy the Integration Key of an Events API v2 integration; a REST API key does not work"
	switch {
	case len(key) != routingKeyLength:
		return fmt.Sprintf("a routing key has %d characters, and this has %d: %s", routingKeyLength, len(key), advice)
	case !alphanumeric.MatchString(key):
		return "a routing key has only letters and digits: " + advice
	}
	return ""
}
