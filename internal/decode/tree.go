package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits of the file itself, with those that it includes. They are fixed, since the file cannot be asked for them.
const (
	MaxFileBytes = 2 << 20
	maxDepth     = 32
	MaxKeys      = 2000 // of one map
	maxValues    = 300_000
	maxTextBytes = 16 << 20
)

// size is what counts against maxValues and maxTextBytes.
type size struct{ values, textBytes int }

// Parse returns the file's tree, or nil after an error that leaves nothing to check.
func (d *Decoder) Parse(data []byte) *Node {
	root := d.parse(data)
	if root != nil && root.Kind == Blank {
		d.Failf(root, "the file is empty: %s", d.grammar.IfEmpty)
		return nil
	}
	return root
}

// parse reads the file that was added last. The tree of one without a value is a blank.
func (d *Decoder) parse(data []byte) *Node {
	whole := &Node{file: d.lastFile()}
	d.fileBytes += len(data)
	d.marks += bytes.Count(data, []byte(",")) + bytes.Count(data, []byte("\n"))
	switch {
	case d.fileBytes > MaxFileBytes:
		d.giveUp(whole, fmt.Sprintf("%s is larger than the limit of %d MiB: split it between several processes", d.subject(), MaxFileBytes>>20))
		return nil
	case d.marks > maxValues:
		d.giveUp(whole, fmt.Sprintf("%s has more than %d lines and commas: split it between several processes", d.subject(), maxValues))
		return nil
	}
	if d.refusePasted(data) {
		return nil
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return whole
		case errors.Is(err, io.EOF):
			return d.tree(root)
		case err != nil:
			d.syntaxError(err, data)
			return nil
		case document.Content[0].ShortTag() == "!!null":
		case root != nil:
			d.Failf(d.onLine(document.Line), "a second YAML document starts here: remove the `---`, and join the two")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

func (d *Decoder) tree(from *yaml.Node) *Node {
	root, decoded := d.onLine(from.Line), d.spent
	d.spent = d.parsed
	d.build(root, from, 0)
	d.parsed, d.spent = d.spent, decoded
	if d.exhausted {
		return nil
	}
	return root
}

// Spend counts one value against the limits, and reports whether to go on.
func (d *Decoder) Spend(n *Node, textBytes int) bool {
	d.spent.values++
	d.spent.textBytes += textBytes
	if d.spent.values > maxValues || d.spent.textBytes > maxTextBytes {
		d.giveUp(n, fmt.Sprintf("with its aliases, variables and `defaults` written out, %s is past the limit of %d values or %d MiB: repeat less",
			d.subject(), maxValues, maxTextBytes>>20))
	}
	return !d.exhausted && !d.errors.full()
}

func (d *Decoder) giveUp(n *Node, why string) {
	d.Failf(&Node{file: d.fileOf(n), Line: n.Line}, "%s", why)
	d.exhausted = true
}

func (d *Decoder) build(n *Node, from *yaml.Node, depth int) {
	if depth > maxDepth {
		d.giveUp(n, fmt.Sprintf("the file is nested more than %d deep: look for an unclosed bracket, or an alias inside its own anchor", maxDepth))
	}
	if !d.Spend(n, len(n.Key)+len(from.Value)) {
		return
	}
	if from.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(from.Tag, "!!") {
		d.Failf(n, "YAML reads a value that starts with `!` as a tag: put the value in quotes")
		return
	}
	if from.Style == 0 && (strings.HasPrefix(from.Value, "“") || strings.HasPrefix(from.Value, "‘")) {
		d.Failf(n, "YAML takes curly quotes for a part of the value: type straight ones")
		return
	}
	n.flow = from.Style&yaml.FlowStyle != 0
	switch from.Kind {
	case yaml.AliasNode:
		d.build(n, from.Alias, depth)
	case yaml.MappingNode:
		n.Kind = Map
		d.addEntries(n, from, map[string]*yaml.Node{}, depth)
	case yaml.SequenceNode:
		n.Kind = List
		for i, item := range from.Content {
			child := &Node{Parent: n, index: i, Line: item.Line, column: item.Column}
			n.Children = append(n.Children, child)
			if d.build(child, item, depth+1); d.exhausted {
				return
			}
		}
	case yaml.ScalarNode, yaml.DocumentNode:
		if from.ShortTag() != "!!null" {
			n.Kind, n.Text = Scalar, from.Value
		} else if from.Value != "" {
			n.Kind = Null
		}
	}
}

// addEntries adds the keys of a map that are not taken yet, and then those of the maps that it merges.
func (d *Decoder) addEntries(n *Node, from *yaml.Node, taken map[string]*yaml.Node, depth int) {
	var merged []*yaml.Node
	own := map[string]int{}
	for i := 0; i < len(from.Content) && d.Spend(n, 0); i += 2 {
		key, value := from.Content[i], from.Content[i+1]
		child := &Node{Parent: n, Key: key.Value, Line: key.Line, column: key.Column}
		switch first, repeated := own[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.Failf(child.here(), "a key must be a plain name: if this is a template such as {{ x }}, render it first")
			n.Faulty = true
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case repeated:
			d.Failf(child.here(), "%s is already given on line %d: join the two, or remove one", showKey(key.Value), first)
		case len(taken) >= MaxKeys:
			d.giveUp(child, fmt.Sprintf("this map has more than %d keys: split it between several files and processes", MaxKeys))
		case taken[key.Value] == nil:
			own[key.Value], taken[key.Value] = key.Line, value
			n.Children = append(n.Children, child)
			d.build(child, value, depth+1)
		}
	}
	for _, other := range merged {
		d.merge(n, other, taken, depth+1)
	}
}

func (d *Decoder) merge(n *Node, from *yaml.Node, taken map[string]*yaml.Node, depth int) {
	switch {
	case depth > maxDepth:
		d.build(n, from, depth)
	case !d.Spend(n, 0):
	case from.Kind == yaml.AliasNode:
		d.merge(n, from.Alias, taken, depth)
	case from.Kind == yaml.MappingNode:
		d.addEntries(n, from, taken, depth)
	case from.Kind == yaml.SequenceNode:
		for _, item := range from.Content {
			d.merge(n, item, taken, depth+1)
		}
	default:
		d.Failf(&Node{Parent: n, Key: "<<", Line: from.Line}, "`<<` merges maps: give it an alias of one, such as `<<: *common`")
	}
}
