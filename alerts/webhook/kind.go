// Package webhook posts each event as JSON, signed as the Standard Webhooks specification says.
package webhook

import (
	"encoding/base64"
	"errors"
	"strings"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/decode"
	"dlqwatch/rules"
)

// Kind is the receiver `webhook`.
var Kind = &notify.Kind{
	Name: "webhook", Title: "the webhook", Role: notify.Program, Settings: (*Config)(nil), Send: send,
	Pace: notify.Pace{Interval: 100 * time.Millisecond},
	Advice: notify.Advice{
		Unreadable: "the address or the secret could not be read: check the receiver's url_file and secret_file",
		Refused:    "check `url` and `secret`, and look for the reason in the log of the program that receives it",
		Throttled:  "the webhook is over its rate limit: try again later",
	},
}

// Config holds the keys under `webhook`.
type Config struct {
	// URL is where each event is posted as JSON.
	URL decode.Secret `yaml:"url" config:"required"`
	// Secret is `whsec_` and a key in base64, with which each request is [signed](receivers.md#the-signature).
	Secret decode.Secret `yaml:"secret"`
	notify.Options
}

const (
	secretPrefix = "whsec_"
	secretAdvice = "make one with `echo whsec_$(openssl rand -base64 32)`"
)

// Check implements decode.Checked.
func (c *Config) Check(d *decode.Decoder, n *decode.Node) {
	d.CheckSecret(n, "url", c.URL, notify.URLMistake)
	d.CheckSecret(n, "secret", c.Secret, func(secret string) string {
		key, err := signingKey(secret)
		if err != nil {
			return err.Error()
		}
		if string(key) == secret {
			d.Warnf(n, "the secret is not base64, so its own bytes are the key, which a Standard Webhooks library takes only as a raw secret: %s", secretAdvice)
		}
		return ""
	})
	c.Complete(rules.Warning, notify.PlainKeys)
}

// Route implements notify.Settings.
func (c *Config) Route() (notify.Route, error) {
	address, err := notify.ReadURL(c.URL)
	if err != nil {
		return notify.Route{}, err
	}
	secret, err := c.Secret.Read()
	if err == nil {
		_, err = signingKey(secret)
	}
	return notify.Route{Key: address, SigningKey: notify.Secret(secret)}, err
}

// signingKey decodes a secret as the specification's libraries do, for which the prefix is optional.
// Any other text is its own key. The empty secret gives no key.
func signingKey(secret string) ([]byte, error) {
	encoded, prefixed := strings.CutPrefix(secret, secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	switch {
	case prefixed && (err != nil || len(key) == 0):
		return nil, errors.New("what follows `" + secretPrefix + "` is not base64: copy the whole secret, or " + secretAdvice)
	case err != nil:
		key = []byte(secret)
	}
	return key, nil
}
