package recovery

import (
	"maps"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/ledger"
)

// leastFreshFor is how long traffic may go unread before every pending letter is unchecked, unless a source is polled more seldom.
const leastFreshFor = 2 * time.Minute

// settings is what the configuration says of a family. The zero value is that of a family which is not configured.
type settings struct {
	// streams has the entries whose messages are compared with letters.
	streams  []config.Stream
	byReplay bool
	// doneWhen is the source of that query, if the family has one.
	doneWhen collectors.SourceName
}

// Configure follows a configuration. It comes after the books have followed theirs, and before any source is read under it.
func (t *Tracker) Configure(cfg *config.Config) {
	defer t.lock()()
	for _, configured := range cfg.Families {
		if t.families[configured.Name] == nil && isFollowed(configured) {
			t.families[configured.Name] = t.renamedOrNew(cfg, configured)
		}
	}
	books := map[ledger.BookID]bool{}
	for _, book := range t.storage.Books() {
		books[book.ID] = true
	}
	for name, f := range t.families {
		configured := cfg.Family(name)
		f.dropBooks(func(id ledger.BookID) bool { return !books[id] })
		switch {
		case configured != nil && isFollowed(configured):
			f.configure(cfg, configured)
		case configured == nil && f.letters.count > 0:
			// If the family returns as it was, the ledger will not report its letters again.
			f.settings, f.lanes = settings{}, nil
			f.dropStreams(func(*stream) bool { return true })
		default:
			t.removed = append(append(t.removed, headKey(name)), f.pageKeys()...)
			delete(t.families, name)
		}
	}
}

// isFollowed reports whether anything can be said of a family's pending letters.
func isFollowed(f *config.Family) bool {
	return len(f.DLQs) > 0 && (f.DLQs[0].Followed || len(listedConsumers(f)) > 0)
}

func listedConsumers(f *config.Family) (listed []collectors.ConsumerWatch) {
	for _, s := range f.Streams {
		if !s.Retry {
			listed = append(listed, s.Consumers...)
		}
	}
	return listed
}

func entriesOf(f *config.Family) (entries []string) {
	name := func(t collectors.Target) string {
		t.Alias = ""
		return t.Name() + " " + t.Scope()
	}
	for _, s := range f.Streams {
		entries = append(entries, name(s.Target))
	}
	for _, d := range f.DLQs {
		entries = append(entries, name(d.Target))
	}
	return entries
}

// renamedOrNew takes, of the families that are no longer configured, the one that has the most entries in common with a new one.
func (t *Tracker) renamedOrNew(cfg *config.Config, configured *config.Family) *family {
	var old collectors.Family
	entries, most, lastNumber := entriesOf(configured), 0, 0
	for _, name := range slices.Sorted(maps.Keys(t.families)) {
		f := t.families[name]
		lastNumber = max(lastNumber, f.Number)
		if cfg.Family(name) != nil {
			continue
		}
		if shared := len(slices.DeleteFunc(slices.Clone(entries), func(e string) bool { return !slices.Contains(f.Entries, e) })); shared > most {
			old, most = name, shared
		}
	}
	if old == "" {
		return newFamily(head{Number: lastNumber + 1})
	}
	defer delete(t.families, old)
	t.removed = append(t.removed, headKey(old))
	return t.families[old]
}

func (f *family) configure(cfg *config.Config, configured *config.Family) {
	f.settings = settings{byReplay: slices.ContainsFunc(configured.DLQs, config.DLQ.ClosedByReplay)}
	if configured.DoneWhen != nil {
		f.settings.doneWhen = configured.DoneWhen.Source
	}
	f.Entries, f.Consumers, f.FreshFor, f.headChanged = entriesOf(configured), listedConsumers(configured), 0, true
	f.recent.limit = cfg.Limits.BacklogMessages

	before := f.lanes
	f.lanes = map[laneID]*lane{}
	use := func(id laneID) {
		if f.lanes[id] = before[id]; f.lanes[id] == nil {
			f.lanes[id] = &lane{}
		}
	}
	for _, d := range configured.DLQs {
		use(laneID{d.Source, collectors.LetterLane})
	}
	for _, s := range configured.Streams {
		if s.Matching != 0 {
			source := cfg.Sources[s.Source]
			f.settings.streams = append(f.settings.streams, s)
			f.FreshFor = max(f.FreshFor, leastFreshFor, throughStep+2*(source.PollInterval+source.Timeout))
			use(laneID{s.Source, collectors.TrafficLane})
		}
	}
	f.followSources(cfg)
}

// followSources gives the streams of a source that was renamed its new name, and drops those that no entry covers.
func (f *family) followSources(cfg *config.Config) {
	for _, s := range f.Streams {
		if _, exists := cfg.Sources[s.Source]; exists {
			continue
		}
		for _, entry := range f.settings.streams {
			if entry.Retry == s.Retry && entry.Covers(s.Store) && f.stream(entry.Source, s.Store, s.Retry) == nil {
				s.Source = entry.Source
				break
			}
		}
	}
	f.dropStreams(func(s *stream) bool { return len(f.entriesCovering(s)) == 0 })
}

func (f *family) entriesCovering(s *stream) (entries []*collectors.StreamWatch) {
	for i := range f.settings.streams {
		if entry := &f.settings.streams[i]; s.isCoveredBy(entry) {
			entries = append(entries, &entry.StreamWatch)
		}
	}
	return entries
}

func (s *stream) isCoveredBy(entry *config.Stream) bool {
	return entry.Source == s.Source && entry.Retry == s.Retry && entry.Covers(s.Store)
}
