package decode

import (
	"fmt"
	"path/filepath"
)

// file is one of the files that a decoder reads.
type file struct {
	path string // as messages show it
	dir  string // absolute; the paths that are written in the file are relative to it
}

func (d *Decoder) addFile(path string) error {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("find the configuration's folder: %w", err)
	}
	d.files = append(d.files, &file{path: path, dir: dir})
	return nil
}

// Fork returns a decoder for reading the same trees again later, with limits and remarks of its own.
// What it parses counts as a part of the first file. It must not be used at the same time as d or another fork.
func (d *Decoder) Fork() *Decoder {
	return &Decoder{SyntaxOnly: d.SyntaxOnly, grammar: d.grammar, files: d.files[:1:1], shared: d.shared}
}

func (d *Decoder) lastFile() *file { return d.files[len(d.files)-1] }

// onLine stands for a line of the file that is being parsed.
func (d *Decoder) onLine(line int) *Node { return &Node{file: d.lastFile(), Line: line} }

// Include returns the tree of one more file, which shares the limits of those before it. The tree is a blank if the file
// holds no value. It is nil after an error, which is reported at n if it is not about a place in the file.
func (d *Decoder) Include(n *Node, path string) *Node {
	if !d.Spend(n, 0) {
		return nil
	}
	data, err := ReadAtMost(path, MaxFileBytes)
	if err == nil {
		err = d.addFile(path)
	}
	if err != nil {
		d.Report(n, "cannot include a file: "+err.Error())
		return nil
	}
	return d.parse(data)
}

// fileOf takes a node that is in no tree for a part of the first file.
func (d *Decoder) fileOf(n *Node) *file {
	for ; n != nil; n = n.Parent {
		if n.file != nil {
			return n.file
		}
	}
	return d.files[0]
}

// PathOf returns the path of the file that a node is in.
func (d *Decoder) PathOf(n *Node) string { return d.fileOf(n).path }

// Where words the place of a node for a message about another one.
func (d *Decoder) Where(n *Node) string { return fmt.Sprintf("%s, line %d", d.PathOf(n), n.Line) }

// subject names what is past a limit.
func (d *Decoder) subject() string {
	if len(d.files) > 1 {
		return "the configuration, in all its files together,"
	}
	return "the file"
}
