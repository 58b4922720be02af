package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/clientconfig"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/limits"
)

const (
	defaultName         = "default"
	defaultPollInterval = 10 * time.Second
	leastDefaultTimeout = 5 * time.Second
)

// Load reads a configuration file, whose sources may be of the given kinds.
// What is wrong in it comes back as one InvalidError.
func Load(path string, kinds []*descriptor.Kind) (*Config, error) { return load(path, kinds, false) }

// CheckSyntax is Load for a machine without the secrets: a variable may be unset, and a file that
// the configuration names may be absent. It returns the warnings.
func CheckSyntax(path string, kinds []*descriptor.Kind) ([]decode.Remark, error) {
	config, err := load(path, kinds, true)
	if err != nil {
		return nil, err
	}
	return config.Warnings, nil
}

// Parse is Load for a file that is already in memory. Its path is for messages and relative paths.
func Parse(path string, data []byte, kinds []*descriptor.Kind) (*Config, error) {
	return parse(path, data, kinds, false)
}

func load(path string, kinds []*descriptor.Kind, syntaxOnly bool) (*Config, error) {
	data, err := decode.ReadAtMost(path, decode.MaxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no configuration at %s: name yours with --config.file, or write one with `dlqwatch discover`", path)
	}
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return parse(path, data, kinds, syntaxOnly)
}

func parse(path string, data []byte, kinds []*descriptor.Kind, syntaxOnly bool) (*Config, error) {
	grammar := grammarOf(kinds)
	decoder, err := decode.New(path, grammar)
	if err != nil {
		return nil, err
	}
	decoder.SyntaxOnly = syntaxOnly
	r := resolver{Decoder: decoder, path: path, kinds: kinds, grammar: grammar}
	if r.root = r.Parse(data); r.root != nil {
		r.resolve()
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	r.config.Warnings = r.Warnings()
	return &r.config, nil
}

// resolver turns the file as written into a Config.
type resolver struct {
	*decode.Decoder
	path    string
	kinds   []*descriptor.Kind
	grammar *decode.Grammar
	root    *decode.Node
	spec    fileSpec
	config  Config

	// roots has the tree of the main file, and then that of each included one.
	roots []*decode.Node
	// incomplete means that an included file could not be read, so that what seems undefined may be in it.
	incomplete bool

	unresolved []unresolvedDLQ
	// dlqs has the entries of all families of the file.
	dlqs []writtenDLQ
}

func (r *resolver) resolve() {
	r.spec.Limits = limits.Default()
	decode.Into(r.Decoder, r.root, &r.spec)
	r.config = Config{
		Name:         cmp.Or(r.spec.Name, defaultName),
		DashboardURL: r.spec.DashboardURL,
		TraceURL:     r.traceURL(),
		Heartbeat:    r.heartbeat(),
		Limits:       r.limits(),
		Journal:      r.spec.Journal,
		Sources:      map[collectors.SourceName]Source{},
		Receivers:    map[string]Receiver{},
	}
	r.include()
	for _, name := range slices.Sorted(maps.Keys(r.spec.Sources)) {
		r.addSource(name, r.spec.Sources[name])
	}
	for name, receiver := range r.spec.Receivers {
		r.addReceiver(string(name), receiver)
	}
	r.config.History = r.history()
	r.addFamilies()
	r.warnOfUnresolved()
	r.warnOfOverlaps()
	r.config.claims = claimsOf(r.config.Families)
	r.addAdopters()
	r.config.Access = r.access()
	for _, silence := range r.spec.Silences {
		r.addSilence(silence.value, silence.node)
	}
}

func (r *resolver) heartbeat() Heartbeat {
	r.CheckSecret(r.root, "heartbeat_url", r.spec.HeartbeatURL, func(address string) string {
		if _, ok := clientconfig.ParseHTTP(address); !ok {
			return "the value " + clientconfig.URLMistake(address)
		}
		return ""
	})
	if r.root.Has("heartbeat_http_config") && !r.root.HasSecret("heartbeat_url") {
		r.Failf(r.root.At("heartbeat_http_config"), "there is no `heartbeat_url` for these settings: add it, or remove them")
	}
	return Heartbeat{URL: r.spec.HeartbeatURL, HTTP: r.spec.HeartbeatHTTP}
}

// limits gives back the default to what a null removed.
func (r *resolver) limits() limits.Limits {
	all := limits.Default()
	if n := r.root.Child("limits"); n != nil && n.Sound() {
		n.Children = slices.DeleteFunc(n.Children, func(child *decode.Node) bool { return child.Kind == decode.Null })
		decode.Into(r.Decoder, n, &all)
		for _, ceiling := range all.Ceilings() {
			if ceiling.Value > ceiling.Most {
				r.Failf(n.At(ceiling.Key), "%s: write %d or less", ceiling.Why, ceiling.Most)
			}
		}
	}
	return all
}

func (r *resolver) addSource(name collectors.SourceName, written located[sourceSpec]) {
	if written.node == nil {
		r.config.Sources[name] = Source{Name: name}
		return
	}
	spec := written.value
	kind, settings := r.kindOf(spec, written.node)
	interval := cmp.Or(time.Duration(spec.PollInterval), time.Duration(r.spec.PollInterval), defaultPollInterval)
	r.config.Sources[name] = Source{
		Name:         name,
		Kind:         kind,
		PollInterval: interval,
		Timeout:      cmp.Or(time.Duration(spec.Timeout), max(interval, leastDefaultTimeout)),
		Settings:     settings,
	}
}

// lookUp finds what the value at n refers to under a top-level key, or reports that it is not there.
func lookUp[K ~string, V any](r *resolver, n *decode.Node, section string, all map[K]V, name K) (V, bool) {
	found, ok := all[name]
	switch {
	case ok || name == "" || r.Full() || r.mayLackSome(section):
	case len(all) == 0:
		r.Failf(n, "%s is not defined: add it under `%s`", n.Shown(), section)
	default:
		r.Failf(n, "%s is not under `%s`: %s", n.Shown(), section, decode.Advise(string(name), slices.Sorted(maps.Keys(all))))
	}
	return found, ok
}

// mayLackSome reports whether a mistake that has been reported may hide entries of a top-level key.
func (r *resolver) mayLackSome(section string) bool {
	return r.incomplete || slices.ContainsFunc(r.roots, func(root *decode.Node) bool { return root.Has(section) && root.Child(section).Faulty })
}
