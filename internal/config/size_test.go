package config_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dlqwatch/internal/config"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/norace"
	"dlqwatch/internal/testing/servers"
)

// numbered repeats a format n times, with the turn and the one before it as its arguments.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i+1, i)
	}
	return text.String()
}

func families(n int) string {
	return threeSources + "families:\n" + numbered(n, "  f%[1]d: {receiver: oncall, dlqs: [{source: main, topic: t%[1]d}]}\n")
}

// patterns gives each of many families a pattern of its own with one ending.
func patterns(ending string) string {
	return threeSources + "families:\n" + numbered(400, "  f%[1]d: {dlqs: [{source: main, topic_pattern: '^%[1]d-"+ending+"'}]}\n")
}

const pastMemory = "the file's patterns and schemas would take more than 128 MiB"

const pastValues = "the file is past the limit of 300000 values or 16 MiB: repeat less"

var oversized = map[string]struct{ text, want string }{
	"bytes":           {"name: " + strings.Repeat("a", 2<<20), "is larger than the limit of 2 MiB"},
	"values":          {"x-a: [" + strings.Repeat("1,", 400_000) + "]", "the file has more than 300000 lines and commas: split it between several processes"},
	"families":        {families(20_000), "this map has more than 2000 keys: split it between several files and processes"},
	"depth":           {"name: " + strings.Repeat("[", 40) + strings.Repeat("]", 40), "the file is nested more than 32 deep"},
	"open brackets":   {"name: " + strings.Repeat("[", 1<<20), "the file is nested too deep"},
	"aliases":         {"x-0: &a0 [x]\n" + numbered(25, "x-%[1]d: &a%[1]d [*a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d]\n"), pastValues},
	"merges":          {"x-0: &a0 {}\n" + numbered(15, "x-%[1]d: &a%[1]d {<<: [*a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d]}\n"), pastValues},
	"aliases of text": {"x-a: &a " + strings.Repeat("a", 1<<20) + "\nx-b: [" + strings.Repeat("*a,", 1000) + "]", pastValues},
	"defaults":        {families(1000) + "defaults:\n  streams:\n" + numbered(1000, "    - {source: main, topic: s%[1]d}\n"), pastValues},
	"mistakes":        {threeSources + "families:\n  a:\n    dlqs:\n" + numbered(20_000, "      - {sorce: s%[1]d}\n"), "stopped after 500: mend these and check again"},
	"long repeats":    {patterns(strings.Repeat("a{1000}", 500)), pastMemory},
	"large classes":   {patterns(`\pL{900}$`), pastMemory},
	"joined patterns": {threeSources + "x-a: &a " + strings.Repeat("a{1000}", 50) + "\nfamilies:\n" +
		numbered(400, "  f%[1]d: {streams: [{source: main, topic: t, exclude_consumers: [*a, c%[1]d]}]}\n"), pastMemory},
	"page_letters": {families(1) + "limits: {page_letters: 501}", "limits.page_letters: a page has no room for so many letters: write 500 or less"},
	"label_bytes":  {families(1) + "limits: {label_bytes: 65536}", "write 65535 or less"},
	"pattern":      {threeSources + "families: {a: {dlqs: {source: main, topic_pattern: " + strings.Repeat("a", 5000) + "}}}", "the pattern is longer than 4096 bytes"},
}

func TestOversizedFilesAreRefused(t *testing.T) {
	norace.Defer(t)
	path := workplace(t)
	for name, c := range oversized {
		t.Run(name, func(t *testing.T) {
			writeFile(t, path, c.text)
			if _, err := config.Load(path, sources.Kinds()); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %.500v, want %s", err, c.want)
			}
		})
	}
}

func TestALargeEstateLoads(t *testing.T) {
	norace.Defer(t)
	equal(t, "DLQs", len(load(t, families(2000)).Plans()[0].DLQs), 2000)
}

func TestALargeEstateOfPatternsLoads(t *testing.T) {
	norace.Defer(t)
	text := threeSources + "limits: {page_letters: 500}\nfamilies:\n" + numbered(2000,
		"  f%[1]d: {dlqs: [{source: main, topic_pattern: '^team-%[1]d\\.[a-z0-9-]{1,64}[.-](?i)(dlt|dlq)$', reason: {from: 'header:error', pattern: 'code %[1]d (\\w+)'}}]}\n")
	equal(t, "DLQs", len(load(t, text).Plans()[0].DLQs), 2000)
}

func TestAnOverlapIsFoundInALargeEstateOrTheSearchSaysThatItStopped(t *testing.T) {
	norace.Defer(t)
	const last = "  zz: {dlqs: [{source: main, topic_pattern: '(?i)^TEAM-7[.]', closed_by: hand}]}\n"
	for pattern, want := range map[string]string{
		`^team-%[1]d\.[a-z]+[.-](?i)dlt$`: "families.zz.dlqs[0]: this claims the same letters as an entry of `f7`",
		`^(a%[1]d|b%[1]d)$`:               "have not been checked for claiming the same letters as others",
	} {
		text := threeSources + "defaults: {receiver: oncall}\nfamilies:\n" + numbered(700, "  f%[1]d: {dlqs: [{source: main, topic_pattern: '"+pattern+"', closed_by: hand}]}\n")
		if warnings := load(t, text+last).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].String(), want) {
			t.Errorf("%s: got %.500v, want %s", pattern, warnings, want)
		}
	}
}

func BenchmarkRefusal(b *testing.B) {
	path := workplace(b)
	for name, c := range oversized {
		b.Run(name, func(b *testing.B) {
			writeFile(b, path, c.text)
			for b.Loop() {
				if _, err := config.Load(path, sources.Kinds()); err == nil {
					b.Fatal("it loaded")
				}
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	path := workplace(f)
	fixtures, err := fs.Glob(os.DirFS("testdata"), "*/*.yml")
	servers.Check(f, err)
	for _, fixture := range fixtures {
		f.Add(readFile(f, filepath.Join("testdata", fixture)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		loaded, err := config.Parse(path, data, sources.Kinds())
		if err == nil {
			loaded.Plans()
			return
		}
		invalid, _ := errors.AsType[decode.InvalidError](err)
		if len(invalid) == 0 || strings.Count(err.Error(), "\n") != len(invalid)-1 || strings.Contains(err.Error(), routingKey) {
			t.Errorf("want a line for each mistake, and no secret: %v", err)
		}
	})
}
