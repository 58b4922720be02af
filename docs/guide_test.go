package docs_test

import (
	"regexp"
	"strings"
	"testing"

	"dlqwatch/internal/testing/servers"
)

func TestMain(m *testing.M) { servers.VerifyMain(m) }

func TestTheGuideIsShort(t *testing.T) {
	const most = 6000
	words := 0
	for _, page := range glob(t, "docs/guide/*.md") {
		words += len(strings.Fields(read(t, page)))
	}
	if words > most {
		t.Errorf("the guide has %d words, and may have %d: move what is for looking up to docs/reference", words, most)
	}
}

func TestTheGuideWorks(t *testing.T) {
	t.Parallel()
	follow(t, glob(t, "docs/guide/*.md")...)
}

func TestTheReadmeWorks(t *testing.T) {
	t.Parallel()
	follow(t, "README.md")
}

// block matches a fenced block: the words after its fence, and its text.
var block = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```")

// follow does what the pages tell a reader to do, in their order:
//
//	yaml            is saved as dlqwatch.yml, with serve stopped
//	yml             is saved if its first line is a comment, which is then the file's name
//	console         has commands after "$ ", each followed by what it prints
//	text pagerduty  is the summary of a page that arrives
//	text slack      is a message that arrives
func follow(t *testing.T, pages ...string) {
	t.Helper()
	r, commands := newReader(t), 0
	for _, page := range pages {
		for _, found := range block.FindAllStringSubmatch(read(t, page), -1) {
			switch kind, text := found[1], found[2]; kind {
			case "yaml":
				r.stopServe()
				r.save("dlqwatch.yml", text+quickSettings)
			case "yml":
				first, _, _ := strings.Cut(text, "\n")
				if name, named := strings.CutPrefix(first, "# "); named {
					r.save(name, text)
				}
			case "console":
				for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
					command, want, _ := strings.Cut(step, "\n")
					r.run(command, want)
					commands++
				}
			case "text pagerduty":
				r.await("PagerDuty", text, r.pageSummaries)
			case "text slack":
				r.await("Slack", text, r.slackMessages)
			}
		}
	}
	if commands == 0 {
		t.Errorf("%s have no command", pages)
	}
}

// variable holds the patterns of what differs from run to run, each with the word that stands for it.
var variable = []struct {
	pattern *regexp.Regexp
	mask    string
}{
	{regexp.MustCompile(`\d{4}-?\d\d-?\d\dT[\d:.]+Z`), "TIME"},
	{regexp.MustCompile(`\b(\d+(ms|[hms]))+\b`), "DURATION"},
	{regexp.MustCompile(`\b[A-Z2-7]{16}\b`), "DECISION"},
	{regexp.MustCompile(`\.go:\d+`), ".go"},
	{regexp.MustCompile(` +`), " "},
}

func masked(text string) string {
	for _, v := range variable {
		text = v.pattern.ReplaceAllString(text, v.mask)
	}
	return strings.TrimSpace(text) + "\n"
}

// shows reports whether the manual's text stands for what was printed.
// In the manual, "..." on a line of its own stands for any number of lines, and elsewhere for a part of one line.
func shows(manual, printed string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(masked(manual)) {
		if line == "...\n" {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*"))
		}
	}
	return regexp.MustCompile("^" + pattern.String() + "$").MatchString(masked(printed))
}

func TestOnlyVariablePartsMayDiffer(t *testing.T) {
	const printed = "KEY   AGE\nBK-1  1m5s\n1 letter since 2026-05-01T10:00:00Z.\n"
	for manual, want := range map[string]bool{
		"KEY  AGE\nBK-1  3s\n1 letter since 2027-01-31T03:00:00Z.": true,
		"...\n1 letter ...":     true,
		"...\n2 letters ...":    false,
		"KEY AGE\nBK-2 3s\n...": false,
		"KEY AGE\nBK-1 3s":      false,
		"":                      false,
	} {
		if got := shows(manual, printed); got != want {
			t.Errorf("%q shows it: got %t, want %t", manual, got, want)
		}
	}
}
