package ledger

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// Listing is a collectors.Ledger that records nothing, and passes the pending letters on instead: store by store, oldest first.
// It starts from the stored books, so it knows what they know of resolvers and of when letters were first seen.
// Its plan must report one family. Only one goroutine may use it and its books.
type Listing struct {
	ledger *Ledger
	reader Reader
	// since allows older letters to be skipped.
	since time.Time
	// logs has those that are not finished, in the order in which they were first measured. Only the first is being read.
	logs []*listedLog
	// troubles is what has kept logs from being read in the present Collect.
	troubles []trouble
	// approximations is what the last Collect said of the letters that had been found by then.
	approximations []collectors.Problem
	collects       int
	// doubtful counts the letters that are left out because it cannot be told whether they failed before `ignore_before`.
	doubtful int
}

// Reader is where the findings of a listing go.
type Reader interface {
	// Take is given each pending letter once. It returns false to end the listing.
	Take(*Listed) bool
	// Advance is told how many more messages have been looked at, pending or not.
	Advance(messages int)
	// Trouble is told what makes the list incomplete, if the kind blinds, and otherwise what makes it doubtful.
	Trouble(kind collectors.ProblemKind, detail string)
}

// Listed is a pending letter as its family sees it.
type Listed struct {
	// Record is as it would be recorded, apart from Failed. That is the letter's stamp unless an earlier run
	// knows better, and so may be zero. Its ID is 0 unless an earlier run has recorded the letter.
	Record
	// EventTime means that Failed is the time of the event, and not of the failure.
	EventTime bool
	Store     string
	Address   collectors.Address
	Watch     *collectors.DLQWatch
	Message   *message.Message
	// Error stands in for the failure's text, where that is not in the message.
	Error string
}

// NewListing returns the listing of a source.
func NewListing(plan collectors.Plan, options Options, since time.Time, reader Reader) *Listing {
	return &Listing{ledger: New(plan, options), reader: reader, since: since}
}

// OpenLog implements collectors.Ledger.
func (l *Listing) OpenLog(store collectors.Store) collectors.LogBook {
	return &listedLog{
		logBook: logBook{l.ledger.open(store, true)}, listing: l, addressOf: store.Wording.Addresses(),
		versioned: map[collectors.Position]struct{}{}, found: map[string]int64{},
	}
}

// OpenTable implements collectors.Ledger.
func (l *Listing) OpenTable(store collectors.Store) collectors.TableBook {
	return &listedTable{tableBook: tableBook{l.ledger.open(store, false)}, listing: l}
}

// Stores implements collectors.Ledger.
func (l *Listing) Stores() []string { return l.ledger.Stores() }

// Finish tells the reader what is known only at the end.
func (l *Listing) Finish() {
	for _, problem := range l.approximations {
		l.reader.Trouble(problem.Kind, problem.Detail)
	}
	if l.doubtful > 0 {
		l.reader.Trouble(collectors.Approximate, fmt.Sprintf("letters that have no time of failure and whose events are older than "+
			"`ignore_before` were left out: %d. They may have failed since", l.doubtful))
	}
}

// pending returns a letter as the family sees it, or nil if it is not pending there.
func (l *Listing) pending(b *book, seen *collectors.SeenLetter, n novelty) (listed *Listed) {
	a := addition{book: b, letter: seen, novelty: n, now: millisOf(b.now()), stamp: millisOf(seen.Message.Time), before: b.index.at(seen.At)}
	if a.replacesAnother() {
		a.before, a.novelty = nil, fresh
	}
	a.claimedBefore = make([]bool, len(a.before))
	for _, view := range a.findClaims() {
		switch _, decided := a.outcomeIn(view); {
		case decided.ending != "", b.resolved(view.owner, view.resolvers, seen.At):
		case view.standing == doubtful:
			l.doubtful++
		case view.standing.pending():
			listed = a.listed(view)
		}
	}
	if listed == nil && seen.Message.Undecided() {
		l.reader.Trouble(collectors.Unreadable, "the schema registry could not be asked, so some letters could not be placed in a family")
	}
	return listed
}

// listedCauses bounds the causes that a listing remembers of one store.
const listedCauses = 10_000

func (a *addition) listed(view claim) *Listed {
	seen := a.letter
	record, _ := a.recordFor(view)
	// A class that has too many causes shares one, as it does when its letters are recorded.
	if causes := a.recent.Causes[view.owner.family]; record.Cause.ID != "" && len(causes.ByID) < listedCauses {
		causes.entry(record.Cause, record.Failed)
	}
	if i := slices.IndexFunc(a.before, func(e entry) bool { return a.kindOf(&e).Family == view.owner.family }); i >= 0 {
		record.ID = a.before[i].record
	}
	record.Where = a.where(seen.At, seen.Where)
	listed := &Listed{Record: record, Store: a.store.Name, Address: seen.Address, Watch: view.watch, Message: seen.Message, Error: seen.Error}
	if seenEarlier := view.failure.latest == 0 && view.failure.at != a.now && view.failure.at != a.stamp; seenEarlier {
		return listed
	}
	listed.Failed = time.Time{}
	if seen.Message.Stamped() {
		listed.Failed, listed.EventTime = seen.Message.Time, !view.watch.Failure.StampedAtFailure(seen.Message)
	}
	return listed
}

// letterOverhead is about what a listed letter takes in memory beside the bytes of its message.
const letterOverhead = 800

// detach gives a letter a message of its own, and returns about how many bytes it then takes.
func (l *Listed) detach() (size int) {
	m := l.Message
	l.Message = &message.Message{
		Topic: m.Topic, Subject: m.Subject, Time: m.Time, Schemas: m.Schemas,
		Key: bytes.Clone(m.Key), Value: bytes.Clone(m.Value), Headers: slices.Clone(m.Headers),
	}
	for i, header := range m.Headers {
		l.Message.Headers[i] = message.Named{Name: strings.Clone(header.Name), Value: bytes.Clone(header.Value)}
		size += len(header.Name) + len(header.Value)
	}
	return size + letterOverhead + len(m.Key) + len(m.Value)
}

// listedTable passes rows on as they are added, since a collectors.Inspector adds them in order.
type listedTable struct {
	tableBook
	listing *Listing
}

func (b *listedTable) Add(seen collectors.SeenLetter) {
	n := found
	if b.head.Known {
		n = fresh
	}
	b.listing.reader.Advance(1)
	if listed := b.listing.pending(b.book, &seen, n); listed != nil {
		b.listing.reader.Take(listed)
	}
}

func (b *listedTable) Trouble(kind collectors.ProblemKind, detail string) {
	b.listing.reader.Trouble(kind, detail)
}
