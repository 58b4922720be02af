package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

type matchedFile struct {
	path string
	info os.FileInfo
}

// matchFiles returns the files that a pattern matches, by name. A relative pattern starts from dir.
//
// It differs from filepath.Glob in two ways. A folder or a link that cannot be followed is an error, because the families
// behind it would otherwise vanish and their incidents resolve. And a wildcard skips hidden names, as it does in a shell.
func matchFiles(dir, pattern string) ([]matchedFile, error) {
	if strings.Contains(pattern, "**") {
		return nil, errors.New("`**` is not supported: write one pattern for each depth, such as teams/*.yml and teams/*/*.yml")
	}
	if filepath.IsAbs(pattern) {
		dir = "/"
	}
	paths := []string{dir}
	for part := range strings.SplitSeq(filepath.Clean(pattern), "/") {
		var next []string
		for _, folder := range paths {
			found, err := matchIn(folder, part)
			if err != nil {
				return nil, err
			}
			next = append(next, found...)
		}
		paths = next
	}
	var files []matchedFile
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot include a file: %w", err)
		case info.Mode().IsRegular():
			files = append(files, matchedFile{path, info})
		case info.IsDir() && !hasWildcard(filepath.Base(pattern)):
			return nil, fmt.Errorf("%s is a folder: add /*.yml to include the files in it", path)
		}
	}
	return files, nil
}

// matchIn returns the paths of those entries of a folder that one part of a pattern matches. A path that is not a folder has none.
func matchIn(folder, part string) (paths []string, _ error) {
	if _, err := filepath.Match(part, ""); err != nil {
		return nil, errors.New("this is not a pattern of files: close each `[` with `]`")
	}
	if !hasWildcard(part) {
		path := filepath.Join(folder, part)
		if _, err := os.Lstat(path); err != nil {
			return nil, unlessAbsent(err)
		}
		return []string{path}, nil
	}
	entries, err := os.ReadDir(folder)
	if errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look for files: %w", err)
	}
	for _, entry := range entries {
		hidden := strings.HasPrefix(entry.Name(), ".") && !strings.HasPrefix(part, ".")
		if matches, _ := filepath.Match(part, entry.Name()); matches && !hidden {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, nil
}

func hasWildcard(part string) bool { return strings.ContainsAny(part, "*?[") }

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return fmt.Errorf("cannot look for files: %w", err)
}
