package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"

	"dlqwatch/collectors"
)

// open returns a store's book: the one that is open already, the stored one, or a new one.
func (l *Ledger) open(store collectors.Store, ordered bool) *book {
	for _, b := range l.books {
		if b.store.Name == store.Name && b.store.Variant == store.Variant {
			b.store, b.closedAt = store, time.Time{}
			return b
		}
	}
	b := &book{ledger: l, store: store, ordered: ordered, claims: newClaims(l.plan, store)}
	b.pastIDs = pastIDs{limit: l.plan.Limits.DeadLetterIDs, known: map[uint64]struct{}{}}
	stored, found := l.find(store)
	if found && json.Unmarshal(stored.Head, &b.head) == nil && !slices.Contains(b.head.Cursors, nil) {
		b.stored = stored
		b.resume()
	} else {
		b.begin()
	}
	if len(b.head.Families) == 0 {
		b.head.Families = b.families()
	}
	b.claimRecent(b.head.Revision != b.revision)
	b.head.Variant, b.head.Revision, b.head.Shape = store.Variant, b.revision, b.adoptedShape()
	if ordered {
		b.setBasis(store.Basis)
	}
	b.loadDecisions()
	l.books = append(l.books, b)
	return b
}

func (b *book) setBasis(text string) {
	basis := fingerprintOf([]byte(text))
	if b.head.Basis != 0 && b.head.Basis != basis {
		b.head.Incomplete = true
		b.index.version++ // The levels count the rows that are stale.
	}
	b.head.Basis = basis
}

// find returns the stored book of a store's variant, or else one of a variant that is no longer in use.
// The letters of any further such book are in one that is, so it is emptied.
func (l *Ledger) find(store collectors.Store) (own Book, found bool) {
	var spare []Book
	for _, stored := range l.stored() {
		if stored.Store != store.Name || slices.ContainsFunc(l.books, func(b *book) bool { return b.stored.ID == stored.ID }) {
			continue
		}
		var h head
		if json.Unmarshal(stored.Head, &h) != nil {
			continue
		}
		if h.Variant == store.Variant {
			own, found = stored, true
		} else if !slices.Contains(store.OtherVariants, h.Variant) {
			spare = append(spare, stored)
		}
	}
	if !found && len(spare) > 0 {
		return spare[0], true
	}
	if allOpen := l.variantsOpen(store.Name) == len(store.OtherVariants); allOpen {
		for _, stored := range spare {
			stored.Head, stored.Unwatched = nil, l.options.Now()
			l.changes.Cleared, l.changes.Books = append(l.changes.Cleared, stored.ID), append(l.changes.Books, stored)
		}
	}
	return own, found
}

func (l *Ledger) variantsOpen(store string) (n int) {
	for _, b := range l.books {
		if b.store.Name == store {
			n++
		}
	}
	return n
}

func (b *book) begin() {
	l := b.ledger
	b.stored = Book{
		ID: BookID(l.options.Storage.NextID()), Source: l.plan.Source, Kind: l.options.Kind, Store: b.store.Name, Wording: b.store.Wording,
	}
	b.head = head{Since: millisOf(b.watchedSince()), Known: b.isNew()}
	b.recent.Learned = b.isNew()
	b.emptyIndex()
	b.followOtherVariant()
	b.takeOverFormat1()
}

// followOtherVariant starts a new way of reading a store from where another has got to, since the store itself is not new.
func (b *book) followOtherVariant() {
	for _, stored := range b.ledger.stored() {
		var other head
		if stored.Store == b.store.Name && stored.Unwatched.IsZero() && json.Unmarshal(stored.Head, &other) == nil && other.Known &&
			slices.Contains(b.store.OtherVariants, other.Variant) {
			b.head = head{Since: other.Since, Known: true, Families: other.Families, Memo: other.Memo, Surveyed: other.Surveyed, Incomplete: true}
			return
		}
	}
}

