package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"dlqwatch/internal/deadline"
)

// span is the sequences from first to last, both included.
type span struct{ first, last uint64 }

func (s span) empty() bool { return s.first > s.last }

func (s span) length() uint64 {
	if s.empty() {
		return 0
	}
	return s.last - s.first + 1
}

// selection is the messages of a span that match a filter.
type selection struct {
	stream *stream
	filter string // empty matches all
	span   span
	// until, when set, is the time after which no further batch is asked for. One always is.
	until time.Time
}

// scan hands the selected messages to take, in order, until it returns false.
// It returns the first sequence that it has not looked at, beside an error too.
func (s *session) scan(ctx context.Context, sel selection, take func(*stored) bool) (uint64, error) {
	from := sel.stream
	sc := scanner{session: s, stream: from, filter: cmp.Or(sel.filter, ">"), rest: sel.span, take: take, window: 1}
	sc.rest.first = max(sc.rest.first, 1)
	if sc.filter == ">" {
		sc.window = windowFor(from.meanSize())
	}
	for !sc.rest.empty() && !sc.stopped {
		before := sc.rest.first
		if s.batches() && s.triesDirect(from) {
			sc.directBatch(ctx)
		}
		if sc.rest.first == before {
			if err := sc.leaderBatch(ctx); err != nil {
				return sc.rest.first, err
			}
		}
		if !sel.until.IsZero() && time.Now().After(sel.until) {
			break
		}
	}
	return sc.rest.first, nil
}

// batches reports whether the server can answer one direct get with many messages, which came in 2.11.
func (s *session) batches() bool {
	var major, minor int
	_, err := fmt.Sscanf(s.conn.ConnectedServerVersion(), "%d.%d", &major, &minor)
	return err == nil && (major > 2 || minor >= 11)
}

type scanner struct {
	session *session
	stream  *stream
	filter  string
	rest    span
	take    func(*stored) bool
	stopped bool
	// window is how many gets the leader is sent at once. It follows how densely the filter matches.
	window int
}

// accept reports whether the message was new.
func (sc *scanner) accept(m *stored) bool {
	switch {
	case sc.stopped || sc.rest.empty() || m.sequence < sc.rest.first:
		return false
	case m.sequence > sc.rest.last:
		sc.rest.first = sc.rest.last + 1
		return false
	}
	sc.rest.first = m.sequence + 1
	sc.stopped = !sc.take(m)
	return true
}

const directBatchSize = 2048

// directBatch reads as far as one direct get goes.
func (sc *scanner) directBatch(ctx context.Context) {
	count := int(min(directBatchSize, sc.rest.length()))
	body := lookup{sequence: sc.rest.first, filter: sc.filter}.appendTo(nil)
	body = fmt.Appendf(body, `,"batch":%d,"max_bytes":%d}`, count, maxBytesInFlight)
	c := sc.session.send(request{endpoint: directGet, stream: sc.stream.name, body: body, batch: count})
	defer c.forget()
	ctx, cancel := deadline.Share(ctx, directShare)
	defer cancel()
	ctx, cancelBatch := context.WithTimeout(ctx, directTimeout)
	defer cancelBatch()
	for !sc.rest.empty() && !sc.stopped {
		m, err := c.directMessage(ctx, sc.stream)
		if err != nil {
			return
		}
		sc.accept(m)
	}
}

// leaderBatch asks for the next message from each of a run of sequences. Where there are gaps, several answers are the same.
func (sc *scanner) leaderBatch(ctx context.Context) error {
	first, count := sc.rest.first, int(min(uint64(sc.window), sc.rest.length()))
	var failure error
	var fresh int
	pipeline(count, count,
		func(i int) *call {
			return sc.session.askMessage(messageGet, lookup{sc.stream, first + uint64(i), sc.filter})
		},
		func(_ int, c *call) {
			if failure != nil || sc.stopped || sc.rest.empty() {
				c.forget()
				return
			}
			switch m, err := c.leaderMessage(ctx); {
			case errors.Is(err, errNoMessage):
				sc.rest.first = sc.rest.last + 1
			case err != nil:
				failure = err
			case sc.accept(m):
				fresh++
			}
		})
	if failure == nil && sc.rest.first == first {
		return errMalformed
	}
	sc.window = max(1, min(windowFor(sc.stream.meanSize()), 2*fresh))
	return failure
}
