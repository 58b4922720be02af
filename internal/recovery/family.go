package recovery

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// family is all that is known of one family's letters and streams.
type family struct {
	head
	// headChanged means that the head has to be stored, and storedAt is when it last was.
	headChanged bool
	storedAt    millis

	settings settings
	letters  letterTable
	recent   recentMessages
	lanes    map[laneID]*lane
	clock    watchClock

	// lastLetter is when the newest letter was seen.
	lastLetter      millis
	wantsTraffic    bool
	askedForTraffic time.Time
	// offeredAt is when all conclusions were last offered, those that had been before too.
	offeredAt time.Time
	// nextKey is the fingerprint at which the next poll of `done_when` begins.
	nextKey collectors.Fingerprint
}

// head is the part of a family that is stored as JSON, beside the pages of its letters.
type head struct {
	// Number is in the names of the family's pages, so that a rename rewrites none.
	Number int `json:"number"`
	// Entries names the family's streams and DLQs, by which it is recognised after a rename.
	Entries []string `json:"entries,omitempty"`
	// Consumers has the listed consumers of the live streams.
	Consumers []collectors.ConsumerWatch `json:"consumers,omitempty"`

	// Books has the books that the letters are in, and may have more.
	Books []ledger.BookID `json:"books,omitempty"`

	Streams    []*stream `json:"streams,omitempty"`
	LastStream int       `json:"last_stream,omitempty"`
	// LastMessage is when a message was last read. The recent messages do not outlast a restart.
	LastMessage millis `json:"last_message,omitempty"`
	// UnknownArrival is when a letter last came that could not be read, and so may have been the failure of any replay.
	UnknownArrival millis `json:"unknown_arrival,omitempty"`

	// FreshFor is how long a read of the live streams counts as the present. It is 0 if they are compared with no letters.
	FreshFor time.Duration `json:"fresh_for,omitempty"`
	// Unreadable means that the last read of some stream has failed.
	Unreadable bool `json:"unreadable,omitempty"`
}

func (f *family) take(r Report, p *part) {
	f.advanceClock()
	l := f.lanes[laneID{r.Source, r.Lane}]
	switch {
	case r.Lane == collectors.LetterLane:
		f.takeLetters(r, p, l)
	case l != nil:
		f.takeTraffic(r, p, l)
	case r.Lane == collectors.LagLane && !r.Failed && f.settings.byReplay:
		f.takePositions(r, p)
	}
}
