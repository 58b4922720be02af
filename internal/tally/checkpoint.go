package tally

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/collectors"
)

// Each entry stores, under its key, a list of unsigned varints:
//
//	flags, since in Unix milliseconds, number of the first segment of ids,
//	count of partitions, then for each: partition, letters, first offset, last offset, oldest stamp,
//	count of sightings, then for each: partition, first offset, last offset, time
//
// and under KEY/ids/N each segment of past ids. Letters themselves are read again after a restart.
const (
	flagKnown = 1 << iota
	flagWasAbsent
	flagHadLetter
)

func storePrefix(store *Store) string {
	return "tally/" + strconv.Quote(store.Name) + strconv.Quote(store.Scope) + "/"
}

// checkpointKey changes with what the entry claims: it has then to look at young letters anew.
func checkpointKey(store *Store, watch *collectors.DLQWatch) string {
	claims := xxhash.New()
	fmt.Fprintf(claims, "%q%q%q", watch.Alias, watch.Subject, watch.Table.Where)
	for _, selector := range watch.Match {
		fmt.Fprintf(claims, "%q%q", selector.Place, selector.Name)
		if selector.Pattern != nil {
			fmt.Fprintf(claims, "%q", selector.Pattern)
		}
	}
	return fmt.Sprintf("%s%s/%016x", storePrefix(store), watch.Family, claims.Sum64())
}

func (e *entry) segmentKey(i int) string {
	return e.key + "/ids/" + strconv.FormatUint(e.pastIDs.first+uint64(i), 10)
}

// Save brings the tally's entries in a checkpoint up to date. It follows Report:
// the events and the checkpoint must be committed together.
func (t *Tally) Save(next collectors.Checkpoint) {
	t.Discard(next)
	t.saved = t.saved[:0]
	for _, e := range t.entries {
		next[e.key] = e.encode()
		t.saved = append(t.saved, e.key)
		for i, segment := range e.pastIDs.segments {
			key := e.segmentKey(i)
			next[key] = slices.Clip(segment)
			t.saved = append(t.saved, key)
		}
	}
}

// Discard deletes the tally's entries from a checkpoint.
func (t *Tally) Discard(next collectors.Checkpoint) {
	for _, key := range t.saved {
		delete(next, key)
	}
}

func (t *Tally) restore(from collectors.Checkpoint) {
	prefix := storePrefix(&t.store)
	for key := range from {
		if strings.HasPrefix(key, prefix) {
			t.saved = append(t.saved, key)
		}
	}
	for _, e := range t.entries {
		e.decode(from[e.key])
		for i := 0; len(from[e.segmentKey(i)]) > 0; i++ {
			e.pastIDs.restore(from[e.segmentKey(i)])
		}
	}
}

// summaries keeps what was stored for as long as the letters have not all been read again.
func (e *entry) summaries() map[int32]summary {
	summaries := make(map[int32]summary, len(e.ledgers))
	for partition, l := range e.ledgers {
		summaries[partition] = summary{uint64(l.count), l.first(), l.last(), l.earliest().stamp}
	}
	for partition, a := range e.absences {
		summaries[partition] = a.summary
	}
	return summaries
}

func (e *entry) encode() []byte {
	var data []byte
	put := func(numbers ...uint64) {
		for _, n := range numbers {
			data = binary.AppendUvarint(data, n)
		}
	}
	flag := func(set bool, bit uint64) uint64 {
		if set {
			return bit
		}
		return 0
	}
	flags := flag(e.known, flagKnown) | flag(e.wasAbsent, flagWasAbsent) | flag(e.hadLetter, flagHadLetter)
	summaries := e.summaries()
	put(flags, uint64(e.since.UnixMilli()), e.pastIDs.first, uint64(len(summaries)))
	for _, partition := range slices.Sorted(maps.Keys(summaries)) {
		s := summaries[partition]
		put(uint64(partition), s.letters, s.first, s.last, uint64(s.oldestStamp))
	}
	put(uint64(len(e.sightings.spans)))
	for _, span := range e.sightings.spans {
		put(uint64(span.from.Partition), span.from.Offset, span.to, uint64(span.seen))
	}
	return data
}

// decode leaves the entry new when the data is absent or cut short.
func (e *entry) decode(data []byte) {
	whole := true
	next := func() uint64 {
		n, size := binary.Uvarint(data)
		whole = whole && size > 0
		data = data[max(0, size):]
		return n
	}
	flags, since, firstSegment := next(), next(), next()
	absences := map[int32]*absence{}
	for n := next(); n > 0 && whole; n-- {
		partition, s := int32(next()), summary{next(), next(), next(), tick(next())}
		absences[partition] = &absence{summary: s, cutTo: s.first}
	}
	var spans []sighting
	for n := next(); n > 0 && whole; n-- {
		spans = append(spans, sighting{Position{int32(next()), next()}, next(), tick(next())})
	}
	if !whole {
		return
	}
	e.known, e.wasAbsent, e.hadLetter = flags&flagKnown != 0, flags&flagWasAbsent != 0, flags&flagHadLetter != 0
	e.since, e.pastIDs.first = time.UnixMilli(int64(since)), firstSegment
	e.absences, e.sightings.spans = absences, spans
}
