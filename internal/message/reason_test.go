package message

import (
	"testing"

	"pgregory.net/rapid"
)

func TestThePlainIdentifierIsTheOneThatThePatternFinds(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(rapid.StringMatching(`[aZ1.]{1,4}([:/ _\n-]{1,2}[aZ1.]{0,2}){0,2}|[aZ1.]{1,4}: .{0,3}`).Draw(t, "text"))
		if name := plainIdentifier(text); name != nil {
			if match := identifier.FindSubmatch(text); match == nil || string(match[1]) != string(name) {
				t.Fatalf("got %q, and the pattern %q", name, match)
			}
		}
	})
}
