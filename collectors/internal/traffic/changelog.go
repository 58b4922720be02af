package traffic

import (
	"slices"
	"strconv"
	"time"

	"dlqwatch/collectors"
)

const (
	// pageBytes is the size of a page. Only the last page changes, so it bounds what a commit writes twice.
	pageBytes = 16 << 10
	// pageSpare is room for the last record of a page.
	pageSpare = 64
)

// changeLog is the stored form of a table: the changes that were made to it, in pages that are entries of a checkpoint.
// Bytes are only ever appended, so a checkpoint can share a page with the change log.
type changeLog struct {
	prefix  string // of the names of its entries
	first   uint64 // the number of pages[0]
	pages   []page
	records int
	unused  [][]byte // dropped pages that no checkpoint has seen, which a flood fills again
}

// page starts with the time of its first record.
type page struct {
	name    string // empty until a checkpoint holds the page
	data    []byte
	records int
}

func (l *changeLog) pageName(number uint64) string { return l.prefix + strconv.FormatUint(number, 10) }

// next returns the bytes to which the caller appends one record.
func (l *changeLog) next(now time.Time) *[]byte {
	if n := len(l.pages); n == 0 || len(l.pages[n-1].data) > pageBytes-pageSpare {
		l.addPage(now)
	}
	last := &l.pages[len(l.pages)-1]
	last.records++
	l.records++
	return &last.data
}

func (l *changeLog) addPage(now time.Time) {
	var data []byte // The first page grows by itself, since most streams are quiet.
	if n := len(l.unused); n > 0 {
		data, l.unused = l.unused[n-1][:0], l.unused[:n-1]
	} else if len(l.pages) > 0 {
		data = make([]byte, 0, pageBytes)
	}
	l.pages = append(l.pages, page{data: appendTime(data, now)})
}

// keepNewest drops the oldest pages for as long as that leaves at least so many records.
func (l *changeLog) keepNewest(records int) {
	dropped := 0
	for ; dropped < len(l.pages) && l.records-l.pages[dropped].records >= records; dropped++ {
		p := &l.pages[dropped]
		l.records -= p.records
		l.first++
		if p.name == "" {
			l.unused = append(l.unused, p.data)
		}
	}
	l.pages = slices.Delete(l.pages, 0, dropped)
}

// save adds the pages to a checkpoint, and appends to head what load needs to find them.
func (l *changeLog) save(into collectors.Checkpoint, head []byte) []byte {
	l.unused = nil
	for i := range l.pages {
		p := &l.pages[i]
		if p.name == "" {
			p.name = l.pageName(l.first + uint64(i))
		}
		into[p.name] = p.data
	}
	return appendNumbers(head, l.first, uint64(len(l.pages)))
}

// load takes over stored pages, and calls apply for each record with the time of its page.
// It reports whether all pages were there and whole.
func (l *changeLog) load(from collectors.Checkpoint, head *decoder, apply func(record *decoder, written time.Time)) bool {
	l.first = head.Uint()
	for i := range head.Uint() {
		p := page{name: l.pageName(l.first + i)}
		p.data = slices.Clip(from[p.name]) // An earlier owner may still be appending to the same array.
		records := newDecoder(p.data)
		for written := records.time(); records.More(); p.records++ {
			apply(records, written)
		}
		if records.Short() {
			return false
		}
		l.pages, l.records = append(l.pages, p), l.records+p.records
	}
	return true
}
