package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestThePolicyPageFollowsThePresets(t *testing.T) {
	data, err := os.ReadFile("../../" + page)
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	if diff := cmp.Diff(text, refresh(text)); diff != "" {
		t.Errorf("%s has drifted: run `make generate`\n%s", page, diff)
	}
	for name, section := range sections {
		if !strings.Contains(text, section()) {
			t.Errorf("%s lacks the section %s", page, name)
		}
	}
}
