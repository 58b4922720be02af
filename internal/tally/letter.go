package tally

import (
	"cmp"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// Position is where a letter lies: an offset in a partition, a sequence, or the hash of a row's id.
type Position struct {
	Partition int32
	Offset    uint64
}

func (p Position) compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Partition, other.Partition), cmp.Compare(p.Offset, other.Offset))
}

// Novelty is what the collector's stored position says about a letter. Its values are part of the state format.
type Novelty int

const (
	// Fresh is past the stored position, and so an arrival. A letter is given as Fresh only once.
	Fresh Novelty = iota
	// Reread is at or before the stored position.
	Reread
	// Found was there when the collector had no stored position. It is an arrival only if it is young.
	Found
)

// YoungLetter is the age up to which a letter is an arrival although no position says so.
const YoungLetter = 15 * time.Minute

// Letter is a dead letter as it was just read. Only the first three fields are required.
type Letter struct {
	At      Position
	Message *message.Message
	Novelty Novelty

	// Where words the position, instead of Store.Word.
	Where string
	// Subject is what entries claim it by, instead of the message's.
	Subject string
	// Reason is its label when the message gives none.
	Reason string
	// Claims is a further condition on the entries that may claim it.
	Claims func(*collectors.DLQWatch) bool
	// Outside reports that a resolver will never be given the letter, so that its position says nothing of it.
	Outside func(resolver string) bool
	// DealtWith marks a letter that came and went.
	DealtWith bool
}

// Fate is why a letter left.
type Fate int

const (
	// Pending is a Judge's answer for a letter that stays.
	Pending Fate = iota
	// DealtWith letters count as replayed.
	DealtWith
	// Expired letters were lost to retention or a limit.
	Expired
	// Vanished letters are not counted: compaction took them, or their store was recreated.
	Vanished
)

func (f Fate) count(events *collectors.DLQEvents, letters uint64) {
	switch f {
	case DealtWith:
		events.DealtWith += letters
	case Expired:
		events.Expired += letters
	case Pending, Vanished:
	}
}

// Judge decides a letter's fate. stamp is the store's own, or first sight where it has none.
// It may be asked about one letter more than once.
type Judge func(at Position, stamp time.Time) Fate

func always(fate Fate) Judge { return func(Position, time.Time) Fate { return fate } }
