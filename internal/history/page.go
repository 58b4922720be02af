package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
)

// Page is a part of a list. Its JSON form is public.
type Page struct {
	Letters []*Letter `json:"letters"`
	// Next is the Query's After for the following page, and nil on the last.
	Next     *Cursor  `json:"next,omitempty"`
	Coverage Coverage `json:"coverage"`
	// Families lists those that the server knows and the caller may view, so that a mistyped name can be told from
	// a family without letters.
	Families []collectors.Family `json:"families"`
}

// ReadPage returns the first wanted letters, size of them at most.
func ReadPage(ctx context.Context, from *store.History, query Query, size int) (Page, error) {
	page := Page{Letters: []*Letter{}}
	err := List(ctx, from, query, size+1, func(letter *Letter) bool {
		if len(page.Letters) == size {
			page.Next = &page.Letters[size-1].cursor
			return false
		}
		page.Letters = append(page.Letters, letter)
		return true
	})
	if err == nil {
		page.Coverage, err = CoverageOf(from, query)
	}
	return page, err
}

// Cursor is where a record comes in the lists of one process. Records are stored in the order of reading, which is not that of failing.
type Cursor struct {
	failed int64 // Unix milliseconds, or 0 if it is not known
	id     ledger.RecordID
}

func cursorOf(record *store.Letter) Cursor {
	if record.Failed.IsZero() {
		return Cursor{0, record.ID}
	}
	return Cursor{record.Failed.UnixMilli(), record.ID}
}

func (c Cursor) compare(other Cursor) int {
	return cmp.Or(cmp.Compare(c.failed, other.failed), cmp.Compare(c.id, other.id))
}

func (c Cursor) String() string { return fmt.Sprintf("%d.%d", c.failed, c.id) }

// MarshalText gives the same as String.
func (c Cursor) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText is the reverse of String.
func (c *Cursor) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(string(text), ".")
	failed, firstErr := strconv.ParseInt(first, 10, 64)
	id, secondErr := strconv.ParseInt(second, 10, 64)
	if firstErr != nil || secondErr != nil {
		return errors.New("after: give the `next` of the page before")
	}
	*c = Cursor{failed, ledger.RecordID(id)}
	return nil
}
