package discovery

import (
	"context"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// Family is one family of the proposal.
type Family struct {
	Name  string
	Words Words
	// Envelope is set when the survey ends.
	Envelope      EnvelopeGuess
	streams, dlqs []*Entry
}

// DLQs counts the entries of its `dlqs`.
func (f *Family) DLQs() int { return len(f.dlqs) }

func (f *Family) evidence() (all []*Evidence) {
	for _, e := range slices.Concat(f.streams, f.dlqs) {
		all = append(all, &e.Evidence)
	}
	return all
}

// Entry is one item of `streams` or `dlqs`.
type Entry struct {
	Store *Store
	// Evidence is what the family's envelope is guessed from.
	Evidence Evidence
	settings []Setting
}

// Set adds keys to the entry.
func (e *Entry) Set(settings ...Setting) { e.settings = append(e.settings, settings...) }

// Family returns the one with these words, which it starts if need be.
func (s *Survey) Family(w Words) *Family {
	i := slices.IndexFunc(s.Families, func(f *Family) bool { return slices.Equal(f.Words, w) || s.adopting })
	if i < 0 {
		i, s.Families = len(s.Families), append(s.Families, &Family{Name: w.familyName(), Words: w})
	}
	return s.Families[i]
}

func (s *Survey) newEntry(beside []*Entry, watched *Store, scope string) *Entry {
	watched.Watched = true
	e := &Entry{Store: watched, settings: []Setting{Text("source", s.Kind), Text(s.StoreKey, watched.Name)}}
	if scope != "" {
		e.Set(Text(s.ScopeKey, scope))
	}
	if slices.ContainsFunc(beside, func(other *Entry) bool { return other.Store == watched }) {
		e.Set(Text("name", UnusedName(WordsOf(scope).familyName()+"-part", func(name string) bool {
			return slices.ContainsFunc(beside, func(other *Entry) bool { return slices.ContainsFunc(other.settings, Text("name", name).equal) })
		})))
	}
	return e
}

// WatchLive adds a live store and its retry stores to the `streams` of a family, unless it has them already.
func (s *Survey) WatchLive(ctx context.Context, f *Family, live *Store, scope string) {
	if s.adopting || slices.ContainsFunc(f.streams, func(e *Entry) bool { return e.Store == live }) {
		return
	}
	e := s.newEntry(f.streams, live, scope)
	f.streams = append(f.streams, e)
	e.Evidence.Samples = s.Sample(ctx, collectors.Sample{Store: live.Name, Part: scope})
	if len(live.Consumers) > 0 {
		e.Set(Comment("read by " + named(live.Consumers)))
	}
	for _, retry := range s.Found {
		if retry != live && s.BeforeRetries(retry) == live {
			e := s.newEntry(f.streams, retry, "")
			f.streams = append(f.streams, e)
			describeRetry(e, live)
		}
	}
}

// WatchDLQ adds an entry to the `dlqs` of a family, with the format and the reason that the samples show.
func (s *Survey) WatchDLQ(f *Family, dlq *Store, scope string, samples []*message.Message) *Entry {
	e := s.newEntry(f.dlqs, dlq, scope)
	f.dlqs, e.Evidence.Samples = append(f.dlqs, e), samples
	guess := GuessFailure(samples)
	if guess.Format != "" {
		e.Set(Text("format", guess.Format).Guessed(""))
	}
	if guess.ReasonIsClass {
		e.Set(Text("reason", guess.Reason).Guessed(""))
	} else if guess.Reason != "" {
		e.Set(Suggestion(Text("reason", guess.Reason).Remark("the word that starts it would become a label")))
	}
	return e
}

var (
	resolverWords = []string{"redrive", "redriver", "replay", "replayer", "reprocess", "reprocessor", "requeue", "requeuer", "resolver"}
	onlookerWords = []string{
		"log", "logger", "logging", "monitor", "monitoring", "audit", "auditor", "alert", "alerter", "alerting", "notifier", "archive", "archiver",
		"metric", "exporter", "viewer", "ui", "dashboard", "console", "test", "dry", "dryrun", "preview", "indexer", "backup", "mirror", "sink",
	}
)

// ProposeResolver sets `resolved_by` only on a telling name: a consumer that merely logs letters would hide them all.
// It reports whether it has set one.
func (s *Survey) ProposeResolver(e *Entry) bool {
	resolvers := slices.DeleteFunc(slices.Clone(e.Store.Consumers), func(name string) bool {
		// In `replay-requests-dlq-reader`, the word is a part of the store's name and says nothing of the consumer.
		own := slices.DeleteFunc(WordsOf(name), func(word string) bool { return slices.Contains(e.Store.Words, word) })
		return !isLiteral(name) || !own.HasAny(resolverWords...) || own.HasAny(onlookerWords...)
	})
	if len(resolvers) == 1 {
		e.Set(Text("resolved_by", resolvers[0]).Guessed(""))
	} else if len(e.Store.Consumers) > 0 {
		e.Set(Comment("read by " + named(e.Store.Consumers)))
	}
	return len(resolvers) == 1
}

// OriginsOf returns the live stores among those that some letters name.
func (s *Survey) OriginsOf(letters []*message.Message, isNamed func(store *Store, origin string) bool) (origins []*Store) {
	for _, origin := range GuessFailure(letters).Origins {
		live := s.BeforeRetries(s.Find(func(store *Store) bool { return isNamed(store, origin) }))
		if live != nil && !slices.Contains(origins, live) {
			origins = append(origins, live)
		}
	}
	return origins
}

// Namesake finds the live store that a DLQ is named after: the one with the longest name that starts the DLQ's,
// or else the only one whose name the DLQ's starts.
func (s *Survey) Namesake(base Words) *Store {
	if best := s.longestPrefix(base); best != nil {
		return best
	}
	longer := slices.DeleteFunc(slices.Clone(s.Found), func(store *Store) bool { return !store.Words.StartsWith(base) || !store.mayBeLive() })
	if len(longer) == 1 {
		return longer[0]
	}
	return nil
}

func (s *Survey) longestPrefix(name Words) (best *Store) {
	for _, store := range s.Found {
		if name.StartsWith(store.Words) && (best == nil || len(store.Words) > len(best.Words)) && store.mayBeLive() {
			best = store
		}
	}
	return best
}

func (s *Store) mayBeLive() bool {
	_, naming := s.Words.Naming()
	_, retries := withoutRetryMark(s.Words)
	return naming != NamedLikeDLQ && !retries
}
