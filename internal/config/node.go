package config

import (
	"slices"
	"strconv"
	"strings"

	"dlqwatch/internal/message"
)

type nodeKind uint8

const (
	blankNode nodeKind = iota // a key with nothing after it
	nullNode                  // an explicit null, which removes a value
	scalarNode
	listNode
	mapNode
)

// node is one value of the file, with aliases and merge keys already followed.
type node struct {
	kind     nodeKind
	text     string  // of a scalar, as written
	expanded *string // of a scalar, with its variables, once that is known
	children []*node // of a list or a map
	flow     bool    // written in brackets or braces

	parent       *node
	key          string // in a map
	index        int    // in a list
	line, column int    // of its key, where it has one

	// faulty is set once an error names the node, so that no second one follows from the first.
	faulty bool
}

// child returns the value of a key, or nil. A null counts as absent.
func (n *node) child(key string) *node {
	if child := n.entry(key); child != nil && child.kind != nullNode {
		return child
	}
	return nil
}

func (n *node) entry(key string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

func (n *node) has(key string) bool { return n.child(key) != nil }

// hasSecret reports whether a secret or its twin is given.
func (n *node) hasSecret(key string) bool { return n.has(key) || n.has(key+fileSuffix) }

// at is where to report on a key: its line, or that of the map that lacks it.
func (n *node) at(key string) *node {
	if child := n.entry(key); child != nil {
		return child
	}
	return n
}

// given returns those of the keys that are present.
func (n *node) given(keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !n.has(key) })
}

// items returns the members of a list. A lone value stands for a list of one.
func (n *node) items() []*node {
	if n.kind == scalarNode || n.kind == mapNode {
		return []*node{n}
	}
	return n.children
}

// sound reports whether nothing in the node has been reported.
func (n *node) sound() bool {
	return !n.faulty && !slices.ContainsFunc(n.children, func(c *node) bool { return !c.sound() })
}

// shown is a scalar as a message may quote it: as written, so never with a variable's value.
func (n *node) shown() string {
	if variable.FindString(n.text) == n.text {
		return `"` + message.Clean(n.text, maxShownBytes) + `"`
	}
	return quote(n.text)
}

func (n *node) path() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.kind == listNode:
		return n.parent.path() + "[" + strconv.Itoa(n.index) + "]"
	default:
		return strings.TrimPrefix(n.parent.path()+"."+message.Clean(n.key, maxShownBytes), ".")
	}
}

// here is the node's place, reported under its parent's path: its own key is not fit to be shown.
func (n *node) here() *node {
	return &node{parent: n.parent.parent, key: n.parent.key, index: n.parent.index, line: n.line, column: n.column}
}
