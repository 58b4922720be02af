package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"dlqwatch/internal/ledger"
)

// transaction writes to the file. After its first error it does nothing more, so only its end needs checking.
type transaction struct {
	tx       *sql.Tx
	err      error
	prepared map[string]*sql.Stmt
	names    map[string]int64
	// onStep is called after each statement.
	onStep func()
}

func transact(db *sql.DB, onStep func(), work func(*transaction)) error {
	return inTransaction(db, func(tx *sql.Tx) error {
		t := &transaction{tx: tx, prepared: map[string]*sql.Stmt{}, names: map[string]int64{}, onStep: onStep}
		work(t)
		return t.err
	})
}

// exec returns the number of rows that the statement changed.
func (t *transaction) exec(query string, args ...any) (changed int64) {
	if t.err == nil && t.prepared[query] == nil {
		t.prepared[query], t.err = t.tx.PrepareContext(context.Background(), query) //nolint:sqlclosecheck // The transaction closes it.
	}
	if t.err != nil {
		return 0
	}
	var result sql.Result
	if result, t.err = t.prepared[query].ExecContext(context.Background(), args...); t.err == nil {
		changed, t.err = result.RowsAffected()
	}
	t.onStep()
	return changed
}

// number runs a query whose answer is one integer.
func (t *transaction) number(query string, args ...any) (answer int64) {
	if t.err == nil {
		t.err = oneRow(t.tx, query, args, &answer)
		t.onStep()
	}
	return answer
}

func (t *transaction) eachRow(query string, args, into []any, take func()) {
	if t.err == nil {
		t.err = eachRow(t.tx, query, args, into, take)
		t.onStep()
	}
}

// nameID returns the number of a family or an ending.
func (t *transaction) nameID(name string) int64 {
	if _, known := t.names[name]; !known {
		t.exec("INSERT OR IGNORE INTO names (name) VALUES (?)", name)
		t.names[name] = t.number("SELECT id FROM names WHERE name = ?", name)
	}
	return t.names[name]
}

func (t *transaction) createTables() {
	for _, statement := range schema {
		t.exec(statement)
	}
	t.exec(fmt.Sprint("PRAGMA user_version = ", Format))
	t.exec("INSERT INTO meta VALUES (?, 0, 0, 0, 0, NULL, 0)", Format)
}

// startFrom makes the file hold exactly this state, with no parts. Any other book is retired.
func (t *transaction) startFrom(whole state) {
	t.exec("DELETE FROM entries")
	t.exec("DELETE FROM parts")
	t.exec("UPDATE books SET head = NULL")
	t.exec("UPDATE meta SET checksum = 0")
	t.noteGap(NotStarted, time.Now())
	t.write(newState(), whole.asBatch())
}

// write applies changes to a file that holds the saved state.
func (t *transaction) write(saved state, changes *batch) {
	for at, value := range changes.entries {
		if value == nil {
			t.exec("DELETE FROM entries WHERE section = ? AND key = ?", at.section, at.key)
		} else {
			t.exec("INSERT INTO entries VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value", at.section, at.key, value)
		}
	}
	for id, book := range changes.books {
		t.writeBook(id, book)
	}
	for book := range changes.cleared {
		t.exec("DELETE FROM parts WHERE book = ?", book)
	}
	for at, data := range changes.parts {
		if data == nil {
			t.exec("DELETE FROM parts WHERE book = ? AND id = ?", at.book, at.id)
		} else {
			t.exec("REPLACE INTO parts VALUES (?, ?, ?, ?)", at.book, at.id, partHash(at, data), data)
		}
	}
	t.writeDecisions(changes.decisions)
	t.appendTimeline(changes.timeline)
	for _, step := range changes.records {
		t.writeRecords(step.Changes)
		t.exec("UPDATE meta SET last_step = ?", step.number)
	}
	checksum := t.number("SELECT checksum FROM meta") ^ int64(saved.checksumChange(changes))
	t.exec("UPDATE meta SET checksum = ?, last_id = max(last_id, ?)", checksum, changes.lastID)
}

// writeBook retires the book if it is nil.
func (t *transaction) writeBook(id ledger.BookID, b *ledger.Book) {
	if b == nil {
		t.exec("UPDATE books SET head = NULL WHERE id = ?", id)
		return
	}
	t.exec("REPLACE INTO books VALUES (?, ?, ?, ?, ?, ?, ?)", id, b.Source, b.Kind, b.Store, b.Wording, millis(b.Unwatched), notNil(b.Head))
}
