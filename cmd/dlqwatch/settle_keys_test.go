package main

import (
	"slices"
	"strings"
	"testing"

	"dlqwatch/internal/access"
)

func TestKeysAreReadAsPeopleSaveThem(t *testing.T) {
	want := []string{"BK-1", "é 2"}
	for name, text := range map[string]string{
		"clean":            "BK-1\né 2\n",
		"no last newline":  "BK-1\né 2",
		"Notepad":          "\uFEFFBK-1\r\né 2\r\n",
		"carriage returns": "BK-1\ré 2\r",
		"PowerShell":       "\xff\xfeB\x00K\x00-\x001\x00\r\x00\n\x00\xe9\x00 \x002\x00\r\x00\n\x00",
		"big-endian":       "\xfe\xff\x00B\x00K\x00-\x001\x00\n\x00\xe9\x00 \x002",
		"pasted":           "\n  BK-1\t\n \n\u00a0é 2\u00a0\n\n",
		"quoted":           "\"BK-1\"\n\"\"\n\"é 2\"\n",
		"joined":           "\uFEFFBK-1\r\n\uFEFFé 2\r\nBK-1\r\n",
	} {
		if keys, err := parseKeys(strings.NewReader(text)); err != nil || !slices.Equal(keys, want) {
			t.Errorf("%s: got %q and %v", name, keys, err)
		}
	}
	for text, says := range map[string]string{
		"BK-1\n\xe9 2\n":                           "line 2 is not UTF-8",
		"B\x00K\x00-\x001\x00":                     "line 1 is not UTF-8",
		strings.Repeat("x", access.MaxBodyBytes+1): "limit of 4 MiB",
	} {
		if _, err := parseKeys(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.20q: got %v, want %s", text, err, says)
		}
	}
}
