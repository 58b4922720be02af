package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/limits"
)

const (
	defaultName         = "default"
	defaultPollInterval = 10 * time.Second
	leastDefaultTimeout = 5 * time.Second
)

// Load reads a configuration file. What is wrong in it comes back as one InvalidError.
func Load(path string) (*Config, error) { return load(path, false) }

// CheckSyntax is Load for a machine without the secrets: a variable may be unset, and a file that
// the configuration names may be absent. It returns the warnings.
func CheckSyntax(path string) ([]Remark, error) {
	config, err := load(path, true)
	if err != nil {
		return nil, err
	}
	return config.Warnings, nil
}

// Parse is Load for a file that is already in memory. Its path is for messages and relative paths.
func Parse(path string, data []byte) (*Config, error) { return parse(path, data, false) }

func load(path string, syntaxOnly bool) (*Config, error) {
	data, err := readAtMost(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no configuration at %s: name yours with --config.file, or write one with `dlqwatch discover`", path)
	}
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return parse(path, data, syntaxOnly)
}

func parse(path string, data []byte, syntaxOnly bool) (*Config, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("find the configuration's folder: %w", err)
	}
	r := resolver{decoder: &decoder{
		dir: dir, syntaxOnly: syntaxOnly, patterns: map[string]*regexp.Regexp{},
		errors: remarks{file: path}, warnings: remarks{file: path},
	}}
	if r.root = r.parse(data); r.root != nil {
		r.resolve()
	}
	if len(r.errors.list) > 0 {
		return nil, InvalidError(r.errors.sorted())
	}
	r.config.Warnings = r.warnings.sorted()
	return &r.config, nil
}

// resolver turns the file as written into a Config.
type resolver struct {
	*decoder
	root   *node
	spec   fileSpec
	config Config
}

func (r *resolver) resolve() {
	r.spec.Limits = limits.Default()
	decodeInto(r.decoder, r.root, &r.spec)
	r.config = Config{
		Name:         cmp.Or(r.spec.Name, defaultName),
		DashboardURL: r.spec.DashboardURL,
		Heartbeat:    r.heartbeat(),
		Limits:       r.limits(),
		Sources:      map[collectors.SourceName]Source{},
		Receivers:    map[string]PagerDuty{},
	}
	for _, name := range slices.Sorted(maps.Keys(r.spec.Sources)) {
		r.addSource(name, r.spec.Sources[name])
	}
	for name, receiver := range r.spec.Receivers {
		r.config.Receivers[string(name)] = receiver.PagerDuty
	}
	r.addFamilies()
	for _, silence := range r.spec.Silences {
		r.addSilence(silence.value, silence.node)
	}
}

func (r *resolver) heartbeat() Heartbeat {
	r.checkSecret(r.root, "heartbeat_url", r.spec.HeartbeatURL, func(address string) string {
		if _, ok := parseHTTP(address); !ok {
			return "the value " + urlMistake(address)
		}
		return ""
	})
	if r.root.has("heartbeat_http_config") && !r.root.hasSecret("heartbeat_url") {
		r.failf(r.root.at("heartbeat_http_config"), "there is no `heartbeat_url` for these settings: add it, or remove them")
	}
	return Heartbeat{URL: r.spec.HeartbeatURL, HTTP: r.spec.HeartbeatHTTP}
}

// limits gives back the default to what a null removed.
func (r *resolver) limits() limits.Limits {
	all := limits.Default()
	if n := r.root.child("limits"); n != nil && n.sound() {
		n.children = slices.DeleteFunc(n.children, func(child *node) bool { return child.kind == nullNode })
		decodeInto(r.decoder, n, &all)
	}
	return all
}

func (r *resolver) addSource(name collectors.SourceName, written located[sourceSpec]) {
	if written.node == nil {
		r.config.Sources[name] = Source{Name: name}
		return
	}
	spec := written.value
	interval := cmp.Or(time.Duration(spec.PollInterval), time.Duration(r.spec.PollInterval), defaultPollInterval)
	r.config.Sources[name] = Source{
		Name:         name,
		Kind:         Kind(r.exactlyOne(written.node, words(KafkaSource, NATSSource, PostgresSource, PrometheusSource)...)),
		PollInterval: interval,
		Timeout:      cmp.Or(time.Duration(spec.Timeout), max(interval, leastDefaultTimeout)),
		Kafka:        spec.Kafka,
		NATS:         spec.NATS,
		Postgres:     spec.Postgres,
		Prometheus:   spec.Prometheus,
	}
}

// lookUp finds what the value at n refers to under a top-level key, or reports that it is not there.
func lookUp[K ~string, V any](r *resolver, n *node, section string, all map[K]V, name K) (V, bool) {
	found, ok := all[name]
	entries := r.root.child(section)
	switch {
	case ok || name == "" || r.errors.full() || (entries != nil && entries.faulty):
	case len(all) == 0:
		r.failf(n, "%s is not defined: add it under `%s`", n.shown(), section)
	default:
		r.failf(n, "%s is not under `%s`: %s", n.shown(), section, advise(string(name), slices.Sorted(maps.Keys(all))))
	}
	return found, ok
}

func (r *resolver) addSilence(silence Silence, n *node) {
	if n == nil || n.faulty {
		return
	}
	if n.has("from") && n.sound() && !silence.From.Before(silence.Until) {
		r.failf(n.at("until"), "the silence ends before it starts: make `until` later than `from`")
	}
	family := r.config.Family(silence.Family)
	if family == nil {
		lookUp(r, n.at("family"), "families", r.spec.Families, silence.Family)
		return
	}
	for _, name := range silence.Rules {
		if _, ok := family.Rules[name]; !ok && !r.errors.full() {
			r.failf(n.at("rules"), "the family has no rule %s: %s", quote(string(name)), advise(string(name), slices.Sorted(maps.Keys(family.Rules))))
		}
	}
	r.config.Silences = append(r.config.Silences, silence)
}

// Family returns a family that this process runs, or nil.
func (c *Config) Family(name collectors.Family) *Family {
	i, found := slices.BinarySearchFunc(c.Families, name, func(f *Family, name collectors.Family) int {
		return strings.Compare(string(f.Name), string(name))
	})
	if !found {
		return nil
	}
	return c.Families[i]
}
