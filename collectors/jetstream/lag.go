package jetstream

import (
	"context"
	"fmt"
	"slices"
	"time"

	"dlqwatch/collectors"
)

// paused is the problem of a consumer that an operator has paused.
const paused collectors.ProblemKind = "paused"

// lagLane reports how far behind the consumers of the watched streams are.
type lagLane struct {
	link     *link
	limit    int
	streams  []*watchedStream
	source   collectors.SourceName
	recovery collectors.Recovery // nil where no letters are followed
}

func newLagLane(link *link, plan collectors.Plan) *lagLane {
	return &lagLane{link: link, limit: plan.Limits.Consumers, streams: watchedStreams(plan.Streams), source: plan.Source, recovery: plan.Recovery}
}

// Collect implements collectors.Collector.
func (l *lagLane) Collect(ctx context.Context, from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint, error) {
	err := l.link.poll(ctx, func(ctx context.Context, s *session) []error {
		outcomes := survey(ctx, s, l.link.guard, l.streams, from)
		for _, w := range l.streams {
			if w.err == nil {
				w.findDueLimits(ctx, s)
				w.storedReplays = l.findStoredReplays(ctx, s, w)
			}
		}
		return outcomes
	})
	if err != nil {
		return collectors.Reading{}, from, err
	}
	report := lagReport{now: time.Now(), from: from, next: make(collectors.Checkpoint, len(from)), room: l.limit}
	report.Consumers = make([]collectors.Consumer, 0, len(from))
	for _, w := range l.streams {
		report.add(w)
		w.stream, w.watchedConsumers = nil, nil // they pin the server's answers
	}
	report.keepUnread()
	return report.Reading, report.next, nil
}

// lagReport turns what a poll found into a reading and a checkpoint.
type lagReport struct {
	collectors.Reading
	now        time.Time
	from, next collectors.Checkpoint
	room       int             // This many more consumers may be reported.
	unread     map[string]bool // The consumers of these streams keep their entries.
}

func (r *lagReport) add(w *watchedStream) {
	r.room -= len(w.watchedConsumers)
	switch {
	case w.err != nil:
		r.skip(w, problemKind(w.err), streamProblem(w.name, w.err))
	case r.room < 0 && len(w.watchedConsumers) > 0:
		r.room += len(w.watchedConsumers)
		r.skip(w, collectors.OverLimit, fmt.Sprintf(
			"stream %s has more consumers than fit: list or exclude some, or raise limits.consumers", w.name))
	default:
		for i := range w.watchedConsumers {
			r.addConsumer(w, &w.watchedConsumers[i])
		}
		r.addAbsent(w)
	}
}

func (r *lagReport) skip(w *watchedStream, kind collectors.ProblemKind, detail string) {
	if r.unread == nil {
		r.unread = map[string]bool{}
	}
	r.unread[w.name] = true
	for _, watch := range w.watches {
		r.Problems = append(r.Problems, watch.Problem(w.name, kind, detail))
	}
}

func (r *lagReport) keepUnread() {
	if len(r.unread) == 0 {
		return
	}
	for key, entry := range r.from {
		if r.unread[streamOfKey(key)] {
			r.next[key] = entry
		}
	}
}

func (r *lagReport) flagConsumer(watch *collectors.StreamWatch, name string, kind collectors.ProblemKind, trouble string) {
	detail := fmt.Sprintf("consumer %s of stream %s %s", name, watch.Store, trouble)
	r.Problems = append(r.Problems, watch.ConsumerProblem(watch.Store, name, kind, detail))
}

