package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
)

// decoder reads nodes into Go values, and collects what is wrong instead of stopping at it.
//
// It decodes onto what a value already holds: a struct or a map changes key by key, anything else is
// replaced, and null resets. That is how a family overrides `defaults`, and a rule its preset.
type decoder struct {
	dir string
	// syntaxOnly lets variables be unset and files be absent.
	syntaxOnly bool

	errors   remarks
	warnings remarks
	patterns map[string]*regexp.Regexp

	values, textBytes int
	exhausted         bool
}

// The hooks that a type may have.
type (
	// custom takes more than one shape.
	custom interface {
		decode(d *decoder, n *node)
		schema(s *schemas) *schema
	}
	// defaulted has values to start from.
	defaulted interface{ setDefaults() }
	// checked has rules that span its keys.
	checked interface{ check(d *decoder, n *node) }
	// validated is how Prometheus's types spell that.
	validated interface{ Validate() error }
)

// failf reports an error. A value is blamed once, but a map may lack several things.
func (d *decoder) failf(n *node, format string, args ...any) {
	if n.faulty || d.exhausted {
		return
	}
	n.faulty = n.kind != mapNode
	d.errors.add(n, fmt.Sprintf(format, args...))
}

func (d *decoder) warnf(n *node, format string, args ...any) {
	d.warnings.add(n, fmt.Sprintf(format, args...))
}

// decodeInto is decode for a typed pointer.
func decodeInto[T any](d *decoder, n *node, into *T) {
	d.decode(n, reflect.ValueOf(into).Elem(), key{})
}

func (d *decoder) decode(n *node, v reflect.Value, k key) {
	if !d.spend(n, len(n.text)) || n.faulty {
		return
	}
	if n.kind == nullNode {
		v.SetZero()
		return
	}
	if own, ok := reflect.TypeAssert[custom](v.Addr()); ok {
		own.decode(d, n)
		return
	}
	switch t := v.Type(); {
	case t == secretType:
		v.Set(reflect.ValueOf(d.secret(n, k)))
	case t == reflect.TypeFor[*TLS]() && n.kind == scalarNode:
		d.switchTLS(n, v)
	case t == reflect.TypeFor[promconfig.Headers]():
		d.decode(n, v.Field(0), key{})
		d.finish(n, v)
	case isScalar(t):
		d.decodeScalar(n, v, k)
	case t.Kind() == reflect.Pointer:
		d.decodePointer(n, v, k)
	case t.Kind() == reflect.Slice:
		d.decodeList(n, v, k)
	case t.Kind() == reflect.Map:
		d.decodeMap(n, v)
	default:
		d.decodeStruct(n, v)
	}
}

func (d *decoder) switchTLS(n *node, v reflect.Value) {
	var on bool
	decodeInto(d, n, &on)
	if v.SetZero(); on {
		v.Set(reflect.ValueOf(&TLS{}))
	}
}

func (d *decoder) decodePointer(n *node, v reflect.Value, k key) {
	if v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
		if fresh, ok := reflect.TypeAssert[defaulted](v); ok {
			fresh.setDefaults()
		}
	}
	// A pointer tells 0 from absent, so 0 means something.
	d.decode(n, v.Elem(), key{name: k.name, options: []string{"zero"}})
}

func (d *decoder) decodeList(n *node, v reflect.Value, k key) {
	items := n.items()
	if k.is("commas") {
		items = d.splitAtCommas(items)
	}
	if len(items) == 0 && k.is("required") && n.sound() {
		d.failf(n, "the list is empty: add at least one entry")
	}
	list := reflect.MakeSlice(v.Type(), len(items), len(items))
	for i, item := range items {
		if item.kind == blankNode || item.kind == nullNode {
			d.failf(item, "this entry is empty: fill it in, or remove it")
		}
		d.decode(item, list.Index(i), k)
	}
	v.Set(list)
}

