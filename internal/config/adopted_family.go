package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
)

// familyBuilder makes adopted families from the tree that the configuration was loaded from.
type familyBuilder struct {
	mu       sync.Mutex
	resolver *resolver
	// built keeps each family, so that one more adoption costs only its own.
	built map[builtKey]*Family
}

type builtKey struct {
	source          collectors.SourceName
	name            collectors.Family
	store, proposal string
	entry           *decode.Node
	adopted         collectors.Adopted
}

// Check says why an adoption of a store that the adopter takes would give no valid family.
func (a *Adopter) Check(adoption Adoption) error {
	_, err := a.build(adoptedName(a.Source.Name, adoption.Store, nil), adoption)
	return err
}

func (a *Adopter) build(name collectors.Family, adoption Adoption) (*Family, error) {
	entry := a.entryFor(adoption.Candidate)
	key := builtKey{
		source: a.Source.Name, name: name, store: adoption.Store, proposal: adoption.Proposal, entry: entry.node,
		adopted: collectors.Adopted{
			New: adoption.New, Since: adoption.Since, Shape: adoption.Shape, Provisional: adoption.Provisional, Binding: a.Source.Kind.Binding,
		},
	}
	b := a.builder
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.built[key] != nil {
		return b.built[key], nil
	}
	r := *b.resolver
	r.Decoder, r.unresolved = r.Fork(), nil
	family := r.adoptedFamily(a.Source, name, *entry, adoption.Proposal)
	if invalid, failed := errors.AsType[decode.InvalidError](r.Err()); failed {
		return nil, fmt.Errorf("its family would not be valid: %s: %s", invalid[0].Path, invalid[0].Message)
	}
	family.Configured, family.AdoptedBy = true, a.Family
	for i := range family.DLQs {
		// What an adoption leaves out of a store was taken for live events, and so is no unassigned letter.
		family.DLQs[i].Adopted, family.DLQs[i].AmongLive = &key.adopted, family.DLQs[i].Scope() != ""
	}
	b.built[key] = family
	return family, nil
}

// adoptedFamily lays `defaults` and then the entry's `family` over what was proposed for a store.
func (r *resolver) adoptedFamily(source Source, name collectors.Family, entry located[adoptSpec], proposal string) *Family {
	f := familyResolver{resolver: r, node: cmp.Or(entry.value.Family.node, entry.node)}
	if root := r.Fork().Parse([]byte(r.usualReceivers() + proposal)); root != nil && root.Has("dlqs") {
		for _, dlq := range root.Child("dlqs").Items() {
			for _, key := range entry.node.Given("resolved_by", "closed_by") {
				dlq.Children = append(dlq.Children, entry.node.Child(key))
			}
		}
		decode.Into(r.Decoder, root, &f.spec)
	}
	dlqs := f.spec.DLQs
	if len(dlqs) == 0 {
		r.Failf(entry.node, "what was proposed for the store cannot be read")
	}
	for i := range dlqs {
		dlqs[i].value.Source = source.Name
	}
	r.spec.Defaults.onto(r.Decoder, &f.spec)
	entry.value.Family.onto(r.Decoder, &f.spec)
	f.spec.DLQs = dlqs
	f.resolve(name)
	return f.family
}

// usualReceivers returns a line of YAML that gives an adopted family all receivers of the main file, or "" if two are of one kind.
// Those of included files do not count, so that a team which adds a receiver does not change where other stores page.
func (r *resolver) usualReceivers() string {
	var names, kinds []string
	for _, receiver := range cmp.Or(r.root.Child("receivers"), &decode.Node{}).Children {
		if len(receiver.Children) == 0 {
			continue
		}
		if slices.Contains(kinds, receiver.Children[0].Key) {
			return ""
		}
		names, kinds = append(names, strconv.Quote(receiver.Key)), append(kinds, receiver.Children[0].Key)
	}
	switch len(names) {
	case 0:
		return ""
	case 1:
		return "receiver: " + names[0] + "\n"
	}
	return "receiver: [" + strings.Join(names, ", ") + "]\n"
}
