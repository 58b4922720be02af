package dlqwatchtest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Build compiles cmd/dlqwatch, with the race detector if this program has it, and returns the binary's path.
var Build = sync.OnceValues(func() (string, error) {
	flags, variant := BuildFlags(), "plain"
	if slices.Contains(flags, "-race=true") {
		variant = "race"
	}
	// Writing a debugger's tables is much of the linker's work, and stack traces do not need them.
	return build(variant, append(flags, "-ldflags=-w")...)
})

// BuildFlags returns the flags with which this program was compiled. A build with them finds the packages in Go's cache.
func BuildFlags() (flags []string) {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if slices.Contains([]string{"-race", "-gcflags", "-trimpath"}, setting.Key) {
				flags = append(flags, setting.Key+"="+setting.Value)
			}
		}
	}
	return flags
}

// Root returns the top folder of the checkout.
func Root() (string, error) {
	out, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
}

// build writes to one place for all packages, so that only the first of them waits for the linker.
func build(variant string, flags ...string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	if err := noteSources(root); err != nil {
		return "", err
	}
	folder := filepath.Join(root, "bin", variant)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(folder)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	binary := filepath.Join(folder, "dlqwatch")
	compile := exec.CommandContext(context.Background(), "go", slices.Concat([]string{"build", "-o", binary}, flags, []string{"./cmd/dlqwatch"})...)
	compile.Dir = root
	if out, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build dlqwatch: %w\n%s", err, out)
	}
	return binary, nil
}

// noteSources lists the product's folders. Go's test cache watches what a test lists, but not what a child process reads.
func noteSources(root string) error {
	for _, folder := range []string{"alerts", "cmd", "collectors", "dashboards", "docs", "internal", "rules"} {
		if err := filepath.WalkDir(filepath.Join(root, folder), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	_, err := os.Stat(filepath.Join(root, "go.mod"))
	return err
}
