package collectors

import (
	"context"
	"errors"
	"time"
)

// Describer is a Source that can tell how its stores and consumers are set up. Describing only looks.
type Describer interface {
	// Describe returns by the deadline of ctx, and is not called while another call runs.
	// An error is of the source as a whole, and is why the entries that the settings leave out were not read.
	// Neither it nor any text in the settings holds a secret or a part of a message.
	Describe(ctx context.Context, inquiry Inquiry) (Settings, error)
}

// ErrHarmful is wrapped by the error of a description that stopped because each request could destroy a letter.
// Describing the source again would take one more such request.
var ErrHarmful = errors.New("not read, since each request could evict a letter")

// Inquiry asks for what takes a further right or a costly query.
type Inquiry struct {
	Erasures bool
	Oldest   bool
}

// Settings is how the stores of one source are set up.
type Settings struct {
	// Stores holds what each entry of the plan covers. A pattern may cover nothing.
	Stores map[Entry][]StoreSettings
	// Buckets are the key-value buckets and object stores, which share the stores' disks.
	Buckets []StoreSettings
	// Capture names the stores that record the requests of any client, those of a monitor included.
	Capture *Setting[[]string]
}

// Entry identifies one entry of a family's `streams` or `dlqs` within a source.
type Entry struct {
	Family   Family
	Resource Resource
}

// Entry identifies the watch.
func (w StreamWatch) Entry() Entry { return Entry{w.Family, StreamResource(w.Name())} }

// Entry identifies the watch.
func (w DLQWatch) Entry() Entry { return Entry{w.Family, DLQResource(w.Name())} }

// Setting is one fact about a store or a consumer. A nil one is a fact that its kind of source does not have.
type Setting[T any] struct {
	Value T
	// Unread is why the value is not known, or not all of it.
	Unread error
	// Mend says how to change it, in the source's own terms.
	Mend string
}

// StoreKind is what a store is called in its own system, and the start of its resource when no entry names it.
type StoreKind string

// The kinds of store.
const (
	TopicStore  StoreKind = "topic"
	StreamStore StoreKind = "stream"
	BucketStore StoreKind = "key-value"
	ObjectStore StoreKind = "object-store"
	TableStore  StoreKind = "table"
)

// StoreSettings describes a topic, stream, bucket or table.
type StoreSettings struct {
	Name string
	Kind StoreKind
	// Unread is why nothing is known of the store. Its settings then only say which of them it would have.
	Unread error
	// Missing is set beside Unread when the store is known not to exist.
	Missing bool

	Owner *Setting[string] // from its metadata; empty where that names none
	// Captures reports whether it stores what is sent to a subject. It is nil where that cannot be told.
	Captures func(subject string) bool
	// Removable says whether a letter can be taken out by itself, which then marks it as dealt with.
	Removable *Setting[bool]
	// DropsConsumed says whether a message goes once it has been consumed, as on a work queue.
	DropsConsumed *Setting[bool]
	// Resolver says whether the entry's `resolved_by` exists, where it has to.
	Resolver *Setting[bool]

	Retention   *Setting[Retention]
	Losses      *Setting[[]Flaw] // the ways in which it drops messages before their time
	Erasures    *Setting[[]Flaw] // the ways in which a client can remove messages
	Limits      *Setting[[]Limit]
	Replication *Setting[Replication]
	// Racks holds the rack of each copy, for the part of the store whose copies share the most.
	Racks *Setting[[]string]
	Scan  *Setting[Scan]

	// Consumers are those of the entry, where the server holds their settings.
	Consumers []ConsumerSettings
}

// Retention is how long a store keeps a message that nobody removes.
type Retention struct {
	Age time.Duration // 0 is for ever
	// Oldest is the age of the oldest message, for a store that only its users' own jobs clean up.
	Oldest *Setting[time.Duration]
	// Change says how to set another age.
	Change func(time.Duration) string
}

// Flaw is one setting that breaks a guarantee.
type Flaw struct{ Found, Mend string }

// Limit is one bound on a store's size.
type Limit struct {
	Unit      string // "bytes" or "messages"
	Used, Max int64
}

// Replication is of the weakest part of a store.
type Replication struct {
	Copies int
	InSync int
	Needed int // in sync, for a write to be accepted
}

// Scan is how a database would find the pending rows.
type Scan struct {
	// Rows estimates how many rows it reads through for want of an index.
	Rows    int64
	Indexes []string // those that it can use
}

// AnyConsumer stands for the consumers of a store that could not be listed.
const AnyConsumer = "*"

// ConsumerSettings describes how a server delivers to a consumer.
type ConsumerSettings struct {
	Name string
	// Unread is why nothing else is known of it.
	Unread error
	Owner  string // from its metadata

	// Unacknowledged means that a message counts as handled once it is sent. The rest is then unset.
	Unacknowledged bool
	MaxDeliveries  int // 0 is no limit
	MaxInFlight    int // 0 is no limit
	AckWait        time.Duration
	Backoff        []time.Duration
	// Schedule is how long a message can go on being delivered, when MaxDeliveries is set.
	Schedule time.Duration
	// ExhaustionSubject is where the server announces a message that has used up its deliveries.
	ExhaustionSubject string
}
