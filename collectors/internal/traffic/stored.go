package traffic

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// The entries of a checkpoint are named as follows. No source allows a slash in the name of a stream.
//
//	STREAM                    the Position
//	STREAM/CHECKS             the head of one set of checks; CHECKS is what checksID returns
//	STREAM/CHECKS/seen/PAGE   the digests of the latest ids and operations
//	STREAM/CHECKS/order/PAGE  the latest sequence and the gaps of each key's digest

// Position is how far the messages of a stream have been counted.
type Position struct {
	// Generation tells the stream from an earlier one of the same name. It is 0 where that is not known.
	Generation uint64
	// Partitions is 0 for a stream that was found not to exist, so that all it will hold is new.
	Partitions int
	// Next is the first offset that has not been counted. It lacks a partition that could never be measured.
	Next map[int32]uint64
}

// StoredPosition returns the position that Save stored for a stream, if there is one.
func StoredPosition(from collectors.Checkpoint, stream string) (Position, bool) {
	d := newDecoder(from[stream])
	at := Position{Generation: d.Uint(), Partitions: int(d.Uint()), Next: map[int32]uint64{}}
	for d.More() {
		partition := int32(d.Uint())
		at.Next[partition] = d.Uint()
	}
	if d.Short() {
		return Position{}, false
	}
	return at, true
}

// Save adds the position, and all that the checks remember, to a checkpoint. No message may have been observed
// since the last Report, so that the checkpoint matches the counts.
func (s *Stream) Save(into collectors.Checkpoint, at Position) {
	entry := appendNumbers(nil, at.Generation, uint64(at.Partitions))
	for _, partition := range slices.Sorted(maps.Keys(at.Next)) {
		entry = appendNumbers(entry, uint64(partition), at.Next[partition])
	}
	into[s.name] = entry
	for _, c := range s.checks {
		if into[c.name] == nil { // Families that compare the same fields remember the same.
			c.save(into)
		}
	}
}

// checksID stands for all the settings that decide what a family's checks remember of a stream. The family's name
// is not among them, so a rename, or an edit of any other field, keeps what was stored.
func checksID(watches []*collectors.StreamWatch) string {
	var scopes []string
	for _, watch := range watches {
		scopes = append(scopes, watch.Scope())
	}
	slices.Sort(scopes)
	e := watches[0].Envelope
	settings, _ := json.Marshal(struct { // A selector holds only plain data.
		Fields []message.Field
		Scopes []string
	}{[]message.Field{e.ID, e.Operation, e.Key, e.Sequence, e.Time, e.Replay.Marker}, slices.Compact(scopes)})
	sum := sha256.Sum256(settings)
	return hex.EncodeToString(sum[:8])
}

func (c *checks) save(into collectors.Checkpoint) {
	head := appendNumbers(nil, c.seed, uint64(c.order.skips))
	for _, t := range []time.Time{c.skipped, c.window.old, c.order.skipped, c.order.window.old, c.order.window.young} {
		head = appendTime(head, t)
	}
	head = c.seen.save(into, head)
	head = c.order.changes.save(into, head)
	if head = appendFlag(head, c.rebuild != nil); c.rebuild != nil {
		head = c.rebuild.appendTo(head)
	}
	into[c.name] = head
}

// load fills empty checks from a checkpoint. If it returns false, they must not be used.
func (c *checks) load(from collectors.Checkpoint) bool {
	head := newDecoder(from[c.name])
	c.seed, c.order.skips = head.Uint(), uint16(head.Uint())
	for _, t := range []*time.Time{&c.skipped, &c.window.old, &c.order.skipped, &c.order.window.old, &c.order.window.young} {
		*t = head.time()
	}
	c.window.young = c.window.old
	if !c.seen.load(from, head, c.loadSeen) || !c.order.changes.load(from, head, c.order.loadRecord) {
		return false
	}
	if c.seen.first > 0 && len(c.seen.pages) > 0 { // What came before the first page is forgotten.
		c.window.shorten(newDecoder(c.seen.pages[0].data).time())
	}
	if head.flag() {
		c.rebuild = decodeRebuild(head)
	}
	return !head.Short()
}

// storeSeen records an id and an operation as they were put in the tables. Either may be absent.
func (c *checks) storeSeen(now time.Time, id, operation digest) {
	record := c.seen.next(now)
	if c.byID {
		*record = appendDigest(*record, id)
	}
	if c.byOperation {
		*record = appendDigest(*record, operation)
	}
}

func (c *checks) loadSeen(record *decoder, written time.Time) {
	c.makeRoom(written)
	load := func(seen *recent[struct{}]) {
		if hash := record.digest(); !hash.absent() {
			seen.touch(hash)
		}
	}
	if c.byID {
		load(&c.ids)
	}
	if c.byOperation {
		load(&c.operations)
	}
}

// A record of an order's change log starts with the digest of a key and one of these, and replaces the last one like it.
const (
	latestRecord = iota
	runsRecord
)

func (o *order) storeLatest(key digest, last *latest) {
	record := o.changes.next(time.Time{})
	data := append(appendDigest(*record, key), latestRecord)
	data = binary.LittleEndian.AppendUint64(data, uint64(last.stamp)|uint64(last.skips)<<32|uint64(last.partition)<<48)
	*record = binary.AppendUvarint(data, uint64(last.sequence))
}

func (o *order) storeRuns(key digest) {
	record := o.changes.next(time.Time{})
	data := appendNumbers(appendDigest(*record, key), runsRecord, uint64(len(o.runs[key])))
	for _, r := range o.runs[key] {
		data = appendNumbers(data, uint64(r.from), uint64(r.to), uint64(r.skips))
		data = appendFlag(appendTime(data, r.opened), r.excused)
	}
	*record = data
}

func (o *order) loadRecord(d *decoder, _ time.Time) {
	key := d.digest()
	if d.Uint() == latestRecord {
		if o.keys.full() {
			o.keys.turn()
		}
		last, _ := o.keys.touch(key)
		packed := d.Fixed64()
		*last = latest{sequence: int64(d.Uint()), stamp: uint32(packed), skips: uint16(packed >> 32), partition: uint16(packed >> 48)}
		return
	}
	runs := make([]run, min(d.Uint(), maxRunsPerKey))
	for i := range runs {
		runs[i] = run{from: int64(d.Uint()), to: int64(d.Uint()), skips: uint16(d.Uint()), opened: d.time(), excused: d.flag()}
	}
	o.setRuns(key, runs)
}

// compactChanges writes the change log anew from the tables once more than half of its records have been replaced.
func (o *order) compactChanges() {
	const spareRecords = 1024
	if o.changes.records <= 2*(o.keys.old.used+o.keys.young.used+len(o.runs))+spareRecords {
		return
	}
	o.changes.keepNewest(0)
	o.keys.old.each(o.storeLatest)
	o.keys.young.each(o.storeLatest)
	for key := range o.runs {
		o.storeRuns(key)
	}
}
