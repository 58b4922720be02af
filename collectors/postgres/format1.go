package postgres

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/collectors"
)

// State format 1 kept these entries in the letter lane's checkpoint:
//
//	table/SPEC                           JSON, as in format1Table
//	table/SPEC/SET                       one byte that is 0 if the set's rows are listed, and eight for their number
//	table/SPEC/SET/BUCKET                the positions of its pending rows, in eight bytes each, big-endian
//	tally/"TABLE""table/SPEC/SET"/FAMILY/...   what the ledger takes over by itself
//
// There was one set of rows for each entry and one for the unassigned rows. With `page_after_retries`
// each had a second set, of the rows that had reached it.
type format1Table struct {
	OID      uint32    `json:"oid"`
	Position SQL       `json:"basis"`
	Mark     int64     `json:"mark"`
	Marked   time.Time `json:"marked"`
}

// format1Set is one set of rows.
type format1Set struct {
	key    string
	family collectors.Family
	rows   []collectors.Position
	// listed is unset where there were so many rows that they were only counted.
	listed bool
	// hidden is set where the family has another set, of those of these rows that rules saw.
	hidden bool
}

// takeOverFormat1 tells a new book which rows were pending when the last release stopped.
func (t *table) takeOverFormat1(from collectors.Checkpoint) {
	key, sets := t.format1Sets(from)
	var stored format1Table
	if json.Unmarshal(from[key], &stored) != nil {
		return
	}
	t.remember(func(m *memo) {
		m.Table.OID = stored.OID
		if !stored.Marked.IsZero() && key == t.spec.format1Key() {
			m.Mark = idMark{stored.Mark, stored.Marked, stored.OID, t.spec.shape.ID}
		}
	})
	if stored.Position != "" {
		t.book.SetBasis(string(stored.Position), string(t.spec.pending()))
	}
	t.spec.markHidden(key, sets)
	// The first word on a row stands, so the rows that rules saw go first.
	for _, hidden := range []bool{false, true} {
		for _, set := range sets {
			if set.hidden == hidden {
				t.book.Resume(set.family, set.rows, hidden, set.listed)
			}
		}
	}
}

// format1Sets returns the key and the sets of the table's spec or, if its expressions have been edited, of one that is gone.
func (t *table) format1Sets(from collectors.Checkpoint) (string, []format1Set) {
	bySpec := map[string][]format1Set{}
	for _, key := range slices.Sorted(maps.Keys(from)) {
		rest, own := strings.CutPrefix(key, "tally/"+strconv.Quote(t.spec.name)+`"`)
		setKey, rest, _ := strings.Cut(rest, `"/`)
		parts, head := strings.Split(rest, "/"), from[setKey]
		if own && len(parts) == 2 && len(head) > 0 {
			specKey := setKey[:max(0, strings.LastIndex(setKey, "/"))]
			bySpec[specKey] = append(bySpec[specKey], format1Set{key: setKey, family: collectors.Family(parts[0]), listed: head[0] == 0})
		}
	}
	key := t.spec.format1Key()
	for _, other := range slices.Sorted(maps.Keys(bySpec)) {
		if bySpec[key] == nil && !slices.ContainsFunc(t.lane.specs, func(s *tableSpec) bool { return s.format1Key() == other }) {
			key = other
		}
	}
	for i := range bySpec[key] {
		bySpec[key][i].readRows(from)
	}
	return key, bySpec[key]
}

func (s *format1Set) readRows(from collectors.Checkpoint) {
	const positionBytes = 8
	for bucket := range collectors.Buckets {
		for data := from[s.key+"/"+strconv.Itoa(bucket)]; len(data) >= positionBytes; data = data[positionBytes:] {
			s.rows = append(s.rows, collectors.RowPosition(binary.BigEndian.Uint64(data)))
		}
	}
}

// markHidden finds the sets that also hold rows which had not reached `page_after_retries`.
func (s *tableSpec) markHidden(specKey string, sets []format1Set) {
	for i := range sets {
		set := &sets[i]
		if set.family == collectors.Unassigned {
			set.hidden = slices.ContainsFunc(sets, func(other format1Set) bool { return other.family == set.family && len(other.rows) < len(set.rows) })
		} else {
			set.hidden = slices.ContainsFunc(s.claimants, func(c claimant) bool { return c.pageAfterRetries > 0 && set.key == specKey+c.format1Suffix() })
		}
	}
}

func (s *tableSpec) format1Key() string {
	return fmt.Sprintf("table/%016x", xxhash.Sum64(fmt.Appendf(nil, "%q%q%q%q%q%q%q%q%q", s.name, s.shape.Format, s.shape.Pending,
		s.shape.ID, s.shape.FailedAt, s.shape.Payload, s.shape.Reason, s.shape.RetryCount, s.shape.RetryAfter)))
}

// format1Suffix ends the key of the set of all the entry's rows.
func (c *claimant) format1Suffix() string {
	text := fmt.Appendf(nil, "0 false%q%q%q", c.watch.Family, c.watch.Alias, c.condition)
	for _, selector := range c.watch.Match {
		text = fmt.Appendf(text, "%q%q%v", selector.Place, selector.Name, selector.Pattern)
	}
	return fmt.Sprintf("/%016x", xxhash.Sum64(text))
}
