package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// GapReason is why letters may be missing from the history.
type GapReason string

// The reasons, as they are stored.
const (
	// NotStarted means that the ledger did not exist yet, or was lost.
	NotStarted GapReason = "not_started"
	// Purged means that the retention or the maximum size took records.
	Purged GapReason = "purged"
	// PurgedEndings is about the same records. Its time is that of their last ending.
	PurgedEndings GapReason = "purged_endings"
	// PurgedTimeline means that incidents, replays or silences were purged. Its time is that of their last end.
	PurgedTimeline GapReason = "purged_timeline"
	// NoRoom means that letters may have been counted without a record.
	NoRoom GapReason = "no_room"
)

// Gap says that letters which failed until a time may be missing from the history.
type Gap struct {
	Family collectors.Family // empty for every family
	Reason GapReason
	Until  time.Time
}

const widenGap = "ON CONFLICT DO UPDATE SET until = max(until, excluded.until)"

func (t *transaction) noteGap(reason GapReason, until time.Time) {
	t.exec("INSERT INTO gaps VALUES ('', ?, ?) "+widenGap, reason, millis(until))
}

// History reads the records in a state folder, whether or not a `serve` is using it, and creates nothing.
// It holds no file open between its short reads, so a slow caller cannot make the write-ahead log grow.
// It sees the records that existed when it was opened, each as it is when it is read.
type History struct {
	// Books holds the book of every record.
	Books map[ledger.BookID]ledger.Book
	// Families lists every family that has or had a record.
	Families []collectors.Family

	path   string
	lastID int64
}

// OpenHistory returns ErrNoState for a folder without a ledger.
func OpenHistory(folder string) (*History, error) {
	format, _, err := readStateFile(filepath.Join(folder, stateName))
	if isNewer(err) {
		return nil, err
	}
	if format == 1 {
		return nil, fmt.Errorf("the state in %s is of an earlier release, which records no letters: the history begins when this one serves", folder)
	}
	h := &History{path: filepath.Join(folder, ledgerName)}
	err = h.read(func(tx *sql.Tx) (err error) {
		if err := checkFormat(tx, h.path); err != nil {
			return err
		}
		if h.Books, err = selectBooks(tx, "TRUE"); err != nil {
			return err
		}
		var family collectors.Family
		const families = "SELECT family FROM traits UNION SELECT family FROM gaps WHERE family <> ''"
		h.Families = nil
		return errors.Join(
			oneRow(tx, "SELECT coalesce(max(id), 0) FROM records", nil, &h.lastID),
			eachRow(tx, families, nil, []any{&family}, func() { h.Families = append(h.Families, family) }))
	})
	if isAbsent(err) {
		return nil, fmt.Errorf("the folder %s %w", folder, ErrNoState)
	}
	return h, err
}

func (h *History) read(query func(*sql.Tx) error) error {
	err := readOnce(h.path, query)
	if err == nil || isNewer(err) {
		return err
	}
	return cannotRead(h.path, err)
}

func cannotRead(path string, err error) error {
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		err = failed.Err
	} else if denied := unix.Access(path, unix.R_OK); errors.Is(denied, os.ErrPermission) {
		err = denied // SQLite does not say why it cannot open a file.
	}
	return fmt.Errorf("%s cannot be read: %w", path, err)
}

// Gaps should be read after the records, so that it covers a purge that ran meanwhile.
func (h *History) Gaps() (gaps []Gap, err error) {
	err = h.read(func(tx *sql.Tx) error {
		var gap Gap
		var until int64
		gaps = nil
		return eachRow(tx, "SELECT family, reason, until FROM gaps", nil, []any{&gap.Family, &gap.Reason, &until}, func() {
			gap.Until = timeOf(until)
			gaps = append(gaps, gap)
		})
	})
	return gaps, err
}

// Letters returns those of the records that exist, in any order. It is one read, so it should be given a few thousand at most.
func (h *History) Letters(ids []ledger.RecordID) (letters []Letter, err error) {
	err = h.read(func(tx *sql.Tx) (err error) {
		letters, err = selectLetters(tx, ids)
		return err
	})
	return letters, err
}

// Entry returns one entry of a section as it was last committed, or nil.
func (h *History) Entry(section Section, key string) (value []byte, err error) {
	err = h.read(func(tx *sql.Tx) error {
		return eachRow(tx, "SELECT value FROM entries WHERE section = ? AND key = ?", []any{section, key}, []any{&value}, func() {})
	})
	return value, err
}
