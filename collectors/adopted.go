package collectors

import (
	"reflect"
	"time"

	"dlqwatch/internal/message"
)

// Adopted is what is particular to an entry that `adopt` has made.
type Adopted struct {
	// New means that the store did not exist at an earlier listing, so that all it holds has arrived since.
	New bool
	// Since is when the source was last listed before the adoption, or zero. Letters that have failed since are arrivals even in an old store.
	Since time.Time
	// Shape is a hash of the subjects or columns that the entry was made for, or 0 for a store that has neither.
	Shape uint64
	// Provisional means that the entry's fields were guessed from few letters, or none.
	Provisional bool
	// Binding is that of the source's kind, for guessing a key.
	Binding message.Binding
}

// GuessesKey reports whether each letter has to show where its business key is, since no earlier one has.
func (w *DLQWatch) GuessesKey() bool {
	return w.Adopted != nil && w.Adopted.Provisional && len(w.Envelope.Key) == 0
}

// ChangedStores returns a test for the stores whose entries differ between two plans. Those with a pattern must not differ.
func ChangedStores(before, after Plan) func(store string) bool {
	was, is := dlqsByStore(before), dlqsByStore(after)
	return func(store string) bool { return !reflect.DeepEqual(was[store], is[store]) }
}

func dlqsByStore(plan Plan) map[string][]*DLQWatch {
	all := map[string][]*DLQWatch{}
	for i := range plan.DLQs {
		w := &plan.DLQs[i]
		all[w.Store] = append(all[w.Store], w)
	}
	return all
}
