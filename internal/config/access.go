package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/decode"
)

// highestHashCost takes about a second to check. Each step above it doubles that.
const highestHashCost = 14

var headerName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

type accessSpec struct {
	// Users are the logins for HTTP Basic, by name. A name may be an email address.
	Users map[string]located[userSpec] `yaml:"users"`
	// Proxy is a single sign-on proxy in front of dlqwatch.
	Proxy located[proxySpec] `yaml:"proxy"`
}

type rightsSpec struct {
	// Role is `viewer`, who reads letters, or `operator`, who also settles and silences.
	// Default: `viewer`.
	Role access.Role `yaml:"role"`
	// Families are the families for which that role holds.
	// Default: all.
	Families []collectors.Family `yaml:"families" config:"commas"`
}

type userSpec struct {
	// Password is the user's password.
	Password decode.Secret `yaml:"password"`
	// PasswordHash is its bcrypt hash instead, from `htpasswd -nBC 10 NAME`, with a cost of 14 at most. A user with neither can log in
	// only through the proxy.
	PasswordHash decode.Secret `yaml:"password_hash"`
	rightsSpec
}

type proxySpec struct {
	// Header is the header in which the proxy names its user.
	Header string `yaml:"header" config:"required"`
	// Trusted are the addresses or networks from which the proxy connects.
	Trusted []located[string] `yaml:"trusted" config:"required,commas"`
	rightsSpec
}

// access returns nil where the file has no such section. It needs the families.
func (r *resolver) access() *access.Settings {
	n, spec := r.root.Child("access"), r.spec.Access
	if n == nil {
		return nil
	}
	if len(spec.Users) == 0 && spec.Proxy.node == nil && n.Sound() {
		r.Failf(n, "nobody can log in: add `users` or `proxy`, or remove `access`")
	}
	settings := &access.Settings{Users: map[string]access.User{}}
	if spec.Proxy.node != nil {
		settings.Proxy = r.proxy(spec.Proxy.value, spec.Proxy.node)
	}
	spellings := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(spec.Users)) {
		written := spec.Users[name]
		if written.node == nil {
			continue
		}
		switch other := spellings[strings.ToLower(name)]; {
		case !access.ValidName(name) || strings.ContainsAny(name, ":,"):
			r.Failf(written.node, "a user's name has up to %d printable characters, and no colon or comma", access.MaxNameBytes)
		case other != "":
			r.Failf(written.node, "the name differs from %s only in case: keep one", decode.Quote(other))
		}
		spellings[strings.ToLower(name)] = name
		settings.Users[name] = r.user(written.value, written.node, settings.Proxy != nil)
	}
	return settings
}

func (r *resolver) user(spec userSpec, n *decode.Node, hasProxy bool) access.User {
	switch plain, hashed := n.HasSecret("password"), n.HasSecret("password_hash"); {
	case plain && hashed:
		r.Failf(n, "both a password and its hash are given: keep one")
	case !plain && !hashed && !hasProxy && n.Sound():
		r.Lacks(n, "`password`, `password_file` or `password_hash`")
	}
	r.CheckSecret(n, "password_hash", spec.PasswordHash, hashMistake)
	r.CheckSecret(n, "password", spec.Password, func(password string) string {
		if _, err := bcrypt.Cost([]byte(password)); err == nil {
			return "this is a bcrypt hash: give it as `password_hash` or `password_hash_file`"
		}
		return ""
	})
	return access.User{Rights: r.rights(spec.rightsSpec, n), Password: spec.Password, PasswordHash: spec.PasswordHash}
}

func hashMistake(hash string) string {
	const bcryptLength = 60
	switch cost, err := bcrypt.Cost([]byte(hash)); {
	case err != nil || len(hash) != bcryptLength:
		return "this is not a bcrypt hash: run `htpasswd -nBC 10 NAME`, and copy what follows the colon"
	case cost > highestHashCost:
		return fmt.Sprintf("a hash of cost %d takes seconds to check: make one with a cost of %d or less", cost, highestHashCost)
	}
	return ""
}

func (r *resolver) proxy(spec proxySpec, n *decode.Node) *access.Proxy {
	r.CheckForm(n, "header", spec.Header, headerName, "the name of a header, such as X-Forwarded-Email")
	proxy := &access.Proxy{Header: spec.Header, Rights: r.rights(spec.rightsSpec, n)}
	for _, written := range spec.Trusted {
		network, err := parseNetwork(written.value)
		switch {
		case written.node == nil:
		case err != nil:
			r.Failf(written.node, "%s is not an address or a network: write one such as 10.1.2.3 or 10.0.0.0/8", written.node.Shown())
		case network.Bits() == 0:
			r.Warnf(written.node, "this trusts every address, so whoever reaches the port can be anyone: name the proxy's own")
		}
		proxy.Trusted = append(proxy.Trusted, network)
	}
	return proxy
}

func parseNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	return netip.ParsePrefix(text)
}

// rights only warns of a family that the file does not have, since it may be a past one with a history, or an adopted one.
func (r *resolver) rights(spec rightsSpec, n *decode.Node) access.Rights {
	if n.Has("families") && len(spec.Families) == 0 {
		r.Failf(n.At("families"), "the list is empty: name a family, or remove `families` to allow all")
	}
	var known []string
	for _, family := range r.config.Families {
		known = append(known, string(family.Name))
	}
	for _, name := range spec.Families {
		if len(known) > 0 && !slices.Contains(known, string(name)) && !r.root.Has("adopt") {
			r.Warnf(n.At("families"), "%s is not under `families`: %s", decode.Quote(string(name)), decode.Advise(string(name), known))
		}
	}
	return access.Rights{Role: cmp.Or(spec.Role, access.Viewer), Families: spec.Families}
}
