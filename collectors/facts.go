package collectors

import (
	"time"

	"dlqwatch/internal/message"
)

// Ledger is where a letter lane reports what it finds. A collector states facts about each store in that store's book.
// The ledger draws the conclusions, and after each Collect adds every book's DLQs and their problems to the reading.
// A ledger and its books are safe for concurrent use, but a function that they are given must not call back into them.
type Ledger interface {
	// OpenLog returns the book of a topic or stream, with all that earlier runs knew of it.
	OpenLog(Store) LogBook
	// OpenTable returns the book of a table, with all that earlier runs knew of it.
	OpenTable(Store) TableBook
	// Stores names the stores that earlier runs watched and the plan still covers. One that is gone must be opened
	// all the same, so that its letters can be reported as destroyed.
	Stores() []string
}

// Store describes a topic, stream or table to the ledger. Only Name is required.
type Store struct {
	Name    string
	Wording Wording
	// Watches replaces the plan's entries that cover the store.
	Watches []DLQWatch
	// New means that the store did not exist at an earlier look, so that all it holds has arrived since.
	New bool
	// NeedsResolver is set where nothing but `resolved_by` can mark a letter as handled.
	NeedsResolver bool
	// Reaches reports whether an entry's resolver is given all the entry's letters. Nil means that it always is.
	Reaches func(*DLQWatch) bool
	// Gone says why a pending letter of a log is not there when its place is read again. Nil means Deleted.
	Gone Judge
	// Now is the store's clock, which ages are measured by. Nil means this machine's.
	Now func() time.Time
	// Decoding describes the source's settings that decide what is found in a letter. When it changes, all are read again.
	Decoding string
	// Format1 is the lane's checkpoint. A book that is new takes from it what state format 1 knew of the store's letters.
	Format1 Checkpoint

	// Variant tells apart the books of a store that is read in several ways, and OtherVariants lists the rest of them.
	// A variant that has no book takes over that of one which is no longer in use. If there is none,
	// the rows that it finds are arrivals only if they have failed since another variant's last survey.
	Variant       string
	OtherVariants []string
	// Basis is which messages of a log are letters. When it changes, those that are not found again have not ended.
	// A table's is known only once it has been described, and is given to SetBasis.
	Basis string
}

// Book holds the pending letters of one store, for all the families that share it. A letter that a decision has ended
// is still in its store, so to a collector it is as one that is pending, except in Held.
type Book interface {
	// Add reports a letter that was read. Reading one again is harmless. Nothing of the message is kept.
	Add(SeenLetter)
	// Remove reports that a letter has left, if it is pending.
	Remove(Position, Judge)
	// Destroyed reports that the store was deleted or made anew. Its pending letters are lost, and whatever it holds next is new.
	Destroyed()
	// Describe says how the store stands. A book that is not described in a Collect yields no levels, as the store was not read.
	Describe(Status)
	// Trouble gives each of the store's DLQs a problem in the coming reading. After Missing, whatever is found is new.
	Trouble(kind ProblemKind, detail string)
	// Close ends a book whose store no longer exists and is not expected to. It follows Destroyed.
	Close()

	// Letters lists the pending letters of a range in order, at most so many.
	Letters(within Range, most int) []HeldLetter
	// Holds reports whether a letter is pending.
	Holds(Position) bool
	// Len is how many letters are pending, counted once in each family.
	Len() int64
	// Held is how many of the pending letters are reported under an entry's label.
	Held(*DLQWatch) int64
	// Watches lists the entries that this process reports, with the one for unassigned letters last.
	// They are the pointers that the ledger gives to the collector's functions.
	Watches() []*DLQWatch
	// Busy means that enough has changed for one report, or that the disk is behind. Work on a backlog should then wait
	// for the next Collect. New letters are always welcome.
	Busy() bool

	// Memo is what the collector last gave to SetMemo, in this run or an earlier one, or nil.
	Memo() []byte
	// SetMemo keeps a few bytes of the collector's own with the book, such as the store's identity.
	// Unlike a checkpoint they follow the store through every edit of the configuration.
	SetMemo([]byte)
}

