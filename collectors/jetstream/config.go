package jetstream

import (
	"net/url"
	"slices"
	"strings"

	"dlqwatch/internal/clientconfig"
	"dlqwatch/internal/decode"
)

// Config says how to reach JetStream. At most one way of logging in is set.
type Config struct {
	// URL is one or more addresses that start with `nats://`, `tls://`, `ws://` or `wss://`. It may hold a password.
	URL decode.Secret `yaml:"url" config:"required,commas"`
	// TLS holds the [TLS settings](#tls).
	TLS *clientconfig.TLS `yaml:"tls"`

	// Username is whom to log in as, with a password.
	Username string `yaml:"username"`
	// Password is that user's password.
	Password decode.Secret `yaml:"password"`
	// Token is a token to log in with.
	Token decode.Secret `yaml:"token"`
	// NKey is the seed of an NKey to log in with.
	NKey decode.Secret `yaml:"nkey"`
	// CredsFile is a file with a JWT and its seed, to log in with.
	CredsFile string `yaml:"creds_file"`

	// Domain is the JetStream domain.
	Domain string `yaml:"domain"`
	// APIPrefix is where the JetStream API is, in place of a `domain`.
	// Default: `$JS.API`.
	APIPrefix string `yaml:"api_prefix"`
	// InboxPrefix is where answers arrive.
	// Default: `_INBOX`.
	InboxPrefix string `yaml:"inbox_prefix"`
	// AllowAdvisoryCapture keeps polling although dlqwatch's own requests [could evict
	// letters](jetstream.md#do-not-capture-jseventadvisory).
	// Default: `false`.
	AllowAdvisoryCapture bool `yaml:"allow_advisory_capture"`
}

// Check implements decode.Checked.
func (s *Config) Check(d *decode.Decoder, n *decode.Node) {
	d.CheckSecret(n, "url", s.URL, natsURLMistake)
	if logins := n.Given("username", "token", "token_file", "nkey", "nkey_file", "creds_file"); len(logins) > 1 {
		d.ExactlyOne(n, logins...)
	}
	if n.HasSecret("password") && !n.Has("username") {
		d.Lacks(n, "`username`")
	}
	if n.Has("domain") {
		d.ExactlyOne(n, "domain", "api_prefix")
	}
	for _, prefix := range [][2]string{{"domain", s.Domain}, {"api_prefix", s.APIPrefix}, {"inbox_prefix", s.InboxPrefix}} {
		if strings.ContainsAny(prefix[1], "*> \t") {
			d.Failf(n.At(prefix[0]), "a prefix has no wildcard or space: remove it")
		}
	}
	s.InboxPrefix = strings.TrimSuffix(s.InboxPrefix, ".")
}

func natsURLMistake(urls string) string {
	for address := range strings.SplitSeq(urls, ",") {
		address = strings.TrimSpace(address)
		if !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, parsed.Scheme) {
			return "this is not a NATS address: write nats://host:4222 or tls://host:4222, and give a password under `password`"
		}
	}
	return ""
}
