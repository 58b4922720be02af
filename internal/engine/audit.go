package engine

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/poll"
	"dlqwatch/internal/snapshot"
)

const (
	auditInterval = 15 * time.Minute
	// shortestAuditGap keeps a source that comes and goes from being audited without pause.
	shortestAuditGap = time.Minute
)

// Audit holds the two kinds of policy check.
type Audit struct {
	// Settings asks the servers, and is repeated on a slow clock.
	Settings func(context.Context, *config.Config, *slog.Logger) []snapshot.Finding
	// Letters needs only what has been read.
	Letters func(*config.Config, *snapshot.Snapshot) []snapshot.Finding
}

// auditor holds the latest findings.
type auditor struct {
	due, startedAt time.Time
	running        bool

	ofSettings, ofLetters []snapshot.Finding
	byFamily              map[collectors.Family][]snapshot.Finding
	coverage              snapshot.Coverage
}

// runSoon brings the next audit forward. It is called when a source returns, since the last audit may not have seen it.
func (a *auditor) runSoon() {
	if soon := a.startedAt.Add(shortestAuditGap); soon.Before(a.due) {
		a.due = soon
	}
}

// auditIfDue audits only once the sources have been tried, so that it delays no first page.
func (e *Engine) auditIfDue(ctx context.Context, now time.Time) {
	a, cfg := &e.audit, e.config
	if e.options.Audit == nil || !e.everySource((*poll.Health).Tried) {
		return
	}
	if found := e.options.Audit.Letters(cfg, e.Current()); !slices.Equal(found, a.ofLetters) {
		a.keep(a.ofSettings, found)
	}
	if a.running || now.Before(a.due) {
		return
	}
	a.running, a.startedAt, a.due = true, now, now.Add(auditInterval)
	e.start(func() func() {
		found := e.options.Audit.Settings(ctx, cfg, e.options.Log)
		return func() {
			a.running, a.coverage = false, snapshot.CoverageIn(found)
			a.keep(found, a.ofLetters)
		}
	})
}

func (a *auditor) keep(ofSettings, ofLetters []snapshot.Finding) {
	a.ofSettings, a.ofLetters, a.byFamily = ofSettings, ofLetters, map[collectors.Family][]snapshot.Finding{}
	for _, rest := range [][]snapshot.Finding{ofSettings, ofLetters} {
		for len(rest) > 0 { // a family's findings lie together, and on a large estate are worth not copying
			name, run := rest[0].Family, 1
			for run < len(rest) && rest[run].Family == name {
				run++
			}
			if earlier := a.byFamily[name]; earlier == nil {
				a.byFamily[name] = rest[:run]
			} else {
				a.byFamily[name] = slices.Concat(earlier, rest[:run])
			}
			rest = rest[run:]
		}
	}
}
