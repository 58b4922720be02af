// Package slack posts events to a channel through one of Slack's incoming webhooks.
package slack

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/decode"
	"dlqwatch/rules"
)

// Kind is the receiver `slack`.
var Kind = &notify.Kind{
	Name: "slack", Title: "Slack", Role: notify.Chat, Settings: (*Config)(nil), Send: send,
	// Slack takes about one message a second. The people who read the channel take far fewer.
	Pace: notify.Pace{Interval: time.Second, Digest: 100, Burst: 5, StormInterval: 15 * time.Second},
	Advice: notify.Advice{
		Unreadable: "the address could not be read: check the receiver's url_file",
		Refused:    "set `url` to the address of an incoming webhook that has not been revoked, and whose channel is not archived",
		Throttled:  "the webhook is over its rate limit: try again in a minute, and look for what else posts to it",
	},
}

// Config holds the keys under `slack`.
type Config struct {
	// URL is the address of an incoming webhook.
	URL decode.Secret `yaml:"url" config:"required"`
	notify.Options
}

// Check implements decode.Checked.
func (c *Config) Check(d *decode.Decoder, n *decode.Node) {
	d.CheckSecret(n, "url", c.URL, notify.URLMistake)
	c.Complete(rules.Warning, notify.NoKeys)
}

// Route implements notify.Settings.
func (c *Config) Route() (notify.Route, error) {
	address, err := notify.ReadURL(c.URL)
	return notify.Route{Key: address}, err
}

// errorCode matches the bodies in which Slack names a failure, such as channel_is_archived. No other body is quoted,
// since it may echo the address.
var errorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,7}$`)

func send(ctx context.Context, client *http.Client, events []notify.Event) notify.Outcome {
	data, _ := json.Marshal(messageFor(events)) // It holds only text.
	answer := notify.PostJSON(ctx, client, events[0].Route.Key, nil, data)
	switch {
	case answer.IsWebPage():
		return answer.Failure("a web page, which an incoming webhook does not send: check the receiver's url and proxy")
	case answer.Status/100 == 2:
		return notify.Outcome{Result: notify.Accepted}
	default:
		return answer.Failure(errorCode.FindString(answer.Body), http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusGone)
	}
}
