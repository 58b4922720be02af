package config

import (
	"crypto/tls"
	"net/http"

	promconfig "github.com/prometheus/common/config"

	"dlqwatch/rules"
)

// Kafka says how to reach a Kafka cluster.
type Kafka struct {
	Brokers        []string        `yaml:"brokers" config:"required,commas,broker"`
	TLS            *TLS            `yaml:"tls"`  // nil is plaintext
	SASL           *SASL           `yaml:"sasl"` // nil is no authentication
	SchemaRegistry *SchemaRegistry `yaml:"schema_registry"`
}

// Mechanism is a SASL mechanism.
type Mechanism string

// The mechanisms.
const (
	Plain       Mechanism = "plain"
	ScramSHA256 Mechanism = "scram-sha-256"
	ScramSHA512 Mechanism = "scram-sha-512"
	OAuthBearer Mechanism = "oauthbearer"
	GSSAPI      Mechanism = "gssapi"
	AWSMSKIAM   Mechanism = "aws-msk-iam"
)

// SASL says how to log in to Kafka. Only the keys of its mechanism are set.
type SASL struct {
	Mechanism Mechanism `yaml:"mechanism" config:"required"`

	// PLAIN, SCRAM and GSSAPI.
	Username string `yaml:"username"`
	Password Secret `yaml:"password"`

	// OAUTHBEARER, by the client credentials grant.
	TokenURL     string            `yaml:"token_url" config:"url"`
	ClientID     string            `yaml:"client_id"`
	ClientSecret Secret            `yaml:"client_secret"`
	Scopes       []string          `yaml:"scopes"`
	Params       map[string]string `yaml:"endpoint_params"`
	Extensions   map[string]string `yaml:"extensions"`
	HTTP         *HTTP             `yaml:"http_config"` // for the token endpoint

	// GSSAPI, with a keytab or the password.
	Realm              string `yaml:"realm"`
	ServiceName        string `yaml:"service_name"` // Load's default is "kafka"
	KeytabFile         string `yaml:"keytab_file"`
	KerberosConfigFile string `yaml:"kerberos_config_file"` // Load's default is /etc/krb5.conf

	// AWS MSK IAM. Without a profile, the SDK's own chain applies.
	Profile string `yaml:"profile"`
}

// SchemaRegistry says how to reach a Confluent-compatible registry.
type SchemaRegistry struct {
	URL  string `yaml:"url" config:"required,url"`
	HTTP *HTTP  `yaml:"http_config"`
}

// NATS says how to reach JetStream. At most one way of logging in is set.
type NATS struct {
	URL Secret `yaml:"url" config:"required,commas"` // one or more, with commas between; it may hold a password
	TLS *TLS   `yaml:"tls"`

	Username  string `yaml:"username"`
	Password  Secret `yaml:"password"`
	Token     Secret `yaml:"token"`
	NKey      Secret `yaml:"nkey"` // the seed
	CredsFile string `yaml:"creds_file"`

	Domain      string `yaml:"domain"`
	APIPrefix   string `yaml:"api_prefix"`
	InboxPrefix string `yaml:"inbox_prefix"`
	// AllowAdvisoryCapture keeps polling although dlqwatch's own requests could evict letters.
	AllowAdvisoryCapture bool `yaml:"allow_advisory_capture"`
}

// Postgres says how to reach a database. What the DSN leaves out comes from the PG* variables.
type Postgres struct {
	DSN      Secret `yaml:"dsn"`
	Password Secret `yaml:"password"` // wins over the DSN's
}

// Prometheus says how to reach a Prometheus-compatible query API.
type Prometheus struct {
	URL  string `yaml:"url" config:"required,url"`
	HTTP *HTTP  `yaml:"http_config"`
}

// PageKeys says how a page shows business keys.
type PageKeys string

// The ways.
const (
	PlainKeys  PageKeys = "plain"
	HashedKeys PageKeys = "hash"
	NoKeys     PageKeys = "none"
)

// PagerDuty is a receiver that opens incidents through the Events API v2.
type PagerDuty struct {
	RoutingKey  Secret         `yaml:"routing_key" config:"required"`
	URL         string         `yaml:"url" config:"url"` // without /v2/enqueue or a closing slash
	MinSeverity rules.Severity `yaml:"min_severity"`
	PageKeys    PageKeys       `yaml:"page_keys"`
	HTTP        *HTTP          `yaml:"http_config"`
}

// Heartbeat is the address that is called while dlqwatch is healthy.
type Heartbeat struct {
	URL  Secret // unset when there is none
	HTTP *HTTP
}

// TLS is a client's TLS settings, as Prometheus spells them.
type TLS struct {
	promconfig.TLSConfig `yaml:",inline"`
}

// Load reads the certificates as they are now. Call it for each new connection, so that rotated files are picked up.
func (t *TLS) Load() (*tls.Config, error) {
	return promconfig.NewTLSConfig(&t.TLSConfig)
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
