package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/decision"
)

// Storage is where books are kept between runs. It is safe for concurrent use. The ledger only reads from it:
// what it wants written it returns as Changes, which the engine queues together with all that follows from them.
//
// Every read sees the Changes that have been queued, whether or not they have reached the disk.
// A read that the disk does not answer fails within a few seconds, and the next ones fail at once.
type Storage interface {
	// Books lists every book without touching the disk.
	Books() []Book
	// Parts gives each part of a book to take, in any order. The bytes are take's to keep.
	Parts(book BookID, take func(PartID, []byte)) error
	// Part returns one part. It is an error if there is none.
	Part(book BookID, part PartID) ([]byte, error)
	// Records returns those of the records that exist, in any order.
	Records(ids []RecordID) ([]Record, error)
	// LastSettlement is the number of the newest decision about letters in a store of this name, or 0. It does not touch the disk.
	LastSettlement(store string) decision.Number
	// Settlements returns those of them that come after a number, in order.
	Settlements(store string, after decision.Number) ([]decision.Logged, error)
	// NextID returns a positive number that no book or record has or has had. It rises, and does not touch the disk.
	NextID() int64
	// Condition does not touch the disk.
	Condition() Condition
}

// Condition is how much a Storage can take now.
type Condition struct {
	// Generation rises when parts and records have been lost, as when a damaged file was set aside while running.
	// The books' heads outlive that. Changes of an earlier generation are dropped, apart from their heads.
	Generation uint64
	// Busy means that a working disk is behind, so that a backlog should be read more slowly.
	Busy bool
	// NoRecords says why no further letter can be recorded. It is empty when there is room.
	NoRecords string
	// NoParts says why not even the index of pending letters may grow. It is empty when there is room.
	NoParts string
}

type (
	// BookID names a Book.
	BookID int64
	// PartID names a piece of a book's index, within the book.
	PartID int64
	// RecordID names a Record. Zero stands for a letter that has none.
	RecordID int64
)

// Book is what the ledger keeps of one topic, stream or table, apart from its parts and records.
type Book struct {
	ID      BookID
	Source  collectors.SourceName
	Kind    string // of the source
	Store   string
	Wording collectors.Wording
	// Unwatched is since when no entry of the configuration has covered the store. It is zero while one does.
	Unwatched time.Time
	// Head is the book's positions, in the ledger's own encoding.
	Head []byte
}

// Record is what is kept of one letter in one family. It holds no payload.
type Record struct {
	ID   RecordID
	Book BookID
	At   collectors.Position
	// Where words the position if the book's Wording cannot.
	Where string
	// Stamp is the store's own timestamp, or zero. With the store's name and the position it makes the letter's id.
	Stamp time.Time
	// Failed is the stamp where that is the time of the failure, and otherwise when the letter was first seen.
	Failed time.Time

	// Key is empty where only its hash may be kept.
	Key     string
	KeyHash collectors.KeyHash // 0 without a key
	EventID string
	TraceID string
	Traits
}

// Traits is the part of a record that many letters have in common.
type Traits struct {
	Family   collectors.Family
	DLQ      string
	Type     string
	Version  string
	Producer string
	Release  string
	Consumer string
	Origin   string
	Reason   string
	Cause    cause.Cause
}

// HashKey is the hash under which a business key is counted, recorded and searched. It is never 0.
// In hexadecimal it is what a page with `page_keys: hash` shows.
func HashKey(key []byte) collectors.KeyHash {
	sum := sha256.Sum256(key)
	return collectors.KeyHash(max(1, binary.BigEndian.Uint64(sum[:])))
}

// Changes is what one report has done to the ledger. Nothing in it is changed afterwards.
// The fields are applied in their order here.
type Changes struct {
	Generation uint64
	// Cleared lists the books whose parts and pending records are to be deleted, because their letters are read again.
	Cleared []BookID
	Books   []Book
	Parts   []Part
	Written []Written
	Ended   []Ended
	// Withdrawn lists the pending records that are to be deleted, because their family no longer claims the letter.
	Withdrawn []RecordID
	// Unrecorded means that letters have been counted which have no record, so that the history is incomplete up to now.
	Unrecorded bool
	// Followed has the letters that have been read for the families that look for evidence. Like Undone, it is not for the storage.
	Followed []Followed
	Undone   []Undo
	// CarriedOver is to be added to the decision log. It names settled rows at the positions that an edit has given them.
	CarriedOver []decision.Settlement
	// Provisional means that some letter lacks fields, and perhaps its family, because the schema registry has not answered.
	Provisional bool
	// Applied means that the records now show every settlement that was logged before the report was made.
	Applied bool
}

// Part is a piece of a book's index. Nil data deletes it.
type Part struct {
	Book BookID
	ID   PartID
	Data []byte
}

// Written is a pending record, which takes the place of any with its ID.
type Written struct {
	Record
	// Again means that the letter may have ended in this family before. That record is then deleted:
	// it is the one with the same book, position, stamp and family.
	Again bool
}

// Ended gives a record its ending. An empty Ending makes the record pending again.
type Ended struct {
	ID     RecordID
	Ending collectors.Ending
	Time   time.Time
	// Decision is the entry of the log that says so, or 0 if the store does.
	Decision decision.Number
}
