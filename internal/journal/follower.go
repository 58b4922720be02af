package journal

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"dlqwatch/internal/deadline"
	"dlqwatch/internal/decision"
)

const (
	// pollInterval lets a recovery wait for one poll on its way in and one on its way out, and still arrive within two seconds.
	// LISTEN would not work through a pooler.
	pollInterval = 500 * time.Millisecond
	// retryInterval is the pause after a failure.
	retryInterval = time.Second
	// listTimeout is for a call that moves little, and copyTimeout for one that moves entries.
	listTimeout = 3 * time.Second
	copyTimeout = 30 * time.Second
	// decideTimeout is how long a person waits for the journal, with a further second for each bytesPerSecond of the entry.
	decideTimeout  = 8 * time.Second
	bytesPerSecond = 1 << 20
)

// Copy is a process's own log.
type Copy interface {
	// NewestDecision changes whenever an entry is added.
	NewestDecision() decision.Hash
	// Generation changes when entries may have been lost.
	Generation() uint64
	// DecisionSizes lists the first entries after a number, so many at most. With an error it may leave some out.
	DecisionSizes(after decision.Number, most int) ([]decision.Size, error)
	// Decision returns the entry with an id, or nil.
	Decision(decision.ID) (*decision.Logged, error)
	// Record adds the entries that the log lacks, and has them applied.
	Record(context.Context, ...decision.Entry) error
}

// Follower keeps a Copy and a Journal in step. It is safe for concurrent use.
type Follower struct {
	journal Journal
	own     Copy
	log     *slog.Logger
	// readOnly keeps the Copy's own entries out of the journal.
	readOnly bool

	// idle holds the comparison while no call works on it.
	idle chan *comparison
	// failure is what Run's last round failed with, or nil.
	failure atomic.Pointer[error]
	// outOfSequence counts the entries that the Copy has been given ahead of earlier ones of the journal.
	outOfSequence atomic.Int64
}

// NewFollower takes over a journal, which Run closes.
func NewFollower(journal Journal, own Copy, readOnly bool, log *slog.Logger) *Follower {
	f := &Follower{journal: journal, own: own, log: log, readOnly: readOnly, idle: make(chan *comparison, 1)}
	f.idle <- newComparison(own.Generation())
	return f
}

// Round is the outcome of one attempt to bring the two logs in step.
type Round struct {
	// Copied means that the Copy has all that the journal had.
	Copied bool
	// Err is nil if, beside that, the journal has all that the Copy had.
	Err error
}

// Run follows the journal until ctx ends. It calls changed after the first round, and after each whose outcome differs from the last.
func (f *Follower) Run(ctx context.Context, changed func(Round)) {
	defer f.journal.Close()
	for last := ""; ctx.Err() == nil; {
		round := f.sync(ctx)
		if ctx.Err() != nil {
			return
		}
		pause, failure := pollInterval, (*error)(nil)
		if round.Err != nil {
			pause, failure = retryInterval, &round.Err
		}
		f.failure.Store(failure)
		if outcome := fmt.Sprint(round); outcome != last {
			last = outcome
			changed(round)
		}
		deadline.Pause(ctx, pause)
	}
}

func (f *Follower) sync(ctx context.Context) (round Round) {
	round.Err = f.withComparison(ctx, func(c *comparison) error {
		early := f.outOfSequence.Load()
		if err := f.pull(ctx, c); err != nil {
			return err
		}
		f.outOfSequence.Add(-early)
		f.forgetShared(c)
		if round.Copied = true; f.readOnly {
			return nil
		}
		return f.push(ctx, c)
	})
	return round
}

func (f *Follower) withComparison(ctx context.Context, work func(*comparison) error) error {
	select {
	case c := <-f.idle:
		defer func() { f.idle <- c }()
		return work(c)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// CatchUp copies what the journal has gained since the last round. It does nothing while the journal is known to be down.
func (f *Follower) CatchUp(ctx context.Context) error {
	if failure := f.failure.Load(); failure != nil {
		return *failure
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	return f.withComparison(ctx, func(c *comparison) error { return f.pull(ctx, c) })
}

// Decide writes an entry to the journal, and then to the Copy. Unless the error wraps ErrNoAnswer, it means that nothing was written.
func (f *Follower) Decide(ctx context.Context, entry decision.Entry) error {
	encoded := decision.Encode(entry)
	writing, cancel := context.WithTimeout(ctx, decideTimeout+time.Duration(len(encoded.Letters)/bytesPerSecond)*time.Second)
	defer cancel()
	if err := f.journal.Append(writing, []decision.Logged{encoded}); err != nil {
		return err
	}
	// If an earlier request has written the same id, the journal's entry is the one that counts, so it is read back.
	if f.CatchUp(ctx) != nil {
		f.outOfSequence.Add(1)
		_ = f.own.Record(ctx, entry) // It holds in any case, and the next round copies it.
	}
	return nil
}

// HasGap reports whether the Copy may lack entries that are older than one which it has.
func (f *Follower) HasGap() bool { return f.outOfSequence.Load() > 0 }

// Update implements alerts.Claims. It fails at once while the journal is known to be down, so that no post waits for it.
func (f *Follower) Update(ctx context.Context, keys []string, change func(now time.Time, values map[string][]byte)) error {
	if failure := f.failure.Load(); failure != nil {
		return *failure
	}
	return f.journal.Update(ctx, keys, change)
}
