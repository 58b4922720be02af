package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxKeyFileBytes allows for the other columns of a table. The keys alone must fit in one request.
const maxKeyFileBytes = 64 << 20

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

// parseKeys takes each key once: from the `key` column if the file is a table with that heading, and else one from each line.
// A byte order mark says which encoding the text has.
func parseKeys(file io.Reader) (keys []string, _ error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxKeyFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxKeyFileBytes {
		return nil, fmt.Errorf("the file is over the limit of %d MiB: split it into several", maxKeyFileBytes>>20)
	}
	// Files that were joined have a byte order mark each.
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "").Replace(string(text)), "\n")
	if i := slices.IndexFunc(lines, func(line string) bool { return !utf8.ValidString(line) || strings.ContainsRune(line, 0) }); i >= 0 {
		return nil, fmt.Errorf("line %d is not UTF-8 text: save the file as text or CSV in UTF-8", i+1)
	}
	values, err := keyValues(lines)
	seen := map[string]bool{}
	for _, value := range values {
		if key := strings.TrimSpace(fromCSVField(value)); key != "" && !seen[key] {
			seen[key], keys = true, append(keys, key)
		}
	}
	return keys, err
}

// separators has those of CSV, of CSV where the comma is the decimal sign, and of cells that were copied.
const separators = ",;\t"

func keyValues(lines []string) ([]string, error) {
	for _, separator := range separators {
		headings, _ := csvReader(lines[:1], separator).Read() // What is not CSV has no headings.
		if column := slices.IndexFunc(headings, func(h string) bool { return strings.EqualFold(strings.TrimSpace(h), "key") }); column >= 0 {
			rows, err := csvReader(lines, separator).ReadAll()
			if err != nil {
				return nil, fmt.Errorf("the file has a `key` column, and is not valid CSV: %w", err)
			}
			return each(rows[1:], func(row []string) string { return row[column] }), nil
		}
	}
	return each(lines, bareValue), nil
}

func csvReader(lines []string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(strings.Join(lines, "\n")))
	reader.Comma = separator
	return reader
}

// bareValue drops what a spreadsheet or jq puts around a value on a line of its own: quotes, and the separators of empty cells.
func bareValue(line string) string {
	value := strings.TrimSpace(strings.TrimRight(strings.TrimSpace(line), separators))
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		return strings.ReplaceAll(value[1:len(value)-1], `""`, `"`)
	}
	return value
}
