package recovery

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"dlqwatch/collectors"
)

// The entries of Section are `family/NAME` for a head, and `letters/NUMBER/PAGE` for a page of the family with that number.
const headPrefix = "family/"

func headKey(name collectors.Family) string { return headPrefix + string(name) }

func (h *head) pageKey(number pageNumber) string {
	return "letters/" + strconv.Itoa(h.Number) + "/" + strconv.FormatInt(int64(number), 10)
}

func (f *family) pageKeys() (keys []string) {
	for number := range f.letters.pages {
		keys = append(keys, f.pageKey(number))
	}
	return keys
}

func newFamily(h head) *family {
	f := &family{head: h, recent: recentMessages{forgotten: h.LastMessage}}
	f.letters = letterTable{pages: map[pageNumber]*page{}, open: map[pageNumber]*page{}, streams: f.numberedStream}
	return f
}

func (h *head) numberedStream(number int) *stream {
	for _, s := range h.Streams {
		if s.Number == number {
			return s
		}
	}
	return &stream{Number: number, gone: true}
}

func decodeHead(data []byte) (h head, ok bool) {
	return h, json.Unmarshal(data, &h) == nil && !slices.Contains(h.Streams, nil)
}

// restore also returns the entries that belong to no family.
func restore(stored map[string][]byte) (families map[collectors.Family]*family, stray []string) {
	families = map[collectors.Family]*family{}
	numbered := map[int]*family{}
	for key, data := range stored {
		if name, isHead := strings.CutPrefix(key, headPrefix); isHead {
			if h, ok := decodeHead(data); ok {
				f := newFamily(h)
				families[collectors.Family(name)], numbered[h.Number] = f, f
			}
		}
	}
	for key, data := range stored {
		var familyNumber int
		var number pageNumber
		if _, err := fmt.Sscanf(key, "letters/%d/%d", &familyNumber, &number); err == nil && numbered[familyNumber] != nil {
			t := &numbered[familyNumber].letters
			t.pages[number], t.count = &page{data: data}, t.count+lettersIn(data)
			if hasEndingUnderWay(data) {
				t.read(number)
			}
		} else if families[collectors.Family(strings.TrimPrefix(key, headPrefix))] == nil {
			stray = append(stray, key)
		}
	}
	for _, f := range families {
		f.letters.refilter()
		f.lastLetter = now() // It is not known whether the streams have been read since the newest letter.
	}
	return families, stray
}

// Changes returns the entries of Section that have changed since the last call, with nil for those to delete.
func (t *Tracker) Changes() map[string][]byte {
	defer t.lock()()
	changes := map[string][]byte{}
	for _, key := range t.removed {
		changes[key] = nil
	}
	t.removed = nil
	for name, f := range t.families {
		f.letters.save(func(number pageNumber, data []byte) { changes[f.pageKey(number)] = data })
		if f.headChanged {
			changes[headKey(name)], _ = json.Marshal(f.head) // It holds only text and whole numbers.
			f.headChanged, f.storedAt = false, now()
		}
	}
	return changes
}
