package ledger

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/varint"
)

// State format 1 had no records. For each entry of the configuration it kept, in the letter lane's checkpoint under
// tally/"STORE""SCOPE"/FAMILY/HASH, a list of unsigned varints:
//
//	flags, since in Unix milliseconds, number of the first segment of ids,
//	count of summaries, then for each: partition, letters, first offset, last less first, oldest stamp,
//	count of sightings, then for each: partition, first offset, last less first, time
//
// with times in tenths of a second, and under that key and /ids/N the hashes of past event ids.
const (
	format1WasAbsent = 1 << 1
	format1HadLetter = 1 << 2
	format1Tick      = 100 // milliseconds
)

// format1 is what a new book can take over.
type format1 struct{ summaries []format1Summary }

// format1Summary says how many letters were pending in a range, of which the first and last offsets held one.
type format1Summary struct {
	family      collectors.Family
	partition   int32
	letters     uint64
	first, last uint64
	oldest      millis
}

// sighting is when the letters of a range were first seen, for those whose stamp does not say when they failed.
type sighting struct {
	Partition int32  `json:"partition"`
	First     uint64 `json:"first"`
	Last      uint64 `json:"last"`
	Seen      millis `json:"seen"`
}

func (b *book) sighted(at collectors.Position) (millis, bool) {
	for _, s := range b.head.Sightings {
		if (s.Partition == at.Partition || !b.ordered) && s.First <= at.Offset && at.Offset <= s.Last {
			return s.Seen, true
		}
	}
	return 0, false
}

func (b *book) takeOverFormat1() {
	b.format1 = &format1{}
	prefix := "tally/" + strconv.Quote(b.store.Name)
	for _, key := range slices.Sorted(maps.Keys(b.store.Format1)) {
		rest, own := strings.CutPrefix(key, prefix)
		scope, err := strconv.QuotedPrefix(rest)
		if !own || err != nil {
			continue
		}
		// What follows the scope is /FAMILY/HASH, or that and /ids/N.
		switch parts := strings.Split(rest[len(scope):], "/"); len(parts) {
		case 3:
			b.takeOverEntry(collectors.Family(parts[1]), b.store.Format1[key])
		case 5:
			for _, hash := range hashesIn(b.store.Format1[key]) {
				b.pastIDs.add(hash)
			}
		}
	}
	b.store.Format1 = nil
}

func (b *book) takeOverEntry(family collectors.Family, data []byte) {
	r := varint.NewReader(data)
	flags, since, _ := r.Uint(), millis(r.Uint()), r.Uint()
	var summaries []format1Summary
	for n := r.Uint(); n > 0 && !r.Short(); n-- {
		s := format1Summary{family, int32(r.Uint()), r.Uint(), r.Uint(), r.Uint(), millis(r.Uint()) * format1Tick}
		s.last += s.first
		summaries = append(summaries, s)
	}
	var sightings []sighting
	for n := r.Uint(); n > 0 && !r.Short(); n-- {
		s := sighting{int32(r.Uint()), r.Uint(), r.Uint(), millis(r.Uint()) * format1Tick}
		s.Last += s.First
		sightings = append(sightings, s)
	}
	if r.Short() {
		return
	}
	b.format1.summaries, b.head.Sightings = append(b.format1.summaries, summaries...), append(b.head.Sightings, sightings...)
	b.head.Since = min(b.head.Since, since)
	b.head.Known = b.head.Known || flags&format1WasAbsent != 0
	b.head.HadUnassigned = b.head.HadUnassigned || (family == collectors.Unassigned && flags&format1HadLetter != 0)
	if !slices.Contains(b.head.Families, family) {
		b.head.Families = append(b.head.Families, family)
	}
}

// seed holds a letter that is known only to have been pending, so that it gets an ending if it is not found again.
// Whether it paged is not known, so it is taken to have.
func (b *book) seed(family collectors.Family, at collectors.Position, s standing, stamp millis) {
	entries := slices.Clone(b.index.at(at))
	if slices.ContainsFunc(entries, func(e entry) bool { return b.kindOf(&e).Family == family }) {
		return
	}
	e := entry{offset: at.Offset, stamp: stamp, failed: stamp}
	if seen, known := b.sighted(at); known {
		e.failed = seen
	}
	e.kind = b.index.kinds.idOf(kind{Family: family, Standing: s, Arrived: true, Reading: unread, Basis: b.head.Basis}, b.dlqOf)
	b.hold(&e)
	b.index.set(at, append(entries, e))
}

func (b logBook) Resume(next collectors.Position, freshRanges, foundRanges []collectors.Range) {
	defer b.ledger.lock()()
	c := b.cursor(next.Partition)
	if b.format1 == nil || c.End > 0 {
		return
	}
	*c, b.head.Incomplete = cursor{End: next.Offset}, true
	for _, r := range freshRanges {
		c.queue(stretch{r.From, r.To, fresh})
	}
	for _, r := range foundRanges {
		c.queue(stretch{r.From, r.To, found})
	}
	c.queue(stretch{0, math.MaxUint64, reread})
	for _, s := range b.format1.summaries {
		if s.partition != next.Partition || s.last >= next.Offset || s.first > s.last {
			continue
		}
		// In a range with gaps it is not known which offsets between the two ends held the letters.
		step := max(1, s.last-s.first)
		if s.letters > s.last-s.first {
			step = 1
		}
		for offset := s.first; offset <= s.last; offset += step {
			b.seed(s.family, collectors.Position{Partition: s.partition, Offset: offset}, counted, s.oldest)
		}
	}
}

func (b tableBook) Resume(family collectors.Family, rows []collectors.Position, isHidden, complete bool) {
	defer b.ledger.lock()()
	if b.format1 == nil {
		return
	}
	b.head.Known, b.head.Surveyed = true, millisOf(b.now())
	b.head.Incomplete = b.head.Incomplete || !complete
	s := counted
	if isHidden {
		s = hidden
	}
	for _, at := range rows {
		b.seed(family, at, s, 0)
	}
}
