package postgres

import (
	"cmp"
	"slices"
)

// Letters are sorted into buckets by position, so that a change is looked for, and stored, in a small part of them.
const buckets = 1024

func bucketOf(position uint64) int { return int(position % buckets) }

// digest sums up the letters of one bucket, here and on the server alike.
type digest struct{ letters, versions int64 }

// ledger is the version of each pending row as it was last read.
type ledger struct {
	rows    [buckets][]ledgerRow // by position
	digests [buckets]digest
	size    int
	// round counts the surveys. A row that a survey has not marked with its round is no longer pending.
	round uint32
}

type ledgerRow struct {
	position uint64
	version  int32
	round    uint32
}

func (l *ledger) find(position uint64) (bucket, at int, found bool) {
	bucket = bucketOf(position)
	at, found = slices.BinarySearchFunc(l.rows[bucket], position, func(r ledgerRow, p uint64) int { return cmp.Compare(r.position, p) })
	return bucket, at, found
}

// confirm marks a row as still pending, and reports whether it is known in this version.
func (l *ledger) confirm(v rowVersion) bool {
	bucket, at, found := l.find(v.position)
	if !found {
		return false
	}
	l.rows[bucket][at].round = l.round
	return l.rows[bucket][at].version == v.version
}

// put notes a row that was read, and reports whether it is new or changed.
func (l *ledger) put(v rowVersion) bool {
	bucket, at, found := l.find(v.position)
	if !found {
		l.rows[bucket] = insert(l.rows[bucket], at, ledgerRow{position: v.position})
		l.digests[bucket].letters++
		l.size++
	}
	r := &l.rows[bucket][at]
	change := int64(v.version) - int64(r.version)
	l.digests[bucket].versions += change
	r.version, r.round = v.version, l.round
	return !found || change != 0
}

// sweep removes the rows of a bucket that this round has not marked.
func (l *ledger) sweep(bucket int, left func(position uint64)) {
	l.rows[bucket] = slices.DeleteFunc(l.rows[bucket], func(r ledgerRow) bool {
		if r.round == l.round {
			return false
		}
		l.digests[bucket].letters--
		l.digests[bucket].versions -= int64(r.version)
		l.size--
		left(r.position)
		return true
	})
	l.rows[bucket] = shrunk(l.rows[bucket])
}

// outdate has every row read again.
func (l *ledger) outdate() {
	for bucket, rows := range l.rows {
		l.digests[bucket].versions = 0
		for i := range rows {
			rows[i].version = 0
		}
	}
}

// insert is slices.Insert with little room to spare, since there may be millions of items in all.
func insert[T any](items []T, at int, added ...T) []T {
	if size := len(items) + len(added); size > cap(items) {
		items = append(make([]T, 0, size+size/16), items...)
	}
	return slices.Insert(items, at, added...)
}

func shrunk[T any](items []T) []T {
	if len(items) < cap(items)/2 {
		return append([]T(nil), items...)
	}
	return items
}
