package ledger

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
)

// book is the pending letters of one store. Its exported methods implement collectors.Book, and lock the ledger.
type book struct {
	ledger *Ledger
	store  collectors.Store
	// ordered is set for a log, and unset for a table.
	ordered bool
	stored  Book
	head    head
	claims
	index   index
	pastIDs pastIDs
	recent  recent
	// recorded counts the pending entries of the index that have a record.
	recorded int64
	// sweeps are the endings that have been reported and not yet carried out, in order.
	sweeps []sweep
	// wasEnding means that the last report left letters to be ended.
	wasEnding   bool
	decided     decided
	renumbering renumbering
	// caughtUp means that the store has been read to its end since the book was opened.
	caughtUp bool

	// What the collector has said in this Collect.
	status   *collectors.Status
	troubles []trouble

	closedAt  time.Time // zero while the store exists
	lostAt    time.Time
	refreshAt time.Time
	levels    cachedLevels
	// surveyedVersion is that of the index when head.Surveyed was set.
	surveyedVersion uint64
	// digestsOutdated means that the index was given up after a table's survey had compared it with the server.
	digestsOutdated bool
	// countedThrough is the latest failure among the rows that were counted while the index was full.
	countedThrough millis
	// format1 is what state format 1 knew of the store, while a book that is new may take it over.
	format1 *format1
}

type trouble struct {
	kind   collectors.ProblemKind
	detail string
}

// head is the part of a book that is always at hand, whatever the disk does. It is stored as JSON.
type head struct {
	Variant string      `json:"variant,omitempty"`
	Basis   fingerprint `json:"basis,omitempty"`
	// Condition is the part of a table's basis that says which rows are letters. Renumbered means that only the rest has
	// changed, and that the table has not been read to its end since.
	Condition  fingerprint `json:"condition,omitempty"`
	Renumbered bool        `json:"renumbered,omitempty"`
	// Since is when watching began. Letters that were found then are arrivals if they were young.
	Since millis `json:"since"`
	// Known means that the store, or its absence, has been seen, so that whatever turns up is new.
	Known    bool        `json:"known,omitempty"`
	Revision fingerprint `json:"revision"`
	// Shape is that of the adoption under which the book was last opened.
	Shape uint64 `json:"shape,omitempty"`
	// Families are those that had claims when the store was last read or counted in full, or else when it was first opened.
	Families []collectors.Family `json:"families,omitempty"`
	// HadUnassigned means that there has been a letter that no family claims.
	HadUnassigned bool `json:"had_unassigned,omitempty"`
	// DestroyedThrough is the last block of the store's earlier lives.
	DestroyedThrough PartID `json:"destroyed_through,omitempty"`
	Memo             []byte `json:"memo,omitempty"`
	// Decided is the last entry of the decision log that the index shows in full. Recalling means that earlier ones
	// are needed too, because letters that the book does not hold are being read again.
	Decided   decision.Number `json:"decided,omitempty"`
	Recalling bool            `json:"recalling,omitempty"`

	// Wait is when the first letter was deferred, and is zero while none is.
	Wait millis `json:"wait,omitempty"`
	// Latest describes the settlements up to Decided.
	Latest latestOrders `json:"latest,omitzero"`

	// Cursors has one for each partition of a log.
	Cursors []*cursor `json:"cursors,omitempty"`
	// Unread keeps dlq.unread, so that those letters count as lost if the store is destroyed during downtime.
	Unread []unreadCount `json:"unread,omitempty"`
	// Surveyed is when a table's book last held every pending row.
	Surveyed millis `json:"surveyed,omitempty"`
	// Incomplete means that the book has lost track of its store, so a letter that it does not hold may have been seen before.
	// In a table, only a row's time can then say whether it is new.
	Incomplete bool `json:"incomplete,omitempty"`

	// Sightings are from state format 1, and are kept until its letters have been read again.
	Sightings []sighting `json:"sightings,omitempty"`
}

func (b *book) now() time.Time {
	if b.store.Now != nil {
		return b.store.Now()
	}
	return b.ledger.options.Now()
}

// stale reports whether letters of a kind were read under another configuration, or never.
func (b *book) stale(k *kind) bool {
	return k.Revision != b.revision || (!b.ordered && k.Basis != b.head.Basis) || k.Reading == unread
}

// wantsReading reports whether reading the letters of a kind again would tell something new.
func (b *book) wantsReading(k *kind) bool { return b.stale(k) || b.wantsRefreshing(k) }

func (b *book) wantsRefreshing(k *kind) bool {
	return k.Reading == provisional || (k.Reading == unrecorded && b.hasRoomAgain())
}

// hasRoomAgain reports whether the letters without a record are worth reading again: all of them would fit, or many.
// The margins keep a depth that hovers at the limit from having them read over and over.
func (b *book) hasRoomAgain() bool {
	limit := int64(b.ledger.plan.Limits.PendingLetters)
	nearly := limit - limit/10
	if b.ledger.condition.NoRecords != "" || b.recorded >= nearly {
		return false
	}
	return b.recorded < limit/2 || b.index.kinds.count(func(k *kindSlot) bool { return k.Standing.pending() }) <= nearly
}

