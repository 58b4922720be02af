package simulation_test

import (
	"errors"
	"fmt"
	"time"

	"dlqwatch/internal/config"
	"dlqwatch/internal/store"
)

// diskRecovery is how long after a fault the disk may still be behind.
const diskRecovery seconds = 6

// machine is where one process runs, one life after another. Steps only set its faults, and reconcile acts on them.
type machine struct {
	world *world
	index int
	name  string

	// These count the steps that hold a fault at present.
	down, paused, suspended, diskFull int
	refusing, hanging                 [servers + 1]int // the journal is the last
	// journalDeaf means that requests reach the journal, and its answers are lost.
	journalDeaf int
	writeTime   seconds
	clockError  time.Duration
	// These ask for something to be done once.
	toKill, toStop, toWipe, toReload, toMisload bool

	// asleep is how long the machine has been suspended, which its monotonic clock has not counted.
	asleep     time.Duration
	diskWellAt seconds
	saved      *store.Store // what the next process starts from
	process    *process     // nil while there is none
	loaded     setup
	loads      int
}

func newMachine(w *world, index int) *machine {
	return &machine{world: w, index: index, name: fmt.Sprint("machine ", index), saved: store.InMemory()}
}

// reconcile stops, starts, pauses and reloads the process as the faults ask, and describes the coming second.
func (m *machine) reconcile() processFrame {
	w := m.world
	w.delay(time.Millisecond, m.name)
	var f processFrame
	w.locked(func() {
		if m.diskFull > 0 || m.writeTime > 0 {
			m.diskWellAt = max(m.diskWellAt, w.now+diskRecovery+2*m.writeTime)
		}
		f.diskWell = w.now >= m.diskWellAt
		f.forgot = m.endProcess(f.diskWell)
		if m.process != nil {
			m.process.setPaused(m.paused+m.suspended > 0 && m.process.state != stopping)
		}
		if m.suspended > 0 {
			m.asleep += time.Second
		}
		for s := range servers + 1 {
			f.cutOff[s] = m.refusing[s]+m.hanging[s] > 0 || (s == journalServer && m.journalDeaf > 0)
		}
	})
	awake := m.down+m.paused+m.suspended == 0
	switch {
	case awake && m.process == nil:
		m.start()
		f.began = true
	case awake && m.state() == alive:
		m.reloadIfAsked()
	}
	f.running, f.setup, f.loads = awake && m.state() == alive, m.loaded, m.loads
	if f.exists = m.process != nil; w.history.layout.hasDecisions {
		m.observeDecisions(&f)
	}
	return f
}

func (m *machine) state() (state processState) {
	m.world.locked(func() { state = m.process.state })
	return state
}

func (m *machine) endProcess(diskWell bool) (forgot forgetting) {
	switch p := m.process; {
	case p == nil:
	case m.toKill || m.toWipe || p.state == dead || (m.toStop && p.resumed != nil):
		// A process that is paused cannot stop, so its supervisor kills it.
		m.kill()
		if !diskWell {
			forgot = forgotUnsaved
		}
	case m.toStop:
		p.state = stopping
		p.cancel()
	}
	if m.toWipe {
		m.saved, forgot = store.InMemory(), forgotAll
	}
	m.toKill, m.toStop, m.toWipe = false, false, false
	return forgot
}

// kill leaves the process's goroutines to run out, cut off from the disk and from PagerDuty.
func (m *machine) kill() {
	if p := m.process; p != nil {
		p.state, m.saved, m.process = dead, p.store.Reopen(), nil
		p.cancel()
		p.setPaused(false)
	}
}

func (m *machine) start() {
	m.process = startProcess(m, m.load())
}

func (m *machine) reloadIfAsked() {
	w := m.world
	if m.toMisload {
		m.toMisload = false
		w.delay(time.Millisecond, m.name)
		if m.process.engine.Reload(w.t.Context(), func() (*config.Config, error) { return nil, errors.New("a broken file") }) == nil {
			w.t.Error("a broken file was loaded")
		}
	}
	if m.toReload || m.loaded != w.setup {
		w.delay(time.Millisecond, m.name)
		if err := m.process.engine.Reload(w.t.Context(), func() (*config.Config, error) { return m.load(), nil }); err != nil {
			w.t.Error(err)
		}
	}
}

func (m *machine) load() *config.Config {
	w := m.world
	m.loaded, m.toReload = w.setup, false
	m.loads++
	var names []string
	for _, f := range w.history.layout.processes[m.index] {
		if w.history.layout.runs(m.index, f) {
			names = append(names, w.setup.familyName(f))
		}
	}
	shard, err := w.config().Select(names)
	if err != nil {
		w.t.Fatal(err)
	}
	return shard
}
