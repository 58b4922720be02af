// Package access says who is calling, and what they may do. A Guard finds the Login of a request, and
// each operation asks that Login before it reads or writes anything.
package access

import (
	"fmt"
	"net/http"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
)

// Role is what a login may do within its families.
type Role string

// The roles.
const (
	// Viewer may read letters, with their business keys.
	Viewer Role = "viewer"
	// Operator may also settle letters, and set and lift silences.
	Operator Role = "operator"
)

// Choices implements decode.Choice.
func (Role) Choices() []string { return decode.Words(Viewer, Operator) }

// Rights is a role, and the families for which it holds. The zero value allows nothing.
type Rights struct {
	Role Role
	// Families is nil for every family, past and future ones too.
	Families []collectors.Family
}

// Login is a caller whose identity has been checked.
type Login struct {
	// Name is empty for a Local caller.
	Name string
	Rights
	// Local is set for a caller who came through the socket, and so could enter the storage folder.
	Local bool
}

// Refusal says why a request is not served, in words for the caller.
type Refusal struct {
	// Status is the HTTP status that answers the request.
	Status int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

func forbidden(format string, args ...any) error {
	return &Refusal{http.StatusForbidden, fmt.Sprintf(format, args...)}
}

// May reports whether the login has a role for a family. An operator is a viewer too.
func (l Login) May(role Role, family collectors.Family) bool { return l.Need(role, family) == nil }

// Need returns a Refusal unless the login has a role for each of the families. With none, it checks only the role.
func (l Login) Need(role Role, families ...collectors.Family) error {
	if l.Role != Operator && (l.Role != Viewer || role != Viewer) {
		return forbidden("%s does not have the role %s", l.Name, role)
	}
	for _, family := range families {
		if l.Families != nil && !slices.Contains(l.Families, family) {
			return forbidden("%s has no access to the family %s", l.Name, decode.Quote(string(family)))
		}
	}
	return nil
}

// NeedEverywhere is Need for something that concerns every family, including those that are added later.
func (l Login) NeedEverywhere(role Role) error {
	if l.Families != nil {
		return forbidden("%s has access to some families only, and this concerns all", l.Name)
	}
	return l.Need(role)
}

// Narrow returns the families that a query may read: those that it asks for, or else all that the login may view.
// In the argument and in the result, none means all.
func (l Login) Narrow(asked []collectors.Family) ([]collectors.Family, error) {
	if err := l.Need(Viewer, asked...); err != nil || len(asked) > 0 {
		return asked, err
	}
	if l.Families != nil && len(l.Families) == 0 {
		return nil, forbidden("%s has access to no family", l.Name)
	}
	return l.Families, nil
}

// By is the name under which a decision is recorded. Only a Local caller, who has no login, may state their own.
func (l Login) By(stated string) string {
	if l.Local {
		return stated
	}
	return l.Name
}
