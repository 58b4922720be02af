package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// fileSuffix ends every key that names a file.
const fileSuffix = "_file"

// key is one key of a map, as the tags of a struct's field describe it.
//
// The `config` tag may say: required; commas, for a list that may be one text with commas;
// url, broker or name, for a text of that form; zero, for a number or duration that may be 0.
type key struct {
	name    string
	index   []int
	typ     reflect.Type
	options []string
	// twin marks the `_file` key of a Secret.
	twin bool
}

func (k key) is(option string) bool { return slices.Contains(k.options, option) }

func (k key) namesFile() bool { return strings.HasSuffix(k.name, fileSuffix) || k.name == "files" }

var (
	secretType = reflect.TypeFor[Secret]()
	keyCache   sync.Map
)

// keysOf lists a struct's keys in the order of its fields.
func keysOf(t reflect.Type) []key {
	cached, _ := keyCache.Load(t)
	if keys, ok := cached.([]key); ok {
		return keys
	}
	var keys []key
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		// Prometheus's `_ref` keys need a secret manager, which dlqwatch does not have.
		if name == "" || strings.HasSuffix(name, "_ref") {
			continue
		}
		k := key{name: name, index: field.Index, typ: field.Type, options: strings.Split(field.Tag.Get("config"), ",")}
		keys = append(keys, k)
		if k.typ == secretType {
			k.name, k.twin = name+fileSuffix, true
			keys = append(keys, k)
		}
	}
	keyCache.Store(t, keys)
	return keys
}

func keyNames(keys []key) []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

// keyLike matches a key that can be shown: one that is not a secret in the wrong place.
var keyLike = regexp.MustCompile(`^(?:[A-Za-z][A-Za-z0-9]{0,18}(?:[ _.-]|$))+$`)

func showKey(name string) string {
	if len(name) > maxShownBytes || !keyLike.MatchString(name) {
		return "this key"
	}
	return "`" + name + "`"
}

// elsewhere maps the words of other tools to the key that does the job here.
var elsewhere = map[string]string{
	"bootstrap_servers": "brokers", "bootstrap.servers": "brokers", "servers": "brokers", "ssl": "tls", "tls_config": "tls",
	"user": "username", "integration_key": "routing_key", "service_key": "routing_key", "groups": "consumers",
	"consumer_groups": "consumers", "topics": "streams", "interval": "poll_interval", "threshold": "above",
	"regex": "pattern", "basic_auth": "http_config", "authorization": "http_config", "proxy_url": "http_config",
}

// unknownKey reports a key that a map does not take, and returns the one that was surely meant, if any.
func (d *decoder) unknownKey(n *node, previous *node, names []string) (meant string) {
	name, _, glued := strings.Cut(n.key, ":")
	switch {
	case glued && slices.Contains(names, name):
		d.failf(n.here(), "`%s:` needs a space after its colon", name)
		return name
	case n.kind == blankNode && n.parent.flow && previous != nil:
		d.failf(n.here(), "inside braces a comma ends a value, and what follows it here is no key: put the value in quotes, or a list in [brackets]")
		return ""
	}
	meant, slip := nearest(n.key, names)
	if other := elsewhere[n.key]; !slip && slices.Contains(names, other) {
		meant, slip = other, true
	}
	shown := strings.Replace("key "+showKey(n.key), "key this key", "key", 1)
	if !slip {
		d.failf(n.here(), "unknown %s: the nearest is `%s`; check its indentation, or use one of %s", shown, meant, join(names))
		return ""
	}
	d.failf(n.here(), "unknown %s: did you mean `%s`?", shown, meant)
	return meant
}
