package config_test

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"dlqwatch/internal/config"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
)

var update = flag.Bool("update", false, "rewrite the remarks in testdata")

// remarkMark starts, in a fixture, each remark that its line must get.
const remarkMark = "  #! "

func TestErrors(t *testing.T) {
	testFixtures(t, "bad", func(t *testing.T, _ *config.Config, err error) []decode.Remark {
		invalid, ok := errors.AsType[decode.InvalidError](err)
		if !ok {
			t.Fatalf("got %v, want a list of mistakes", err)
		}
		return invalid
	})
}

func TestWarnings(t *testing.T) {
	testFixtures(t, "warned", func(t *testing.T, loaded *config.Config, err error) []decode.Remark {
		servers.Check(t, err)
		return loaded.Warnings
	})
}

func testFixtures(t *testing.T, folder string, remarksOf func(*testing.T, *config.Config, error) []decode.Remark) {
	path := workplace(t)
	for _, fixture := range glob(t, filepath.Join("testdata", folder, "*.yml")) {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			want := strings.Split(string(readFile(t, fixture)), "\n")
			lines := make([]string, len(want))
			for i, line := range want {
				lines[i], _, _ = strings.Cut(line, remarkMark)
			}
			loaded, err := config.Parse(path, []byte(strings.Join(lines, "\n")), sources.Kinds())
			for _, remark := range remarksOf(t, loaded, err) {
				text := strings.ReplaceAll(strings.TrimPrefix(remark.Path+": "+remark.Message, ": "), filepath.Dir(path), "DIR")
				if strings.Contains(text, password) || remark.Line == 0 {
					t.Fatalf("this remark holds a secret, or lacks its line: %s", remark)
				}
				lines[remark.Line-1] += remarkMark + text
			}
			if *update {
				writeFile(t, fixture, strings.Join(lines, "\n"))
				return
			}
			equal(t, "the remarks", lines, want)
		})
	}
}

func TestErrorsPrintOneALine(t *testing.T) {
	_, err := config.Parse("a.yml", []byte("sources: {main: {kafka: {brokers: a}}}\nname: \"a\\nb\\e[2J\"\nfamilies: {b: {sla: 4}}\n"), sources.Kinds())
	equal(t, "the error", fmt.Sprint(err),
		"a.yml: line 2: name: \"a b [2J\" is not a valid name: use up to 64 letters, digits, `_`, `.` and `-`\n"+
			"a.yml: line 3: families.b.sla: \"4\" is not a duration: write whole numbers with units, such as 90s, 1h30m or 30d")
}

func TestFilesThatHoldNoConfiguration(t *testing.T) {
	path := workplace(t)
	_, err := config.Load(path, sources.Kinds())
	equal(t, "no file", fmt.Sprint(err), "there is no configuration at "+path+": name yours with --config.file, or write one with `dlqwatch discover`")
	if _, err := config.Load(filepath.Dir(path), sources.Kinds()); err == nil || !strings.HasSuffix(err.Error(), "is a directory") {
		t.Errorf("a folder: got %v", err)
	}
	for text, want := range map[string]string{
		"":                      "the file is empty: it needs `sources`, and `adopt` or `families`, which `dlqwatch discover` can write",
		"---\n# name: prod\n":   "the file is empty: it needs `sources`, and `adopt` or `families`, which `dlqwatch discover` can write",
		"name: \xe9quipe\n":     "save the file as UTF-8",
		"\x7fELF\x02\x01\x00":   "save the file as plain UTF-8 text",
		"- sources\n- families": "keys are wanted here, not a list: remove the dashes or brackets, and write `name: ...`, with a space after the colon",
	} {
		if _, err := config.Parse(path, []byte(text), sources.Kinds()); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q: got %v, want it to end in %s", text, err, want)
		}
	}
}

func TestCheckSyntaxNeedsNoSecrets(t *testing.T) {
	path := filepath.Join(t.TempDir(), "dlqwatch.yml")
	text := strings.ReplaceAll(string(readFile(t, "testdata/files/whole.yml")), "ORDERS_DSN", "UNSET")
	writeFile(t, path, text)
	_, err := config.CheckSyntax(path, sources.Kinds())
	servers.Check(t, err)

	writeFile(t, path, text+"colour: blue\n")
	if _, err := config.CheckSyntax(path, sources.Kinds()); err == nil || !strings.Contains(err.Error(), "unknown key `colour`") {
		t.Errorf("got %v, want the unknown key", err)
	}
}
