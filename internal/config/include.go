package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
)

const maxIncludedFiles = 2000

// includedSpec is an included file as it is written. Each of its fields is also one of fileSpec.
type includedSpec struct {
	Families  map[collectors.Family]layer[familySpec] `yaml:"families"`
	Receivers map[receiverName]located[receiverSpec]  `yaml:"receivers"`
	Silences  []located[silenceSpec]                  `yaml:"silences"`
}

// includedFile is a file, and the entry of `include` that matched it first.
type includedFile struct {
	path  string
	entry *decode.Node
}

// include adds what the included files define to what the main file does.
func (r *resolver) include() {
	r.roots = []*decode.Node{r.root}
	own := r.grammar.KeysOf(reflect.TypeFor[includedSpec]())
	foreign := slices.DeleteFunc(r.grammar.KeysOf(reflect.TypeFor[fileSpec]()), func(key string) bool { return slices.Contains(own, key) })
	for _, file := range r.findIncluded() {
		root := r.Include(file.entry, file.path)
		if root == nil {
			r.incomplete = true
			continue
		}
		if root.Kind == decode.Blank {
			r.Warnf(root, "the file is empty: give it `families`, or remove it")
		}
		r.Refuse(root, "only the main file takes this key, and an included one has "+decode.Join(own), foreign...)
		var spec includedSpec
		decode.Into(r.Decoder, root, &spec)
		r.incomplete = r.incomplete || root.Faulty
		join(r, root, "families", &r.spec.Families, spec.Families)
		join(r, root, "receivers", &r.spec.Receivers, spec.Receivers)
		r.spec.Silences = append(r.spec.Silences, spec.Silences...)
		r.roots = append(r.roots, root)
	}
}

// join adds the entries that an included file has under a top-level key to those of the files before it.
func join[K ~string, V any](r *resolver, root *decode.Node, section string, all *map[K]V, added map[K]V) {
	if *all == nil {
		*all = map[K]V{}
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		n := root.Child(section).At(string(name))
		if _, taken := (*all)[name]; taken {
			r.Report(n, fmt.Sprintf("this name is already defined in %s: remove one of the two, or rename it", r.Where(r.definition(section, string(name)))))
		} else if len(*all) >= decode.MaxKeys {
			r.Report(root.Child(section), fmt.Sprintf("all files together have more than %d %s: split them between several processes", decode.MaxKeys, section))
			r.incomplete = true
			return
		} else {
			(*all)[name] = added[name]
		}
	}
}

// definition finds the first entry of a name under a top-level key.
func (r *resolver) definition(section, name string) *decode.Node {
	for _, root := range r.roots {
		if entries := root.Child(section); entries != nil && entries.Has(name) {
			return entries.Child(name)
		}
	}
	return r.root
}

// findIncluded returns the files that `include` matches, in the order of its entries and then by name.
// It leaves out the main file, and a file that it has found before under any path.
func (r *resolver) findIncluded() (files []includedFile) {
	var seen []os.FileInfo
	if main, err := os.Stat(r.path); err == nil {
		seen = append(seen, main)
	}
	for _, entry := range r.spec.Include {
		if entry.node == nil || entry.node.Faulty {
			r.incomplete = true
			continue
		}
		matches, err := matchFiles(filepath.Dir(r.path), entry.value)
		if err != nil {
			r.Failf(entry.node, "%v", err)
			r.incomplete = true
		} else if len(matches) == 0 {
			r.Warnf(entry.node, "no file matches: check the path, which is relative to the folder of this file and has `/` between its parts")
		}
		for _, match := range matches {
			if slices.ContainsFunc(seen, func(info os.FileInfo) bool { return os.SameFile(info, match.info) }) {
				continue
			}
			if len(files) == maxIncludedFiles {
				r.Failf(entry.node, "more than %d files are included: narrow the pattern, or split them between several processes", maxIncludedFiles)
				r.incomplete = true
				return nil
			}
			seen, files = append(seen, match.info), append(files, includedFile{match.path, entry.node})
		}
	}
	return files
}

// Contents returns the text of a configuration file, followed by the path and the text of each file that it includes.
// It is for noticing a change, so it checks nothing: loading reports what cannot be read.
func Contents(path string) string {
	var contents strings.Builder
	data, _ := decode.ReadAtMost(path, decode.MaxFileBytes)
	contents.Write(data)
	decoder, err := decode.New(path, grammarOf(nil))
	if err != nil {
		return contents.String()
	}
	r := resolver{Decoder: decoder, path: path}
	if root := r.Parse(data); root != nil && root.Has("include") {
		decode.Into(decoder, root.Child("include"), &r.spec.Include)
	}
	for _, file := range r.findIncluded() {
		if contents.Len() > 2*decode.MaxFileBytes { // far past what can be loaded
			break
		}
		data, _ := decode.ReadAtMost(file.path, decode.MaxFileBytes)
		fmt.Fprintf(&contents, "\x00%s\x00%s", file.path, data)
	}
	return contents.String()
}
