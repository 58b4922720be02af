package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dlqwatch/internal/access"
)

// readKeys reads the file of --keys-from. It gives up when ctx ends, since a terminal or a pipe may never close.
func readKeys(ctx context.Context, path string) ([]string, error) {
	type outcome struct {
		keys []string
		err  error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		file := os.Stdin
		if path != "-" {
			file, o.err = os.Open(path)
		}
		if o.err == nil {
			o.keys, o.err = parseKeys(file)
		}
		if file != os.Stdin {
			_ = file.Close() // It was only read.
		}
		done <- o
	}()
	select {
	case o := <-done:
		return o.keys, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// parseKeys takes one key from each line that is not blank, once. A byte order mark says which encoding the text has.
// Space around a key is dropped, and so are the quotes that a spreadsheet or jq puts around it.
func parseKeys(file io.Reader) (keys []string, _ error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), access.MaxBodyBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > access.MaxBodyBytes {
		return nil, fmt.Errorf("the keys are over the limit of %d MiB: split them into several files", access.MaxBodyBytes>>20)
	}
	seen := map[string]bool{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8, with one key on each line", i+1)
		}
		key := strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF")) // Files that were joined have a mark each.
		if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
			key = strings.TrimSpace(strings.ReplaceAll(key[1:len(key)-1], `""`, `"`))
		}
		if key != "" && !seen[key] {
			seen[key], keys = true, append(keys, key)
		}
	}
	return keys, nil
}