// LogBook is the book of a store whose letters lie in order. It knows which offsets are still to be read.
//
// In each Collect the collector calls, for each partition: Measure, Resolve, RemoveBelow, and then Next,
// Add and Reached for as long as it wants to read. Within a stretch, letters are added in order.
type LogBook interface {
	Book
	// SetPartitions says how many partitions the store has. Those that come after the first call are new.
	SetPartitions(n int)
	// Measure reports the offsets that a partition has now. It returns the new ones that were removed before they
	// could be read, for Missed. If the log has become shorter, all that it holds is read again, and its resolvers start afresh.
	Measure(extent Range) (missed []Range)
	// End is where a partition ended when it was last measured, and false if it never was.
	End(partition int32) (uint64, bool)
	// Resolve reports that a resolver has passed the offsets below a position. If it moved back, those letters are read again.
	Resolve(resolver string, below Position)
	// Resolved is the offset that Resolve was last given, in this run or an earlier one, or 0.
	Resolved(resolver string, partition int32) uint64
	// Floor is the first offset that may be pending in any family.
	Floor(partition int32) uint64
	// RemoveBelow reports that the letters below a position have left. It is to be repeated in each Collect.
	// The judge may be asked in later ones, so it must not depend on what changes.
	RemoveBelow(below Position, judge Judge)
	// Missed reports letters that came and went within a range, unread. They are counted for each family that has an entry
	// for which claims is true; nil means all. Those that a family's resolvers have passed count as handled.
	Missed(within Range, letters uint64, ending Ending, claims func(*DLQWatch) bool)

	// Next returns the stretch of a partition to read next, or false if there is none for now.
	Next(partition int32) (Stretch, bool)
	// Reached reports that every letter in a range has been added. The range starts where a stretch of Next did.
	Reached(Range)
	// Reread has a range read again, as when it has become doubtful which family or resolver its letters belong to.
	Reread(Range)
	// Resume takes over a partition's position from state format 1, unless the book has one.
	// Below next, the arrivals of the fresh and found ranges had not been counted yet.
	Resume(next Position, fresh, found []Range)
}

// Stretch is a range that is still to be read.
type Stretch struct {
	Range
	Urgency Urgency
	// New means that its letters came after the store was first seen. Otherwise only young ones can be arrivals.
	New bool
	// Since and Room are set only while letters are being listed, and a collector is free to disregard them.
	// Letters that are stamped before Since may be skipped, and about Room bytes of them can be taken now.
	Since time.Time
	Room  int
}

// Urgency is how likely a stretch is to hold a letter that has not paged yet. The most urgent are read first.
type Urgency int

// The urgencies.
const (
	Bulk Urgency = iota
	TailOfBulk
	JustWritten
)

// YoungLetter is the age up to which a letter that is found at the first look at its store is an arrival.
const YoungLetter = 15 * time.Minute

// TableBook is the book of a store whose letters have no order and can change. The collector adds every pending row,
// whoever claims it, and removes those that have left. A row that the book does not hold is an arrival.
type TableBook interface {
	Book
	// SetBasis says how positions are computed and which rows are letters, before any row is added. When either changes,
	// rows that are not found again have not ended, and those that turn up are arrivals only if they failed since the last survey.
	SetBasis(position, condition string)
	// Digests sums up the rows of each bucket, so that they can be compared with the server's without reading them.
	Digests() *[Buckets]Digest
	// Surveyed reports that the book held every row that was pending at a time.
	Surveyed(at time.Time)
	// Full means that no more rows can be held. Only recent ones are then worth reading, and the book stays incomplete.
	Full() bool
	// Resume takes over rows that state format 1 knew to be pending in a family, unless the book is from an earlier run.
	// Hidden ones had not reached `page_after_retries`. With complete unset, format 1 had only counted the rows.
	Resume(family Family, rows []Position, hidden, complete bool)
}

