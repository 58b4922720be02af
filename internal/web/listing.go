package web

import (
	"fmt"
	"net/url"
	"strings"
)

// shownRows is how long a list is unless the user asks for all of it.
const shownRows = 30

// filter is what the user asked to see of a family's lists.
type filter struct {
	Text string
	All  bool
	// allURL is the same page with every list in full.
	allURL string
}

// keyed is a row with the id of its element, which stays the same from one refresh to the next.
type keyed[T any] struct {
	ID  string
	Row T
}

// elementID joins the names that tell a row from all others into something that an id and a URL's fragment can hold.
func elementID(names ...any) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = strings.ReplaceAll(url.QueryEscape(fmt.Sprint(name)), "+", "%20")
	}
	return strings.Join(parts, "/")
}

// listing is the part of a list that is shown.
type listing[T any] struct {
	Rows []keyed[T]
	// Total counts every row, and More those that match the filter and are not shown.
	Total, More int
	// MoreURL shows all rows, and opens at the first one that is not shown here.
	MoreURL string
}

// naming gives the id of a row's element, and the text that the filter searches.
type naming[T any] func(T) (id, text string)

func list[T any](by filter, rows []T, name naming[T]) listing[T] {
	shown := listing[T]{Total: len(rows)}
	wanted := strings.ToLower(by.Text)
	for _, row := range rows {
		id, text := name(row)
		switch {
		case !strings.Contains(strings.ToLower(text), wanted):
		case by.All || len(shown.Rows) < shownRows:
			shown.Rows = append(shown.Rows, keyed[T]{id, row})
		case shown.More == 0:
			shown.More, shown.MoreURL = 1, by.allURL+"#"+id
		default:
			shown.More++
		}
	}
	return shown
}

// foldedListing is a list whose rows that are fine are folded away.
type foldedListing[T any] struct {
	Open, Fine listing[T]
}

// fold leaves every row open while the user searches, so that a match is never hidden.
func fold[T any](by filter, rows []T, name naming[T], isFine func(T) bool) foldedListing[T] {
	fine, open := split(rows, func(row T) bool { return by.Text == "" && isFine(row) })
	return foldedListing[T]{Open: list(by, open, name), Fine: list(by, fine, name)}
}

func (l foldedListing[T]) Total() int { return l.Open.Total + l.Fine.Total }

func split[T any](rows []T, test func(T) bool) (pass, fail []T) {
	for _, row := range rows {
		if test(row) {
			pass = append(pass, row)
		} else {
			fail = append(fail, row)
		}
	}
	return pass, fail
}
