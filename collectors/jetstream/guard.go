package jetstream

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/subject"
)

// auditSubject is where the server publishes an event for each API request, a mere read included.
const auditSubject = "$JS.EVENT.ADVISORY.API"

// guard stops all lanes of a source whose requests could push messages out of a watched stream.
// Once it has stopped them it does not check again, since that would be a request too.
type guard struct {
	watched atomic.Pointer[map[string]bool]
	allowed bool
	// listTimeout bounds the first listing of streams, which would hold up the first poll while a server is down.
	listTimeout time.Duration

	listing chan struct{} // It is held during the first listing, so that only one lane sends it.
	listed  atomic.Bool
	// audited means that some stream stores the audit events.
	audited atomic.Bool
	stopped atomic.Pointer[sourceError]
}

func newGuard(plan collectors.Plan, allowed bool) *guard {
	g := &guard{allowed: allowed, listTimeout: max(time.Second, plan.Timeout/10), listing: make(chan struct{}, 1)}
	g.watch(plan)
	return g
}

// watch sets the streams that must come to no harm.
func (g *guard) watch(plan collectors.Plan) {
	watched := map[string]bool{}
	for _, w := range plan.DLQs {
		watched[w.Store] = true
	}
	for _, w := range plan.Streams {
		watched[w.Store] = true
	}
	g.watched.Store(&watched)
}

// err says why polling has stopped, and is nil while it may go on.
func (g *guard) err() error {
	if err := g.stopped.Load(); err != nil {
		return err
	}
	return nil
}

// findAuditStream spends one request on finding the stream that stores audit events, before any lane sends its many.
// If the listing fails, notice still sees each watched stream as it is read.
func (g *guard) findAuditStream(ctx context.Context, s *session) error {
	if g.listed.Load() {
		return nil
	}
	select {
	case g.listing <- struct{}{}:
		defer func() { <-g.listing }()
	case <-ctx.Done():
		return errFrozen
	}
	if !g.listed.Load() {
		ctx, cancel := context.WithTimeout(ctx, g.listTimeout)
		defer cancel()
		capturing, err := s.listStreams(ctx, auditSubject)
		if failure, ok := errors.AsType[*sourceError](err); ok {
			return failure
		}
		for _, found := range capturing.found {
			g.notice(found)
		}
		g.listed.Store(true)
	}
	return g.err()
}

// notice is told of every stream that is read. It reports whether polling may go on.
func (g *guard) notice(s *stream) bool {
	if subject.AnyCovers(s.subjects, auditSubject) {
		g.audited.Store(true)
		if s.sizeLimited() && (*g.watched.Load())[s.name] && !g.allowed {
			g.stopped.Store(&sourceError{fmt.Sprintf(
				"polling has stopped: stream %s has a size limit and captures %s, so each request of dlqwatch could evict a letter. "+
					"Narrow its subjects to $JS.EVENT.ADVISORY.CONSUMER.> and restart dlqwatch, or set allow_advisory_capture",
				s.name, auditSubject)})
		}
	}
	return g.stopped.Load() == nil
}
