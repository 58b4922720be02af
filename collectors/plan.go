package collectors

import (
	"log/slog"
	"regexp"
	"slices"
	"time"

	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
)

// Family is the name of a family of events.
type Family string

// Unassigned holds the letters of a watched store that no family claims.
const Unassigned Family = "unassigned"

// SourceName is a key of the configuration's `sources`.
type SourceName string

// SignalName is a key of a family's `signals`.
type SignalName string

// Plan is all that one source is to watch, for every family that uses it.
type Plan struct {
	Source       SourceName
	PollInterval time.Duration
	Timeout      time.Duration // the deadline of one Collect
	Streams      []StreamWatch
	DLQs         []DLQWatch
	Queries      []Query
	KeyQueries   []KeyQuery
	Limits       limits.Limits
	// Unassigned is whether this process reports the letters that no family claims.
	Unassigned bool
	// Sharded means that other processes run some of the families.
	Sharded bool
	// Adopter is set where the process looks for stores to adopt. It is the family that pages when that fails.
	Adopter Family
	// Once means that the source is read for one report, so that nothing needs to be prepared for later readings.
	Once bool
	Log  *slog.Logger
	// Ledger takes the facts of the letter lane. It is nil where a source is opened only to be described or discovered.
	Ledger Ledger
	// Recovery takes the evidence of how pending letters stand. It is nil where none is looked for.
	Recovery Recovery
}

// ReadsLetters reports whether the source has DLQs, or may be given some while it runs.
func (p Plan) ReadsLetters() bool { return len(p.DLQs) > 0 || p.Adopter != "" }

// ForTraffic returns the plan without the streams whose messages are not read.
func (p Plan) ForTraffic() Plan {
	p.Streams = slices.DeleteFunc(slices.Clone(p.Streams), func(w StreamWatch) bool { return !w.IsRead() })
	return p
}

// Target names the stores of an entry, and the part of them that it watches.
type Target struct {
	Store   string         // empty when Pattern is set
	Pattern *regexp.Regexp // matches the names of stores; nil for an entry that names one
	Alias   string         // the entry's `name`
	Options Options        // may be nil
}

// Options is the part of an entry that only its kind of source understands.
// It holds plain data, so that plans can be compared with reflect.DeepEqual.
type Options interface {
	// Scope describes the part of a store that the entry watches, in the kind's own terms. It is empty for all of it.
	Scope() string
}

// SubjectFilter is Options whose scope goes by the subject of a message.
type SubjectFilter interface {
	Options
	Takes(subject string) bool
}

// Comparable is Options that can tell whether they take some of the same messages as those of another entry on the store.
type Comparable interface {
	Options
	Overlaps(other Options) bool
}

// Scope describes the part of a store that the entry watches, such as a subject filter or a `where`.
// It is empty for all of it. A DLQ's `match` narrows that further.
func (t Target) Scope() string {
	if t.Options == nil {
		return ""
	}
	return t.Options.Scope()
}

// Takes reports whether the entry's scope lets through a message with that subject.
func (t Target) Takes(subject string) bool {
	filter, filters := t.Options.(SubjectFilter)
	return !filters || filter.Takes(subject)
}

// Covers reports whether the entry watches a store.
func (t Target) Covers(store string) bool {
	if t.Pattern != nil {
		return t.Pattern.MatchString(store)
	}
	return t.Store == store
}

// Label is the name under which a store that the entry covers is reported.
func (t Target) Label(store string) string {
	if t.Alias != "" {
		return t.Alias
	}
	return store
}

// Name stands for the entry as a whole: its `name`, or else its store or pattern.
func (t Target) Name() string {
	if t.Pattern != nil {
		return t.Label(t.Pattern.String())
	}
	return t.Label(t.Store)
}

// StreamWatch is one entry of a family's `streams`.
type StreamWatch struct {
	Target
	Family    Family
	Retry     bool          // a retry topic: it has lag, and its traffic is not counted
	Delay     time.Duration // how long a message is meant to wait here, which is not lag
	Consumers []ConsumerWatch
	// Exclude reports the consumers to leave out when none is listed. It may be nil.
	Exclude  *regexp.Regexp
	Envelope *message.Envelope // nil when the family has none: then no traffic is read
	Signals  []Match           // the family's `events` signals
	Matching Matching
}

// IsRead reports whether the entry's messages are read at all. Those of a retry stream are only compared with letters.
func (w StreamWatch) IsRead() bool { return w.ReadsTraffic() || w.Matching != 0 }

// ReadsTraffic reports whether the entry's messages are counted.
func (w StreamWatch) ReadsTraffic() bool { return w.Envelope != nil && !w.Retry }

// Listed returns a consumer that the entry lists, or nil.
func (w StreamWatch) Listed(consumer string) *ConsumerWatch {
	for i := range w.Consumers {
		if w.Consumers[i].Name == consumer {
			return &w.Consumers[i]
		}
	}
	return nil
}

// Lists reports whether the entry names a consumer.
func (w StreamWatch) Lists(consumer string) bool { return w.Listed(consumer) != nil }

// Watches reports whether the entry lists a consumer or, with no list, does not exclude it.
func (w StreamWatch) Watches(consumer string) bool {
	if len(w.Consumers) > 0 {
		return w.Lists(consumer)
	}
	return w.Exclude == nil || !w.Exclude.MatchString(consumer)
}

// ConsumerWatch is a consumer that the configuration lists, and that must therefore exist.
type ConsumerWatch struct {
	Name     string
	Versions []message.Version // empty accepts all
}

// DLQWatch is one entry of a family's `dlqs`. A letter belongs to every entry that claims it.
type DLQWatch struct {
	Target
	Family       Family
	Match        message.Field // claims the letters in which it finds a value; empty claims all
	ResolvedBy   string
	IgnoreBefore time.Time
	Envelope     message.Envelope // the entry's, merged over the family's
	Failure      message.Failure
	Signals      []Match // the family's `dead_letters` signals
	// AmongLive is set where some family, wherever it runs, has the same store under `streams`.
	AmongLive bool
	// Elsewhere marks a family that another process runs. Its letters are neither unassigned nor reported.
	Elsewhere bool
	// Adopted is nil for an entry of the configuration. It has no say in what is read from a letter that is known already.
	Adopted *Adopted `json:"-"`

	// ClosedByHand means that people settle the letters, so that none is left pending for want of a resolver.
	ClosedByHand bool
	// ReplayGrace is how long nothing new may come for a replayed event before its letter has recovered.
	// It is 0 unless `closed_by` names replay.
	ReplayGrace time.Duration
	// Followed means that the family compares its pending letters with live messages, or asks `done_when` about them.
	Followed bool
}

// ClosedByReplay reports whether a successful replay ends the entry's letters.
func (w DLQWatch) ClosedByReplay() bool { return w.ReplayGrace > 0 }

// Match is a signal that counts the messages in which a field finds a value.
type Match struct {
	Signal SignalName
	Field  message.Field
}

// Query is a signal that a source answers with one number.
type Query struct {
	Family Family
	Signal SignalName
	Text   string // SQL or PromQL
}

// KeyQuery is a family's `done_when`: it is given business keys, and answers with those that are in order.
type KeyQuery struct {
	Family Family
	Text   string
	// TakesTimes means that it has a second parameter, for the time of each key's latest failure.
	TakesTimes bool
}
