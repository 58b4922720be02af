package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
)

// These keep a read transaction short.
const (
	partsPerRead   = 64
	recordsPerRead = 2000
)

// Letter is a record with its ending, which is empty while it is pending.
type Letter struct {
	ledger.Record
	Ending collectors.Ending
	Ended  time.Time
	// Decision is the entry of the log that has ended it, without its letters, or nil. Only a read from the file sets it.
	Decision *decision.Entry
}

// selectState reads and checks all that is held in memory. Its cost does not depend on the number of letters.
func selectState(tx *sql.Tx, path string) (state, error) {
	stored := newState()
	if err := checkFormat(tx, path); err != nil {
		return stored, err
	}
	var checksum, lastRecord int64
	err := oneRow(tx, "SELECT checksum, last_id, last_step, (SELECT coalesce(max(id), 0) FROM records) FROM meta", nil,
		&checksum, &stored.lastID, &stored.lastStep, &lastRecord)
	if err != nil {
		return stored, err
	}
	if err := selectLogIndex(tx, &stored.log); err != nil {
		return stored, err
	}
	stored.lastID = max(stored.lastID, lastRecord, int64(stored.log.newest))

	var at entryKey
	var value []byte
	err = eachRow(tx, "SELECT section, key, value FROM entries", nil, []any{&at.section, &at.key, &value}, func() {
		stored.sections.set(at.section, at.key, notNil(value))
	})
	if err != nil {
		return stored, err
	}
	if stored.books, err = selectBooks(tx, "head IS NOT NULL"); err != nil {
		return stored, err
	}
	if stored.checksum() != uint64(checksum) {
		return stored, fmt.Errorf("%w: its checksum does not match", errDamaged)
	}
	return stored, nil
}

// checkFormat believes a newer format only if the file's header and its meta table agree, so that damage cannot pass for one.
func checkFormat(tx *sql.Tx, path string) error {
	var inHeader, inTable int
	if err := oneRow(tx, "SELECT user_version, format FROM pragma_user_version, meta", nil, &inHeader, &inTable); err != nil {
		return err
	}
	if inHeader == inTable && inTable > Format {
		return &NewerFormatError{Path: path, Found: inTable}
	}
	var statement string
	var statements []string
	err := eachRow(tx, "SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%' ORDER BY rowid", nil, []any{&statement}, func() {
		statements = append(statements, statement)
	})
	if err == nil && (inHeader != Format || inTable != Format || !slices.Equal(statements, schema)) {
		return fmt.Errorf("%w: its tables are not those of format %d", errDamaged, Format)
	}
	return err
}

// notNil keeps an empty value apart from none.
func notNil(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

func selectBooks(tx *sql.Tx, condition string) (map[ledger.BookID]ledger.Book, error) {
	books := map[ledger.BookID]ledger.Book{}
	var book ledger.Book
	var unwatched int64
	into := []any{&book.ID, &book.Source, &book.Kind, &book.Store, &book.Wording, &unwatched, &book.Head}
	return books, eachRow(tx, "SELECT id, source, kind, store, wording, unwatched, head FROM books WHERE "+condition, nil, into, func() {
		book.Unwatched = timeOf(unwatched)
		books[book.ID] = book
	})
}

// selectParts returns the first partsPerRead parts from first to last, in order.
func selectParts(tx *sql.Tx, book ledger.BookID, first, last ledger.PartID) (parts []ledger.Part, err error) {
	part, checksum, intact := ledger.Part{Book: book}, int64(0), true
	err = eachRow(tx, "SELECT id, checksum, data FROM parts WHERE book = ? AND id BETWEEN ? AND ? ORDER BY id LIMIT ?",
		[]any{book, first, last, partsPerRead}, []any{&part.ID, &checksum, &part.Data}, func() {
			part.Data = notNil(part.Data)
			intact = intact && part.ID >= first && checksum == partHash(partKey{book, part.ID}, part.Data)
			parts = append(parts, part)
		})
	if err == nil && !intact {
		return nil, fmt.Errorf("%w: the checksum of a part does not match", errDamaged)
	}
	return parts, err
}

// eachPart gives take the parts of a book, which it gets from selectPage a few at a time.
func eachPart(selectPage func(first ledger.PartID) ([]ledger.Part, error), take func(ledger.Part)) error {
	for first := ledger.PartID(math.MinInt64); ; {
		page, err := selectPage(first)
		if err != nil {
			return err
		}
		for _, part := range page {
			take(part)
		}
		if len(page) < partsPerRead || page[len(page)-1].ID == math.MaxInt64 {
			return nil
		}
		first = page[len(page)-1].ID + 1
	}
}

func selectAllParts(tx *sql.Tx, stored state) (map[partKey][]byte, error) {
	parts := map[partKey][]byte{}
	for book := range stored.books {
		selectPage := func(first ledger.PartID) ([]ledger.Part, error) { return selectParts(tx, book, first, math.MaxInt64) }
		if err := eachPart(selectPage, func(part ledger.Part) { parts[partKey{book, part.ID}] = part.Data }); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// selectLetters returns those of the records that exist, in any order.
func selectLetters(tx *sql.Tx, ids []ledger.RecordID) ([]Letter, error) {
	var (
		letters                                   []Letter
		traitsOf                                  []int64 // for each letter
		l                                         Letter
		decisions                                 []decision.Number // for each letter
		decided                                   decision.Number
		traits, ended, stamp, delay, offset, hash int64
		eventID, traceID                          any
	)
	const query = `SELECT records.id, book, traits, coalesce(name, ''), ended, stamp, delay, partition, offset, key_hash,
		coalesce(key, ''), coalesce(place, ''), event_id, trace_id, decision FROM records LEFT JOIN names ON names.id = ending WHERE records.id ` + inList
	into := []any{&l.ID, &l.Book, &traits, &l.Ending, &ended, &stamp, &delay, &l.At.Partition, &offset, &hash, &l.Key, &l.Where, &eventID, &traceID, &decided}
	err := eachRow(tx, query, []any{listOf(ids)}, into, func() {
		l.Stamp, l.Failed, l.Ended = timeOf(stamp), timeOf(stamp+delay), time.Time{}
		if l.Ending != "" {
			l.Ended = timeOf(ended)
		}
		l.At.Offset, l.KeyHash = uint64(offset), collectors.KeyHash(hash)
		l.EventID, l.TraceID = unpackID(eventID), unpackID(traceID)
		letters, traitsOf, decisions = append(letters, l), append(traitsOf, traits), append(decisions, decided)
	})
	if err != nil || len(letters) == 0 {
		return nil, err
	}

	known, err := selectTraits(tx, traitsOf)
	for i := range letters {
		letters[i].Traits = known[traitsOf[i]]
	}
	return letters, cmp.Or(err, addDecisions(tx, letters, decisions))
}

// selectTraits takes the ids in any order, and with repeats.
func selectTraits(tx *sql.Tx, ids []int64) (map[int64]ledger.Traits, error) {
	known := map[int64]ledger.Traits{}
	var id int64
	var t ledger.Traits
	into := []any{
		&id, &t.Family, &t.DLQ, &t.Type, &t.Version, &t.Producer, &t.Release, &t.Consumer, &t.Origin, &t.Reason,
		&t.Cause.ID, &t.Cause.Class, &t.Cause.Frame, &t.Cause.Text,
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
	return known, eachRow(tx, "SELECT id, "+traitColumns+" FROM traits WHERE id "+inList, []any{listOf(distinct)}, into, func() { known[id] = t })
}
