package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits of the file itself. They are fixed, since the file cannot be asked for them.
const (
	maxFileBytes = 2 << 20
	maxDepth     = 32
	maxKeys      = 2000 // of one map, and so also families, sources and rules
	maxValues    = 300_000
	maxTextBytes = 16 << 20
)

// parse returns the file's tree, or nil after an error that leaves nothing to check.
func (d *decoder) parse(data []byte) *node {
	if marks := bytes.Count(data, []byte(",")) + bytes.Count(data, []byte("\n")); marks > maxValues {
		d.failf(&node{}, "the file has more than %d lines and commas: split it between several processes", maxValues)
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
			d.failf(&node{}, "the file is empty: it needs `sources` and `families`, which `dlqwatch discover` can write")
			return nil
		case errors.Is(err, io.EOF):
			return d.tree(root)
		case err != nil:
			d.syntaxError(err, data)
			return nil
		case document.Content[0].ShortTag() == "!!null":
		case root != nil:
			d.failf(&node{line: document.Line}, "a second YAML document starts here: remove the `---`, and join the two")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

func (d *decoder) tree(from *yaml.Node) *node {
	root := &node{line: from.Line}
	if d.build(root, from, 0); d.exhausted {
		return nil
	}
	d.values, d.textBytes = 0, 0
	return root
}

// spend counts one value against the limits, and reports whether to go on.
func (d *decoder) spend(n *node, textBytes int) bool {
	d.values++
	d.textBytes += textBytes
	if d.values > maxValues || d.textBytes > maxTextBytes {
		d.giveUp(n, fmt.Sprintf("with its aliases, variables and `defaults` written out, the file is past the limit of %d values or %d MiB: repeat less",
			maxValues, maxTextBytes>>20))
	}
	return !d.exhausted && !d.errors.full()
}

func (d *decoder) giveUp(n *node, why string) {
	d.failf(&node{line: n.line}, "%s", why)
	d.exhausted = true
}

func (d *decoder) build(n *node, from *yaml.Node, depth int) {
	if depth > maxDepth {
		d.giveUp(n, fmt.Sprintf("the file is nested more than %d deep: look for an unclosed bracket, or an alias inside its own anchor", maxDepth))
	}
	if !d.spend(n, len(n.key)+len(from.Value)) {
		return
	}
	if from.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(from.Tag, "!!") {
		d.failf(n, "YAML reads a value that starts with `!` as a tag: put the value in quotes")
		return
	}
	if from.Style == 0 && (strings.HasPrefix(from.Value, "“") || strings.HasPrefix(from.Value, "‘")) {
		d.failf(n, "YAML takes curly quotes for a part of the value: type straight ones")
		return
	}
	n.flow = from.Style&yaml.FlowStyle != 0
	switch from.Kind {
	case yaml.AliasNode:
		d.build(n, from.Alias, depth)
	case yaml.MappingNode:
		n.kind = mapNode
		d.addEntries(n, from, map[string]*yaml.Node{}, depth)
	case yaml.SequenceNode:
		n.kind = listNode
		for i, item := range from.Content {
			child := &node{parent: n, index: i, line: item.Line, column: item.Column}
			n.children = append(n.children, child)
			if d.build(child, item, depth+1); d.exhausted {
				return
			}
		}
	case yaml.ScalarNode, yaml.DocumentNode:
		if from.ShortTag() != "!!null" {
			n.kind, n.text = scalarNode, from.Value
		} else if from.Value != "" {
			n.kind = nullNode
		}
	}
}

// addEntries adds the keys of a map that are not taken yet, and then those of the maps that it merges.
func (d *decoder) addEntries(n *node, from *yaml.Node, taken map[string]*yaml.Node, depth int) {
	var merged []*yaml.Node
	own := map[string]int{}
	for i := 0; i < len(from.Content) && d.spend(n, 0); i += 2 {
		key, value := from.Content[i], from.Content[i+1]
		child := &node{parent: n, key: key.Value, line: key.Line, column: key.Column}
		switch first, repeated := own[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.failf(child.here(), "a key must be a plain name: if this is a template such as {{ x }}, render it first")
			n.faulty = true
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case repeated:
			d.failf(child.here(), "%s is already given on line %d: join the two, or remove one", showKey(key.Value), first)
		case len(taken) >= maxKeys:
			d.giveUp(child, fmt.Sprintf("this map has more than %d keys: split it between several files and processes", maxKeys))
		case taken[key.Value] == nil:
			own[key.Value], taken[key.Value] = key.Line, value
			n.children = append(n.children, child)
			d.build(child, value, depth+1)
		}
	}
	for _, other := range merged {
		d.merge(n, other, taken, depth+1)
	}
}

func (d *decoder) merge(n *node, from *yaml.Node, taken map[string]*yaml.Node, depth int) {
	switch {
	case depth > maxDepth:
		d.build(n, from, depth)
	case !d.spend(n, 0):
	case from.Kind == yaml.AliasNode:
		d.merge(n, from.Alias, taken, depth)
	case from.Kind == yaml.MappingNode:
		d.addEntries(n, from, taken, depth)
	case from.Kind == yaml.SequenceNode:
		for _, item := range from.Content {
			d.merge(n, item, taken, depth+1)
		}
	default:
		d.failf(&node{parent: n, key: "<<", line: from.Line}, "`<<` merges maps: give it an alias of one, such as `<<: *common`")
	}
}
