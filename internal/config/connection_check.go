package config

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	promconfig "github.com/prometheus/common/config"

	"dlqwatch/rules"
)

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

func (s *SASL) check(d *decoder, n *node) {
	keys, known := mechanisms[s.Mechanism]
	if !known {
		return
	}
	for _, key := range keys.needs {
		if !n.hasSecret(key) {
			d.failf(n, "%s needs `%s`: add it", s.Mechanism, key)
		}
	}
	allowed := slices.Concat(keys.needs, keys.takes)
	for _, child := range n.children {
		if child.kind != nullNode && child.key != "mechanism" &&
			!slices.Contains(allowed, child.key) && !slices.Contains(allowed, strings.TrimSuffix(child.key, fileSuffix)) {
			d.failf(child, "%s does not use `%s`: remove it; its keys are %s", s.Mechanism, child.key, join(allowed))
		}
	}
	if s.Mechanism == GSSAPI {
		s.checkKerberos(d, n)
	}
}

func (s *SASL) checkKerberos(d *decoder, n *node) {
	d.exactlyOne(n, "keytab_file", "password", "password_file")
	if user, realm, ok := strings.Cut(s.Username, "@"); ok {
		if s.Realm != "" && s.Realm != realm {
			d.failf(n.at("realm"), "`username` ends in another realm: keep one of the two")
		}
		s.Username, s.Realm = user, realm
	}
	s.ServiceName = cmp.Or(s.ServiceName, "kafka")
	s.KerberosConfigFile = cmp.Or(s.KerberosConfigFile, "/etc/krb5.conf")
}

// check only warns, because the files are read again for each connection.
func (t *TLS) check(d *decoder, n *node) {
	if d.syntaxOnly || !n.sound() || t.Validate() != nil {
		return
	}
	if _, err := t.Load(); err != nil {
		d.warnf(n, "no connection can be made with these files (%v): each must be PEM, and a key must be its certificate's and not encrypted", err)
	}
}

func (k *Kafka) check(_ *decoder, n *node) {
	// MSK accepts IAM over TLS only.
	if k.SASL != nil && k.SASL.Mechanism == AWSMSKIAM && n.entry("tls") == nil {
		k.TLS = &TLS{}
	}
}

func (s *NATS) check(d *decoder, n *node) {
	d.checkSecret(n, "url", s.URL, natsURLMistake)
	if logins := n.given("username", "token", "token_file", "nkey", "nkey_file", "creds_file"); len(logins) > 1 {
		d.exactlyOne(n, logins...)
	}
	if n.hasSecret("password") && !n.has("username") {
		d.lacks(n, "`username`")
	}
	if n.has("domain") {
		d.exactlyOne(n, "domain", "api_prefix")
	}
	for _, prefix := range [][2]string{{"domain", s.Domain}, {"api_prefix", s.APIPrefix}, {"inbox_prefix", s.InboxPrefix}} {
		if strings.ContainsAny(prefix[1], "*> \t") {
			d.failf(n.at(prefix[0]), "a prefix has no wildcard or space: remove it")
		}
	}
	s.InboxPrefix = strings.TrimSuffix(s.InboxPrefix, ".")
}

func natsURLMistake(urls string) string {
	for address := range strings.SplitSeq(urls, ",") {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, parsed.Scheme) {
			return "this is not a NATS address: write nats://host:4222 or tls://host:4222, and give a password under `password`"
		}
	}
	return ""
}

func (p *Postgres) check(d *decoder, n *node) {
	d.checkSecret(n, "dsn", p.DSN, func(dsn string) string {
		// The driver's own message may quote the password. It also opens the certificates, which may not be here.
		if _, err := pgconn.ParseConfig(dsn); err != nil && !d.syntaxOnly {
			return "this is not a usable connection string: write postgres://user@host:5432/database or `host=... dbname=...`, " +
				"check its parameters and the files that they name, and give a password with special characters under `password`"
		}
		return ""
	})
}

const routingKeyLength = 32

var alphanumeric = regexp.MustCompile(`^[A-Za-z0-9]+$`)

func (p *PagerDuty) check(d *decoder, n *node) {
	d.checkSecret(n, "routing_key", p.RoutingKey, routingKeyMistake)
	if key, _ := p.RoutingKey.Read(); key == strings.Repeat("0", routingKeyLength) {
		d.warnf(n.at("routing_key"), "this routing key is a placeholder, and pages nobody: copy the Integration Key of your PagerDuty service")
	}
	p.URL = strings.TrimSuffix(strings.TrimRight(cmp.Or(p.URL, "https://events.pagerduty.com"), "/"), "/v2/enqueue")
	p.MinSeverity = cmp.Or(p.MinSeverity, rules.Error)
	p.PageKeys = cmp.Or(p.PageKeys, PlainKeys)
}

func routingKeyMistake(key string) string {
	const mend = "copy the Integration Key of an Events API v2 integration; a REST API key does not work"
	switch {
	case len(key) != routingKeyLength:
		return fmt.Sprintf("a routing key has %d characters, and this has %d: %s", routingKeyLength, len(key), mend)
	case !alphanumeric.MatchString(key):
		return "a routing key has only letters and digits: " + mend
	}
	return ""
}

func (h *HTTP) setDefaults() { h.HTTPClientConfig = promconfig.DefaultHTTPClientConfig }
