// Package history lists and groups the letters that the ledger has recorded, pending and ended alike.
// It reads the state folder and never a source.
package history

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"dlqwatch/internal/inspect"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/recovery"
	"dlqwatch/internal/store"
)

const (
	// lettersPerPass bounds the memory of sorting, at 80 bytes each. A longer list takes one scan for each so many.
	lettersPerPass = 1 << 20
	lettersPerRead = 1000
)

// Group adds every wanted letter to a grouping, and returns their number.
func Group(ctx context.Context, from *store.History, query Query, into *inspect.Grouping) (letters int, err error) {
	search := query.search()
	err = from.Scan(ctx, &search, func(record *store.Letter) {
		if letter, wanted := query.passes(record, search.Keys); wanted {
			into.Add(&letter)
			letters++
		}
	})
	return letters, err
}

// List gives take the wanted letters, oldest first, until it returns false. expected is how many it will take at most,
// or 0 for all. No read is open during a call of take.
func List(ctx context.Context, from *store.History, query Query, expected int, take func(*Letter) bool) error {
	perPass, keys := min(cmp.Or(expected, lettersPerPass), lettersPerPass), query.search().Keys
	var last *place
	if query.After != nil {
		last = &place{*query.After, math.MaxInt64}
	}
	notes := recovery.NewNotes(func(key string) ([]byte, error) { return from.Entry(recovery.Section, key) }, nil)
	for {
		places, err := oldest(ctx, from, query, last, perPass)
		if err != nil {
			return err
		}
		for some := range slices.Chunk(places, lettersPerRead) {
			records, err := recordsAt(from, some)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			for i := range records {
				// The letter may have ended since the scan.
				if _, wanted := query.passes(&records[i], keys); !wanted {
					continue
				}
				if letter, err := letterWithCautions(&records[i], from.Books[records[i].Book], notes); err != nil || !take(letter) {
					return err
				}
			}
		}
		if len(places) < perPass {
			return nil
		}
		last = &places[len(places)-1]
	}
}

// oldest returns in order the first places of wanted letters, count of them at most, that come after last if that is set.
func oldest(ctx context.Context, from *store.History, query Query, last *place, count int) ([]place, error) {
	search := query.search()
	if last != nil && last.failed != 0 {
		search.Since = time.UnixMilli(last.failed)
	}
	var places []place
	keepFirst := func() {
		slices.SortFunc(places, place.compare)
		places = places[:min(len(places), count)]
	}
	err := from.Scan(ctx, &search, func(record *store.Letter) {
		at := placeOf(record, from)
		if _, wanted := query.passes(record, search.Keys); wanted && (last == nil || at.compare(*last) > 0) {
			places = append(places, at)
		}
		if len(places) >= 2*count {
			keepFirst()
			search.Until = time.UnixMilli(places[count-1].failed)
		}
	})
	keepFirst()
	return places, err
}

func recordsAt(from *store.History, places []place) ([]store.Letter, error) {
	ids := make([]ledger.RecordID, len(places))
	for i, at := range places {
		ids[i] = at.id
	}
	records, err := from.Letters(ids)
	slices.SortFunc(records, func(a, b store.Letter) int { return placeOf(&a, from).compare(placeOf(&b, from)) })
	return records, err
}
