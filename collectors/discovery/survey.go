// Package discovery is what the kinds of source share in proposing a configuration: a survey of one source,
// the families and entries that it proposes, and their text.
//
// That text comes from the names of stores, consumers, columns and fields, and from a fixed vocabulary.
// Samples only choose among those, so no value in a message reaches the output.
//
// Survey.Adopt makes the same proposal for one store alone.
package discovery

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// SampleSize is how many messages of a store are looked at.
const SampleSize = 20

// Conventions says how the dead letters of one kind of source are found.
type Conventions struct {
	// NewFlags returns the kind's part of the command line, and Usage shows the flag that gives the address.
	NewFlags func() Flags
	Usage    string
	// IfHarmful is the advice after a survey that stopped with collectors.ErrHarmful.
	IfHarmful string

	// IsDLQ reports whether what a listing says of a store is enough to take it, or a part of it, for a DLQ.
	IsDLQ func(*Store) bool
	// Propose adds the entries for one store's dead letters, if it has any. It samples a store whose name leaves a doubt.
	Propose func(context.Context, *Survey, *Store)
	// ScopeKey is the key of an entry that narrows it to a part of its store.
	ScopeKey string

	// Stores is the plural for its stores. Where no DLQ is found, Sought says what none of them has, and Example how to name one.
	Stores, Sought, Example string
	// Advice is said once, before the families. It is what holds for each of their entries.
	Advice []string
}

// Survey is the look at one source. The descriptor of its kind makes one.
type Survey struct {
	Conventions
	// Kind names both the kind and the source.
	Kind       string
	StoreKey   string
	HasStreams bool
	Binding    message.Binding
	// Doing is told of each step.
	Doing func(step string)

	Found    []*Store // by name
	Families []*Family
	// Gaps says what could not be looked at, and why.
	Gaps []string
	// Notes is what the user should know of the proposal as a whole.
	Notes Notes

	source Sampler
	// adopting means that the survey is of one store alone, for Adopt.
	adopting bool
}

// Sampler is the part of a collectors.Discoverer that reads messages.
type Sampler interface {
	Sample(ctx context.Context, wanted collectors.Sample) ([]*message.Message, error)
}

// Store is a store with the words of its name.
type Store struct {
	collectors.FoundStore
	Words Words
	// Watched is set once an entry names the store.
	Watched bool
}

// NewStore splits the name of a store that was found.
func NewStore(found collectors.FoundStore) *Store {
	return &Store{FoundStore: found, Words: WordsOf(found.Name)}
}

// Look lists the source, and proposes families for what it holds.
func (s *Survey) Look(ctx context.Context, source collectors.Discoverer) error {
	s.source = source
	s.Doing("listing what " + s.Kind + " holds")
	estate, err := source.Discover(ctx)
	if err != nil {
		return err
	}
	s.Gaps = estate.Gaps
	for _, found := range estate.Stores {
		if !writable(found) {
			s.Gaps = append(s.Gaps, fmt.Sprintf("%q is left out: a configuration cannot hold its name, or that of a subject or column of it", found.Name))
			continue
		}
		slices.Sort(found.Consumers)
		s.Found = append(s.Found, NewStore(found))
	}
	slices.SortFunc(s.Found, func(a, b *Store) int { return strings.Compare(a.Name, b.Name) })
	for _, store := range s.Found {
		s.Propose(ctx, s, store)
	}
	if len(s.Families) == 0 {
		s.proposeLagAlone(ctx)
	}
	for _, f := range s.Families {
		f.Envelope = GuessEnvelope(f.Words, s.Binding, f.evidence()...)
	}
	return nil
}

func writable(found collectors.FoundStore) bool {
	names := []string{found.Name}
	if found.Details != nil {
		names = append(names, found.Details.Names()...)
	}
	return !slices.ContainsFunc(names, func(name string) bool { return !isLiteral(name) })
}

// Sample reads some messages. A failure becomes one of the gaps.
func (s *Survey) Sample(ctx context.Context, wanted collectors.Sample) []*message.Message {
	if ctx.Err() != nil {
		return nil
	}
	s.Doing("sampling " + wanted.Store)
	if wanted.Count == 0 {
		wanted.Count = SampleSize
	}
	messages, err := s.source.Sample(ctx, wanted)
	if err != nil && !slices.Contains(s.Gaps, err.Error()) {
		s.Gaps = append(s.Gaps, err.Error())
	}
	return messages
}

// Note adds to the notes, once.
func (s *Survey) Note(text string) {
	if !slices.Contains(s.Notes, text) {
		s.Notes = append(s.Notes, text)
	}
}

// Find returns the first store that fits, or nil.
func (s *Survey) Find(fits func(*Store) bool) *Store {
	if i := slices.IndexFunc(s.Found, fits); i >= 0 {
		return s.Found[i]
	}
	return nil
}

// maxLagFamilies keeps the file short enough to read. The rest are named in a comment.
const maxLagFamilies = 20

// proposeLagAlone is for a source without dead letters.
func (s *Survey) proposeLagAlone(ctx context.Context) {
	for _, live := range s.Found {
		if len(live.Consumers) > 0 && len(s.Families) < maxLagFamilies {
			live = s.BeforeRetries(live)
			s.WatchLive(ctx, s.Family(live.Words), live, "")
		}
	}
}
