package store

import (
	"context"
	"fmt"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// These keep one transaction of purging short, since commits wait behind it.
const (
	recordsPerPurge = 1000
	partsPerPurge   = 100
	pagesPerVacuum  = "500"
)

// purging is where the writer stands with the retention.
type purging struct {
	retention *Retention // that of the last round
	due       time.Time  // of the next round; zero while one is under way
	// logIsClean is set once the write-ahead log holds nothing that has been purged.
	logIsClean bool
	// nothingEnded is set once the file is too large and holds no ended record, until more records end.
	nothingEnded bool
	wiping       wiping
}

// purge takes one short step if any is due, and returns how long to wait before the next.
func (w *writer) purge() (pause time.Duration, err error) {
	w.store.mu.Lock()
	retention := w.store.retention
	w.store.mu.Unlock()
	if retention == nil {
		return idleInterval, nil
	}
	now, p := time.Now(), &w.purging
	tooLarge := w.size.used > retention.purgeAbove() && !p.nothingEnded
	if retention == p.retention && now.Before(p.due) && !tooLarge {
		return min(p.due.Sub(now), idleInterval), nil
	}
	p.retention, p.due = retention, time.Time{}
	w.step()

	if retired := w.store.retireUnwatched(now.Add(-retention.Default)); len(retired) > 0 {
		for _, book := range retired {
			w.store.log.Info("A store that is no longer watched is forgotten", "source", book.Source, "store", book.Store)
		}
		return 0, nil
	}
	var changed bool
	err = w.transactAndMeasure(func(t *transaction) {
		changed = t.purgeRetired() || t.purgeExpired(retention, now) || t.purgeTimeline(retention, now) || (retention.HashKeys && t.removeKeys())
		if size := t.size(); !changed && size.used > retention.purgeAbove() {
			changed = t.purgeOldest(size.used - retention.purgeAbove() + retention.MaxSize/100)
			p.nothingEnded = !changed
		}
		if changed {
			t.exec("UPDATE meta SET unwiped_purges = unwiped_purges + 1")
		}
		changed = changed || t.shrink(retention.MaxSize) || t.wipe(&p.wiping, now)
	})
	if err != nil || changed {
		p.logIsClean = false
		return 0, err
	}

	for _, path := range w.folder.removeCopies(now.Add(-retention.shortest())) {
		w.store.log.Info("An old copy of the state was removed, as the history's retention asks", "path", path)
	}
	p.due = now.Add(retention.interval())
	return min(retention.interval(), idleInterval), w.emptyLog()
}

// emptyLog moves the write-ahead log into the file and truncates it. If a reader is in the way, the next round tries again.
func (w *writer) emptyLog() error {
	if w.purging.logIsClean {
		return nil
	}
	var blocked bool
	var frames, moved int
	err := w.db.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, &frames, &moved)
	w.purging.logIsClean = err == nil && !blocked
	return err
}

// purgeRecords deletes the records that meet a condition, and notes up to which times of failure and of ending their families
// now lack letters. A pending one is that of a store that is no longer watched, and has counted as pending until now.
func (t *transaction) purgeRecords(condition string, args ...any) (deleted int64) {
	note := func(reason GapReason, latest string) {
		t.exec(`INSERT INTO gaps SELECT name, '`+string(reason)+`', latest FROM names,
			(SELECT family, `+latest+` AS latest FROM records WHERE `+condition+` GROUP BY +family) WHERE names.id = family `+widenGap, args...)
	}
	note(Purged, "max(stamp + delay)")
	note(PurgedEndings, fmt.Sprintf("min(max(+ended), %d)", millis(time.Now())))
	return t.deleteRecords(condition, args...)
}

func (t *transaction) deleteRecords(condition string, args ...any) (deleted int64) {
	return t.exec("DELETE FROM records WHERE "+condition, args...)
}

// purgeRetired deletes some of a retired book's parts or pending records, or the book once no record names it.
func (t *transaction) purgeRetired() (changed bool) {
	const retired = "(SELECT id FROM books WHERE head IS NULL)"
	if t.exec("DELETE FROM parts WHERE rowid IN (SELECT rowid FROM parts WHERE book IN "+retired+" LIMIT ?)", partsPerPurge) > 0 {
		return true
	}
	if book := t.number("SELECT coalesce(min(book), 0) FROM spans WHERE book IN " + retired); book != 0 {
		t.deleteSomePending(ledger.BookID(book), t.purgeRecords)
		return true
	}
	return t.exec("DELETE FROM books WHERE head IS NULL AND NOT EXISTS (SELECT 1 FROM records WHERE book = books.id AND "+isEnded+")") > 0
}

// expiredFamily finds a family with rows in a table that have outlived its retention, which ended before a time. Its id is 0 if there is none.
func (t *transaction) expiredFamily(table string, retention *Retention, now time.Time) (expiredID, expiredBefore int64) {
	var id, oldest int64
	var family collectors.Family
	query := "SELECT id, name, coalesce((SELECT min(ended) FROM " + table + " WHERE family = names.id AND " + isEnded + "), " + never + ") FROM names"
	t.eachRow(query, nil, []any{&id, &family, &oldest}, func() {
		if before := millis(now.Add(-retention.of(family))); oldest < before {
			expiredID, expiredBefore = id, before
		}
	})
	return expiredID, expiredBefore
}

func (t *transaction) purgeExpired(retention *Retention, now time.Time) (changed bool) {
	expiredID, expiredBefore := t.expiredFamily("records", retention, now)
	const expired = "id IN (SELECT id FROM records WHERE family = ? AND ended < ? AND " + isEnded + " ORDER BY ended, id LIMIT ?)"
	return expiredID != 0 && t.purgeRecords(expired, expiredID, expiredBefore, recordsPerPurge) > 0
}

// purgeOldest deletes the records that ended first, of whichever family: about as many as take the given bytes.
func (t *transaction) purgeOldest(excess int64) (changed bool) {
	const usualRecordBytes = 150
	const oldest = "id IN (SELECT id FROM records WHERE family IN (SELECT id FROM names) AND " + isEnded + " ORDER BY ended, id LIMIT ?)"
	return t.purgeRecords(oldest, min(1+excess/usualRecordBytes, recordsPerPurge)) > 0
}

// removeKeys takes the business keys out of the first records that may hold one.
func (t *transaction) removeKeys() (changed bool) {
	first := t.number("SELECT coalesce(first_plain_key, 0) FROM meta")
	if first == 0 {
		return false
	}
	t.exec("UPDATE records SET key = NULL WHERE id >= ?1 AND id < ?1 + ?2 AND key IS NOT NULL", first, recordsPerPurge)
	t.exec("UPDATE meta SET first_plain_key = (SELECT min(id) FROM records WHERE id >= ?)", first+recordsPerPurge)
	return true
}

// shrink gives free pages back while the file is larger than its maximum, as after that was lowered.
func (t *transaction) shrink(maxSize int64) (changed bool) {
	before := t.size()
	if before.file <= maxSize || before.file == before.used {
		return false
	}
	// The statement frees one page for each row that is read from it.
	t.eachRow("PRAGMA incremental_vacuum("+pagesPerVacuum+")", nil, nil, func() {})
	return t.size().file < before.file
}

// fileSize is in bytes.
type fileSize struct{ file, used, parts int64 }

func (t *transaction) size() fileSize {
	page, pages := t.number("PRAGMA page_size"), t.number("PRAGMA page_count")
	return fileSize{page * pages, page * (pages - t.number("PRAGMA freelist_count")), t.number("SELECT part_bytes FROM meta")}
}
