package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/message"
	"dlqwatch/internal/recovery"
	"dlqwatch/internal/store"
)

// Letter is the story of one letter in one family. Its Error is the masked text of its cause, and it has no Cautions once it has ended.
// Its JSON form is public.
type Letter struct {
	inspect.Letter
	Ended time.Time         `json:"ended,omitzero"`
	How   collectors.Ending `json:"how,omitempty"`

	// Decision is set if an entry of the decision log has ended the letter. That has either By and Why, or Evidence.
	Decision decision.ID        `json:"decision,omitempty"`
	By       string             `json:"by,omitempty"`
	Why      string             `json:"why,omitempty"`
	Evidence *decision.Evidence `json:"evidence,omitempty"`

	cursor  Cursor
	keyHash collectors.KeyHash
}

// SearchKey is what finds the letters of the same key: Key or, if that was cut short or made printable, the hash.
func (l *Letter) SearchKey() string {
	if l.keyHash == 0 || slices.Contains(KeyHashes(l.Key), l.keyHash) {
		return l.Key
	}
	return hashedKey(l.keyHash)
}

func hashedKey(hash collectors.KeyHash) string {
	return fmt.Sprintf("%s%016x", collectors.HashedKeyPrefix, uint64(hash))
}

// DescribeEvidence words the evidence for a table, or returns nothing.
func (l *Letter) DescribeEvidence() string {
	if l.Evidence == nil {
		return ""
	}
	return l.Evidence.String()
}

// Traits is what filters and groupings see of a record, apart from its state.
func Traits(record *ledger.Record) *inspect.Letter {
	return new(traitsOf(&store.Letter{Record: *record}))
}

// traitsOf fills in only what filters and groupings look at.
func traitsOf(l *store.Letter) inspect.Letter {
	key := l.Key
	if key == "" && l.KeyHash != 0 {
		key = hashedKey(l.KeyHash)
	}
	return inspect.Letter{
		Family: l.Family, State: l.Ending.State(), Time: l.Failed.UTC(), Key: key, Type: l.Type, Version: l.Version,
		Reason: cmp.Or(l.Reason, message.Other), Error: l.Cause.Text, Cause: l.Cause.ID,
		Producer: l.Producer, Release: l.Release, Consumer: l.Consumer, Origin: l.Origin,
	}
}

func letterOf(l *store.Letter, book ledger.Book) *Letter {
	letter := &Letter{Letter: traitsOf(l), Ended: l.Ended.UTC(), How: l.Ending, cursor: cursorOf(l, book), keyHash: l.KeyHash}
	letter.Cautions = []recovery.Caution{}
	letter.LetterID, letter.Frame, letter.TraceID = ledger.LetterID(book.Store, l.At, l.Stamp), l.Cause.Frame, l.TraceID
	letter.Source, letter.DLQ, letter.Store, letter.ID = book.Source, l.DLQ, book.Store, l.EventID
	letter.Position = cmp.Or(l.Where, book.Wording.Of(l.At))
	letter.Address = book.Wording.AddressOf(l.At, l.Where)
	if entry := l.Decision; entry != nil && entry.Settlement != nil {
		letter.Decision, letter.By, letter.Why, letter.Evidence = entry.ID, entry.By, entry.Why, entry.Settlement.Evidence
	}
	if letter.Evidence != nil {
		letter.Replays = letter.Evidence.Replays
	}
	return letter
}

// letterWithCautions is letterOf with the cautions and the replay count of a pending letter.
func letterWithCautions(l *store.Letter, book ledger.Book, notes *recovery.Notes) (*Letter, error) {
	letter := letterOf(l, book)
	if l.Ending != "" {
		return letter, nil
	}
	note, err := notes.Of(&l.Record)
	letter.Cautions, letter.Replays = note.Cautions, note.Replays
	return letter, err
}
