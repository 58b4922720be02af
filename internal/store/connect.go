package store

import (
	"context"
	"errors"
	"os"
)

// connect leaves w.db open on the file that is in the folder now, and that file holding w.saved.
func (w *writer) connect() error {
	path := w.folder.file(ledgerName)
	switch r := w.store.reader.Load(); {
	case r != nil && r.damaged.Load():
		w.abandonFile(errDamaged)
	case w.ledgerInfo != nil && isGone(path, w.ledgerInfo):
		// Writes to a file that was deleted would succeed, and be lost. Another that took its place is set aside.
		w.abandonFile(errors.New("the file was deleted or replaced"))
	case w.db != nil && isGone(path+walSuffix, w.walInfo):
		// Closing moves what the deleted log holds into the file.
		w.disconnect()
	case w.db != nil:
		return nil
	}
	if err := w.folder.lock(); err != nil {
		return err
	}
	if err := w.prepareFolder(); err != nil {
		w.disconnect()
		return err
	}
	return nil
}

// prepareFolder takes its steps in an order that a kill may cut anywhere: state.db stays of format 1 until ledger.db
// and the copy for a rollback are both durable, and until then the next start migrates it again.
func (w *writer) prepareFolder() error {
	isNew := w.ledgerFile != fileCurrent
	if isNew {
		if err := w.createLedger(); err != nil {
			return err
		}
	}
	if err := w.openLedger(); err != nil {
		return err
	}

	switch w.stateFile {
	case fileCurrent:
		return nil
	case fileOfFormat1:
		if !isNew {
			if err := w.transactAndMeasure(func(t *transaction) { t.startFrom(w.saved) }); err != nil {
				return err
			}
		}
		if err := w.folder.keepForRollback(); err != nil {
			return err
		}
	case fileDamaged, fileAbsent:
		if err := w.setAside(stateName); err != nil {
			return err
		}
	}
	if err := w.folder.replace(stateName, func(draft string) error { return writeMarker(draft, Format) }); err != nil {
		return err
	}
	if w.stateFile == fileOfFormat1 {
		w.store.log.Info("The state was migrated", "format", Format, "kept_for_rollback", w.folder.file(rollbackName))
	}
	w.stateFile = fileCurrent
	return nil
}

func (w *writer) setAside(name string) error {
	if _, err := os.Lstat(w.folder.file(name)); err != nil {
		return ignoreAbsent(err)
	}
	keptAs, err := w.folder.setAside(name)
	if err == nil {
		w.store.log.Warn("A corrupt state file was set aside", "kept_as", keptAs)
	}
	return err
}

// createLedger makes a file that holds w.saved, and no parts or records.
func (w *writer) createLedger() error {
	if err := w.setAside(ledgerName); err != nil {
		return err
	}
	for _, suffix := range []string{walSuffix, shmSuffix} {
		if err := ignoreAbsent(os.Remove(w.folder.file(ledgerName + suffix))); err != nil {
			return err
		}
	}
	err := w.folder.replace(ledgerName, func(draft string) error {
		// SQLite would make the file readable by all. Its other files get this one's mode.
		if err := os.WriteFile(draft, nil, 0o600); err != nil {
			return err
		}
		db, err := openSQLite(draft, "mode=rw&_pragma=auto_vacuum(INCREMENTAL)&_pragma=journal_mode(MEMORY)")
		if err != nil {
			return err
		}
		err = transact(db, w.step, func(t *transaction) {
			t.createTables()
			t.startFrom(w.saved)
		})
		if err == nil {
			_, err = db.ExecContext(context.Background(), "PRAGMA journal_mode = WAL")
		}
		return errors.Join(err, db.Close())
	})
	if err == nil {
		w.ledgerFile = fileCurrent
	}
	return err
}

func (w *writer) openLedger() (err error) {
	path := w.folder.file(ledgerName)
	if w.ledgerInfo, err = os.Stat(path); isAbsent(err) {
		return errDamaged
	} else if err != nil {
		return err
	}
	if w.db, err = openSQLite(path, forWriting); err != nil {
		return err
	}
	// SQLite opens a file that it may not write for reading, and says so only at the first write.
	if err := w.transactAndMeasure(func(t *transaction) { t.exec("UPDATE meta SET format = format") }); err != nil {
		return err
	}
	if w.walInfo, err = os.Stat(path + walSuffix); err != nil {
		return err
	}
	pool, err := openSQLite(path, forReading)
	if err == nil {
		w.store.reader.Store(&reader{path: path, pool: pool})
	}
	return err
}

// disconnect closes the reader first, because the last connection to close removes the write-ahead log, if it may write.
func (w *writer) disconnect() {
	if r := w.store.reader.Load(); r != nil && r.pool != nil {
		w.store.reader.Store(&reader{path: r.path})
		_ = r.pool.Close()
	}
	if w.db != nil {
		_ = w.db.Close()
		w.db = nil
	}
}

// abandonFile begins a new generation: sections and heads go into a new file, with the decisions
// that can still be read, and parts and records are lost.
func (w *writer) abandonFile(cause error) {
	w.disconnect()
	w.ledgerFile, w.ledgerInfo = fileDamaged, nil
	if _, err := os.Stat(w.folder.file(stateName)); isAbsent(err) {
		w.stateFile = fileAbsent
	}

	s := w.store
	s.salvageDecisions(w.folder.file(ledgerName))
	w.wake()
	s.mu.Lock()
	s.reader.Store(nil)
	s.generation++
	for _, changes := range s.unsaved() {
		changes.letterChanges = noLetterChanges()
	}
	s.mu.Unlock()
	s.log.Error("The state file is corrupt or gone: a new one takes over, without the history", "path", w.folder.file(ledgerName), "err", cause)
}
