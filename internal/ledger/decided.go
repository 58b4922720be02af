package ledger

import (
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
)

// A settled letter stays in the index until it leaves its store, so a book needs a settlement only until it has applied it
// to every letter that it holds and has read the store to its end. It needs all of them again when it has to read letters
// that it does not hold: after an edit, a resolver moving back or the loss of the index.

// settlement is a decision.Settlement with what a record needs of its entry. Its letters are in the book's runs.
type settlement struct {
	decision.Settlement
	number decision.Number
	time   time.Time
	order  decision.Order
	id     decision.ID
}

// latestOrders has the highest order among some settlements, and among those of them that a person made.
type latestOrders struct {
	Any      decision.Order `json:"any,omitempty"`
	ByPerson decision.Order `json:"by_person,omitempty"`
}

func (l latestOrders) with(other latestOrders) latestOrders {
	return latestOrders{max(l.Any, other.Any), max(l.ByPerson, other.ByPerson)}
}

func (s *settlement) latest() latestOrders {
	if s.Evidence != nil {
		return latestOrders{Any: s.order}
	}
	return latestOrders{s.order, s.order}
}

// belongsBefore reports whether a settlement should have been applied before some that were, with another result.
// Among those from evidence alone the order changes nothing that is pending.
func (s *settlement) belongsBefore(applied latestOrders) bool {
	return s.order != 0 && (s.order <= applied.ByPerson || (s.Evidence == nil && s.order <= applied.Any))
}

// decided is the settlements that a book still needs.
type decided struct {
	// loaded is the last entry of the log that the book has looked at.
	loaded decision.Number
	latest latestOrders
	runs   runIndex
	// unapplied has the ranges whose held letters have yet to be compared with the runs.
	unapplied []collectors.Range
	// reopened means that letters have become pending again since the last report, and want to be read.
	reopened bool
	// fullReads counts how often the store has been read to its end since the last settlement was loaded.
	fullReads int
	// failedIn is the number of the last report for which the log could not be read.
	failedIn uint64
}

// recallDecisions has every settlement loaded again, for letters that the book does not hold.
func (b *book) recallDecisions() {
	b.head.Recalling, b.decided = true, decided{}
}

// loadDecisions takes up the settlements that have been logged since it was last called.
// While the log cannot be read their letters stay pending.
func (b *book) loadDecisions() {
	l, d := b.ledger, &b.decided
	after := d.loaded
	if !b.head.Recalling {
		after = max(after, b.head.Decided)
	}
	last := l.options.Storage.LastSettlement(b.store.Name)
	if last <= after || d.failedIn == l.cache.reports {
		return
	}
	entries, err := l.options.Storage.Settlements(b.store.Name, after)
	if err != nil {
		d.failedIn = l.cache.reports
		return
	}
	for i := range entries {
		last = max(last, entries[i].Number)
		if entry, err := entries[i].Entry(); err != nil {
			l.plan.Log.Error("A stored decision is damaged, so its letters stay pending", "decision", entries[i].ID, "err", err)
		} else if by := b.addRuns(entries[i].Number, entry); by.number > b.head.Decided && by.belongsBefore(b.head.Latest) {
			// It was made elsewhere, and came late. Applying them all again gives every process the same result.
			b.head.Decided, b.head.Latest = 0, latestOrders{}
			b.recallDecisions()
			b.loadDecisions()
			return
		}
	}
	d.loaded, d.fullReads = last, 0
	d.runs.sort()
}

func (b *book) addRuns(number decision.Number, entry decision.Entry) *settlement {
	l, d := b.ledger, &b.decided
	by := &settlement{*entry.Settlement, number, entry.Time, entry.Order, entry.ID}
	by.Letters, d.latest = nil, d.latest.with(by.latest())
	for _, letters := range entry.Settlement.Letters {
		if !letters.AreIn(l.plan.Source, l.options.Kind, b.store.Name, l.options.Sources) {
			continue
		}
		for run := range letters.Runs.All() {
			d.runs.add(by, run)
			if number > b.head.Decided {
				d.markUnapplied(run)
			}
		}
	}
	return by
}

