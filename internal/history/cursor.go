package history

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
)

// Cursor is where a letter comes in a list. It holds nothing that a process numbers itself, so any replica can go on from it.
type Cursor struct {
	failed int64 // Unix milliseconds, or 0 if it is not known
	at     collectors.Position
	owner  uint64 // a hash of the source, the store and the family
}

func cursorOf(record *store.Letter, book ledger.Book) Cursor {
	c := Cursor{owner: xxhash.Sum64String(string(book.Source) + "\n" + book.Store + "\n" + string(record.Family)), at: record.At}
	if !record.Failed.IsZero() {
		c.failed = record.Failed.UnixMilli()
	}
	return c
}

func (c Cursor) compare(other Cursor) int {
	return cmp.Or(cmp.Compare(c.failed, other.failed), c.at.Compare(other.at), cmp.Compare(c.owner, other.owner))
}

const cursorFormat = "%d.%d.%d.%x"

func (c Cursor) String() string {
	return fmt.Sprintf(cursorFormat, c.failed, c.at.Partition, c.at.Offset, c.owner)
}

// MarshalText gives the same as String.
func (c Cursor) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText is the reverse of String.
func (c *Cursor) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), cursorFormat, &c.failed, &c.at.Partition, &c.at.Offset, &c.owner)
	if err != nil || c.String() != string(text) {
		return errors.New("after: give the `next` of the page before")
	}
	return nil
}

// place is where a record comes in the lists of this process. A letter that has been recorded again has several at one cursor.
type place struct {
	Cursor
	id ledger.RecordID
}

func placeOf(record *store.Letter, from *store.History) place {
	return place{cursorOf(record, from.Books[record.Book]), record.ID}
}

func (p place) compare(other place) int {
	return cmp.Or(p.Cursor.compare(other.Cursor), cmp.Compare(p.id, other.id))
}
