// Package clientconfig holds the TLS and HTTP settings that sources and receivers share.
package clientconfig

import (
	"crypto/tls"
	"net/http"
	"net/url"

	promconfig "github.com/prometheus/common/config"

	"dlqwatch/internal/decode"
)

// TLS is a client's TLS settings, as Prometheus spells them.
type TLS struct {
	promconfig.TLSConfig `yaml:",inline"`
}

// Load reads the certificates as they are now. Call it for each new connection, so that rotated files are picked up.
func (t *TLS) Load() (*tls.Config, error) {
	return promconfig.NewTLSConfig(&t.TLSConfig)
}

// IsSwitch lets the settings be written as `tls: true`.
func (*TLS) IsSwitch() {}

// Check only warns, because the files are read again for each connection.
func (t *TLS) Check(d *decode.Decoder, n *decode.Node) {
	if d.SyntaxOnly || !n.Sound() || t.Validate() != nil {
		return
	}
	if _, err := t.Load(); err != nil {
		d.Warnf(n, "no connection can be made with these files (%v): each must be PEM, and a key must be its certificate's and not encrypted", err)
	}
}

// HTTP is an HTTP client's settings, as Prometheus spells them.
type HTTP struct {
	promconfig.HTTPClientConfig `yaml:",inline"`
}

// Client returns a client without a timeout, which follows rotated secret and certificate files.
// A nil HTTP gives the defaults. Without a `proxy_url`, it uses the proxy that the environment names.
func (h *HTTP) Client() (*http.Client, error) {
	settings := promconfig.DefaultHTTPClientConfig
	if h != nil {
		settings = h.HTTPClientConfig
	}
	if settings.ProxyURL.URL == nil {
		settings.ProxyFromEnvironment = true
	}
	if settings.OAuth2 != nil {
		settings.OAuth2 = new(*settings.OAuth2) // the client writes to it
	}
	return promconfig.NewClientFromConfig(settings, "dlqwatch", promconfig.WithUserAgent("dlqwatch"))
}

// WithoutLogin returns the proxy and the TLS settings alone. A nil HTTP stays nil.
func (h *HTTP) WithoutLogin() *HTTP {
	if h == nil {
		return nil
	}
	return &HTTP{promconfig.HTTPClientConfig{TLSConfig: h.TLSConfig, ProxyConfig: h.ProxyConfig, EnableHTTP2: h.EnableHTTP2}}
}

// SetDefaults implements decode.Defaulted.
func (h *HTTP) SetDefaults() { h.HTTPClientConfig = promconfig.DefaultHTTPClientConfig }

// URLMistake says what is wrong with the address of an HTTP service, in words that follow it. It is empty if nothing is.
func URLMistake(text string) string {
	parsed, ok := ParseHTTP(text)
	if !ok {
		return "is not an HTTP address: write it in full, such as https://example.com"
	}
	if parsed.User != nil {
		return "holds a login: take it out of the address; a client's belongs under `http_config.basic_auth`"
	}
	return ""
}

// ParseHTTP reports whether a text is a whole HTTP address.
func ParseHTTP(text string) (*url.URL, bool) {
	parsed, err := url.Parse(text)
	return parsed, err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}
