package kafka

import (
	"cmp"
	"slices"
	"strings"

	"dlqwatch/collectors/internal/registry"
	"dlqwatch/internal/clientconfig"
	"dlqwatch/internal/decode"
)

// Config says how to reach a Kafka cluster.
type Config struct {
	// Brokers are one or more `host:port`. Without a port, it is 9092.
	Brokers []string `yaml:"brokers" config:"required,commas"`
	// TLS holds the [TLS settings](#tls).
	// Default: off, but on for `aws-msk-iam`.
	TLS *clientconfig.TLS `yaml:"tls"`
	// SASL is how to log in.
	// Default: no login.
	SASL *SASL `yaml:"sasl"`
	// SchemaRegistry is a [Confluent-compatible registry](payloads.md#with-a-schema-registry).
	SchemaRegistry *registry.SchemaRegistry `yaml:"schema_registry"`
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
	// Mechanism is `plain`, `scram-sha-256`, `scram-sha-512`, `oauthbearer`, `gssapi` or `aws-msk-iam`.
	Mechanism Mechanism `yaml:"mechanism" config:"required"`

	// Username is required for PLAIN, SCRAM and GSSAPI.
	Username string `yaml:"username"`
	// Password is required for PLAIN and SCRAM. GSSAPI takes it in place of a keytab.
	Password decode.Secret `yaml:"password"`

	// TokenURL is required for OAUTHBEARER: where tokens come from, by the client credentials grant.
	TokenURL string `yaml:"token_url" config:"url"`
	// ClientID is required for OAUTHBEARER.
	ClientID string `yaml:"client_id"`
	// ClientSecret is required for OAUTHBEARER.
	ClientSecret decode.Secret `yaml:"client_secret"`
	// Scopes are the scopes of the token request.
	Scopes []string `yaml:"scopes"`
	// Params are further parameters of the token request.
	Params map[string]string `yaml:"endpoint_params"`
	// Extensions are the SASL extensions that go to the broker with the token.
	Extensions map[string]string `yaml:"extensions"`
	// HTTP holds the [HTTP settings](#http-clients) for the token request.
	HTTP *clientconfig.HTTP `yaml:"http_config"`

	// Realm is the Kerberos realm, unless `username` ends in `@REALM`.
	Realm string `yaml:"realm"`
	// ServiceName is the service in the broker's Kerberos principal.
	// Default: `kafka`.
	ServiceName string `yaml:"service_name"`
	// KeytabFile is the keytab for GSSAPI.
	KeytabFile string `yaml:"keytab_file"`
	// KerberosConfigFile is the configuration of Kerberos.
	// Default: `/etc/krb5.conf`.
	KerberosConfigFile string `yaml:"kerberos_config_file"`

	// Profile is the AWS profile for MSK IAM.
	// Default: the SDK's own chain.
	Profile string `yaml:"profile"`
}

// Choices implements decode.Choice.
func (Mechanism) Choices() []string {
	return decode.Words(Plain, ScramSHA256, ScramSHA512, OAuthBearer, GSSAPI, AWSMSKIAM)
}

// mechanisms holds the keys that each SASL mechanism needs, and those that it may have.
var mechanisms = map[Mechanism]struct{ needs, takes []string }{
	Plain:       {needs: []string{"username", "password"}},
	ScramSHA256: {needs: []string{"username", "password"}},
	ScramSHA512: {needs: []string{"username", "password"}},
	OAuthBearer: {
		needs: []string{"token_url", "client_id", "client_secret"},
		takes: []string{"scopes", "endpoint_params", "extensions", "http_config"},
	},
	GSSAPI: {
		needs: []string{"username"},
		takes: []string{"password", "keytab_file", "realm", "service_name", "kerberos_config_file"},
	},
	AWSMSKIAM: {takes: []string{"profile"}},
}

// Check implements decode.Checked.
func (s *SASL) Check(d *decode.Decoder, n *decode.Node) {
	keys, known := mechanisms[s.Mechanism]
	if !known {
		return
	}
	for _, key := range keys.needs {
		if !n.HasSecret(key) {
			d.Failf(n, "%s needs `%s`: add it", s.Mechanism, key)
		}
	}
	allowed := slices.Concat(keys.needs, keys.takes)
	for _, child := range n.Children {
		if child.Kind != decode.Null && child.Key != "mechanism" &&
			!slices.Contains(allowed, child.Key) && !slices.Contains(allowed, strings.TrimSuffix(child.Key, decode.FileSuffix)) {
			d.Failf(child, "%s does not use `%s`: remove it; its keys are %s", s.Mechanism, child.Key, decode.Join(allowed))
		}
	}
	if s.Mechanism == GSSAPI {
		s.checkKerberos(d, n)
	}
}

func (s *SASL) checkKerberos(d *decode.Decoder, n *decode.Node) {
	d.ExactlyOne(n, "keytab_file", "password", "password_file")
	if user, realm, ok := strings.Cut(s.Username, "@"); ok {
		if s.Realm != "" && s.Realm != realm {
			d.Failf(n.At("realm"), "`username` ends in another realm: keep one of the two")
		}
		s.Username, s.Realm = user, realm
	}
	s.ServiceName = cmp.Or(s.ServiceName, "kafka")
	s.KerberosConfigFile = cmp.Or(s.KerberosConfigFile, "/etc/krb5.conf")
}
