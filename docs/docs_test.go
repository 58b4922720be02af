package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dlqwatch/internal/testing/servers"
)

var (
	checkout    = os.DirFS("..")
	fenced      = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	citedTest   = regexp.MustCompile("`(Test[A-Z]\\w+)`")
)

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(checkout, name)
	servers.Check(t, err)
	return string(data)
}

func prose(t *testing.T, name string) string {
	t.Helper()
	return fenced.ReplaceAllString(read(t, name), "")
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := fs.Glob(checkout, pattern)
	servers.Check(t, err)
	if len(names) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return names
}

func pages(t *testing.T) []string {
	t.Helper()
	return glob(t, "docs/*/*.md")
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range append(pages(t), "README.md") {
		for _, found := range link.FindAllStringSubmatch(prose(t, page), -1) {
			file, anchor, _ := strings.Cut(found[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(checkout, target); err != nil {
				t.Errorf("%s links to %s: %v", page, found[1], err)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, target)), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, found[1])
			}
		}
	}
}

func anchors(text string) (all []string) {
	for _, found := range heading.FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return all
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := read(t, "README.md")
	for _, page := range pages(t) {
		if !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README has no link to %s", page)
		}
	}
}

func TestThePromisesCiteTestsThatExist(t *testing.T) {
	var source strings.Builder
	for _, pattern := range []string{"*/*_test.go", "*/*/*_test.go", "*/*/*/*_test.go"} {
		files, err := fs.Glob(checkout, pattern)
		servers.Check(t, err)
		for _, file := range files {
			source.WriteString(read(t, file))
		}
	}
	cited := citedTest.FindAllStringSubmatch(read(t, "docs/reference/promises.md"), -1)
	if len(cited) == 0 {
		t.Error("no test is cited")
	}
	for _, name := range cited {
		if !strings.Contains(source.String(), "func "+name[1]+"(") {
			t.Errorf("there is no %s", name[1])
		}
	}
}
