// Command runtests is `go test` for `make test`. With the race detector it makes a second pass without, for the tests
// that call norace.Defer. It ends by naming the programs for want of which tests were skipped. It reads both from
// the tests' output, which Go replays for cached results too.
//
//	runtests [-race 'FLAGS OF THE RACE PASS'] -packages 'PATTERNS' -- [FLAGS OF GO TEST]
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dlqwatch/internal/testing/servers"
)

func main() {
	race := flag.String("race", "", "the build flags that turn the race detector on, or none")
	packages := flag.String("packages", "./...", "the packages to test")
	flag.Parse()
	report := newReporter(os.Stdout)
	err := runner{flags: flag.Args(), report: report}.run(strings.Fields(*race), strings.Fields(*packages))
	report.summarize()
	if err != nil {
		fmt.Fprintln(os.Stderr, "go test:", err)
		os.Exit(1)
	}
}

// installed returns a value that changes when anything is added to a folder that
// holds programs or jars.
func installed() string {
	hash := sha256.New()
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")),
		"/usr/sbin", "/usr/lib/postgresql", servers.SystemCacheDir,
		servers.CacheDir(), servers.CacheDir("bin"), servers.CacheDir("jars"),
	) {
		if info, err := os.Stat(dir); err == nil {
			fmt.Fprintln(hash, dir, info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
