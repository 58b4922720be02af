package store

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"dlqwatch/internal/ledger"
)

const (
	rowsPerInsert = 100
	idsPerUpdate  = 2000

	// The ending of a pending record is -1, which takes the byte that a real one takes.
	recordValues = "(?, ?, ?, ?, -1, " + never + ", ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)"
)

// recordInsert is a statement for one record, and the same for rowsPerInsert of them.
type recordInsert struct{ one, many string }

func newRecordInsert(verb string) recordInsert {
	one := verb + " INTO records VALUES " + recordValues
	return recordInsert{one, one + strings.Repeat(", "+recordValues, rowsPerInsert-1)}
}

var (
	replaceRecords = newRecordInsert("REPLACE")
	// appendRecords is for new ids. With OR FAIL, SQLite does not copy each page that it changes in order to undo the statement.
	appendRecords = newRecordInsert("INSERT OR FAIL")
)

func (t *transaction) writeRecords(changes ledger.Changes) {
	for _, book := range changes.Cleared {
		for more := true; more; {
			more = t.deleteSomePending(book, t.deleteRecords)
		}
	}
	t.insert(changes.Written)
	t.end(changes.Ended)
	for ids := range slices.Chunk(changes.Withdrawn, idsPerUpdate) {
		t.exec("DELETE FROM records WHERE ended = "+never+" AND id "+inList, listOf(ids))
	}
}

// deleteSomePending deletes the pending records at the start of a book's span, and reports whether more may be left.
func (t *transaction) deleteSomePending(book ledger.BookID, deleteWhere func(string, ...any) int64) (more bool) {
	const next = `SELECT coalesce(max(id), 0) FROM
		(SELECT id FROM spans, records WHERE spans.book = ? AND id BETWEEN first AND last ORDER BY id LIMIT ?)`
	through := t.number(next, book, idsPerUpdate)
	if through == 0 {
		t.exec("DELETE FROM spans WHERE book = ?", book)
		return false
	}
	deleteWhere("id BETWEEN (SELECT first FROM spans WHERE book = ?1) AND ?2 AND book = ?1 AND ended = "+never, book, through)
	t.exec("UPDATE spans SET first = ? WHERE book = ?", through+1, book)
	return true
}

func (t *transaction) insert(written []ledger.Written) {
	traits := t.addTraits(written)
	t.widenSpans(written)
	t.notePlainKeys(written)
	for i := range written {
		if w := &written[i]; w.Again {
			t.exec("DELETE FROM records INDEXED BY ended_by_position WHERE book = ? AND partition = ? AND offset = ? AND stamp = ? AND family = ? AND "+isEnded,
				w.Book, w.At.Partition, int64(w.At.Offset), millis(w.Stamp), traits[i].family)
		}
	}
	insert := replaceRecords
	if t.areAllNew(written) {
		insert = appendRecords
	}
	var args []any
	for len(written) > 0 && t.err == nil {
		count, statement := rowsPerInsert, insert.many
		if len(written) < rowsPerInsert {
			count, statement = 1, insert.one
		}
		args = args[:0]
		for i := range count {
			w := &written[i]
			args = append(args, int64(w.ID), int64(w.Book), traits[i].family, traits[i].id, millis(w.Stamp), millis(w.Failed)-millis(w.Stamp),
				int64(w.At.Partition), int64(w.At.Offset), int64(w.KeyHash), nullIfEmpty(w.Key), nullIfEmpty(w.Where), packID(w.EventID), packID(w.TraceID))
		}
		t.exec(statement, args...)
		written, traits = written[count:], traits[count:]
	}
}

// areAllNew reports whether the ids rise from beyond the last in the file, as those of a backlog do.
func (t *transaction) areAllNew(written []ledger.Written) bool {
	for i := 1; i < len(written); i++ {
		if written[i].ID <= written[i-1].ID {
			return false
		}
	}
	return len(written) > 0 && int64(written[0].ID) > t.number("SELECT coalesce(max(id), 0) FROM records")
}

// storedTraits is how a record refers to its traits.
type storedTraits struct{ id, family, uses int64 }

// addTraits counts the records as users of their traits, and returns the reference for each record.
func (t *transaction) addTraits(written []ledger.Written) []*storedTraits {
	distinct, each := map[ledger.Traits]*storedTraits{}, make([]*storedTraits, len(written))
	for i := range written {
		stored := distinct[written[i].Traits]
		if stored == nil {
			stored = &storedTraits{}
			distinct[written[i].Traits] = stored
		}
		stored.uses++
		each[i] = stored
	}
	const upsert = "INSERT INTO traits (digest, uses, " + traitColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (digest) DO UPDATE SET uses = uses + excluded.uses RETURNING id`
	for v, stored := range distinct {
		values := []any{
			v.Family, v.DLQ, v.Type, v.Version, v.Producer, v.Release, v.Consumer, v.Origin, v.Reason,
			v.Cause.ID, v.Cause.Class, v.Cause.Frame, v.Cause.Text,
		}
		digest := sha256.Sum256(fmt.Appendf(nil, "%q", values))
		stored.id = t.number(upsert, append([]any{digest[:16], stored.uses}, values...)...)
		stored.family = t.nameID(string(v.Family))
	}
	return each
}

func (t *transaction) widenSpans(written []ledger.Written) {
	type span struct{ first, last ledger.RecordID }
	spans := map[ledger.BookID]span{}
	for i := range written {
		id := written[i].ID
		so, exists := spans[written[i].Book]
		if !exists {
			so = span{id, id}
		}
		spans[written[i].Book] = span{min(so.first, id), max(so.last, id)}
	}
	for book, s := range spans {
		t.exec("INSERT INTO spans VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)",
			book, s.first, s.last)
	}
}

func (t *transaction) notePlainKeys(written []ledger.Written) {
	first := ledger.RecordID(math.MaxInt64)
	for i := range written {
		if written[i].Key != "" {
			first = min(first, written[i].ID)
		}
	}
	if first < math.MaxInt64 {
		t.exec("UPDATE meta SET first_plain_key = min(coalesce(first_plain_key, ?1), ?1)", first)
	}
}

// end takes one statement for each run of records that end alike, in the same millisecond.
func (t *transaction) end(ended []ledger.Ended) {
	var ids []ledger.RecordID
	for i, e := range ended {
		ids = append(ids, e.ID)
		if next := i + 1; next < len(ended) && len(ids) < idsPerUpdate && alike(ended[next], e) {
			continue
		}
		if e.Ending == "" {
			t.exec("UPDATE OR FAIL records SET ending = -1, ended = "+never+", decision = 0 WHERE id "+inList, listOf(ids))
		} else {
			t.exec("UPDATE OR FAIL records SET ending = ?, ended = ?, decision = ? WHERE id "+inList, t.nameID(string(e.Ending)), millis(e.Time), e.Decision, listOf(ids))
		}
		ids = ids[:0]
	}
}

func alike(a, b ledger.Ended) bool {
	return a.Ending == b.Ending && a.Decision == b.Decision && millis(a.Time) == millis(b.Time)
}
