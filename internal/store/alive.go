package store

import (
	"os"
	"path/filepath"
	"time"

	"dlqwatch/internal/timeline"
)

// The sign of life says until when a process that did not stop cleanly was at work. It is a small file of its own, which is
// never synced, so that an idle process need not write to the ledger. A sign that is lost or old only lengthens the downtime.
const (
	aliveName = "alive"
	// aliveLayout has one length for all times, so that the file can be overwritten in place.
	aliveLayout = "2006-01-02T15:04:05.000Z\n"
)

// NoteAlive says that the process is at work. Once in a timeline.AliveInterval, that is written after the next commit that succeeds.
func (s *Store) NoteAlive(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.alive).Abs() < timeline.AliveInterval {
		return
	}
	s.alive = now
	if s.memory == nil {
		s.writer.wake()
	}
}

// LastAlive is the last sign of life, or zero. Until NoteAlive is called, it is that of the process before.
func (s *Store) LastAlive() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.alive
}

func (w *writer) leaveSignOfLife() {
	alive := w.store.LastAlive()
	if w.simulated != nil || alive.Equal(w.aliveWritten) {
		return
	}
	w.aliveWritten = alive
	if file, err := os.OpenFile(w.folder.file(aliveName), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteString(alive.UTC().Format(aliveLayout))
		_ = file.Close()
	}
}

// readSignOfLife is zero if there is none that can be read.
func readSignOfLife(folder string) time.Time {
	text, _ := os.ReadFile(filepath.Join(folder, aliveName))
	alive, _ := time.Parse(aliveLayout, string(text))
	return alive
}
