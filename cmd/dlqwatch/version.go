package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/prometheus/common/version"
)

// The Makefile links in the version and the commit. A plain `go build` has only what Go stamps.
func init() {
	if version.Version == "" {
		info, _ := debug.ReadBuildInfo()
		version.Version = moduleVersion(info)
	}
}

func moduleVersion(info *debug.BuildInfo) string {
	if info != nil {
		if number, stamped := strings.CutPrefix(info.Main.Version, "v"); stamped {
			return number
		}
	}
	return "0.0.0-dev"
}

func versionLine() string {
	return fmt.Sprintf("dlqwatch, version %s (revision: %s, %s, %s/%s)",
		version.Version, version.GetRevision(), version.GoVersion, version.GoOS, version.GoArch)
}
