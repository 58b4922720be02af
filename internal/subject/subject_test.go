package subject_test

import (
	"testing"

	"dlqwatch/internal/subject"
)

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		filter, subject string
		want            bool
	}{
		{"", "a.b", true},
		{">", "a", true},
		{"a.>", "a.b.c", true},
		{"a.>", "a", false},
		{"a.*", "a.b", true},
		{"a.*", "a.b.c", false},
		{"a.*.c", "a.b.c", true},
		{"a.*.c", "a.b.d", false},
		{"a.b", "a.bc", false},
		{"a.b*", "a.bc", false},
		{"a.b", "a.b", true},
		{"a.b.c", "a.b", false},
	} {
		if got := subject.Matches(c.filter, c.subject); got != c.want {
			t.Errorf("Matches(%q, %q) = %v", c.filter, c.subject, got)
		}
	}
}