func (b *book) emptyIndex() {
	b.index = index{
		book: b.stored.ID, cache: &b.ledger.cache, partitions: map[int32][]*block{},
		lastID: max(b.index.lastID, b.head.DestroyedThrough), version: b.index.version + 1,
	}
	b.recorded, b.sweeps = 0, nil
	for _, d := range b.dlqs {
		d.keys, d.hiddenKeys = keyCounter{}, keyCounter{}
		clear(d.newest.letters)
	}
}

// resume takes up a stored book under the present configuration.
func (b *book) resume() {
	b.emptyIndex()
	b.restoreUnread()
	if b.index.failure = b.load(); b.index.failure != nil {
		b.forget()
	}
	if !b.stored.Unwatched.IsZero() && !b.isNew() {
		b.watchAgain()
	}
	if b.head.Revision != b.revision {
		b.recallDecisions()
	}
	watches := b.watches()
	for partition, c := range b.head.Cursors {
		for resolver := range c.Resolved {
			if !slices.ContainsFunc(watches, func(w *collectors.DLQWatch) bool { return w.ResolvedBy == resolver }) {
				delete(c.Resolved, resolver)
			}
		}
		if b.head.Revision != b.revision {
			c.queue(stretch{0, math.MaxUint64, b.noveltyOnRereading()})
		}
		b.sweeps = append(b.sweeps, b.resolving(int32(partition))) // The last run may not have finished it.
	}
}

// watchAgain treats what came while no family watched the store as at a first start: only young letters are arrivals.
func (b *book) watchAgain() {
	b.head.Since = millisOf(b.watchedSince())
	for _, c := range b.head.Cursors {
		c.Unseen = true
	}
	if !b.ordered {
		b.head.Known, b.head.Memo = false, nil
	}
}

// load goes through the book's parts once, to sum them up. No letter is read from its store.
func (b *book) load() error {
	x, storage, now := &b.index, b.ledger.options.Storage, millisOf(b.now()).seconds()
	data, err := storage.Part(x.book, kindsPart)
	if err != nil {
		return err
	}
	var kinds map[kindID]kind
	if err := json.Unmarshal(data, &kinds); err != nil {
		return err
	}
	if x.kinds, err = restoreKinds(kinds, b.adopt); err != nil {
		return err
	}
	segments := map[PartID][]byte{}
	var buffer []entry
	var damage error
	err = storage.Parts(x.book, func(id PartID, data []byte) {
		switch {
		case id == recentPart:
			b.recent.restore(data)
		case id < kindsPart:
			segments[id] = data
		case id > kindsPart && damage == nil:
			buffer, damage = b.loadBlock(id, data, buffer[:0], now)
		}
	})
	for _, blocks := range x.partitions {
		slices.SortFunc(blocks, func(a, b *block) int { return cmp.Compare(a.first, b.first) })
	}
	b.pastIDs.restore(segments)
	return cmp.Or(err, damage)
}

func (b *book) loadBlock(id PartID, data []byte, buffer []entry, now seconds) ([]entry, error) {
	x := &b.index
	blk, err := decodeBlock(id, data, len(x.kinds.slots), buffer)
	if err != nil {
		return nil, err
	}
	for i := range blk.entries {
		b.hold(&blk.entries[i])
	}
	buffer, blk.summary, blk.entries = blk.entries, summarise(blk.entries, now), nil
	if b.ledger.cache.loaded += len(buffer); b.ledger.cache.loaded <= cachedEntries {
		blk.entries = slices.Clone(buffer)
		x.cache.admit(blk)
	}
	x.lastID, blk.destroyed = max(x.lastID, id), id <= b.head.DestroyedThrough
	if blk.destroyed {
		x.destroyed = append(x.destroyed, blk)
	} else {
		x.partitions[blk.partition] = append(x.partitions[blk.partition], blk)
	}
	return buffer, nil
}

