package main

import (
	"slices"
	"strings"
	"testing"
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
		"empty cells":      "BK-1;;\r\né 2;;\r\n;;\r\n",
		"one column":       "Key\nBK-1\né 2\n",
		"a table":          "letter,key,error\na,BK-1,\"no, \"\"none\"\"\nat all\"\n\nb,é 2,\nc,BK-1,\n,,\n",
		"semicolons":       "\uFEFFletter;key;error\r\na;BK-1;no, none\r\nb;é 2;\r\n",
		"copied cells":     "key\tnote\nBK-1\tdone\né 2\t\n",
		"joined":           "\uFEFFBK-1\r\n\uFEFFé 2\r\nBK-1\r\n",
	} {
		if keys, err := parseKeys(strings.NewReader(text)); err != nil || !slices.Equal(keys, want) {
			t.Errorf("%s: got %q and %v", name, keys, err)
		}
	}
	for text, says := range map[string]string{
		"BK-1\n\xe9 2\n":                       "line 2 is not UTF-8",
		"B\x00K\x00-\x001\x00":                 "line 1 is not UTF-8",
		"note,key\nyes, done,BK-1\n":           "line 2: wrong number of fields",
		strings.Repeat("x", maxKeyFileBytes+1): "limit of 64 MiB",
	} {
		if _, err := parseKeys(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.20q: got %v, want %s", text, err, says)
		}
	}
}

func TestAKeyThatLooksLikeAFormulaSurvivesCSV(t *testing.T) {
	want := []string{"+4930123", "=1", "'quoted"}
	keys, err := parseKeys(strings.NewReader("key\n" + strings.Join(each(want, csvField), "\n")))
	if err != nil || !slices.Equal(keys, want) {
		t.Errorf("got %q and %v, want %q", keys, err, want)
	}
}
