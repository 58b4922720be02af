package recovery

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/message"
)

// Caution is a reason to think before a pending letter is replayed. That a letter has none does not make its replay safe.
type Caution string

// The cautions, in the order in which they are listed.
const (
	Superseded  Caution = "superseded"
	Unsupported Caution = "unsupported"
	Unchecked   Caution = "unchecked"
)

// Meaning explains the caution in a few words.
func (c Caution) Meaning() string {
	return map[Caution]string{
		Superseded:  "a later event for its key has been published",
		Unsupported: "its consumer does not take its version",
		Unchecked:   "live traffic has not been read for all the time since it failed",
	}[c]
}

// Note is what is known of a pending letter beside its record.
type Note struct {
	// Cautions is never nil.
	Cautions []Caution
	// Replays is how often the event is known to have been replayed before it made this letter.
	Replays int
}

// Notes reads what a Tracker has stored, whether or not that is still running. It is not safe for concurrent use.
type Notes struct {
	get func(key string) ([]byte, error)
	// config is nil where the stored heads are all that is known.
	config   *config.Config
	now      time.Time
	families map[collectors.Family]*familyNotes
}

type familyNotes struct {
	head
	pages map[pageNumber][]storedNote
	// checkedSince is the time since which all live messages have been read, up to the present.
	checkedSince millis
}

// storedNote is the little that is kept of a letter, so that a million can be listed in any order.
type storedNote struct {
	failed  millis
	replays uint16
	slot    uint8
	marks   marks
}

// NewNotes takes a function that returns one entry of Section, or nil. cfg may be nil. Otherwise it decides which versions
// consumers take, and whether a family has traffic to check.
func NewNotes(get func(key string) ([]byte, error), cfg *config.Config) *Notes {
	return &Notes{get: get, config: cfg, now: time.Now(), families: map[collectors.Family]*familyNotes{}}
}

// Of returns the note on a pending letter. It needs the record's id, family, version and consumer. The id is 0 if there is no record.
func (n *Notes) Of(record *ledger.Record) (Note, error) {
	note := Note{Cautions: []Caution{}}
	f, err := n.family(record.Family)
	if err != nil {
		return note, err
	}
	stored, err := n.find(f, record.ID)
	if stored != nil {
		note.Replays = int(stored.replays)
	}
	if stored != nil && stored.marks&superseded != 0 {
		note.Cautions = append(note.Cautions, Superseded)
	}
	if isUnsupported(f.Consumers, record.Consumer, message.Version(record.Version)) {
		note.Cautions = append(note.Cautions, Unsupported)
	}
	if f.FreshFor > 0 && (stored == nil || stored.marks&seenLate != 0 || stored.failed < f.checkedSince) {
		note.Cautions = append(note.Cautions, Unchecked)
	}
	return note, err
}

func (n *Notes) family(name collectors.Family) (*familyNotes, error) {
	if known := n.families[name]; known != nil {
		return known, nil
	}
	data, err := n.get(headKey(name))
	if err != nil {
		return nil, err
	}
	f := &familyNotes{pages: map[pageNumber][]storedNote{}}
	if h, ok := decodeHead(data); ok {
		f.head = h
	}
	f.checkedSince = f.head.checkedSince(n.now)
	if n.config != nil && n.config.Family(name) != nil {
		configured := n.config.Family(name)
		f.Consumers = listedConsumers(configured)
		if slices.ContainsFunc(configured.Streams, func(s config.Stream) bool { return s.Matching != 0 }) {
			f.FreshFor = max(f.FreshFor, leastFreshFor)
		}
	}
	n.families[name] = f
	return f, nil
}

// checkedSince is never if some live stream has not been read to its end lately.
func (h *head) checkedSince(now time.Time) millis {
	never := millisOf(collectors.Never)
	live := slices.DeleteFunc(slices.Clone(h.Streams), func(s *stream) bool { return s.Retry })
	if h.Unreadable || len(live) == 0 || slices.ContainsFunc(live, func(s *stream) bool { return now.Sub(s.Through.time()) > h.FreshFor }) {
		return never
	}
	return slices.MaxFunc(live, func(a, b *stream) int { return cmp.Compare(a.Missed, b.Missed) }).Missed
}

// find returns nil for a letter that is not followed.
func (n *Notes) find(f *familyNotes, id ledger.RecordID) (*storedNote, error) {
	if id == 0 || f.Number == 0 {
		return nil, nil
	}
	notes, known := f.pages[pageOf(id)]
	if !known {
		data, err := n.get(f.pageKey(pageOf(id)))
		if err != nil {
			return nil, err
		}
		notes = make([]storedNote, 0, lettersIn(data))
		for _, l := range decodePage(&page{data: data}, f.numberedStream) {
			notes = append(notes, storedNote{l.failed, uint16(l.replays), uint8(l.id), l.marks})
		}
		f.pages[pageOf(id)] = notes
	}
	if i, found := slices.BinarySearchFunc(notes, uint8(id), func(s storedNote, slot uint8) int { return cmp.Compare(s.slot, slot) }); found {
		return &notes[i], nil
	}
	return nil, nil
}

// isUnsupported goes by the consumer that failed or, if that is not listed, by every one that a replay would reach.
func isUnsupported(listed []collectors.ConsumerWatch, failedIn string, version message.Version) bool {
	hasFailed := func(c collectors.ConsumerWatch) bool { return c.Name == failedIn || c.Name == connectPrefix+failedIn }
	named := slices.ContainsFunc(listed, hasFailed)
	return version != "" && version != message.UnknownVersion && slices.ContainsFunc(listed, func(c collectors.ConsumerWatch) bool {
		return (!named || hasFailed(c)) && len(c.Versions) > 0 && !slices.Contains(c.Versions, version)
	})
}
