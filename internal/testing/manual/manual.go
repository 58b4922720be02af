// Package manual keeps the generated tables of docs/reference in step with the code.
//
// A page marks each such part with `<!-- generated: KIND ARGUMENT... -->` and `<!-- end -->`. A test beside the code that
// knows the facts calls Check, and `make generate` runs that test with -write-manual.
package manual

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
)

var write = flag.Bool("write-manual", false, "rewrite the generated parts of the manual")

var generated = regexp.MustCompile(`(?s)<!-- generated: (.+?) -->\n.*?<!-- end -->`)

// Generators holds, for each kind of part, the function that writes it from the arguments in its marker.
type Generators map[string]func(args []string) string

// Check fails unless the page has a part of each kind, and every part is what its generator writes.
// With -write-manual it rewrites the parts instead of comparing them.
func Check(t *testing.T, page string, generators Generators) {
	t.Helper()
	root, err := dlqwatchtest.Root()
	servers.Check(t, err)
	path := filepath.Join(root, "docs", "reference", page)
	old, err := os.ReadFile(path)
	servers.Check(t, err)

	used := map[string]bool{}
	fresh := generated.ReplaceAllStringFunc(string(old), func(part string) string {
		marker := generated.FindStringSubmatch(part)[1]
		words := strings.Fields(marker)
		generate := generators[words[0]]
		if generate == nil {
			t.Fatalf("%s has a part of the unknown kind %s", page, words[0])
		}
		used[words[0]] = true
		return "<!-- generated: " + marker + " -->\n" + generate(words[1:]) + "<!-- end -->"
	})
	for kind := range generators {
		if !used[kind] {
			t.Errorf("%s has no part of the kind %s", page, kind)
		}
	}
	if *write {
		servers.Check(t, os.WriteFile(path, []byte(fresh), 0o644))
	} else if diff := cmp.Diff(string(old), fresh); diff != "" {
		t.Errorf("%s has drifted from the code: run `make generate` (-page +code)\n%s", page, diff)
	}
}