// hold and release keep the counts in step with the index.
func (b *book) hold(e *entry) {
	slot := b.index.kinds.of(e.kind)
	slot.letters++
	if e.record != 0 && slot.Standing.pending() {
		b.recorded++
	}
	if slot.dlq != nil && slot.Standing.pending() {
		slot.dlq.keysOf(slot.Standing).add(e.key)
	}
}

func (b *book) release(at collectors.Position, e *entry, destroyed bool) {
	slot := b.index.kinds.of(e.kind)
	slot.letters--
	if e.record != 0 && slot.Standing.pending() {
		b.recorded--
	}
	if slot.dlq != nil && slot.Standing.pending() {
		slot.dlq.keysOf(slot.Standing).remove(e.key)
		slot.dlq.newest.of(destroyed).drop(at)
	}
}

func (b *book) held(at collectors.Position, e *entry) collectors.HeldLetter {
	return collectors.HeldLetter{
		At: at, Stamp: e.retainedFrom().time(), Expires: e.expires.millis().time(), Version: e.version,
		Stale: b.wantsReading(&b.index.kinds.of(e.kind).kind),
	}
}

func (b *book) Letters(within collectors.Range, most int) []collectors.HeldLetter {
	defer b.ledger.lock()()
	var letters []collectors.HeldLetter
	for _, blk := range b.index.overlapping(within) {
		entries := b.index.read(blk)
		for i := range entries {
			e, last := &entries[i], len(letters)-1
			switch at := (collectors.Position{Partition: blk.partition, Offset: e.offset}); {
			case e.offset < within.From || e.offset >= within.To:
			case last >= 0 && letters[last].At == at:
				letters[last].Stale = letters[last].Stale || b.held(at, e).Stale
			case len(letters) >= most:
				return letters
			default:
				letters = append(letters, b.held(at, e))
			}
		}
	}
	return letters
}

func (b *book) Holds(at collectors.Position) bool {
	defer b.ledger.lock()()
	return len(b.index.at(at)) > 0
}

func (b *book) Len() int64 {
	defer b.ledger.lock()()
	return b.index.kinds.count(func(k *kindSlot) bool { return k.Standing.pending() || k.Standing == settled })
}

func (b *book) Held(watch *collectors.DLQWatch) int64 {
	defer b.ledger.lock()()
	return b.index.kinds.count(func(k *kindSlot) bool {
		return k.Standing.pending() && k.dlq != nil && slices.Contains(k.dlq.watches, watch)
	})
}

func (b *book) Watches() []*collectors.DLQWatch { return b.watches() }

func (b *book) Busy() bool {
	defer b.ledger.lock()()
	return b.ledger.busy()
}

func (b *book) Memo() []byte {
	defer b.ledger.lock()()
	return b.head.Memo
}

func (b *book) SetMemo(memo []byte) {
	defer b.ledger.lock()()
	b.head.Memo = bytes.Clone(memo)
}

func (b *book) Describe(status collectors.Status) {
	defer b.ledger.lock()()
	b.status = &status
}

func (b *book) Trouble(kind collectors.ProblemKind, detail string) {
	defer b.ledger.lock()()
	b.troubles = append(b.troubles, trouble{kind, detail})
	if kind == collectors.Missing && b.head.Cursors == nil {
		b.head.Known = true
	}
}

func (b *book) Close() {
	defer b.ledger.lock()()
	b.closedAt = cmp.Or(b.closedAt, b.ledger.options.Now())
}

// lossShown is how long a store that is gone stays in the readings after it has lost letters, so that a scrape finds their count.
const lossShown = time.Hour

// finished reports whether a closed book has nothing more to report.
func (b *book) finished() bool {
	return !b.closedAt.IsZero() && len(b.index.destroyed) == 0 && b.ledger.options.Now().Sub(b.lostAt) >= lossShown
}

// departed lists the families that had claims when the store was last read in full, and have none now.
func (b *book) departed() []collectors.Family {
	return slices.DeleteFunc(slices.Clone(b.head.Families), func(f collectors.Family) bool { return b.claimant(f) != nil })
}

// formerOwners lists the families that have no claim any more, and whose letters may not have been given to another yet.
func (b *book) formerOwners() (families []collectors.Family) {
	if b.behind() && !b.missing() {
		families = b.departed()
	}
	for i := range b.index.kinds.slots {
		if k := &b.index.kinds.slots[i]; k.letters > 0 && k.dlq == nil && k.Standing.pending() && !slices.Contains(families, k.Family) {
			families = append(families, k.Family)
		}
	}
	return families
}

// inheritUnseen is for letters of which the book does not know whose they were: a new family may have taken over from any that has gone.
func (b *book) inheritUnseen(d *dlq) {
	if !slices.Contains(b.head.Families, d.family) {
		d.inherit(b.departed()...)
	}
}
