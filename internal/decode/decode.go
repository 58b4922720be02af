package decode

import (
	"fmt"
	"reflect"
	"strings"

	promconfig "github.com/prometheus/common/config"
)

// Decoder reads nodes into Go values, and collects what is wrong instead of stopping at it.
//
// It decodes onto what a value already holds: a struct or a map changes key by key, anything else is
// replaced, and null resets. That is how one part of a file overrides another.
type Decoder struct {
	// SyntaxOnly lets variables be unset and files be absent.
	SyntaxOnly bool

	grammar *Grammar
	// files has the file that New was given, and then the included ones.
	files []*file

	errors   remarks
	warnings remarks
	shared   map[any]any // what Shared has compiled

	// The limits hold for all files together: once as they are parsed, and once as they are decoded.
	parsed, spent                   size
	fileBytes, marks, compiledBytes int
	exhausted                       bool
}

// New returns a decoder for the file at path, against whose folder the paths in it are resolved.
func New(path string, grammar *Grammar) (*Decoder, error) {
	d := &Decoder{grammar: grammar, shared: map[any]any{}}
	if err := d.addFile(path); err != nil {
		return nil, err
	}
	return d, nil
}

// Err returns every error so far as one InvalidError, or nil.
func (d *Decoder) Err() error {
	if !d.Failed() {
		return nil
	}
	return InvalidError(d.errors.sorted(d.files))
}

// Failed reports whether there has been an error.
func (d *Decoder) Failed() bool { return len(d.errors.list) > 0 }

// Full reports whether so many errors are known that no more are kept.
func (d *Decoder) Full() bool { return d.errors.full() }

// Warnings returns every warning so far, by file and line.
func (d *Decoder) Warnings() []Remark { return d.warnings.sorted(d.files) }

// Report is Failf for an error that is given even if the value has been blamed before.
func (d *Decoder) Report(n *Node, text string) { d.errors.add(d.fileOf(n), n, text) }

// Failf reports an error. A value is blamed once, but a map may lack several things.
func (d *Decoder) Failf(n *Node, format string, args ...any) {
	if n.Faulty || d.exhausted {
		return
	}
	n.Faulty = n.Kind != Map
	d.errors.add(d.fileOf(n), n, fmt.Sprintf(format, args...))
}

// Warnf reports what is valid but probably not meant.
func (d *Decoder) Warnf(n *Node, format string, args ...any) {
	d.warnings.add(d.fileOf(n), n, fmt.Sprintf(format, args...))
}

// Into decodes a node onto a value.
func Into[T any](d *Decoder, n *Node, into *T) {
	d.decode(n, reflect.ValueOf(into).Elem(), key{})
}

// Struct decodes a map onto a struct, for a Custom type that takes this shape among others.
func Struct[T any](d *Decoder, n *Node, into *T) { d.decodeStruct(n, reflect.ValueOf(into).Elem()) }

