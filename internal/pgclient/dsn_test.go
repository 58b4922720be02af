package pgclient

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestAnotherClientsParametersAreNamedAndLeftOut(t *testing.T) {
	parsed, warnings, err := parseDSN("postgres://app:s3cret@127.0.0.1/db?schema=public&socketTimeout=5&ssl=true&pool_max_conns=4&TimeZone=UTC&app.tenant=a")
	if err != nil {
		t.Fatal(err)
	}
	if want := map[string]string{"TimeZone": "UTC", "app.tenant": "a"}; !maps.Equal(parsed.RuntimeParams, want) {
		t.Errorf("the server is sent %v, want %v", parsed.RuntimeParams, want)
	}
	if parsed.TLSConfig == nil || slices.ContainsFunc(parsed.Fallbacks, isPlain) {
		t.Error("it may do without TLS")
	}
	for _, name := range []string{"`schema`", "`socketTimeout`"} {
		if !strings.Contains(strings.Join(warnings, "\n"), name) {
			t.Errorf("got the warnings %q, want one of %s", warnings, name)
		}
	}
	_, warnings, err = parseDSN("host=127.0.0.1 password=my s3cret=1")
	if err != nil || len(warnings) != 1 || strings.Contains(warnings[0], "s3cret") {
		t.Errorf("got %q and %v, want one warning without the rest of the password", warnings, err)
	}
}
