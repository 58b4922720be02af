// Package config reads, checks and resolves the configuration file. It never connects to anything.
//
// Package decode reads the file into the types that mirror it (spec.go), with the keys of the kinds of source
// that the caller names (kinds.go). The resolve files check what spans several keys, and build a Config.
package config

import (
	"cmp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/access"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/limits"
	"dlqwatch/rules"
)

// Config is a valid configuration with every default filled in. It is never changed once loaded.
type Config struct {
	Name         string
	DashboardURL string
	TraceURL     TraceURL
	Heartbeat    Heartbeat
	Limits       limits.Limits
	History      History
	Silences     []Silence
	Sources      map[collectors.SourceName]Source
	Receivers    map[string]Receiver

	// Journal is nil if decisions are not shared.
	Journal *Journal
	// Access is nil if nobody can log in.
	Access *access.Settings

	// Families are those that this process runs, by name. Before Select that is all, with `unassigned`.
	Families []*Family
	// Elsewhere are the families that Select left to other processes, by name.
	Elsewhere []*Family

	// Adopters has one for each source under `adopt`, in the order of the file.
	Adopters []*Adopter
	// adoptions is what WithAdoptions has been given, and frozen means that it takes no more.
	adoptions map[collectors.SourceName][]Adoption
	frozen    bool
	claims    map[collectors.SourceName]*storeClaims

	// Warnings name what is valid but probably not meant.
	Warnings []decode.Remark
}

// Family returns a family that this process runs, or nil.
func (c *Config) Family(name collectors.Family) *Family { return findFamily(c.Families, name) }

// HasFamily reports whether this process or another runs a family.
func (c *Config) HasFamily(name collectors.Family) bool {
	return c.Family(name) != nil || findFamily(c.Elsewhere, name) != nil
}

func findFamily(sorted []*Family, name collectors.Family) *Family {
	i, found := slices.BinarySearchFunc(sorted, name, func(f *Family, name collectors.Family) int { return cmp.Compare(f.Name, name) })
	if !found {
		return nil
	}
	return sorted[i]
}

func sortFamilies(families []*Family) {
	slices.SortFunc(families, func(a, b *Family) int { return cmp.Compare(a.Name, b.Name) })
}

// Source is one cluster or database. Two loads of the same settings are reflect.DeepEqual.
type Source struct {
	Name         collectors.SourceName
	Kind         *descriptor.Kind
	PollInterval time.Duration
	Timeout      time.Duration
	// Settings has the type of the kind's own.
	Settings descriptor.Settings
}

// Open prepares the source for a plan, without connecting.
func (s Source) Open(plan collectors.Plan) (collectors.Source, error) { return s.Settings.Open(plan) }

// AddressHash tells one server from another, whoever logs in.
func (s Source) AddressHash() uint64 {
	address := s.Kind.Name
	if settings, has := s.Settings.(descriptor.Addressed); has {
		address += " " + settings.Address()
	}
	return xxhash.Sum64String(address)
}

// Family is one family of events, after `defaults` and its preset.
type Family struct {
	Name   collectors.Family
	Preset rules.Preset // the zero value where it has none
	// Configured is false for an `unassigned` that the file does not name, and for an adopter's own family.
	Configured bool
	// Adopts is the source of an adopter's own family. AdoptedBy is the name of that family, in each that it has adopted.
	Adopts    collectors.SourceName
	AdoptedBy collectors.Family
	// IncludedFrom is the path of the included file that defines it. It is empty for a family of the main file.
	IncludedFrom string

	Owner            string
	Class            rules.Class
	Criticality      rules.Criticality
	SLA              time.Duration
	ExpectedVersions int
	MaxRetention     time.Duration // 0 sets no bound
	HistoryRetention time.Duration // within MaxRetention
	Waivers          map[Check]string
	Receivers        []string // for the rules that have none of their own
	RunbookURL       string

	Streams []Stream
	DLQs    []DLQ
	Signals []Signal // by name
	// DoneWhen is nil without the key.
	DoneWhen *DoneWhen
	// Kinds holds the family's signals, and those of its preset that it leaves unbound.
	Kinds rules.Kinds
	// Rules holds the disabled ones too. Each has the family's receivers unless it names its own.
	Rules map[rules.Name]rules.Rule
}

// Stream is one entry of a family's `streams`.
type Stream struct {
	collectors.StreamWatch
	Source collectors.SourceName
	Kind   *descriptor.Kind
	Owner  string // its own, or else the family's
	// Declared holds what the configuration says of each listed consumer.
	Declared map[string]Consumer
}

// Consumer is what the audit needs to be told about a consumer. A duration that is not declared is 0.
type Consumer struct {
	Owner          string // its own, or else the stream's
	ProcessingTime time.Duration
	DedupeWindow   time.Duration
}

// DLQ is one entry of a family's `dlqs`.
type DLQ struct {
	collectors.DLQWatch
	Source collectors.SourceName
	Kind   *descriptor.Kind
}

// SignalForm says where a signal's number comes from.
type SignalForm string

// The forms, named after their keys.
const (
	QuerySignal       SignalForm = "query"
	DeadLettersSignal SignalForm = "dead_letters"
	EventsSignal      SignalForm = "events"
)

// Signal is one of a family's own signals. Source and Query are set for a query.
type Signal struct {
	Name   collectors.SignalName
	Form   SignalForm
	Source collectors.SourceName
	Query  string
}

// Check is the name of an audit check.
type Check string

// Checks lists the checks that a family can waive.
func Checks() []Check {
	return []Check{
		"owner", "receiver", "dlq-present", "dlq-resolvable", "replay-provable", "dlq-retention", "dlq-lossy", "immutable",
		"retry-bounded", "retry-backoff", "ack-window", "dedupe-window", "limits", "replicas",
		"failure-domains", "advisory-capture", "table-index", "unassigned", "coverage",
	}
}