// markUnapplied widens the last range if it can, so that a settlement makes one for each partition.
func (d *decided) markUnapplied(run decision.Run) {
	to := max(run.Last, run.Last+1)
	if last := len(d.unapplied) - 1; last >= 0 && d.unapplied[last].Partition == run.Partition {
		r := &d.unapplied[last]
		r.From, r.To = min(r.From, run.First), max(r.To, to)
		return
	}
	d.unapplied = append(d.unapplied, collectors.Range{Partition: run.Partition, From: run.First, To: to})
}

// runStamp is what tells a letter from a later one at its position. A row that has no time goes by its version,
// so that a settlement does not end it when it fails again.
func (b *book) runStamp(stamp millis, version int64) int64 {
	if stamp == 0 && !b.ordered {
		return version
	}
	return int64(stamp)
}

// outcome is how a letter stands in one family by the settlements.
type outcome struct {
	ending collectors.Ending // empty while it is pending
	// by is the settlement that has just made it so. It is nil if nothing has changed.
	by *settlement
	// undone is when an ending was last taken back, among the settlements that the book still has. It may be zero.
	undone time.Time
}

// outcomeOf applies the settlements to a letter of a family. held is its entry, or nil if the book has none for it.
// claimedBy has at least the other families that claim the letter.
func (b *book) outcomeOf(at collectors.Position, stamp int64, family collectors.Family, held *entry, claimedBy []collectors.Family) outcome {
	var was collectors.Ending
	if held != nil {
		was = b.kindOf(held).Ending
	}
	now := outcome{ending: was}
	for _, s := range b.decided.runs.covering(at, stamp) {
		applied := held != nil && s.number <= b.head.Decided
		concerned := s.Family == family || (!slices.Contains(claimedBy, s.Family) && !slices.Contains(s.OtherFamilies, family))
		// Evidence ends only what is pending, so that replicas agree whichever of two entries reaches them first.
		if !applied && concerned && (s.Evidence == nil || now.ending == "") {
			now.ending, now.by = s.Ending, s
		}
		if concerned && s.Ending == "" {
			now.undone = s.time
		}
	}
	if now.ending == was {
		now.by = nil
	}
	return now
}

// outcomeOfHeld is for a letter that is not being read.
func (b *book) outcomeOfHeld(at collectors.Position, e *entry) outcome {
	k := &b.kindOf(e).kind
	return b.outcomeOf(at, b.runStamp(e.stamp, e.version), k.Family, e, b.mayShare(k))
}

// mayShare returns the other families that claim the letters of a kind. Until they are placed anew, that may be any of the store's.
func (b *book) mayShare(k *kind) []collectors.Family {
	if b.stale(k) || k.Reading == provisional {
		return b.allFamilies()
	}
	return k.SharedWith.all()
}

// releaseDecisions follows each read of the store to its end. After the second, which began when the settlements
// were known, no letter that they name can still turn up, unless it waits for the registry to be placed.
func (b *book) releaseDecisions() {
	d := &b.decided
	d.fullReads++
	unloaded := b.ledger.options.Storage.LastSettlement(b.store.Name) > max(d.loaded, b.head.Decided) || d.failedIn == b.ledger.cache.reports
	if d.fullReads < 2 || unloaded || len(d.unapplied) > 0 || b.index.kinds.count(func(k *kindSlot) bool { return k.Reading == provisional }) > 0 {
		return
	}
	b.head.Latest = b.head.Latest.with(d.latest)
	b.head.Decided, b.head.Recalling, d.runs = max(b.head.Decided, d.loaded), false, runIndex{}
}

// applied reports whether the books have applied every settlement that was logged before this report.
func (l *Ledger) applied() bool {
	return !slices.ContainsFunc(l.books, func(b *book) bool {
		return len(b.decided.unapplied) > 0 || b.decided.failedIn == l.cache.reports
	})
}
