// Package descriptor defines what a kind of source tells the rest of dlqwatch about itself.
// Each kind has one Kind, internal/sources lists them, and no other code asks which kind a source is.
package descriptor

import (
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/collectors/discovery"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/message"
)

// Kind describes one kind of source. There is one value for each, so pointers to them can be compared.
type Kind struct {
	// Name is the key that holds a source's settings. Metrics and the stored state have it too.
	Name string
	// Settings is a nil pointer to the struct that those settings are decoded onto.
	Settings Settings
	// Synonyms maps the words of other tools to the keys of the settings.
	Synonyms map[string]string

	// Entries is nil for a kind that can be named neither under `streams` nor under `dlqs`.
	Entries *Entries
	// Queries is set for a kind that answers the `query` of a signal.
	Queries bool
	// KeyQueries is set for a kind that answers the `query` of `done_when`.
	KeyQueries bool
	// Places is where its messages have fields, apart from a JSON payload.
	Places []message.Place
	// Binding is how its messages carry the attributes of a CloudEvent.
	Binding message.Binding

	// Discovery is nil for a kind that `dlqwatch discover` cannot look at.
	Discovery *discovery.Conventions
	Audit     Audit
}

func (k *Kind) String() string { return k.Name }

// MarshalText gives the name alone.
func (k *Kind) MarshalText() ([]byte, error) { return []byte(k.Name), nil }

// Has reports whether a field can be found in that place of the kind's messages.
func (k *Kind) Has(place message.Place) bool {
	return place == message.InJSON || slices.Contains(k.Places, place)
}

// NewSurvey starts the look at one source of a kind that has Discovery and Entries. doing is told of each step.
func (k *Kind) NewSurvey(doing func(step string)) *discovery.Survey {
	return &discovery.Survey{
		Conventions: *k.Discovery, Kind: k.Name, StoreKey: k.Entries.StoreKeys[0], HasStreams: k.Entries.Streams, Binding: k.Binding, Doing: doing,
	}
}

// Settings says how to reach one source. Two loads of the same settings must be reflect.DeepEqual.
type Settings interface {
	// Open prepares the source for a plan, without connecting.
	Open(plan collectors.Plan) (collectors.Source, error)
}

// Addressed is Settings that can say which server they reach.
type Addressed interface {
	// Address is the same whoever logs in, and holds no secret.
	Address() string
}

// PartlySet is Settings that may lack what one of the kind's Places needs.
type PartlySet interface {
	// Lacks says what is missing and how to add it, in words that follow the source's name. It is empty if nothing is.
	Lacks(place message.Place) string
}

// Entries describes a kind's entries under `streams` and `dlqs`. Two kinds may have keys of the same name and type.
type Entries struct {
	// Streams is set for a kind that can be named under `streams`. Each can be named under `dlqs`.
	Streams bool
	// Target is a nil pointer to the struct of the kind's keys in both lists. It may be left out.
	Target TargetKeys
	// StoreKeys are the keys that name a store, the usual one first. With a Target, an entry must have exactly one.
	StoreKeys []string
	// PlainName is the same for all spellings of a store's name. It is nil where a name has just one.
	PlainName func(store string) string
	// Usage names the kind's keys, for an entry that has those of another kind.
	Usage string

	// DLQ is a nil pointer to the struct of the kind's further keys under `dlqs`. It may be left out.
	DLQ DLQKeys
	// DLQKeysAreFor explains those keys to an entry of another kind that has one.
	DLQKeysAreFor string
	// Formats are the values of `format`.
	Formats []string
	// ReadsReason is set where DLQ reads `reason` itself. Otherwise that is a field, and `format` names headers.
	ReadsReason bool
	// QueryKeys are the keys whose text is sent to the server as a part of a query.
	QueryKeys []string
	// WithoutResolver is the warning for a DLQ with neither `resolved_by` nor `closed_by`, where the store cannot mark a letter as handled.
	WithoutResolver string
	// BoundsRetries reports whether an entry can tell the letters that have no retries left. It may be nil.
	BoundsRetries func(collectors.DLQWatch) bool
}

// TargetKeys is the decoded keys that say what an entry watches.
type TargetKeys interface {
	// Target checks the keys of the entry n, and returns what they name.
	Target(d *decode.Decoder, n *decode.Node) collectors.Target
}

// DLQKeys is the decoded keys that only a kind's DLQs have.
type DLQKeys interface {
	// Complete checks the keys of the entry n, and adds what they and its `format` say to the watch.
	Complete(d *decode.Decoder, n *decode.Node, format string, watch *collectors.DLQWatch)
}

// HeaderFormats names the formats whose letters tell of their failure in headers.
func HeaderFormats() []string {
	var names []string
	for _, format := range message.Formats() {
		names = append(names, format.Name)
	}
	return names
}

// Audit is what the audit knows of a kind's DLQs without asking the source. Each part may be left out.
type Audit struct {
	// Handled says how a letter shows that it is handled, where that needs no `resolved_by`.
	Handled string
	// ServesOtherSources is set where applications keep the failures of any source's consumers in such a DLQ.
	ServesOtherSources bool
	// RetryBound says what bounds the retries of a DLQ's letters. The mend is empty if something does.
	RetryBound func(collectors.DLQWatch) (found, mend string)
	// HoldsNotices reports whether a DLQ holds the server's notices of exhausted messages, and not those messages.
	HoldsNotices func(collectors.DLQWatch) bool
}
