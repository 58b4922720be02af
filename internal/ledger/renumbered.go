package ledger

import (
	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
)

// An edit of a table's `id` or `failed_at` gives its rows new positions, which no settlement names. A row is recognised
// by its business key together with whichever of the two has stayed. It keeps its ending, and a new settlement says so to
// the processes that never held it. Where that leaves any doubt the row is pending.

// rowMark is what may be left of a row after the edit. One of id and stamp is set.
type rowMark struct {
	family collectors.Family
	key    collectors.KeyHash
	id     int32
	stamp  millis
}

func marksOf(family collectors.Family, key collectors.KeyHash, version int64, stamp millis) []rowMark {
	marks := []rowMark{{family: family, key: key, id: collectors.RowIDOf(version)}}
	if stamp != 0 {
		marks = append(marks, rowMark{family: family, key: key, stamp: stamp})
	}
	return marks
}

// formerRow is how a row stood before the edit. The zero value stands for a pending row, or for several rows with one mark.
type formerRow struct {
	ending  collectors.Ending
	record  RecordID
	arrived bool
}

type familyEnding struct {
	family collectors.Family
	ending collectors.Ending
}

// renumbering is the work of recognising rows, from the edit until the table has been read to its end.
type renumbering struct {
	former map[rowMark]formerRow
	// carried has the rows that have kept their endings since the last report.
	carried map[familyEnding]*decision.RunBuilder
}

// noteFormerRows looks through the rows that still have their old positions, before any of them is removed.
func (b *book) noteFormerRows() {
	isFormer := func(k *kindSlot) bool { return k.Basis != b.head.Basis }
	if b.renumbering.former != nil || b.index.kinds.count(func(k *kindSlot) bool { return isFormer(k) && k.Standing == settled }) == 0 {
		return
	}
	former := map[rowMark]formerRow{}
	for blk := range b.index.all() {
		for _, e := range b.index.read(blk) {
			k := b.kindOf(&e)
			if !isFormer(k) || e.key == 0 || blk.destroyed {
				continue
			}
			// An undo may have been logged and not yet applied.
			row := formerRow{b.outcomeOfHeld(collectors.Position{Partition: blk.partition, Offset: e.offset}, &e).ending, e.record, k.Arrived}
			for _, mark := range marksOf(k.Family, e.key, e.version, e.stamp) {
				if _, shared := former[mark]; shared || k.Standing != settled {
					former[mark] = formerRow{}
				} else {
					former[mark] = row
				}
			}
		}
	}
	b.renumbering.former = former
}

// carryOver keeps a row as settled if it was so at its old position and has not failed since, and reports whether it has.
func (a *addition) carryOver(view claim) bool {
	if a.renumbering.former == nil || len(a.before) > 0 || a.novelty != reread || !view.standing.pending() {
		return false
	}
	record, _ := a.recordFor(view)
	for _, mark := range marksOf(view.owner.family, record.KeyHash, a.letter.Version, a.stamp) {
		row, known := a.renumbering.former[mark]
		if !known {
			continue
		}
		if row.ending == "" {
			return false
		}
		k := a.kindFor(view).settledAs(row.ending)
		k.Arrived = row.arrived
		a.keep(k, entry{failed: view.failure.at, key: record.KeyHash, record: row.record})
		a.noteCarried(familyEnding{view.owner.family, row.ending})
		return true
	}
	return false
}

func (a *addition) noteCarried(as familyEnding) {
	r := &a.renumbering
	if r.carried == nil {
		r.carried = map[familyEnding]*decision.RunBuilder{}
	}
	if r.carried[as] == nil {
		r.carried[as] = &decision.RunBuilder{}
	}
	r.carried[as].Add(a.letter.At, a.runStamp(a.stamp, a.letter.Version))
}

// reportCarried asks for the settlements that name the carried rows at their new positions.
func (b *book) reportCarried() {
	for as, rows := range b.renumbering.carried {
		s := Selected{Settlement: decision.Settlement{Family: as.family, Ending: as.ending, Letters: []decision.Letters{b.lettersOf(rows.Runs())}}}
		for run := range rows.Runs().All() {
			s.Count += int64(run.Last-run.First) + 1
		}
		for _, other := range b.allFamilies() {
			s.alsoClaimedBy(other)
		}
		b.ledger.changes.CarriedOver = append(b.ledger.changes.CarriedOver, s.Settlement)
	}
	b.renumbering.carried = nil
}
