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

// journal is the stored form of a table: the changes that were made to it, in pages that are entries of a checkpoint.
// Bytes are only ever appended, so a checkpoint can share a page with the journal.
type journal struct {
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

func (j *journal) pageName(number uint64) string { return j.prefix + strconv.FormatUint(number, 10) }

// next returns the bytes to which the caller appends one record.
func (j *journal) next(now time.Time) *[]byte {
	if n := len(j.pages); n == 0 || len(j.pages[n-1].data) > pageBytes-pageSpare {
		j.addPage(now)
	}
	last := &j.pages[len(j.pages)-1]
	last.records++
	j.records++
	return &last.data
}

func (j *journal) addPage(now time.Time) {
	var data []byte // The first page grows by itself, since most streams are quiet.
	if n := len(j.unused); n > 0 {
		data, j.unused = j.unused[n-1][:0], j.unused[:n-1]
	} else if len(j.pages) > 0 {
		data = make([]byte, 0, pageBytes)
	}
	j.pages = append(j.pages, page{data: appendTime(data, now)})
}

// keepNewest drops the oldest pages for as long as that leaves at least so many records.
func (j *journal) keepNewest(records int) {
	dropped := 0
	for ; dropped < len(j.pages) && j.records-j.pages[dropped].records >= records; dropped++ {
		p := &j.pages[dropped]
		j.records -= p.records
		j.first++
		if p.name == "" {
			j.unused = append(j.unused, p.data)
		}
	}
	j.pages = slices.Delete(j.pages, 0, dropped)
}

// save adds the pages to a checkpoint, and appends to head what load needs to find them.
func (j *journal) save(into collectors.Checkpoint, head []byte) []byte {
	j.unused = nil
	for i := range j.pages {
		p := &j.pages[i]
		if p.name == "" {
			p.name = j.pageName(j.first + uint64(i))
		}
		into[p.name] = p.data
	}
	return appendNumbers(head, j.first, uint64(len(j.pages)))
}

// load takes over stored pages, and calls apply for each record with the time of its page.
// It reports whether all pages were there and whole.
func (j *journal) load(from collectors.Checkpoint, head *decoder, apply func(record *decoder, written time.Time)) bool {
	j.first = head.Uint()
	for i := range head.Uint() {
		p := page{name: j.pageName(j.first + i)}
		p.data = slices.Clip(from[p.name]) // An earlier owner may still be appending to the same array.
		records := newDecoder(p.data)
		for written := records.time(); records.More(); p.records++ {
			apply(records, written)
		}
		if records.Short() {
			return false
		}
		j.pages, j.records = append(j.pages, p), j.records+p.records
	}
	return true
}