// adopt finds the DLQ of a kind, and keeps the kind's labels their places there.
func (b *book) adopt(k kind) *dlq {
	d := b.dlqOf(k)
	if d != nil {
		d.reasons.OfString(k.Reason)
		d.causes.OfString(string(k.Cause))
	}
	return d
}

// forget gives up an index that the storage has lost or cannot read. Positions are kept, so the letters are read again as no arrivals.
func (b *book) forget() {
	if b.index.failure != nil {
		b.ledger.plan.Log.Error("The stored letters cannot be read, so they are read from their store again", "store", b.store.Name, "err", b.index.failure)
	}
	for _, blk := range b.index.unsaved {
		blk.unsaved = false
	}
	changes := &b.ledger.changes
	changes.Cleared = append(changes.Cleared, b.stored.ID)
	changes.Written = slices.DeleteFunc(changes.Written, func(w Written) bool { return w.Book == b.stored.ID })
	b.endWait()
	b.keepCounts()
	b.recallDecisions()
	b.emptyIndex()
	b.pastIDs.saveAll()
	b.recent.changed, b.digestsOutdated = true, true
	b.stored.Head, b.head.Incomplete = nil, true
	for _, c := range b.head.Cursors {
		c.queue(stretch{0, math.MaxUint64, reread})
	}
}

// keepCounts keeps an index that is given up from hiding a loss. The letters of a store that has been destroyed are counted
// as lost now. The others are, if the store turns out to be destroyed when it is next read.
func (b *book) keepCounts() {
	for _, blk := range b.index.destroyed {
		for _, g := range b.index.summaryOf(blk, 0).groups {
			k := b.index.kinds.of(g.kind)
			k.letters -= int64(g.letters)
			if k.Standing.pending() && len(b.dlqs) > 0 {
				b.losingDLQ(k).countEndings(k.Standing, collectors.Destroyed, uint64(g.letters))
				b.lostAt = b.ledger.options.Now()
			}
		}
	}
	for i := range b.index.kinds.slots {
		if k := &b.index.kinds.slots[i]; k.dlq != nil && k.Standing == counted {
			k.dlq.unread += k.letters
		}
	}
}

// save adds what has changed in the book to the coming report.
func (b *book) save(now time.Time) {
	changes, x := &b.ledger.changes, &b.index
	changes.Parts = append(append(changes.Parts, x.save(millisOf(now).seconds())...), b.pastIDs.save(x.book)...)
	changes.Parts = append(changes.Parts, b.recent.save(x.book)...)
	if x.kinds.dropUnused() {
		b.freeLabels()
	}
	if x.kinds.changed || b.stored.Head == nil {
		data, _ := json.Marshal(x.kinds.stored()) // A kind holds only text and whole numbers.
		changes.Parts, x.kinds.changed = append(changes.Parts, Part{x.book, kindsPart, data}), false
	}
	b.head.Unread = b.unreadCounts()
	encoded, _ := json.Marshal(b.head) // So does a head.
	if !bytes.Equal(encoded, b.stored.Head) || !b.stored.Unwatched.Equal(b.unwatched()) {
		b.stored.Head, b.stored.Unwatched = encoded, b.unwatched()
		changes.Books = append(changes.Books, b.stored)
	}
}

// unwatched is when the store went for good, once its last letters have been ended.
func (b *book) unwatched() time.Time {
	if len(b.index.destroyed) > 0 {
		return time.Time{}
	}
	return b.closedAt
}

// freeLabels makes room for new reasons and causes where the old ones have no letters left.
func (b *book) freeLabels() {
	for _, d := range b.dlqs {
		inUse := func(has func(*kindSlot) bool) bool {
			return b.index.kinds.count(func(k *kindSlot) bool { return k.dlq == d && has(k) }) > 0
		}
		d.reasons.Retain(func(label string) bool { return inUse(func(k *kindSlot) bool { return k.Reason == label }) })
		d.causes.Retain(func(label string) bool { return inUse(func(k *kindSlot) bool { return string(k.Cause) == label }) })
	}
}
