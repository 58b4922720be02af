package kafka

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Fixture lends the package's real broker to the tests of the audit, which imports this package.
type Fixture struct{ b *broker }

func NewFixture(tb testing.TB) Fixture {
	tb.Helper()
	return Fixture{realBroker(tb)}
}

func (f Fixture) Admin() *kadm.Client { return f.b.admin }

func (f Fixture) Topic(settings ...string) string { return f.b.topic(1, settings...) }

// Superuser is the YAML of a source with all rights.
func (f Fixture) Superuser() string { return fmt.Sprintf("{brokers: [%q]}", f.b.settings.Brokers[0]) }

// NewUser returns a principal without rights, and the YAML of a source that logs in as it.
func (f Fixture) NewUser() (principal, source string) {
	u := f.b.newUser()
	return "User:" + u.name, fmt.Sprintf("{brokers: [%q], tls: {ca_file: %q}, sasl: {mechanism: scram-sha-512, username: %q, password: %q}}",
		u.settings.Brokers[0], u.settings.TLS.CAFile, u.name, password)
}
