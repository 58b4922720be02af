package recovery

import (
	"cmp"
	"iter"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// pageBits makes pages of 256 record ids. A page is stored whole.
const pageBits = 8

type pageNumber int64

func pageOf(id ledger.RecordID) pageNumber { return pageNumber(id >> pageBits) }

// page holds the letters of some consecutive record ids. Between changes most pages are closed: they are then only
// the bytes that the store holds anyway, which are about 27 for each letter.
type page struct {
	data []byte
	// letters is in the order of their ids. It is nil while the page is closed.
	letters []*letter
	changed bool
}

// letterTable holds the pending letters of one family. A letter that it returns may be changed until the next call of save.
type letterTable struct {
	pages map[pageNumber]*page
	// open has the pages that are in use, and those with letters whose ending is under way.
	open  map[pageNumber]*page
	count int
	// streams finds the stream of a stored sighting. It returns one that is marked as gone if there is none.
	streams func(number int) *stream

	// filter passes the ids and the keys that are looked for, and some that no longer are.
	filter           filter
	filtered, filled int // how many letters it was made for, and has been given
}

func (t *letterTable) mayHave(p collectors.Fingerprint) bool { return t.filter.passes(p) }

// read returns the letters of a page, and opens it.
func (t *letterTable) read(number pageNumber) []*letter {
	p := t.pages[number]
	if p == nil {
		return nil
	}
	if t.open[number] == nil {
		p.letters, t.open[number] = decodePage(p, t.streams), p
	}
	return p.letters
}

func search(letters []*letter, id ledger.RecordID) (int, bool) {
	return slices.BinarySearchFunc(letters, id, func(l *letter, id ledger.RecordID) int { return cmp.Compare(l.id, id) })
}

// get returns nil if there is no such letter.
func (t *letterTable) get(id ledger.RecordID) *letter {
	letters := t.read(pageOf(id))
	if i, found := search(letters, id); found {
		return letters[i]
	}
	return nil
}

// put adds a letter that the table does not have.
func (t *letterTable) put(l *letter) {
	number := pageOf(l.id)
	if t.pages[number] == nil {
		t.pages[number] = &page{}
	}
	letters := t.read(number)
	i, _ := search(letters, l.id)
	l.page = t.pages[number]
	l.page.letters, l.page.changed = slices.Insert(letters, i, l), true
	t.count++
	if t.filled++; t.filled > t.filtered {
		t.refilter()
	} else {
		t.filter.add(l.event)
		t.filter.add(l.soughtKey())
	}
}

// remove returns the letter that it has taken out, or nil.
func (t *letterTable) remove(id ledger.RecordID) *letter {
	l := t.get(id)
	if l != nil {
		i, _ := search(l.page.letters, id)
		l.page.letters, l.page.changed = slices.Delete(l.page.letters, i, i+1), true
		l.page = nil
		t.count--
	}
	return l
}

// soughtKey is the letter's key for as long as a message with it would tell something new.
func (l *letter) soughtKey() collectors.Fingerprint {
	if l.has(superseded) {
		return 0
	}
	return l.key
}

// refilter makes a filter of the present letters, with room for half as many again.
func (t *letterTable) refilter() {
	const leastLetters = 256
	t.filter, t.filtered, t.filled = nil, 0, t.count
	if t.count == 0 {
		return
	}
	t.filtered = max(leastLetters, t.count+t.count/2)
	t.filter = newFilter(2 * t.filtered)
	for number, p := range t.pages {
		if t.open[number] == nil {
			for sought := range slices.Chunk(soughtIn(p.data), fingerprintBytes) {
				t.filter.add(fingerprintIn(sought))
			}
		}
		for _, l := range p.letters {
			t.filter.add(l.event)
			t.filter.add(l.soughtKey())
		}
	}
}

// passing yields the letters whose id or key passes a filter. It opens only the pages that have any.
func (t *letterTable) passing(wanted filter) iter.Seq[*letter] {
	return func(yield func(*letter) bool) {
		for number, p := range t.pages {
			if p.letters == nil && !wanted.passesAny(soughtIn(p.data)) {
				continue
			}
			for _, l := range t.read(number) {
				if (wanted.passes(l.event) || wanted.passes(l.soughtKey())) && !yield(l) {
					return
				}
			}
		}
	}
}

// underWay yields the letters that have progress or an ending.
func (t *letterTable) underWay() iter.Seq[*letter] {
	return func(yield func(*letter) bool) {
		for _, p := range t.open {
			for _, l := range p.letters {
				if l.isUnderWay() && !yield(l) {
					return
				}
			}
		}
	}
}

func (l *letter) isUnderWay() bool {
	return l.ending != "" || (l.grace > 0 && l.progress != nil && (l.progress.replay != nil || len(l.progress.retries) > 0))
}

// saved yields copies of the letters as they were at the last call of save. It may be ranged over without the tracker's lock.
func (t *letterTable) saved() iter.Seq[*letter] {
	pages := make([]page, 0, len(t.pages))
	for _, p := range t.pages {
		pages = append(pages, page{data: p.data})
	}
	return func(yield func(*letter) bool) {
		for i := range pages {
			for _, l := range decodePage(&pages[i], new(head).numberedStream) {
				if !yield(l) {
					return
				}
			}
		}
	}
}

// save gives store the pages that have changed, with nil for an empty one, and closes those that nothing is under way in.
func (t *letterTable) save(store func(pageNumber, []byte)) {
	for number, p := range t.open {
		if p.changed {
			p.data, p.changed = encodePage(p.letters), false
			store(number, p.data)
		}
		if len(p.letters) == 0 {
			delete(t.pages, number)
		}
		if !slices.ContainsFunc(p.letters, (*letter).isUnderWay) {
			p.letters = nil
			delete(t.open, number)
		}
	}
	if t.filled > 4*t.count {
		t.refilter()
	}
}