func (d *decoder) splitAtCommas(items []*node) []*node {
	var split []*node
	for _, item := range items {
		text, ok := d.text(item)
		if !ok {
			continue
		}
		for part := range strings.SplitSeq(text, ",") {
			if part = strings.TrimSpace(part); part != "" && d.spend(item, 0) {
				piece := *item
				piece.expanded = &part
				split = append(split, &piece)
			}
		}
	}
	return split
}

// isMap reports whether n holds keys, or nothing, and says what to write if not.
func (d *decoder) isMap(n *node, example string) bool {
	if n.kind == listNode || n.kind == scalarNode {
		found := map[nodeKind]string{listNode: "a list: remove the dashes or brackets, and", scalarNode: "a single value:"}[n.kind]
		d.failf(n, "keys are wanted here, not %s write `%s: ...`, with a space after the colon", found, example)
	}
	return !n.faulty
}

func (d *decoder) decodeMap(n *node, v reflect.Value) {
	if !d.isMap(n, "NAME") {
		return
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for _, child := range n.children {
		name := reflect.New(v.Type().Key()).Elem()
		name.SetString(child.key)
		if !d.validMapKey(child, name) {
			continue
		}
		value := reflect.Value{}
		if child.kind != nullNode {
			value = reflect.New(v.Type().Elem()).Elem()
			d.decode(child, value, key{})
		}
		v.SetMapIndex(name, value)
	}
}

func (d *decoder) decodeStruct(n *node, v reflect.Value) {
	keys := keysOf(v.Type())
	if !d.isMap(n, keys[0].name) {
		return
	}
	var previous *node
	for _, child := range n.children {
		if i := slices.IndexFunc(keys, func(k key) bool { return k.name == child.key }); i >= 0 {
			d.decode(child, v.FieldByIndex(keys[i].index), keys[i])
		} else if !child.faulty && !child.holdsAnchors() && d.spend(child, 0) {
			d.rejectKey(child, previous, keys)
		}
		previous = child
	}
	d.checkPresence(n, keys)
	d.finish(n, v)
}

// holdsAnchors reports a top-level key such as `x-common`, which is there only to be referred to.
func (n *node) holdsAnchors() bool { return n.parent.parent == nil && strings.HasPrefix(n.key, "x-") }

// rejectKey lets a misspelt key stand in for the right one, so that its absence is not a second error.
func (d *decoder) rejectKey(n, previous *node, keys []key) {
	meant := d.unknownKey(n, previous, keyNames(keys))
	if meant != "" && n.parent.entry(meant) == nil {
		n.key = meant
	}
	n.faulty = true
}

func (d *decoder) checkPresence(n *node, keys []key) {
	for _, k := range keys {
		plain := strings.TrimSuffix(k.name, fileSuffix)
		switch {
		case k.twin && n.has(k.name) && n.has(plain):
			d.failf(n.at(k.name), "both `%s` and `%s` are given: keep one", plain, k.name)
		case k.twin && k.is("required") && !n.hasSecret(plain):
			d.lacks(n, fmt.Sprintf("`%s` or `%s`", plain, k.name))
		case k.typ != secretType && k.is("required") && !n.has(k.name):
			d.lacks(n, "`"+k.name+"`")
		}
	}
}

func (d *decoder) lacks(n *node, what string) { d.failf(n, "%s is missing: add it", what) }

func (d *decoder) finish(n *node, v reflect.Value) {
	if own, ok := reflect.TypeAssert[checked](v.Addr()); ok && !n.faulty {
		own.check(d, n)
	}
	if theirs, ok := reflect.TypeAssert[validated](v.Addr()); ok && n.sound() {
		if err := theirs.Validate(); err != nil {
			d.failf(n, "%v", err)
		}
	}
}

// exactlyOne returns the one of the keys that a map has, or reports that it has none or several.
func (d *decoder) exactlyOne(n *node, keys ...string) string {
	switch given := n.given(keys...); len(given) {
	case 0:
		d.lacks(n, "`"+strings.Join(keys, "` or `")+"`")
	case 1:
		return given[0]
	default:
		d.failf(n.at(given[1]), "both `%s` and `%s` are given: keep one", given[0], given[1])
	}
	return ""
}
