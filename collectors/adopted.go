package collectors

import (
	"reflect"
	"slices"

	"dlqwatch/internal/message"
)

// Adopted is what is particular to an entry that `adopt` has made.
type Adopted struct {
	// New means that the store did not exist at an earlier listing, so that all it holds has arrived since.
	New bool
	// Provisional means that the entry's fields were guessed from few letters, or none.
	Provisional bool
	// Binding is that of the source's kind, for guessing a key.
	Binding message.Binding
}

// GuessesKey reports whether each letter has to show where its business key is, since no earlier one has.
func (w *DLQWatch) GuessesKey() bool {
	return w.Adopted != nil && w.Adopted.Provisional && len(w.Envelope.Key) == 0
}

// ChangedStores returns a test for the stores whose entries differ between two plans.
func ChangedStores(before, after Plan) func(store string) bool {
	was, is := dlqsByFamily(before), dlqsByFamily(after)
	var differing []Target
	for _, w := range slices.Concat(before.DLQs, after.DLQs) {
		if !reflect.DeepEqual(was[w.Family], is[w.Family]) {
			differing = append(differing, w.Target)
		}
	}
	return func(store string) bool {
		return slices.ContainsFunc(differing, func(t Target) bool { return t.Covers(store) })
	}
}

func dlqsByFamily(plan Plan) map[Family][]DLQWatch {
	all := map[Family][]DLQWatch{}
	for _, w := range plan.DLQs {
		all[w.Family] = append(all[w.Family], w)
	}
	return all
}