func (d *Decoder) decode(n *Node, v reflect.Value, k key) {
	if !d.Spend(n, len(n.Text)) || n.Faulty {
		return
	}
	if n.Kind == Null {
		v.SetZero()
		return
	}
	if own, ok := reflect.TypeAssert[Custom](v.Addr()); ok {
		own.Decode(d, n)
		return
	}
	switch t := v.Type(); {
	case t == secretType:
		v.Set(reflect.ValueOf(d.secret(n, k)))
	case isSwitch(t) && n.Kind == Scalar:
		d.decodeSwitch(n, v)
	case t == reflect.TypeFor[promconfig.Headers]():
		d.decode(n, v.Field(0), key{})
		d.finish(n, v)
	case d.grammar.isScalar(t):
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

func (d *Decoder) decodeSwitch(n *Node, v reflect.Value) {
	var on bool
	Into(d, n, &on)
	if v.SetZero(); on {
		v.Set(reflect.New(v.Type().Elem()))
	}
}

func (d *Decoder) decodePointer(n *Node, v reflect.Value, k key) {
	if v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
		if fresh, ok := reflect.TypeAssert[Defaulted](v); ok {
			fresh.SetDefaults()
		}
	}
	// A pointer tells 0 from absent, so 0 means something.
	d.decode(n, v.Elem(), key{name: k.name, options: []string{"zero"}})
}

func (d *Decoder) decodeList(n *Node, v reflect.Value, k key) {
	items := n.Items()
	if k.is("commas") {
		items = d.SplitAtCommas(items)
	}
	if len(items) == 0 && k.is("required") && n.Sound() {
		d.Failf(n, "the list is empty: add at least one entry")
	}
	list := reflect.MakeSlice(v.Type(), len(items), len(items))
	for i, item := range items {
		if item.Kind == Blank || item.Kind == Null {
			d.Failf(item, "this entry is empty: fill it in, or remove it")
		}
		d.decode(item, list.Index(i), k)
	}
	v.Set(list)
}

// SplitAtCommas returns one node for each part of each item.
func (d *Decoder) SplitAtCommas(items []*Node) []*Node {
	var split []*Node
	for _, item := range items {
		text, ok := d.Text(item)
		if !ok {
			continue
		}
		for part := range strings.SplitSeq(text, ",") {
			if part = strings.TrimSpace(part); part != "" && d.Spend(item, 0) {
				piece := *item
				piece.expanded = &part
				split = append(split, &piece)
			}
		}
	}
	return split
}

// IsMap reports whether n holds keys, or nothing, and says what to write if not.
func (d *Decoder) IsMap(n *Node, example string) bool {
	if n.Kind == List || n.Kind == Scalar {
		found := map[NodeKind]string{List: "a list: remove the dashes or brackets, and", Scalar: "a single value:"}[n.Kind]
		d.Failf(n, "keys are wanted here, not %s write `%s: ...`, with a space after the colon", found, example)
	}
	return !n.Faulty
}

func (d *Decoder) decodeMap(n *Node, v reflect.Value) {
	if !d.IsMap(n, "NAME") {
		return
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for _, child := range n.Children {
		name := reflect.New(v.Type().Key()).Elem()
		name.SetString(child.Key)
		if !d.ValidMapKey(child, name) {
			continue
		}
		value := reflect.Value{}
		if child.Kind != Null {
			value = reflect.New(v.Type().Elem()).Elem()
			d.decode(child, value, key{})
		}
		v.SetMapIndex(name, value)
	}
}

func (d *Decoder) decodeStruct(n *Node, v reflect.Value) {
	keys := d.grammar.keysOf(v.Type())
	if !d.IsMap(n, keys[0].name) {
		return
	}
	var previous *Node
	for _, child := range n.Children {
		known := false
		for _, k := range keys { // several structs of a slot may have the same key
			if k.name == child.Key {
				d.decode(child, k.fieldIn(v), k)
				known = true
			}
		}
		if !known && !child.Faulty && !child.holdsAnchors() && d.Spend(child, 0) {
			d.rejectKey(child, previous, keys)
		}
		previous = child
	}
	d.checkPresence(n, keys)
	d.finish(n, v)
}

// holdsAnchors reports a top-level key such as `x-common`, which is there only to be referred to.
func (n *Node) holdsAnchors() bool { return n.Parent.Parent == nil && strings.HasPrefix(n.Key, "x-") }

// rejectKey lets a misspelt key stand in for the right one, so that its absence is not a second error.
func (d *Decoder) rejectKey(n, previous *Node, keys []key) {
	meant := d.unknownKey(n, previous, keyNames(keys))
	if meant != "" && n.Parent.Entry(meant) == nil {
		n.Key = meant
	}
	n.Faulty = true
}

func (d *Decoder) checkPresence(n *Node, keys []key) {
	for _, k := range keys {
		plain := strings.TrimSuffix(k.name, FileSuffix)
		switch {
		case k.twin && n.Has(k.name) && n.Has(plain):
			d.Failf(n.At(k.name), "both `%s` and `%s` are given: keep one", plain, k.name)
		case k.twin && k.is("required") && !n.HasSecret(plain):
			d.Lacks(n, fmt.Sprintf("`%s` or `%s`", plain, k.name))
		case k.typ != secretType && k.is("required") && !n.Has(k.name):
			d.Lacks(n, "`"+k.name+"`")
		}
	}
}

func (d *Decoder) finish(n *Node, v reflect.Value) {
	if own, ok := reflect.TypeAssert[Checked](v.Addr()); ok && !n.Faulty {
		own.Check(d, n)
	}
	if theirs, ok := reflect.TypeAssert[validated](v.Addr()); ok && n.Sound() {
		if err := theirs.Validate(); err != nil {
			d.Failf(n, "%v", err)
		}
	}
}