// RowIDOf returns the upper half of a row's version, which stands for its id and does not depend on its time of failure.
func RowIDOf(version int64) int32 { return int32(version >> 32) }

// Digest sums up the rows of one bucket.
type Digest struct {
	Rows, Versions int64
	// Stale means that some row has to be read again although it has not changed.
	Stale bool
}

// SeenLetter is a dead letter as it was just read. Only At and Message are required.
type SeenLetter struct {
	At      Position
	Message *message.Message
	// Where words the position, instead of the store's Wording.
	Where string
	// Address is the same for programs. Only an Inspector sets it.
	Address Address
	// Reason, Error and Consumer say why and where it failed, if the message does not.
	Reason, Error, Consumer string
	// Version is a number of the collector's own that is kept with the letter.
	Version int64
	// Expires overrides the store's retention for this letter. Never is a time for one that does not expire.
	Expires time.Time

	// Claims is a condition, beside `match`, on the entries that may claim it. Nil means none.
	Claims func(*DLQWatch) bool
	// Outside reports that a resolver will never be given the letter, so that its position says nothing of it.
	Outside func(resolver string) bool
	// Retry says how the letter stands with an entry's retries, where the store is also a retry queue.
	Retry func(*DLQWatch) Retry

	// New marks a row that is known to have just been inserted.
	New bool
	// Ended is set for a row that came and went before it was seen.
	Ended Ending
}

// Never is the expiry of a letter that outlives its store's retention.
var Never = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// Retry is how a letter stands in a store that still retries it.
type Retry struct {
	Due       time.Time // zero if it never will be
	Exhausted bool
	// Hidden keeps the letter from rules and pages. It arrives for them once it is no longer set.
	Hidden bool
}

// HeldLetter is what a book can say of a pending letter without reading it again.
type HeldLetter struct {
	At Position
	// Stamp is the store's own timestamp or, without a usable one, when the letter was first seen.
	Stamp   time.Time
	Expires time.Time // zero unless it has its own
	Version int64
	// Stale means that it has to be read again, because the configuration has changed or not all of it could be read.
	Stale bool
}

// Judge says why a letter has left. It may be asked about one letter more than once.
type Judge func(HeldLetter) Ending

// Because is the judge that always gives one ending.
func Because(ending Ending) Judge { return func(HeldLetter) Ending { return ending } }

// Status is what a collector knows of a store as a whole.
type Status struct {
	// Partial means that some of the store could not be read. The ledger knows by itself what has not been read yet.
	Partial bool
	// Retention is how long the store keeps a letter after its stamp; 0 is for ever.
	Retention time.Duration
	FillRatio *float64
	// Retries says which of the numbers of a retry queue an entry has. Nil means none.
	Retries func(*DLQWatch) (due, exhausted bool)
	// Counts is set when the letters of a log may not be read.
	Counts *Counts
	// Amend has the last word on each DLQ. It is given the first entry that has the DLQ's label.
	Amend func(*DLQWatch, *DLQ)
}

// Counts is what a store can tell of letters that may not be read. The numbers are upper bounds.
type Counts struct {
	Why string
	// Pending is an entry's depth, with the letters that the book holds.
	Pending func(*DLQWatch) int64
	// Arrived is how many of an entry's letters in an unread stretch are arrivals. It is asked once about each.
	Arrived func(*DLQWatch, Stretch) uint64
	// Oldest is when an entry's oldest pending letter failed, or zero if the store cannot tell. It may be nil.
	Oldest func(*DLQWatch) time.Time
	// Lost is how many of an entry's letters retention has taken since the last Collect. The rest of those that have
	// left were handled. It may be nil.
	Lost func(*DLQWatch) uint64
}
