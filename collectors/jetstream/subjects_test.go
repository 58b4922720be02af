package jetstream

import (
	"slices"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

func TestFiltersCompareAsTheServersDo(t *testing.T) {
	filters := []string{">"}
	for _, first := range []string{"a", "b", "*"} {
		for _, rest := range []string{"", ".>", ".a", ".b", ".*", ".a.>", ".*.a", ".a.*", ".*.*"} {
			filters = append(filters, first+rest)
		}
	}
	var subjects []string
	var grow func(string, int)
	grow = func(start string, depth int) {
		for _, token := range []string{"a", "b", "c"} {
			if subjects = append(subjects, start+token); depth > 1 {
				grow(start+token+".", depth-1)
			}
		}
	}
	grow("", 4)
	for _, a := range filters {
		for _, b := range filters {
			escapes := slices.ContainsFunc(subjects, func(s string) bool { return server.SubjectsCollide(b, s) && !server.SubjectsCollide(a, s) })
			equal(t, a+" covers "+b, covers(a, b), !escapes)
			equal(t, a+" overlaps "+b, overlap(a, b), server.SubjectsCollide(a, b))
			wide := widen(a, b)
			equal(t, wide+" covers "+a+" and "+b, server.IsValidSubject(wide) && covers(wide, a) && covers(wide, b), true)
		}
	}
}
