package store

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
)

// NewerFormatError is the refusal of a file that a later release wrote.
type NewerFormatError struct {
	Path  string
	Found int
}

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("%s has state format %d, which is newer than this dlqwatch's %d; run the newer release, or move the state folder away to start afresh",
		e.Path, e.Found, Format)
}

func isNewer(err error) bool {
	_, newer := errors.AsType[*NewerFormatError](err)
	return newer
}

// fileStatus is what is known of one of the two files.
type fileStatus int

const (
	fileAbsent fileStatus = iota
	fileDamaged
	fileOfFormat1
	fileCurrent
)

// survey is what a folder holds.
type survey struct {
	state                 state
	stateFile, ledgerFile fileStatus
	stateErr, ledgerErr   error // why the file counts as damaged
}

// surveyFolder changes nothing. Its only error is a newer format. more, if set, reads on in the transaction that read the state.
//
// A state.db of format 1 always has the last word: either its migration did not finish, or the earlier release has run
// again since. In both cases the books in ledger.db are out of date, and only its ended records are worth keeping.
func surveyFolder(folder string, more func(*sql.Tx, state) error) (survey, error) {
	found := survey{state: newState()}
	format, old, err := readStateFile(filepath.Join(folder, stateName))
	switch {
	case isNewer(err):
		return found, err
	case isAbsent(err):
	case err != nil:
		found.stateFile, found.stateErr = fileDamaged, err
	case format == 1:
		found.stateFile = fileOfFormat1
	default:
		found.stateFile = fileCurrent
	}

	var stored state
	path := filepath.Join(folder, ledgerName)
	err = readOnce(path, func(tx *sql.Tx) (err error) {
		if stored, err = selectState(tx, path); err != nil || more == nil {
			return err
		}
		return more(tx, stored)
	})
	switch {
	case isNewer(err):
		return found, err
	case isAbsent(err):
	case err != nil:
		found.ledgerFile, found.ledgerErr = fileDamaged, err
	default:
		found.ledgerFile, found.state = fileCurrent, stored
	}

	if found.stateFile == fileOfFormat1 {
		found.state.sections = old
		clear(found.state.books)
	}
	return found, nil
}

// Open locks a folder and reads the state in it. State of format 1 is migrated. A damaged file is moved aside, and a
// folder that cannot be written is tried again later: neither is an error, since pages must go out regardless.
// It refuses a folder that another process uses, and state of a newer format.
func Open(path string, log *slog.Logger) (*Store, error) {
	home := &folder{path: path}
	if err := home.lock(); errors.Is(err, errInUse) {
		return nil, err
	}
	found, err := surveyFolder(path, nil)
	if err != nil {
		home.unlock()
		return nil, err
	}
	for name, err := range map[string]error{stateName: found.stateErr, ledgerName: found.ledgerErr} {
		if err != nil {
			log.Error("A state file is corrupt or unreadable: starting without it", "path", home.file(name), "err", err)
		}
	}
	if found.stateFile == fileAbsent && found.ledgerFile == fileAbsent {
		log.Info("No stored state: starting afresh", "path", home.file(ledgerName))
	}

	s := newStore(found.state, log)
	s.alive = readSignOfLife(path)
	s.followsRun = found.ledgerFile == fileCurrent && found.stateFile != fileOfFormat1
	if found.ledgerFile == fileCurrent {
		s.reader.Store(&reader{path: home.file(ledgerName)})
	}
	if found.ledgerFile == fileDamaged {
		s.salvageDecisions(home.file(ledgerName))
	}
	firstWrite := s.committed.tried
	s.writer = newWriter(s, home, found)
	go s.writer.run()
	await(firstWrite)
	return s, nil
}

// ErrNoState means that `serve` has left nothing in a folder.
var ErrNoState = errors.New("holds no state")

// OpenReadOnly returns a store with the last committed state of a folder, whether or not a `serve` is using it.
// It creates and migrates nothing, and its changes stay in memory. Sections, books and parts are read at once, so that
// they agree with each other. Records are read when they are asked for.
func OpenReadOnly(folder string) (*Store, error) {
	var parts map[partKey][]byte
	found, err := surveyReadOnly(folder, func(tx *sql.Tx, stored state) (err error) {
		parts, err = selectAllParts(tx, stored)
		return err
	})
	if err != nil {
		return nil, err
	}
	if found.stateFile == fileOfFormat1 {
		return inMemory(found.state, map[partKey][]byte{}), nil
	}
	s := inMemory(found.state, parts)
	s.reader.Store(&reader{path: filepath.Join(folder, ledgerName)})
	return s, nil
}

// surveyReadOnly makes an error of a folder that holds no readable state.
func surveyReadOnly(folder string, more func(*sql.Tx, state) error) (survey, error) {
	found, err := surveyFolder(folder, more)
	if err != nil || found.ledgerFile == fileCurrent || found.stateFile == fileOfFormat1 {
		return found, err
	}
	name, err := ledgerName, found.ledgerErr
	if err == nil {
		name, err = stateName, found.stateErr
	}
	if err == nil {
		return found, fmt.Errorf("the folder %s %w", folder, ErrNoState)
	}
	return found, cannotRead(filepath.Join(folder, name), err)
}
