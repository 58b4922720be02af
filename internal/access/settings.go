package access

import (
	"net/netip"
	"slices"
	"strings"

	"dlqwatch/internal/decode"
)

// Settings is the `access` section of the configuration.
type Settings struct {
	Users map[string]User
	// Proxy is nil if no header is believed.
	Proxy *Proxy
}

// User has a password or its hash. One with neither can only log in through the proxy.
type User struct {
	Rights
	Password decode.Secret
	// PasswordHash is in bcrypt's format.
	PasswordHash decode.Secret
}

// HasPassword reports whether the user can log in with HTTP Basic.
func (u User) HasPassword() bool { return u.Password.IsSet() || u.PasswordHash.IsSet() }

// Proxy is a single sign-on proxy, which names its user in a header.
type Proxy struct {
	Header string
	// Trusted holds the addresses from which the proxy connects.
	Trusted []netip.Prefix
	// Rights are those of everyone who is not listed among the users.
	Rights
}

func (p *Proxy) trusts(peer netip.Addr) bool {
	return p != nil && slices.ContainsFunc(p.Trusted, func(network netip.Prefix) bool { return network.Contains(peer) })
}

// HasPasswords reports whether anyone can log in with HTTP Basic. The settings may be nil.
func (s *Settings) HasPasswords() bool {
	if s == nil {
		return false
	}
	for _, user := range s.Users {
		if user.HasPassword() {
			return true
		}
	}
	return false
}

// behindProxy is the login of a name that the proxy has vouched for. It ignores case, as identity providers do,
// so that another spelling does not free a listed user of their limits.
func (s *Settings) behindProxy(name string) Login {
	for listed, user := range s.Users {
		if strings.EqualFold(listed, name) {
			return Login{Name: listed, Rights: user.Rights}
		}
	}
	return Login{Name: name, Rights: s.Proxy.Rights}
}
