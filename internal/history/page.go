package history

import (
	"context"

	"dlqwatch/collectors"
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

// ReadPage returns the first wanted letters, size of them at most. It goes past that only for further records of the last
// letter, since no cursor lies between those.
func ReadPage(ctx context.Context, from *store.History, query Query, size int) (Page, error) {
	page := Page{Letters: []*Letter{}}
	err := List(ctx, from, query, size+1, func(letter *Letter) bool {
		if n := len(page.Letters); n >= size && page.Letters[n-1].cursor != letter.cursor {
			page.Next = &page.Letters[n-1].cursor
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
