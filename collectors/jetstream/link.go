package jetstream

import (
	"context"
	"errors"
	"time"

	"dlqwatch/internal/deadline"
)

// sourceError is a failure that is not of one stream, in words that hold no secret.
type sourceError struct{ text string }

func (e *sourceError) Error() string { return e.text }

var (
	errConnectionLost = &sourceError{"the connection to NATS was lost"}
	errFrozen         = &sourceError{"the NATS server does not answer: it may be frozen, or the network cut"}
)

// link connects when it is first used, and again whenever it has to. It is not safe for concurrent use.
type link struct {
	settings Config
	name     string
	guard    *guard
	current  *session
}

// session returns a connection on which requests do no harm.
func (l *link) session(ctx context.Context) (*session, error) {
	if err := l.guard.err(); err != nil {
		return nil, err
	}
	if err := l.reconnect(ctx); err != nil {
		return nil, err
	}
	return l.current, l.guard.findAuditStream(ctx, l.current)
}

// reconnect connects unless the present connection is still usable.
func (l *link) reconnect(ctx context.Context) error {
	if l.current != nil {
		l.current.awaitFailover(ctx)
		if !l.current.usable() {
			l.close()
		}
	}
	if l.current == nil {
		s, err := connect(ctx, l.settings, l.name)
		if err != nil {
			return err
		}
		l.current = s
	}
	return nil
}

// awaitFailover waits while the client tries the cluster's other servers, each once.
func (s *session) awaitFailover(ctx context.Context) {
	const step = 10 * time.Millisecond
	for s.conn.IsReconnecting() && ctx.Err() == nil {
		deadline.Pause(ctx, step)
	}
}

func (l *link) close() {
	if l.current != nil {
		l.current.conn.Close()
		l.current = nil
	}
}

// poll runs read, which returns one error or nil for each stream, and says whether the source as a whole failed.
func (l *link) poll(ctx context.Context, read func(context.Context, *session) []error) error {
	s, err := l.session(ctx)
	if err != nil {
		return err
	}
	// The rest of the time is for telling silent streams from a silent server.
	readCtx, cancel := deadline.Share(ctx, 0.8)
	defer cancel()
	answers := s.answers.Load()
	outcomes := read(readCtx, s)

	if err := l.guard.err(); err != nil {
		return err
	}
	if err := sharedFailure(outcomes); err != nil {
		if hasCode(err, codeNotEnabled, codeAccountNotEnabled) {
			l.close() // The fix may be another login, which only a new connection reads.
		}
		return err
	}
	if s.answers.Load() == answers && !s.responds(ctx) {
		l.close()
		return errFrozen
	}
	return nil
}

func (s *session) responds(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return s.conn.FlushWithContext(ctx) == nil
}

// answerTimeout is the longest wait for an answer that a healthy server gives at once.
const answerTimeout = 5 * time.Second

// sharedFailure finds the failure, if any, that lies with the connection or with all of JetStream.
func sharedFailure(outcomes []error) error {
	unavailable := len(outcomes) > 0
	for _, err := range outcomes {
		if failure, ok := errors.AsType[*sourceError](err); ok {
			return failure
		}
		unavailable = unavailable &&
			(errors.Is(err, errNoResponders) || hasCode(err, codeUnavailable, codeNotEnabled, codeAccountNotEnabled))
	}
	if unavailable {
		return outcomes[0]
	}
	return nil
}
