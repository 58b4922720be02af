package main

import (
	"runtime/debug"
	"testing"
)

func TestAPlainBuildHasAVersion(t *testing.T) {
	for stamp, want := range map[string]string{
		"v1.2.0":                             "1.2.0",
		"v0.0.0-20270131060000-0123456789ab": "0.0.0-20270131060000-0123456789ab",
		"(devel)":                            "0.0.0-dev",
		"":                                   "0.0.0-dev",
	} {
		if got := moduleVersion(&debug.BuildInfo{Main: debug.Module{Version: stamp}}); got != want {
			t.Errorf("the stamp %q gives %q, want %q", stamp, got, want)
		}
	}
}
