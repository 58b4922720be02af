package jetstream

import (
	"context"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/internal/subject"
	"dlqwatch/internal/deadline"
)

// watchedStream is a stream with every entry that names it, and what the last poll found.
type watchedStream struct {
	name    string
	watches []*collectors.StreamWatch

	err              error
	stream           *stream
	watchedConsumers []watchedConsumer
	offline          []string
	oldest           oldestCache
	ends             streamEnds
	dueLimits        map[time.Duration]dueLimit // The keys are delays.
	storedReplays    map[uint64]bool            // The keys are sequences.
}

// watchedConsumer is a consumer that some entry watches.
type watchedConsumer struct {
	*consumer
	key      string
	previous consumerState
	age      consumerAge
}

func watchedStreams(watches []collectors.StreamWatch) []*watchedStream {
	var streams []*watchedStream
	byName := map[string]*watchedStream{}
	for i := range watches {
		name := watches[i].Store
		if byName[name] == nil {
			byName[name] = &watchedStream{name: name}
			streams = append(streams, byName[name])
		}
		byName[name].watches = append(byName[name].watches, &watches[i])
	}
	return streams
}

// survey reads streams and their consumers with two requests each, all pipelined, and then the consumers' ages.
// It returns each stream's failure or nil.
func survey(ctx context.Context, s *session, g *guard, streams []*watchedStream, from collectors.Checkpoint) []error {
	// With a server down a listing takes four seconds or never ends, and the other streams still need their ages.
	listCtx, cancel := deadline.Share(ctx, 0.75)
	defer cancel()
	outcomes := make([]error, len(streams))
	asked := time.Now()
	infos := make([]*call, len(streams))
	pipeline(len(streams), surveyWindow,
		func(i int) *call {
			infos[i] = s.askStream(streams[i].name)
			return consumersOf(streams[i].name).ask(s, 0)
		},
		func(i int, firstPage *call) {
			defer firstPage.forget()
			w := streams[i]
			w.stream, w.err = infos[i].stream(listCtx)
			if w.err == nil {
				g.notice(w.stream)
				w.ends.note(w.stream, asked)
				w.err = w.list(listCtx, firstPage, from)
			}
			outcomes[i] = w.err
		})
	measureAges(ctx, s, streams)
	return outcomes
}

// surveyWindow streams are asked about at once. A page of 256 consumers is about 200 KiB.
const surveyWindow = 128

func (w *watchedStream) list(ctx context.Context, firstPage *call, from collectors.Checkpoint) error {
	all, err := consumersOf(w.name).collect(ctx, firstPage)
	if err != nil {
		return err
	}
	w.offline = all.offline
	w.watchedConsumers = make([]watchedConsumer, 0, len(all.found))
	for _, c := range all.found {
		if slices.ContainsFunc(w.watches, func(watch *collectors.StreamWatch) bool { return watchesConsumer(watch, c.name, c.filters) }) {
			c.catchUpWith(w.stream)
			key := consumerKey(w.name, c.name)
			w.watchedConsumers = append(w.watchedConsumers, watchedConsumer{consumer: c, key: key, previous: decodeConsumerState(from[key], w.stream.generation())})
		}
	}
	return nil
}

// watchesConsumer reports whether a consumer belongs to an entry: it is listed or, with no list, can get the entry's subjects.
func watchesConsumer(watch *collectors.StreamWatch, name string, filters []string) bool {
	return watch.Watches(name) && (len(watch.Consumers) > 0 || subject.AnyOverlaps(filters, watch.Scope()))
}