func (r *lagReport) addConsumer(w *watchedStream, f *watchedConsumer) {
	var listed, waiting bool
	for _, watch := range w.watches {
		listed = listed || watch.Lists(f.name)
		waiting = waiting || (watchesConsumer(watch, f.name, f.filters) && f.overdue(watch.Delay))
	}
	var moved collectors.Progress
	moved, r.next[f.key] = f.advance(r.from[f.key], listed, waiting, r.now)
	moved.Dormant = moved.Dormant || (f.ephemeral() && !listed)

	for _, watch := range w.watches {
		if !watchesConsumer(watch, f.name, f.filters) {
			continue
		}
		lag, exact := w.dueLag(f, watch.Delay)
		entry := collectors.Consumer{
			ConsumerID: collectors.ConsumerID{Family: watch.Family, Stream: watch.Label(w.name), Consumer: f.name},
			Lag:        signed(lag),
			Expired:    signed(f.lostUnread(w.stream)),
			Progress:   moved,
		}
		if f.age.err == nil {
			entry.Age = new(max(0, f.age.value-watch.Delay))
		}
		r.Consumers = append(r.Consumers, entry)
		if watch.Matching == collectors.ForRecovery {
			r.Positions = append(r.Positions, collectors.ConsumerPosition{
				StreamID: collectors.StreamID{Family: watch.Family, Store: w.name}, Consumer: f.name,
				Held: []collectors.Range{f.passed(w.stream)}, Stored: w.storedReplays, Idle: f.lag() == 0, Dormant: moved.Dormant,
			})
		}
		r.flagProblems(watch, w.stream, f)
		if !exact && f.age.doubt == "" {
			r.flagConsumer(watch, f.name, collectors.Approximate,
				"has overrun its `delay`, and the server does not say with which messages: the lag is an upper bound")
		}
	}
}

// passed is the sequences that the consumer has finished and the stream still holds. A position past the stream's end is none.
func (f *watchedConsumer) passed(s *stream) collectors.Range {
	if f.delivered > s.last && f.delivered == f.previous.position {
		return collectors.Range{}
	}
	return collectors.Range{From: s.first, To: min(f.firstUnfinished(), s.last+1)}
}

func (f *watchedConsumer) overdue(delay time.Duration) bool {
	return f.lag() > 0 && (delay == 0 || f.age.value > delay)
}

// lostUnread counts the messages that were removed before the consumer got them. That can be told only for a
// consumer without a filter, on a stream where reading removes nothing.
func (f *watchedConsumer) lostUnread(s *stream) uint64 {
	if f.filtered() || !s.keepsAcked() || s.first <= f.delivered {
		return 0
	}
	return s.first - f.delivered - 1
}

func (r *lagReport) flagProblems(watch *collectors.StreamWatch, s *stream, f *watchedConsumer) {
	switch {
	case f.age.err != nil:
		r.flagConsumer(watch, f.name, collectors.Approximate, "has a backlog whose age cannot be read: "+f.age.err.Error())
	case f.age.doubt != "":
		r.flagConsumer(watch, f.name, collectors.Approximate, f.age.doubt)
	}
	if f.paused {
		r.flagConsumer(watch, f.name, paused, "is paused")
	}
	if f.delivered > s.last && f.delivered == f.previous.position { // the stream was read first, so one poll proves nothing
		r.flagConsumer(watch, f.name, collectors.AheadOfStream,
			"stands past the stream's end, so it will skip messages: reset or recreate it")
	}
}

// addAbsent flags the consumers that are offline, and those that are listed and do not exist.
func (r *lagReport) addAbsent(w *watchedStream) {
	for _, watch := range w.watches {
		for _, name := range w.offline {
			if watchesConsumer(watch, name, everySubject) {
				r.keep(w.name, name)
				r.flagConsumer(watch, name, collectors.Unreadable, "cannot be read: "+errOffline.Error())
			}
		}
		for _, c := range watch.Consumers {
			found := slices.ContainsFunc(w.watchedConsumers, func(f watchedConsumer) bool { return f.name == c.Name })
			if !found && !slices.Contains(w.offline, c.Name) {
				r.keep(w.name, c.Name) // it may be on its way back, rewound
				r.flagConsumer(watch, c.Name, collectors.Missing, "does not exist: create it, or take it out of `consumers`")
			}
		}
	}
}

func (r *lagReport) keep(stream, consumer string) {
	if key := consumerKey(stream, consumer); r.from[key] != nil {
		r.next[key] = r.from[key]
	}
}

func signed(count uint64) int64 { return int64(count) }
