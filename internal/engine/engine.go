// Package engine joins the sources, the rules and the pager, and commits their state together.
//
// One goroutine owns all of it. Polls, deliveries and chores run beside that goroutine and hand it
// their outcomes, so none of them can delay a page. Readers get an immutable snapshot.
package engine

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/poll"
	"dlqwatch/internal/recovery"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/store"
	"dlqwatch/internal/timeline"
	"dlqwatch/rules"
)

const (
	// tickInterval is how often time alone moves the rules on, and the longest that state goes unwritten.
	tickInterval = time.Second
	// At shutdown, requests to receivers get sendTimeout to be answered, and everything gets stopTimeout to end.
	// With the last commit, that stays under five seconds.
	sendTimeout = 1500 * time.Millisecond
	stopTimeout = 2500 * time.Millisecond
)

// Options is what an engine runs with, apart from the configuration.
type Options struct {
	Store *store.Store
	Log   *slog.Logger
	// Open prepares a source.
	Open func(config.Source, collectors.Plan) (collectors.Source, error)
	// Audit may be nil.
	Audit *Audit
	// Sender, if set, takes the place of the receivers.
	Sender alerts.Sender
	// DryRun leaves the stored incidents alone and calls no heartbeat.
	DryRun bool
	// OpenJournal is nil for an engine that follows no journal, whatever the configuration says.
	OpenJournal func(settings config.Journal, estate string) journal.Journal
	// Links may be nil, for pages without links.
	Links Links
	// Clock is nil for the clock of the system.
	Clock Clock
}

// Engine watches the families of a configuration. Its exported methods are safe for concurrent use.
type Engine struct {
	options  Options
	config   *config.Config
	sources  map[collectors.SourceName]*source
	families []*watchedFamily // by name
	// releasedClaims has the entries of other processes that an edit has changed, until their stores have been read here.
	releasedClaims map[string]foreignClaim
	// departing has the removed families whose incidents stay open until their letters have been read again.
	departing map[collectors.Family][]rules.Name
	recovery  *recovery.Tracker
	// settling means that a job is logging the tracker's conclusions.
	settling bool
	pager    *alerts.Pager
	timeline *timeline.Recorder
	client   *alerts.Client

	// now and monotonic are the last reading of the clock.
	now       time.Time
	monotonic time.Duration
	// clockOffset is how far that reading was ahead of time.Now, in nanoseconds.
	clockOffset atomic.Int64
	steppedAt   atomic.Pointer[time.Time]

	routingKeys  routingKeys
	silences     silences
	journal      journalState
	heartbeat    heartbeat
	audit        auditor
	reloadFailed bool
	reloading    sync.Mutex // keeps reloads in the order in which they read the file
	recording    sync.Mutex // keeps an entry from being added to the decision log twice

	// waitingReload is put off until its letter lanes have halted, or until haltDeadline. Both are nil while none is.
	waitingReload *reload
	haltDeadline  <-chan time.Time

	results chan poll.Result
	reloads chan reload
	// calls carries what finished jobs want done on the engine's goroutine.
	calls   chan func()
	jobs    sync.WaitGroup
	stopped chan struct{}
	current atomic.Pointer[snapshot.Snapshot]
	// currentConfig is config as it was when current was published.
	currentConfig atomic.Pointer[config.Config]
}

// New starts polling. Run must be called next.
func New(cfg *config.Config, options Options) (*Engine, error) {
	if options.Links == nil {
		options.Links = noLinks{}
	}
	if options.Clock == nil {
		options.Clock = systemClock()
	}
	e := &Engine{
		options:  options,
		pager:    alerts.NewPager(options.Store.Entries(incidentSection), options.DryRun),
		recovery: recovery.New(options.Store.Entries(recovery.Section), options.Store),
		results:  make(chan poll.Result),
		reloads:  make(chan reload),
		calls:    make(chan func()),
		stopped:  make(chan struct{}),
	}
	e.timeline = timeline.NewRecorder(options.Store, options.Store.Entries(store.TimelineSection), options.Store.LastAlive())
	e.markRunning()
	e.beginJournalWait(cfg)
	e.restoreSilences(e.readClock())
	if options.Store.Get(processSection, instanceKey) == nil {
		e.pager.NoteNoState(e.now)
	}
	if err := e.configure(cfg, e.now); err != nil {
		return nil, err
	}
	e.publish(e.now)
	return e, nil
}

// Current returns the latest snapshot, without waiting.
func (e *Engine) Current() *snapshot.Snapshot { return e.current.Load() }

// Config returns the configuration that is running, without waiting.
func (e *Engine) Config() *config.Config { return e.currentConfig.Load() }

// Run evaluates and pages until ctx ends. It leaves the store for the caller to close.
func (e *Engine) Run(ctx context.Context) {
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()
	tick, retry := time.NewTicker(tickInterval), time.NewTimer(0)
	defer tick.Stop()
	defer retry.Stop()
	for {
		select {
		case <-ctx.Done():
			defer time.AfterFunc(sendTimeout, stopSending).Stop()
			e.stop()
			return
		case result := <-e.resultsIfReady():
			e.take(result, e.readClock())
		case request := <-e.reloads:
			e.reload(request, e.readClock())
		case <-e.haltDeadline:
			e.finishReload(e.readClock())
		case call := <-e.calls:
			e.readClock()
			call()
		case <-tick.C:
			e.tick(ctx, e.readClock())
		case <-retry.C:
			select {
			case <-tick.C: // A tick that is due too comes first, since it may change what is to be sent.
				e.tick(ctx, e.readClock())
			default:
			}
		}
		if next := e.deliver(sending, e.readClock()); !next.IsZero() {
			retry.Reset(next.Sub(e.now))
		}
		e.publish(e.now)
	}
}

func (e *Engine) tick(ctx context.Context, now time.Time) {
	// These chores decide nothing, and are paced by Go's monotonic clock as timers are.
	e.refreshRoutingKeys(time.Now())
	e.sendHeartbeat(ctx, time.Now())
	e.auditIfDue(ctx, time.Now())
	e.settleByEvidence(ctx)
	e.countJournalOutage()
	e.limitJournalWait()
	e.evaluateAll(now)
	e.recordProcess(now)
	e.commit()
}

// start runs work beside the engine, and then what it returns on the engine's goroutine.
func (e *Engine) start(work func() (then func())) {
	e.jobs.Go(func() {
		then := work()
		select {
		case e.calls <- then:
		case <-e.stopped:
		}
	})
}

// stop records the deliveries that end in time, so that a restart does not repeat them.
func (e *Engine) stop() {
	defer close(e.stopped)
	if e.waitingReload != nil {
		e.waitingReload.done <- errStopping
	}
	e.stopFollowing()
	for _, s := range e.sources {
		e.stopSource(s)
	}
	waiting, done := context.WithTimeout(context.Background(), stopTimeout)
	defer done()
	go func() {
		e.jobs.Wait()
		done()
	}()
	for waiting.Err() == nil {
		select {
		case call := <-e.calls:
			call()
		case <-waiting.Done():
		}
	}
	e.client.Close()
	e.heartbeat.client.CloseIdleConnections()
	e.storeIncidents()
	e.timeline.Interrupt(e.now, timeline.Stopped)
	e.markStopped()
}
