package ledger

import (
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
)

// kind is what many entries of the index have in common, so that each keeps only a number for it. It is stored as JSON.
type kind struct {
	// Family is empty for a row that nobody here claims.
	Family   collectors.Family `json:"family,omitempty"`
	DLQ      string            `json:"dlq,omitempty"`
	Standing standing          `json:"standing,omitempty"`
	Reason   string            `json:"reason,omitempty"`
	Cause    cause.ID          `json:"cause,omitempty"`
	// Signals has one character for each of the family's signals, which is 1 where it matches.
	Signals string `json:"signals,omitempty"`
	// Resolvers has one character for each of the family's entries, which is 1 where that entry's resolver must pass the letter.
	// It is empty if no resolver can end it.
	Resolvers string `json:"resolvers,omitempty"`
	Exhausted bool   `json:"exhausted,omitempty"`
	// SharedWith has the other families that claim the letter, whichever process reports them.
	SharedWith familyList `json:"shared_with,omitempty"`
	// Ending is set for a letter that is settled.
	Ending collectors.Ending `json:"ending,omitempty"`

	// Arrived marks a letter that was an arrival, so that an incident may be open for it.
	Arrived  bool     `json:"arrived,omitempty"`
	Deferral deferral `json:"deferral,omitzero"`
	// Undated marks a letter whose time of failure is only its event's time.
	Undated bool    `json:"undated,omitempty"`
	Reading reading `json:"reading,omitempty"`
	// Revision and Basis are those of the book when the letter was read.
	Revision fingerprint `json:"revision,omitempty"`
	Basis    fingerprint `json:"basis,omitempty"`
}

// familyList is names with a space after each, so that a kind can be the key of a map.
type familyList string

func (l familyList) with(family collectors.Family) familyList { return l + familyList(family) + " " }

func (l familyList) all() (families []collectors.Family) {
	for name := range strings.FieldsSeq(string(l)) {
		families = append(families, collectors.Family(name))
	}
	return families
}

// standing is how a pending letter counts in its family.
type standing uint8

const (
	counted standing = iota
	// hidden letters are in the metrics, but rules and pages do not see them.
	hidden
	// ignored letters are older than `ignore_before`, or not claimed here. Only tables keep them, to tell new rows from old.
	ignored
	// doubtful letters seem older than `ignore_before`, but may have failed since.
	doubtful
	// settled letters have been ended by a decision, and are still in their store.
	settled
)

func (s standing) pending() bool { return s == counted || s == hidden }

// reading is how well a letter is known. The zero value is a letter that was read and has a record.
type reading uint8

const (
	// unrecorded letters were read when there was no room for a record.
	unrecorded reading = iota + 1
	// provisional letters were read while the schema registry was down, so their fields and their family may be wrong.
	provisional
	// unread letters are known only by their position, from state format 1.
	unread
)

type kindID uint32

// kindTable numbers the kinds that are in use, and counts the letters of each.
type kindTable struct {
	ids   map[kind]kindID
	slots []kindSlot
	free  []kindID
	// changed means that the table has to be saved.
	changed bool
}

type kindSlot struct {
	kind
	letters int64
	// dlq is where its letters are reported. It is nil if their family no longer watches the store.
	dlq *dlq
}

func (t *kindTable) of(id kindID) *kindSlot { return &t.slots[id] }

func (t *kindTable) idOf(k kind, dlqOf func(kind) *dlq) kindID {
	if id, known := t.ids[k]; known {
		return id
	}
	id := kindID(len(t.slots))
	if n := len(t.free); n > 0 {
		id, t.free = t.free[n-1], t.free[:n-1]
	} else {
		t.slots = append(t.slots, kindSlot{})
	}
	if t.ids == nil {
		t.ids = map[kind]kindID{}
	}
	t.slots[id], t.ids[k], t.changed = kindSlot{kind: k, dlq: dlqOf(k)}, id, true
	return id
}

// dropUnused frees the numbers of the kinds without letters, and reports whether there were any.
func (t *kindTable) dropUnused() (dropped bool) {
	for k, id := range t.ids {
		if t.slots[id].letters == 0 {
			delete(t.ids, k)
			t.slots[id], t.free, dropped = kindSlot{}, append(t.free, id), true
		}
	}
	t.changed = t.changed || dropped
	return dropped
}

// count adds up the letters of the kinds that pass a test.
func (t *kindTable) count(passes func(*kindSlot) bool) (letters int64) {
	for i := range t.slots {
		if slot := &t.slots[i]; slot.letters > 0 && passes(slot) {
			letters += slot.letters
		}
	}
	return letters
}

func (t *kindTable) stored() map[kindID]kind {
	stored := make(map[kindID]kind, len(t.ids))
	for k, id := range t.ids {
		stored[id] = k
	}
	return stored
}

// maxKinds bounds what a damaged table of kinds can make the ledger allocate.
const maxKinds = 1 << 20

func restoreKinds(stored map[kindID]kind, dlqOf func(kind) *dlq) (kindTable, error) {
	t := kindTable{ids: map[kind]kindID{}}
	for id, k := range stored {
		if id >= maxKinds {
			return kindTable{}, errDamaged
		}
		for int(id) >= len(t.slots) {
			t.slots = append(t.slots, kindSlot{})
		}
		t.slots[id], t.ids[k] = kindSlot{kind: k, dlq: dlqOf(k)}, id
	}
	for id := range kindID(len(t.slots)) {
		if _, used := stored[id]; !used {
			t.free = append(t.free, id)
		}
	}
	return t, nil
}
