package store

import (
	"database/sql"
	"os"
	"sync"
	"time"
)

const (
	// retryPause spaces the attempts to write after a failure.
	retryPause = 5 * time.Second
	// idleInterval is how soon an idle writer notices that its file is gone.
	idleInterval = 10 * time.Second
)

// writer is the goroutine that owns the folder and writes to it.
type writer struct {
	store   *Store
	woken   chan struct{}
	stop    func()
	quit    chan struct{}
	stopped chan struct{}
	// simulated is nil unless the store's memory takes the place of the file.
	simulated Disk

	// The rest is the goroutine's own.
	folder                *folder
	stateFile, ledgerFile fileStatus
	saved                 state   // as of the last write that succeeded
	db                    *sql.DB // nil until the folder is ready
	// ledgerInfo and walInfo identify the files that db writes to.
	ledgerInfo, walInfo os.FileInfo
	size                fileSize
	purging             purging
	noRoomNoted         time.Time // the end of the gap that the file has for NoRoom
	aliveWritten        time.Time
}

func newWriter(s *Store, home *folder, found survey) *writer {
	w := &writer{
		store: s, woken: make(chan struct{}, 1), quit: make(chan struct{}), stopped: make(chan struct{}),
		folder: home, stateFile: found.stateFile, ledgerFile: found.ledgerFile, saved: found.state, aliveWritten: s.alive,
	}
	w.stop = sync.OnceFunc(func() { close(w.quit) })
	return w
}

func (w *writer) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

func (w *writer) run() {
	defer close(w.stopped)
	defer w.folder.unlock()
	defer w.disconnect()
	for {
		woken, pause := w.woken, retryPause
		if w.writeCommitted() == nil {
			w.leaveSignOfLife()
			pause = w.purgeOrLog()
		} else {
			woken = nil
		}
		select {
		case <-woken:
		case <-time.After(pause):
		case <-w.quit:
			if w.writeCommitted() == nil {
				w.store.leaveStopSign()
			}
			return
		}
	}
}

// writeCommitted writes all that is committed in one transaction. If that fails, the changes stay committed.
func (w *writer) writeCommitted() error {
	if w.simulated != nil {
		w.simulated.Wake()
	}
	s := w.store
	s.mu.Lock()
	changes, noRoomAt := s.committed, s.disk.noRoomAt
	s.writing, s.committed = changes, newBatch()
	s.disk.stepBegan = time.Now()
	s.mu.Unlock()

	err := w.write(changes, noRoomAt)
	if isDamage(err) {
		w.abandonFile(err)
		err = w.write(changes, noRoomAt)
	}
	if err == nil {
		w.saved.apply(changes)
		w.noRoomNoted = noRoomAt
	} else {
		// The next attempt starts from a new connection, which knows nothing of the failed transaction.
		w.disconnect()
	}

	s.mu.Lock()
	before := s.disk.failure
	s.disk.failure, s.disk.stepBegan = err, time.Time{}
	close(changes.tried)
	if err != nil {
		close(s.committed.tried)
		changes.merge(s.committed)
		changes.tried = make(chan struct{})
		s.committed = changes
	}
	s.writing = newBatch()
	s.mu.Unlock()

	switch {
	case err != nil && before == nil:
		s.log.Error("State cannot be written: paging goes on, but a restart may repeat pages", "path", w.folder.file(ledgerName), "err", err)
	case err == nil && before != nil:
		s.removeLateStopSign()
		s.log.Info("State can be written again", "path", w.folder.file(ledgerName))
	}
	return err
}

func (w *writer) write(changes *batch, noRoomAt time.Time) error {
	if w.simulated != nil {
		return w.writeToMemory(changes)
	}
	hadNoRoom := noRoomAt.After(w.noRoomNoted)
	if err := w.connect(); err != nil || (changes.isEmpty() && !hadNoRoom) {
		return err
	}
	if changes.ended > 0 {
		w.purging.nothingEnded = false
	}
	return w.transactAndMeasure(func(t *transaction) {
		t.write(w.saved, changes)
		if hadNoRoom {
			t.noteGap(NoRoom, noRoomAt)
		}
	})
}

// purgeOrLog returns how long to wait before the next step. A purge that fails does not hold up commits.
func (w *writer) purgeOrLog() time.Duration {
	if w.simulated != nil {
		return idleInterval
	}
	pause, err := w.purge()
	w.store.mu.Lock()
	w.store.disk.stepBegan = time.Time{}
	w.store.mu.Unlock()
	switch {
	case err == nil:
		return pause
	case isDamage(err):
		w.abandonFile(err)
	default:
		w.store.log.Warn("Old history cannot be purged now", "err", err)
		w.purging = purging{retention: w.purging.retention, due: time.Now().Add(time.Minute), nothingEnded: true}
		w.disconnect()
	}
	return 0
}

// transactAndMeasure also tells the store how large the file has become.
func (w *writer) transactAndMeasure(work func(*transaction)) error {
	var size fileSize
	err := transact(w.db, w.step, func(t *transaction) {
		work(t)
		size = t.size()
	})
	if err == nil {
		w.size = size
		w.store.mu.Lock()
		defer w.store.mu.Unlock()
		w.store.disk.size, w.store.disk.nothingEnded = size, w.purging.nothingEnded
	}
	return err
}

// step notes that the disk has answered.
func (w *writer) step() {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.store.disk.stepBegan = time.Now()
}
