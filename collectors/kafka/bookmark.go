package kafka

import (
	"encoding/json"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/tally"
)

const (
	bookmarkPrefix = "kafka/dlq/"
	// patternPrefix starts the entries that say a pattern has been tried, so that a topic it matches later is new.
	patternPrefix = "kafka/pattern/"
)

// bookmark is the checkpoint entry of one DLQ topic. One without partitions says that the topic did not exist.
type bookmark struct {
	Life       uint64             `json:"life"`
	Partitions []partitionMark    `json:"partitions,omitempty"`
	Resolved   map[string]commits `json:"resolved,omitempty"` // by `resolved_by` group
	Void       map[string]commits `json:"void,omitempty"`
}

type partitionMark struct {
	// Unseen means that the partition was there from the first, and has not been measured yet.
	Unseen bool  `json:"unseen,omitempty"`
	Next   int64 `json:"next"`
	// Fresh and Found are the ranges below Next whose arrivals are not counted yet.
	Fresh [][2]int64 `json:"fresh,omitempty"`
	Found [][2]int64 `json:"found,omitempty"`
}

// bookmarked returns the topics that a checkpoint has a bookmark for.
func bookmarked(stored collectors.Checkpoint) (names []string) {
	for key := range stored {
		if name, isBookmark := strings.CutPrefix(key, bookmarkPrefix); isBookmark {
			names = append(names, name)
		}
	}
	return names
}

// decodeBookmark reports false for no entry, and for a damaged one.
func decodeBookmark(entry []byte) (mark bookmark, usable bool) {
	if json.Unmarshal(entry, &mark) != nil {
		return bookmark{}, false
	}
	return mark, true
}

func (b bookmark) encode() []byte {
	entry, _ := json.Marshal(b)
	return entry
}

func markOf(l *letterLog) partitionMark {
	mark := partitionMark{Unseen: l.unseen, Next: l.cursor.next}
	for _, s := range l.cursor.unread {
		switch s.novelty {
		case tally.Fresh:
			mark.Fresh = append(mark.Fresh, [2]int64{s.from, s.to})
		case tally.Found:
			mark.Found = append(mark.Found, [2]int64{s.from, s.to})
		case tally.Reread:
		}
	}
	return mark
}

// cursor has everything below Next unread, because letters are remembered only in memory.
func (m partitionMark) cursor() cursor {
	c := cursor{next: m.Next}
	fresh, found := m.Fresh, m.Found
	for len(fresh)+len(found) > 0 {
		if len(found) == 0 || len(fresh) > 0 && fresh[0][0] < found[0][0] {
			c.unread, fresh = append(c.unread, stretch{fresh[0][0], fresh[0][1], tally.Fresh}), fresh[1:]
		} else {
			c.unread, found = append(c.unread, stretch{found[0][0], found[0][1], tally.Found}), found[1:]
		}
	}
	c.reread(0, m.Next)
	return c
}
