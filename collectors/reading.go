package collectors

import (
	"time"

	"dlqwatch/internal/cause"
	"dlqwatch/internal/message"
)

// Reading is the whole present view of one lane, and what happened since the last. It is never changed
// once returned. A resource that could not be read at all has a Problem and no entry. One with neither
// no longer exists. Entries with the same family and names are added up.
type Reading struct {
	DLQs      []DLQ
	Consumers []Consumer
	Traffic   []Traffic
	Backlogs  []Backlog
	Levels    []Level
	Problems  []Problem
	// Streams, of the traffic lane, and Positions, of the lag lane, are for the entries that have Matching.
	Streams   []StreamProgress
	Positions []ConsumerPosition
	// FormerOwners is set by the ledger. It lists the families that no longer claim a store, but may have letters there
	// that have yet to be read under the present configuration.
	FormerOwners []Family
	// CatchingUp is set while the collector is still working through what it found at start,
	// and wants to be called again at once.
	CatchingUp bool
	// Awaiting is set while a part of the reading waits for another lane's first. Wait returns once that has come.
	Awaiting bool
}

// DLQ is one family's share of a dead-letter store.
type DLQ struct {
	Family Family
	Name   string
	// Store is the topic, stream or table. Name is another text where the entry has a `name`.
	Store string
	// Partial means that some of it was not read: the levels are lower bounds.
	Partial bool
	// Unread means that Pending counts letters that were not read: Reasons, Keys and Signals are lower bounds.
	Unread bool
	// LacksResolver means that its store cannot mark a letter as handled. Unresolvable means that, besides,
	// nobody has undertaken to settle its letters.
	LacksResolver, Unresolvable bool
	// Undated means that some letters are left out as older than `ignore_before`, although they may have failed since.
	// The levels are then no proof that nothing is pending.
	Undated bool

	Pending   int64
	OldestAge *time.Duration // 0 when empty; nil when it cannot be measured
	ExpiresIn *time.Duration // nil with nothing to expire
	FillRatio *float64       // nil without a size limit
	Reasons   map[string]int64
	Causes    map[cause.ID]CauseLevel // capped like Reasons
	Keys      KeySet
	Newest    []Letter // newest first; for pages only
	Retries   *Retries // nil unless the store is also a retry queue
	// Signals counts the pending letters that each `dead_letters` signal matches.
	Signals map[SignalName]int64

	// KnownCauses is every cause that the family has had in the store, and NewCauses those of them that have just
	// turned out to be new there. Of several DLQs that a family has in one store, the first carries both.
	KnownCauses []KnownCause
	NewCauses   []cause.ID

	Events  DLQEvents
	Endings Endings
	// Lost describes some of the letters that were lost since the last reading; for pages only.
	Lost []Letter
	// InheritedFrom names the families that an edit of the configuration has just taken pending letters from,
	// which had arrived there and now belong to this DLQ.
	InheritedFrom []Family
	// Reopened means that letters which had arrived are pending again, because a person has taken their ending back.
	Reopened bool
	// Pageable is what rules see instead, where `page_after_retries` hides rows from them. Otherwise nil.
	Pageable *DLQ
}

// DLQEvents counts what happened in a DLQ since the last reading.
type DLQEvents struct {
	Arrived       uint64
	DealtWith     uint64
	Expired       uint64
	Destroyed     uint64 // the part of Expired that went with its store
	FailedReplays uint64
}

// Letter is what a page says about one pending letter.
type Letter struct {
	Position string // as the store's own tools take it: "partition 2 offset 17", "sequence 9", "id 41"
	FailedAt time.Time
	Key      string
	Type     string
	Reason   string
	Origin   string
	Consumer string // the one that failed
	TraceID  string
}

// Retries describes a table that is also a retry queue. A value is nil where its column or setting is absent.
type Retries struct {
	Due       *int64
	Overdue   *time.Duration
	Exhausted *int64
}

// ConsumerID names one consumer of one family's stream.
type ConsumerID struct {
	Family   Family
	Stream   string
	Consumer string
}

// Consumer is how far a consumer is behind on one stream.
type Consumer struct {
	ConsumerID
	Partial bool // some of it was not read: the levels are lower bounds

	Lag     int64
	Age     *time.Duration // of the oldest waiting message; 0 when none waits; nil when it cannot be measured
	Members *int           // nil where they are not known
	Expired int64          // lost unread
	Progress
}

// Progress is what a consumer's movement from poll to poll shows.
type Progress struct {
	Stalled time.Duration
	// Dormant marks an unlisted consumer that has shown neither a member nor progress so far.
	Dormant bool
	// Rewound is set in the one reading that finds the position moved back.
	Rewound bool
	// Rewinding is the time since the rewind whose span is still being read again; nil outside one.
	Rewinding *time.Duration
	// Reread counts the messages of that span that were read since the last reading.
	Reread uint64
}

// TrafficKind tells first deliveries from replayed ones.
type TrafficKind string

// The kinds of traffic.
const (
	Live     TrafficKind = "live"
	Replayed TrafficKind = "replay"
)

// Traffic is what one family saw published on one stream. All but OpenGaps and the windows count since the last reading.
type Traffic struct {
	Family Family
	Stream string

	Live       TrafficCounts
	Replayed   TrafficCounts
	Skipped    uint64
	Mismatches []Mismatch
	Replays    []MarkedReplay
	Repeats    []Repeat // the latest few, oldest first
	Signals    map[SignalName]uint64
	// OldSignals is the part of Signals that was published long ago, during a downtime. It says nothing of the present rate.
	OldSignals map[SignalName]uint64

	// ChecksBehind means that some messages have yet to be compared with earlier ones.
	// Duplicates and late events are then lower bounds, and OpenGaps means nothing.
	ChecksBehind bool
	OpenGaps     int64
	// Windows is how far back each configured check can really see.
	Windows map[Check]time.Duration
}

// Check is one of the independent comparisons of a message with earlier ones.
type Check string

// The checks, named after the envelope field that each needs.
const (
	EventCheck     Check = "id"
	OperationCheck Check = "operation"
	OrderCheck     Check = "sequence"
)

// TrafficCounts counts the messages of one kind.
type TrafficCounts struct {
	Messages            map[message.Version]uint64
	DuplicateEvents     uint64
	DuplicateOperations uint64
	Late                uint64
	// Unchecked counts the messages that lacked the fields of a configured check.
	Unchecked map[Check]uint64
}

// Mismatch counts messages of one version that a consumer will receive and does not support.
type Mismatch struct {
	Consumer string
	Version  message.Version
	Messages uint64
}

// Repeat is a live message with a new id and a known operation. Both fields are business keys, for pages only.
type Repeat struct {
	Key       string
	Operation string
}

// MarkedReplay counts marked messages with one actor and reason. Without either they are untraced.
type MarkedReplay struct {
	Actor    string
	Reason   string
	Messages uint64
}

// Backlog is what one consumer has yet to finish, as far as it has been read.
type Backlog struct {
	ConsumerID
	Groups      []BacklogGroup
	Unsupported int64
}

// BacklogGroup is the waiting messages of one type from one producer.
type BacklogGroup struct {
	EventType string
	Producer  string
	Messages  int64
	Age       time.Duration
}

// Level is a query's answer.
type Level struct {
	Family Family
	Signal SignalName
	Value  float64
}
