package simulation_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/store"
	"dlqwatch/internal/testing/memsource"
)

type processState int

const (
	alive processState = iota
	stopping
	dead
)

// process is one life of the real engine, with everything that it touches outside itself: the clock, the disk,
// the servers and PagerDuty. Each of those takes a little time, and stands still while the process is paused.
type process struct {
	*machine
	engine *engine.Engine
	store  *store.Store
	client *alerts.Client
	cancel context.CancelFunc

	state processState
	// resumed is nil unless the process is paused, and is closed at the end of the pause.
	resumed chan struct{}
}

var errDead = errors.New("the process has been killed")

func startProcess(m *machine, cfg *config.Config) *process {
	w, log := m.world, slog.New(slog.DiscardHandler)
	p := &process{machine: m}
	var err error
	if p.client, err = alerts.NewClient(cfg.Receivers, log); err != nil {
		w.t.Fatal(err)
	}
	p.client.UseTransport(roundTripper(p.roundTrip))
	p.store = m.saved.ReopenOn(p)
	network := memsource.Network{
		Servers: map[string]*memsource.Server{broker.String(): w.servers[broker], database.String(): w.servers[database]}, Carry: p.carry,
	}
	if p.engine, err = engine.New(cfg, engine.Options{Store: p.store, Log: log, Open: network.Open, Sender: p, Clock: p.clock, OpenJournal: p.openJournal}); err != nil {
		w.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(w.t.Context())
	p.cancel = cancel
	w.processes.Go(func() {
		p.engine.Run(ctx)
		p.store.Close()
		w.locked(func() { p.state = dead })
	})
	return p
}

func (p *process) setPaused(paused bool) {
	switch {
	case paused && p.resumed == nil:
		p.resumed = make(chan struct{})
	case !paused && p.resumed != nil:
		close(p.resumed)
		p.resumed = nil
	}
}

// awaitResume reports whether there was a pause to wait for.
func (p *process) awaitResume() bool {
	var resumed chan struct{}
	p.world.locked(func() { resumed = p.resumed })
	if resumed != nil {
		<-resumed
	}
	return resumed != nil
}

// take lets an operation take some time, and reports whether the process has lived through it.
func (p *process) take(longest time.Duration, operation string) (lives bool) {
	for again := true; again; again = p.awaitResume() {
		p.world.delay(longest, p.name+operation)
	}
	p.world.locked(func() { lives = p.state != dead })
	return lives
}

// clock gains a little, as real ones do.
func (p *process) clock() (wall time.Time, monotonic time.Duration) {
	p.awaitResume()
	p.world.locked(func() {
		elapsed := p.world.elapsed()
		elapsed += elapsed / 1_000_000
		wall, monotonic = p.world.began.Add(elapsed+p.clockError), elapsed-p.asleep
	})
	return wall, monotonic
}

// Wake implements store.Disk.
func (p *process) Wake() { p.take(time.Millisecond, "wake") }

// Write implements store.Disk.
func (p *process) Write() error {
	var full bool
	var writeTime seconds
	p.world.locked(func() { full, writeTime = p.diskFull > 0, p.writeTime })
	if full {
		return errors.New("no space left on device")
	}
	time.Sleep(writeTime.duration())
	if !p.take(5*time.Millisecond, "write") {
		return errDead
	}
	return nil
}

func (p *process) carry(ctx context.Context, serverName string, lane collectors.Lane, read func()) error {
	to, operation := broker, serverName+string(lane)
	if serverName == database.String() {
		to = database
	}
	defer p.take(100*time.Millisecond, operation)
	p.take(100*time.Millisecond, operation)
	var refusing, hanging bool
	p.world.locked(func() { refusing, hanging = p.refusing[to] > 0, p.hanging[to] > 0 })
	if refusing {
		return errors.New("connection refused")
	}
	if hanging {
		<-ctx.Done()
	}
	if ctx.Err() == nil {
		read()
		return nil
	}
	return ctx.Err()
}

type requestKey struct{}

// Send implements alerts.Sender, with the real client.
func (p *process) Send(ctx context.Context, d alerts.Delivery) notify.Outcome {
	r := &request{address: address{string(d.Route.Key), d.DedupKey}, process: p.index, isTrigger: d.Page != nil}
	if r.isTrigger {
		r.severity, r.summary = string(d.Page.Severity), d.Page.Summary
	}
	return p.client.Send(context.WithValue(ctx, requestKey{}, r), d)
}

func (p *process) roundTrip(out *http.Request) (*http.Response, error) {
	w, r := p.world, out.Context().Value(requestKey{}).(*request)
	operation := r.routingKey + r.dedupKey
	r.sent = w.elapsed()
	if !p.take(100*time.Millisecond, operation) {
		return nil, errDead
	}
	w.locked(func() { w.history.requests, w.arriving = append(w.history.requests, r), r })
	response, err := w.pagerDuty.RoundTrip(out)
	if !p.take(100*time.Millisecond, operation) {
		return nil, errDead
	}
	w.locked(func() {
		r.answered = w.elapsed()
		if err == nil {
			wait, _ := strconv.Atoi(response.Header.Get("Retry-After"))
			r.status, r.retryAfter = response.StatusCode, seconds(wait)
		}
	})
	return response, err
}
