package config

import (
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

const namePattern = `^[A-Za-z0-9_.-]{1,64}$`

var (
	validName   = regexp.MustCompile(namePattern)
	validBroker = regexp.MustCompile(`^(?:[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?$`)
)

const nameMistake = "is not a valid name: use up to 64 letters, digits, `_`, `.` and `-`"

// textMistake checks the form that a key's tag asks for.
func textMistake(text string, k key) string {
	switch {
	case k.is("name") && !validName.MatchString(text):
		return nameMistake
	case k.is("broker"):
		return brokerMistake(text)
	case k.is("url"):
		return urlMistake(text)
	}
	return ""
}

func brokerMistake(text string) string {
	if strings.Contains(text, "://") {
		return "has a scheme: write host:port alone, and use `tls` and `sasl` for what the scheme says"
	}
	parts := validBroker.FindStringSubmatch(text)
	if parts == nil {
		return "is not a broker's address: write host:port, with commas between several"
	}
	if port, err := strconv.ParseUint(parts[1], 10, 16); parts[1] != "" && (err != nil || port == 0) {
		return "has no valid port: use one from 1 to 65535"
	}
	return ""
}

func urlMistake(text string) string {
	parsed, ok := parseHTTP(text)
	if !ok {
		return "is not an HTTP address: write it in full, such as https://example.com"
	}
	if parsed.User != nil {
		return "holds a login: take it out of the address; a client's belongs under `http_config.basic_auth`"
	}
	return ""
}

func parseHTTP(text string) (*url.URL, bool) {
	parsed, err := url.Parse(text)
	return parsed, err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// validMapKey checks a name that the user gives to an entry. Plain string keys, such as HTTP headers, are free.
func (d *decoder) validMapKey(n *node, name reflect.Value) bool {
	if allowed, ok := choices[name.Type()]; ok {
		if mend := setChoice(name, n.key, allowed); mend != "" {
			d.failf(n.here(), "%s %s", showKey(n.key), mend)
			return false
		}
	} else if name.Type() != reflect.TypeFor[string]() && !validName.MatchString(n.key) {
		d.failf(n.here(), "%s %s", quote(n.key), nameMistake)
		return false
	}
	return true
}
