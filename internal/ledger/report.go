package ledger

import (
	"fmt"
	"slices"
	"time"

	"dlqwatch/collectors"
)

// report adds the book's DLQs and problems to a reading, and its changes to the ledger's.
func (b *book) report(reading *collectors.Reading) {
	now := b.now()
	b.loadDecisions()
	b.endWaiting()
	b.endWaitIfOver()
	b.recountKeys()
	levels := b.currentLevels(millisOf(now).seconds())
	if b.index.failure != nil {
		b.forget()
		levels = b.currentLevels(millisOf(now).seconds())
	}
	status := b.status
	if !b.closedAt.IsZero() && !b.finished() {
		status = &collectors.Status{}
	}
	if status == nil && b.deletedAdoption() {
		status, b.troubles = &collectors.Status{}, []trouble{storeDeleted}
	}
	if status != nil && status.Counts != nil {
		b.countUnreadArrivals(status.Counts)
	}
	if status != nil && b.closedAt.IsZero() {
		b.planReading(status, now)
	}

	r := bookReport{book: b, status: status, now: now, behind: b.behind(), ending: b.hasEndingsLeft()}
	if !r.behind && (status != nil || b.missing()) {
		b.announceCauses()
	}
	b.tidyCauses(now)
	for _, d := range b.dlqs {
		if d.family != collectors.Unassigned || b.head.HadUnassigned || d.eventful() {
			r.add(reading, d, levels[d])
		}
		d.news = news{}
	}
	readable := status != nil && !status.Partial && status.Counts == nil && !b.full()
	// A table's collector knows by itself whether a survey is under way.
	reading.CatchingUp = reading.CatchingUp || r.ending || b.decided.reopened || (readable && r.behind && b.ordered)
	switch {
	case readable && !r.behind:
		b.head.Families, b.head.Sightings, b.head.Incomplete, b.caughtUp = b.families(), nil, false, true
		if b.ordered {
			b.releaseDecisions()
		}
	case status != nil && !status.Partial && status.Counts != nil:
		b.head.Families = b.families() // The counts have told each new family of its letters, and no read will tell more.
	default:
		reading.FormerOwners = append(reading.FormerOwners, b.formerOwners()...)
	}
	b.reportCarried()
	b.save(now)
	b.status, b.troubles, b.decided.reopened = nil, nil, false
}

// behind reports whether letters may be pending that have not been counted, or not in their present family.
func (b *book) behind() bool {
	if !b.closedAt.IsZero() {
		return false
	}
	if !b.ordered {
		return !b.head.Known || b.head.Incomplete || b.index.kinds.count(func(k *kindSlot) bool { return b.stale(&k.kind) }) > 0
	}
	return slices.ContainsFunc(b.head.Cursors, func(c *cursor) bool { return c.Unseen || c.behind() })
}

// missing reports whether the collector has just found that the store does not exist.
func (b *book) missing() bool {
	return slices.ContainsFunc(b.troubles, func(t trouble) bool { return t.kind == collectors.Missing })
}

// full reports whether the index may not grow.
func (b *book) full() bool { return b.ledger.condition.NoParts != "" }

// recountKeys makes exact again the keys of DLQs that are no longer too large for it.
func (b *book) recountKeys() {
	if !slices.ContainsFunc(b.dlqs, func(d *dlq) bool { return d.keys.canBeExact() || d.hiddenKeys.canBeExact() }) || len(b.sweeps) > 0 {
		return
	}
	for _, d := range b.dlqs {
		d.keys, d.hiddenKeys = keyCounter{}, keyCounter{}
	}
	for blk := range b.index.all() {
		for _, e := range b.index.read(blk) {
			if k := b.kindOf(&e); k.dlq != nil && k.Standing.pending() {
				k.dlq.keysOf(k.Standing).add(e.key)
			}
		}
	}
}

// bookReport is one report of one book.
type bookReport struct {
	*book
	status *collectors.Status // nil if the store was not read
	now    time.Time
	// behind and ending say that letters have yet to be read, and yet to be ended.
	behind, ending bool
}

