package history

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"dlqwatch/collectors"
)

// Pager returns a page of one process's history.
type Pager func(ctx context.Context, query Query, size int) (Page, error)

// Merged is the history of several processes, shards and replicas alike, as one list.
type Merged struct {
	query    Query
	pageSize int
	streams  []*stream
	// listedFrom has, by the hash of a letterKey, the stream from which a letter was listed. It is needed because replicas
	// give different times to a letter whose store does not say when it failed: each has the time at which it first saw it.
	listedFrom map[uint64]*stream
	seed       maphash.Seed
}

// stream is the letters of one process that have not been listed yet.
type stream struct {
	pager Pager
	// page holds what is left of the last page that was read.
	page Page
	err  error
}

// Merge reads the first page of each process. It fails only if none answers: see Merged.Err.
func Merge(ctx context.Context, pagers []Pager, query Query, pageSize int) (*Merged, error) {
	m := &Merged{query: query, pageSize: pageSize, listedFrom: map[uint64]*stream{}, seed: maphash.MakeSeed()}
	var reading sync.WaitGroup
	for _, pager := range pagers {
		s := &stream{pager: pager}
		m.streams = append(m.streams, s)
		reading.Go(func() { s.page, s.err = pager(ctx, query, pageSize) })
	}
	reading.Wait()
	if !slices.ContainsFunc(m.streams, func(s *stream) bool { return s.err == nil }) {
		return nil, m.Err()
	}
	return m, nil
}

// Err joins the errors of the processes that have failed so far. Their letters are missing from the list.
func (m *Merged) Err() (err error) {
	for _, s := range m.streams {
		err = errors.Join(err, s.err)
	}
	return err
}

// Families lists those that any of the processes knows.
func (m *Merged) Families() (all []collectors.Family) {
	for _, s := range m.streams {
		all = append(all, s.page.Families...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Coverage has the latest of each time, since it is not known which of the processes would have had a missing letter.
func (m *Merged) Coverage() (all Coverage) {
	latest := func(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
	for _, s := range m.streams {
		one := s.page.Coverage
		all = Coverage{latest(all.Began, one.Began), latest(all.Purged, one.Purged), latest(all.Unrecorded, one.Unrecorded)}
	}
	return all
}

// letterKey is what replicas agree on. A letter that two families claim is listed for each.
type letterKey struct {
	id     string
	source collectors.SourceName
	family collectors.Family
}

// List gives take each letter once, oldest first, until it returns false.
// Where replicas differ, the earliest time of failure wins, then one that knows of an ending, and then the first.
func (m *Merged) List(ctx context.Context, take func(*Letter) bool) {
	for {
		var oldest *Letter
		for _, s := range m.streams {
			if next := m.peek(ctx, s); next != nil && (oldest == nil || next.Time.Before(oldest.Time)) {
				oldest = next
			}
		}
		if oldest == nil {
			return
		}
		for _, letter := range m.takeAllAt(ctx, oldest.Time) {
			if !take(letter) {
				return
			}
		}
	}
}

// takeAllAt takes the letters that failed at one time off every stream. One process may lack some of those.
func (m *Merged) takeAllAt(ctx context.Context, failed time.Time) (letters []*Letter) {
	places := map[letterKey]int{}
	for _, s := range m.streams {
		for l := m.peek(ctx, s); l != nil && l.Time.Equal(failed); l = m.peek(ctx, s) {
			s.page.Letters = s.page.Letters[1:]
			key := letterKey{l.LetterID, l.Source, l.Family}
			switch i, seen := places[key]; {
			case !seen && m.claim(key, s):
				places[key], letters = len(letters), append(letters, l)
			case seen && letters[i].State == collectors.Pending && l.State != collectors.Pending:
				letters[i] = l
			}
		}
	}
	return letters
}

// claim reports whether a letter may be listed from a stream, which it may unless another has had it earlier.
func (m *Merged) claim(key letterKey, from *stream) bool {
	if len(m.streams) == 1 {
		return true
	}
	hash := maphash.Comparable(m.seed, key)
	if m.listedFrom[hash] == nil {
		m.listedFrom[hash] = from
	}
	return m.listedFrom[hash] == from
}

// peek returns the next letter of a stream, or nil at its end and after an error.
func (m *Merged) peek(ctx context.Context, s *stream) *Letter {
	if len(s.page.Letters) == 0 && s.page.Next != nil && s.err == nil {
		query := m.query
		query.After = s.page.Next
		var page Page
		if page, s.err = s.pager(ctx, query, m.pageSize); s.err == nil {
			s.page = page
		}
	}
	if len(s.page.Letters) == 0 {
		return nil
	}
	return s.page.Letters[0]
}
