package decode

import (
	"slices"
	"strconv"
	"strings"

	"dlqwatch/internal/message"
)

// NodeKind is the shape of a value.
type NodeKind uint8

// The kinds of node.
const (
	Blank NodeKind = iota // a key with nothing after it
	Null                  // an explicit null, which removes a value
	Scalar
	List
	Map
)

// Node is one value of the file, with aliases and merge keys already followed.
type Node struct {
	Kind     NodeKind
	Text     string  // of a scalar, as written
	expanded *string // of a scalar, with its variables, once that is known
	Children []*Node // of a list or a map
	flow     bool    // written in brackets or braces

	file *file // nil for a node that stands for no value, and for one that has it from its parent

	Parent       *Node
	Key          string // in a map
	index        int    // in a list
	Line, column int    // of its key, where it has one

	// Faulty is set once an error names the node, so that no second one follows from the first.
	Faulty bool
}

// Child returns the value of a key, or nil. A null counts as absent.
func (n *Node) Child(key string) *Node {
	if child := n.Entry(key); child != nil && child.Kind != Null {
		return child
	}
	return nil
}

// Entry is Child, but also returns a null.
func (n *Node) Entry(key string) *Node {
	if i := slices.IndexFunc(n.Children, func(c *Node) bool { return c.Key == key }); i >= 0 {
		return n.Children[i]
	}
	return nil
}

// Has reports whether a key is given, and not null.
func (n *Node) Has(key string) bool { return n.Child(key) != nil }

// HasSecret reports whether a secret or its twin is given.
func (n *Node) HasSecret(key string) bool { return n.Has(key) || n.Has(key+FileSuffix) }

// At is where to report on a key: its line, or that of the map that lacks it.
func (n *Node) At(key string) *Node {
	if child := n.Entry(key); child != nil {
		return child
	}
	return n
}

// Given returns those of the keys that are present.
func (n *Node) Given(keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !n.Has(key) })
}

// Items returns the members of a list. A lone value stands for a list of one.
func (n *Node) Items() []*Node {
	if n.Kind == Scalar || n.Kind == Map {
		return []*Node{n}
	}
	return n.Children
}

// Sound reports whether nothing in the node has been reported.
func (n *Node) Sound() bool {
	return !n.Faulty && !slices.ContainsFunc(n.Children, func(c *Node) bool { return !c.Sound() })
}

// Shown is a scalar as a message may quote it: as written, so never with a variable's value.
func (n *Node) Shown() string {
	if variable.FindString(n.Text) == n.Text {
		return `"` + message.Clean(n.Text, maxShownBytes) + `"`
	}
	return Quote(n.Text)
}

// Path is the way to the node from the top of the file, such as a.b[0].c.
func (n *Node) Path() string {
	switch {
	case n.Parent == nil:
		return ""
	case n.Parent.Kind == List:
		return n.Parent.Path() + "[" + strconv.Itoa(n.index) + "]"
	default:
		return strings.TrimPrefix(n.Parent.Path()+"."+message.Clean(n.Key, maxShownBytes), ".")
	}
}

// here is the node's place, reported under its parent's path: its own key is not fit to be shown.
func (n *Node) here() *Node {
	return &Node{file: n.Parent.file, Parent: n.Parent.Parent, Key: n.Parent.Key, index: n.Parent.index, Line: n.Line, column: n.column}
}
