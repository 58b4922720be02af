package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
)

// recordsPerPage is how many records one call of PendingDuring looks at.
const recordsPerPage = 1 << 15

// LetterPage is many records in little memory.
type LetterPage struct {
	// Groups has what the records have in common. Each has only its traits, its ending and its decision.
	Groups  []Letter
	Records []BriefRecord
	// Next is where the next page begins, or 0 if this is the last.
	Next ledger.RecordID
}

// BriefRecord is what tells a record from the others of its group. Times are Unix milliseconds, and 0 for none.
type BriefRecord struct {
	ID                   ledger.RecordID
	Book                 ledger.BookID
	At                   collectors.Position
	Stamp, Failed, Ended int64
	Group                int
}

// PendingDuring returns a page of the families' records whose letters were pending at some time from since until before until.
// A zero time is no bound. after is 0, or the Next of the page before.
func (h *History) PendingDuring(families []collectors.Family, since, until time.Time, after ledger.RecordID) (page LetterPage, err error) {
	// The pending records of a retired book are about to be purged.
	const query = `SELECT id, book, traits, ending, decision, ended, stamp, stamp + delay, partition, offset FROM records
		WHERE id > ? AND id <= ? AND max(+ended, stamp + delay) >= ? AND stamp + delay < ?
		AND (ending <> -1 OR +book IN (SELECT id FROM books WHERE head NOT NULL)) AND +family IN (SELECT id FROM names WHERE name ` + inList + ")"
	err = h.read(func(tx *sql.Tx) error {
		page = LetterPage{}
		var through, count, offset int64
		err := oneRow(tx, "SELECT coalesce(max(id), 0), count(*) FROM (SELECT id FROM records WHERE id > ? AND id <= ? ORDER BY id LIMIT ?)",
			[]any{after, h.lastID, recordsPerPage}, &through, &count)
		if err != nil {
			return err
		}
		if count == recordsPerPage {
			page.Next = ledger.RecordID(through)
		}
		var r BriefRecord
		var group groupIDs
		groups := map[groupIDs]int{}
		args := []any{after, through, cmp.Or(millis(since), math.MinInt64), cmp.Or(millis(until), math.MaxInt64), listOf(families)}
		into := []any{&r.ID, &r.Book, &group.traits, &group.ending, &group.decision, &r.Ended, &r.Stamp, &r.Failed, &r.At.Partition, &offset}
		err = eachRow(tx, query, args, into, func() {
			if _, known := groups[group]; !known {
				groups[group] = len(groups)
			}
			if group.ending == -1 {
				r.Ended = 0
			}
			r.At.Offset, r.Group = uint64(offset), groups[group]
			page.Records = append(page.Records, r)
		})
		if err == nil && len(groups) > 0 {
			page.Groups, err = selectGroups(tx, groups)
		}
		return err
	})
	return page, err
}

// groupIDs is how a record refers to what it has in common with others.
type groupIDs struct {
	traits, ending int64
	decision       decision.Number
}

// selectGroups puts each group at the index that the map gives it.
func selectGroups(tx *sql.Tx, indexes map[groupIDs]int) ([]Letter, error) {
	groups, traitIDs, decisions := make([]Letter, len(indexes)), make([]int64, len(indexes)), make([]decision.Number, len(indexes))
	for group, i := range indexes {
		traitIDs[i], decisions[i] = group.traits, group.decision
	}
	traits, err := selectTraits(tx, traitIDs)
	var id int64
	var name collectors.Ending
	endings := map[int64]collectors.Ending{}
	err = cmp.Or(err, eachRow(tx, "SELECT id, name FROM names", nil, []any{&id, &name}, func() { endings[id] = name }))
	for group, i := range indexes {
		groups[i].Traits, groups[i].Ending = traits[group.traits], endings[group.ending]
	}
	return groups, cmp.Or(err, addDecisions(tx, groups, decisions))
}

// RecordCounts says how many records each family has, without reading them.
func (h *History) RecordCounts() (counts map[collectors.Family]int64, err error) {
	err = h.read(func(tx *sql.Tx) error {
		var family collectors.Family
		var count int64
		counts = map[collectors.Family]int64{}
		return eachRow(tx, "SELECT family, sum(uses) FROM traits GROUP BY family", nil, []any{&family, &count}, func() { counts[family] = count })
	})
	return counts, err
}

// EachDecisionByHand gives take, in the order of the log and without their letters, the entries that people made.
// It leaves out an entry that cannot be read.
func (h *History) EachDecisionByHand(ctx context.Context, take func(decision.Entry)) error {
	const byHand = "number > ? AND CASE WHEN json_valid(body) THEN body -> '$.settlement.evidence' IS NULL END ORDER BY number LIMIT ?"
	for after := decision.Number(0); ; {
		var found []decision.Logged
		err := h.read(func(tx *sql.Tx) (err error) {
			found, err = selectDecisions(tx, "NULL", byHand, after, recordsPerRead)
			return err
		})
		if err = cmp.Or(err, ctx.Err()); err != nil || len(found) == 0 {
			return err
		}
		for i := range found {
			if entry, err := found[i].Summary(); err == nil {
				take(entry)
			}
			after = found[i].Number
		}
	}
}

// VerifyDecisions checks the file's log of decisions, under a name. The newest hash is kept in a section,
// so it also checks the checksum of those.
func (h *History) VerifyDecisions(ctx context.Context, name string, kept []decision.Hash) decision.Verification {
	verified := decision.Verify(ctx, name, fileLog{h}, kept)
	err := h.read(func(tx *sql.Tx) error {
		_, err := selectState(tx, h.path)
		return err
	})
	switch {
	case errors.Is(err, errDamaged):
		verified.Faults = append(verified.Faults, "the state that holds the newest hash was changed: its checksum does not match")
	case err != nil:
		verified.Error = err.Error()
	}
	return verified
}

// fileLog is the decisions in a file, as a decision.Log.
type fileLog struct{ history *History }

func (l fileLog) Head(context.Context) (last decision.Number, newest decision.Hash, err error) {
	const query = "SELECT coalesce(max(number), 0), coalesce((SELECT value FROM entries WHERE section = ? AND key = ?), '') FROM decisions"
	err = l.history.read(func(tx *sql.Tx) error { return oneRow(tx, query, []any{DecisionSection, newestKey}, &last, &newest) })
	return last, newest, err
}

func (l fileLog) After(ctx context.Context, after decision.Number, most int) ([]decision.Logged, error) {
	found, err := l.history.Decisions(after, most)
	return found, cmp.Or(err, ctx.Err())
}
