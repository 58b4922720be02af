package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// The files of a state folder.
const (
	ledgerName = "ledger.db"
	// stateName held the whole state in format 1. Now it holds only the number of the format.
	stateName = "state.db"
	// rollbackName is the file of format 1 as the migration found it.
	rollbackName = "state.db.format-1"
	// stopSignName is an empty file that is there from a clean stop until the next start.
	stopSignName = "stopped"
)

// SQLite keeps two more files beside an open database: the write-ahead log, and an index of that.
const (
	walSuffix = "-wal"
	shmSuffix = "-shm"
)

var errInUse = errors.New("in use by another dlqwatch process; stop that one, or give this one its own --storage.path")

// folder is a state folder that this process writes to.
type folder struct {
	path   string
	locked *os.File
}

func (f *folder) file(name string) string { return filepath.Join(f.path, name) }

// lock makes and locks the folder, unless this process holds the one that is there now.
func (f *folder) lock() error {
	if f.locked != nil {
		if held, err := f.locked.Stat(); err == nil && !isGone(f.path, held) {
			return nil
		}
		f.unlock()
	}
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return err
	}
	opened, err := os.Open(f.path)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(opened.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		_ = opened.Close()
		return fmt.Errorf("the state folder %s is locked: it is %w", f.path, errInUse)
	}
	f.locked = opened
	return nil
}

func (f *folder) unlock() {
	if f.locked != nil {
		// Closing is not enough while a child process that is starting has a copy of the descriptor.
		_ = syscall.Flock(int(f.locked.Fd()), syscall.LOCK_UN)
		_ = f.locked.Close()
		f.locked = nil
	}
}

// replace has write make a draft, and gives that the name in a single step, so that a crash leaves the old file or the new.
func (f *folder) replace(name string, write func(draft string) error) error {
	draft := f.file(name + ".new")
	removeDraft := func() {
		for _, suffix := range []string{"", walSuffix, shmSuffix} {
			_ = os.Remove(draft + suffix)
		}
	}
	removeDraft()
	defer removeDraft()
	if err := write(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, f.file(name)); err != nil {
		return err
	}
	return f.locked.Sync()
}

// keepForRollback copies the file of format 1. The copy's time is that of the migration.
func (f *folder) keepForRollback() error {
	content, err := os.ReadFile(f.file(stateName))
	if err != nil {
		return ignoreAbsent(err)
	}
	return f.replace(rollbackName, func(draft string) error {
		copied, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = copied.Write(content)
		return errors.Join(err, copied.Sync(), copied.Close())
	})
}

const (
	asideInfix      = ".corrupt-"
	asideTimeLayout = "20060102T150405Z"
)

// setAside renames a damaged file, and gives it the present time, from which its retention counts.
func (f *folder) setAside(name string) (keptAs string, err error) {
	now := time.Now()
	keptAs = f.file(name + asideInfix + now.UTC().Format(asideTimeLayout))
	_ = os.Chtimes(f.file(name), now, now)
	return keptAs, ignoreAbsent(os.Rename(f.file(name), keptAs))
}

func isAbsent(err error) bool {
	return errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func ignoreAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}

// isGone reports whether a file was deleted or replaced. An error of the disk is no evidence of that.
func isGone(path string, known os.FileInfo) bool {
	now, err := os.Stat(path)
	return isAbsent(err) || (err == nil && !os.SameFile(known, now))
}
