package ledger

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/discovery"
	"dlqwatch/internal/message"
)

// Replan gives the ledger other DLQs, and closes the books of the stores that have changed. The engine must have queued
// every report so far. Such a book is then opened as it was last reported, and whatever it was told since is read again.
func (l *Ledger) Replan(dlqs []collectors.DLQWatch, changed func(store string) bool) {
	defer l.lock()()
	l.plan.DLQs = dlqs
	l.books = slices.DeleteFunc(l.books, func(b *book) bool {
		if !changed(b.store.Name) {
			return false
		}
		for _, blk := range b.index.unsaved {
			blk.unsaved = false
		}
		l.changes.Written = slices.DeleteFunc(l.changes.Written, func(w Written) bool { return w.Book == b.stored.ID })
		return true
	})
}

// Respell gives a store's books to another name of the same store, unless that is watched already. means tells the store's names.
func Respell(storage Storage, source collectors.SourceName, means func(name string) bool, to string) Changes {
	changes := Changes{Generation: storage.Condition().Generation}
	for _, book := range storage.Books() {
		switch {
		case book.Source != source:
		case book.Store == to && book.Unwatched.IsZero():
			return Changes{Generation: changes.Generation}
		case book.Store != to && book.Head != nil && means(book.Store):
			book.Store = to
			changes.Books = append(changes.Books, book)
		}
	}
	return changes
}

// adoption returns nil unless the store is watched because it was adopted. All its entries then say the same.
func (c *claims) adoption() *collectors.Adopted {
	if len(c.claimants) == 0 {
		return nil
	}
	return c.claimants[0].watches[0].Adopted
}

// isNew reports whether the store did not exist at an earlier look.
func (b *book) isNew() bool { return b.store.New || (b.adoption() != nil && b.adoption().New) }

// SetLastListed gives the time of the source's last listing before its configuration was loaded, or zero.
// It may be called from any goroutine, and comes before the books of that configuration are opened.
func (l *Ledger) SetLastListed(at time.Time) { l.lastListed.Store(int64(millisOf(at))) }

// watchedSince is when watching a store is taken to begin. Where a source adopts, that is its last listing before
// the store was adopted or claimed, since a store that came later has had no other chance to page.
func (b *book) watchedSince() time.Time {
	since := millis(b.ledger.lastListed.Load()).time()
	if a := b.adoption(); a != nil {
		since = a.Since
	}
	if since.IsZero() || since.After(b.now()) {
		return b.now()
	}
	return since
}

// adoptedShape is 0 unless the store is adopted, and has subjects or columns.
func (b *book) adoptedShape() uint64 {
	if a := b.adoption(); a != nil {
		return a.Shape
	}
	return 0
}

// noveltyOnRereading is for the letters of a log whose entries have changed. Where an adopted stream has gained a subject,
// its first letters were passed over until the adoption followed, and are yet to arrive.
func (b *book) noveltyOnRereading() novelty {
	if shape := b.adoptedShape(); shape != 0 && b.head.Shape != 0 && shape != b.head.Shape {
		return found
	}
	return reread
}

// deletedAdoption reports whether an adopted store is gone, and every letter of it has had its ending.
// Nobody expects such a store to stay, so it is empty, and not a part of its family that cannot be read.
func (b *book) deletedAdoption() bool {
	return b.adoption() != nil && b.missing() && !b.behind() &&
		b.index.kinds.count(func(k *kindSlot) bool { return k.Standing.pending() }) == 0 &&
		!slices.ContainsFunc(b.dlqs, func(d *dlq) bool { return d.unread > 0 })
}

var storeDeleted = trouble{collectors.StoreDeleted, "the store has been deleted: its family ends once its pages are delivered and resolved"}

// keyField says where a letter has its business key. The very first letter of an adopted store pages before any could
// be sampled, so it is asked itself.
func (b *book) keyField(w *collectors.DLQWatch, m *message.Message) message.Field {
	if w.GuessesKey() {
		return discovery.GuessKey(b.store.Name, w.Adopted.Binding, m)
	}
	return w.Envelope.Key
}