func (r *bookReport) add(reading *collectors.Reading, d *dlq, l *levels) {
	for _, t := range r.troubles {
		reading.Problems = append(reading.Problems, d.watches[0].Problem(r.store.Name, t.kind, t.detail))
	}
	status := r.status
	if status == nil {
		if !d.eventful() {
			return
		}
		status = &collectors.Status{Partial: true} // What has happened counts all the same.
	}
	out := collectors.DLQ{
		Family: d.family, Name: d.label, Store: r.store.Name,
		Partial: status.Partial || r.behind || l.deferred > 0, Unread: l.stale > 0, Undated: l.doubtful > 0,
		LacksResolver: r.store.NeedsResolver && slices.ContainsFunc(d.watches, func(w *collectors.DLQWatch) bool { return w.ResolvedBy == "" }),
		Unresolvable:  r.store.NeedsResolver && slices.ContainsFunc(d.watches, func(w *collectors.DLQWatch) bool { return w.ResolvedBy == "" && !w.ClosedByHand }),
		Keys:          d.keys.current(!r.behind && !r.ending), Newest: l.newest, Lost: r.completeDescriptions(d.lost),
	}
	if r.claimant(d.family).dlqs[0] == d {
		out.KnownCauses, out.NewCauses = r.recent.Causes[d.family].list(), d.newCauses
	}
	pageable := out
	l.all.fill(&out, d.watches[0], status, r.now)
	if status.Counts != nil {
		r.useCounts(&out, d, status)
	} else if r.status != nil {
		d.unread = 0
	}
	out.Events, out.Endings, out.InheritedFrom, out.Reopened = d.events, d.endings, d.inheritedFrom, d.reopened
	if l.pageable.pending != l.all.pending || d.pageable != d.events {
		l.pageable.fill(&pageable, d.watches[0], status, r.now)
		pageable.Events = d.pageable
		out.Pageable, out.Keys = &pageable, out.Keys.Plus(d.hiddenKeys.current(true))
	}
	if len(r.sweeps) > 0 && out.Pending > 0 { // The oldest letter may be one that has left, and has yet to be ended.
		out.OldestAge, out.ExpiresIn, pageable.OldestAge, pageable.ExpiresIn = nil, nil, nil, nil
	}
	if status.Amend != nil {
		status.Amend(d.watches[0], &out)
	}
	reading.DLQs = append(reading.DLQs, out)
	if detail := r.recent.Fields[samplesName(d)].missing(out.Pending, r.now); detail != "" {
		reading.Problems = append(reading.Problems, d.watches[0].Problem(r.store.Name, collectors.FieldMissing, detail))
	}
	if kind, detail := r.limitation(d, l, status); kind != "" {
		reading.Problems = append(reading.Problems, d.watches[0].Problem(r.store.Name, kind, detail))
	}
}

// limitation returns the worst reason why a DLQ's numbers or records fall short, or no kind.
func (r *bookReport) limitation(d *dlq, l *levels, status *collectors.Status) (collectors.ProblemKind, string) {
	condition := r.ledger.condition
	switch {
	case r.full() && r.behind:
		return collectors.OverLimit, "new letters still page, but not all that are pending can be counted: " + condition.NoParts
	case status.Counts != nil:
		return collectors.Approximate, status.Counts.Why
	case l.doubtful > 0:
		return collectors.Approximate, fmt.Sprintf("%d letters have no time of failure and their events are older than `ignore_before`. "+
			"They are not counted, but they may have failed since, so no incident resolves until they have been handled", l.doubtful)
	case l.unrecorded > 0 && condition.NoRecords != "":
		return collectors.Approximate, fmt.Sprintf("%d pending letters are counted but have no record: %s", l.unrecorded, condition.NoRecords)
	case l.unrecorded > 0:
		return collectors.Approximate, fmt.Sprintf("%d pending letters are counted but have no record, since there was no room for it: "+
			"handle them, or raise limits.pending_letters (now %d)", l.unrecorded, r.ledger.plan.Limits.PendingLetters)
	case d.keys.set.Sampled() || d.hiddenKeys.set.Sampled():
		return collectors.Approximate, fmt.Sprintf("more than %d letters are pending, so the number of affected keys is an estimate", exactKeys)
	}
	return "", ""
}
