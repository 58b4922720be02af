package ledger

import (
	"time"

	"dlqwatch/collectors"
)

// tableBook implements collectors.TableBook.
type tableBook struct{ *book }

func (b tableBook) Add(l collectors.SeenLetter) {
	defer b.ledger.lock()()
	n, stamp := fresh, millisOf(l.Message.Time)
	held := len(b.index.at(l.At)) > 0
	switch {
	case l.New || l.Ended != "":
	case !b.head.Known:
		n = found
	case (b.head.Incomplete || b.index.failure != nil) && stamp <= b.head.Surveyed:
		n = reread
	}
	switch {
	case held && l.Ended != "":
		b.removeEntries(l.At, collectors.Because(l.Ended))
	case held || !b.full():
		b.add(&l, n)
	default:
		b.countOnly(&l, n)
		b.head.Incomplete, b.countedThrough = true, max(b.countedThrough, min(stamp, millisOf(b.now())))
	}
}

func (b tableBook) SetBasis(position, condition string) {
	defer b.ledger.lock()()
	before := b.head
	b.setBasis(position + "\n" + condition)
	b.head.Condition = fingerprintOf([]byte(condition))
	if b.head.Basis != before.Basis {
		b.head.Renumbered, b.renumbering.former = b.head.Condition == before.Condition, nil
	}
	if b.head.Renumbered {
		b.noteFormerRows()
	}
}

func (b tableBook) Digests() *[collectors.Buckets]collectors.Digest {
	defer b.ledger.lock()()
	b.digestsOutdated = false
	digests, now := new([collectors.Buckets]collectors.Digest), millisOf(b.now()).seconds()
	wanted := make([]bool, len(b.index.kinds.slots))
	for i := range wanted {
		wanted[i] = b.wantsReading(&b.index.kinds.slots[i].kind)
	}
	for bucket := range digests {
		for _, blk := range b.index.partitions[int32(bucket)] {
			s, digest := b.index.summaryOf(blk, now), &digests[bucket]
			digest.Rows += s.letters
			digest.Versions += s.versions
			for _, g := range s.groups {
				digest.Stale = digest.Stale || wanted[g.kind]
			}
		}
	}
	return digests
}

// surveyStep is how far the time of the last survey may trail, so that a table in which nothing happens is seldom written.
const surveyStep = time.Minute

func (b tableBook) Surveyed(at time.Time) {
	defer b.ledger.lock()()
	if b.index.failure != nil || b.digestsOutdated || (b.full() && b.head.Incomplete) {
		b.head.Known, b.head.Surveyed = true, max(b.head.Surveyed, b.countedThrough)
		return
	}
	if b.surveyedVersion != b.index.version || at.Sub(b.head.Surveyed.time()) >= surveyStep {
		b.head.Surveyed, b.surveyedVersion = millisOf(at), b.index.version
	}
	b.head.Known, b.head.Incomplete = true, false
	b.head.Renumbered, b.renumbering.former = false, nil
	b.releaseDecisions()
}

func (b tableBook) Full() bool {
	defer b.ledger.lock()()
	return b.full()
}

// countOnly counts a letter's arrival where the index has no room for it.
func (b *book) countOnly(l *collectors.SeenLetter, n novelty) {
	a := addition{book: b, letter: l, novelty: n, now: millisOf(b.now()), stamp: millisOf(l.Message.Time)}
	if !a.isNew() {
		return
	}
	b.each(l, a.failureTime, func(view claim) {
		if view.standing.pending() {
			record, _ := a.recordFor(view)
			a.countArrival(view, view.standing, &record)
		}
	})
}
