// Package servers holds what the real servers beneath it share: finding
// programs, ports, processes, waiting, certificates and a faulty network.
//
// Each server package has a plain Start for the demo, the benchmarks and the
// soak run, a New that lasts for one test, and a Shared that lasts for a
// package's tests. Everything listens on loopback only.
package servers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// A Program is an executable that tests need and that Go does not bring.
type Program struct {
	Name    string   // of the executable
	Dirs    []string // glob patterns of folders to try after PATH
	Install string   // how to get it
}

// Programs that more than one package runs.
var (
	DockerCompose = Program{Name: "docker-compose", Install: ".ci/install docker-compose"}
	GoReleaser    = Program{Name: "goreleaser", Install: ".ci/install goreleaser"}
	Helm          = Program{Name: "helm", Install: ".ci/install helm"}
	Node          = Program{Name: "node", Install: "apt-get install nodejs"}
	Promtool      = Program{Name: "promtool", Install: "apt-get install prometheus"}
)

// Find returns the program's path, or a [*MissingError]. It tries the pinned
// tools in [CacheDir], then PATH, then Dirs, then the system's sbin folders.
func (p Program) Find() (string, error) {
	candidates := []string{CacheDir("bin", p.Name), p.Name}
	for _, dir := range slices.Concat(p.Dirs, []string{"/usr/sbin", "/usr/local/sbin"}) {
		matches, err := filepath.Glob(filepath.Join(dir, p.Name))
		if err != nil {
			return "", fmt.Errorf("look for %s in %s: %w", p.Name, dir, err)
		}
		candidates = append(candidates, matches...)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", &MissingError{What: p.Name, Install: p.Install}
}

// Require returns the program's path, and treats its absence as [Check] does.
func (p Program) Require(tb testing.TB) string {
	tb.Helper()
	path, err := p.Find()
	Check(tb, err)
	return path
}

// MissingError says that something is not installed.
type MissingError struct {
	What    string
	Install string
}

// MissingPrefix starts the text of a [MissingError]. `make test` finds its
// list of skips by it.
const MissingPrefix = "not installed: "

func (e *MissingError) Error() string {
	return fmt.Sprintf("%s%s (to get it: %s)", MissingPrefix, e.What, e.Install)
}

// InstalledEnv names a variable that `make test` changes whenever a program is
// installed. Go's test cache watches the variables that a test reads but no file
// outside the module, so without it a skip would be replayed for ever.
const InstalledEnv = "DLQWATCH_TEST_INSTALLED"

// Check ends the test if err is not nil. A [*MissingError] skips it, unless
// CI=true; anything else fails it.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err == nil {
		return
	}
	if missing, ok := errors.AsType[*MissingError](err); ok && os.Getenv("CI") != "true" {
		_ = os.Getenv(InstalledEnv)
		tb.Skip(missing)
	}
	tb.Fatal(err)
}

// SystemCacheDir takes the place of root's [CacheDir] for a server that runs as
// another user, who cannot enter root's home.
const SystemCacheDir = "/var/cache/dlqwatch"

// CacheDir returns a path in the folder, outside the repository, that keeps
// downloaded servers and tools.
func CacheDir(elem ...string) string {
	root, err := os.UserCacheDir()
	if err != nil {
		root = os.TempDir()
	}
	return filepath.Join(root, "dlqwatch", filepath.Join(elem...))
}
