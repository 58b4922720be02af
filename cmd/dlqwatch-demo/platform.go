package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"dlqwatch/internal/testing/servers"
)

const (
	streamBytes = 16 << 20
	streamAge   = 15 * time.Minute
	attempts    = 3
	fetchSize   = 500
	firstSerial = 1000

	idHeader      = "ce-id"
	keyHeader     = "ce-subject"
	errorHeader   = "dlq-reason"
	subjectHeader = "original-subject"
)

// A platform is the producers and consumers that dlqwatch watches.
type platform struct {
	js      jetstream.JetStream
	serials map[*flow]*atomic.Int64

	mu       sync.Mutex
	failures map[string]string // the error that each poison event causes, by its id
}

func newPlatform(ctx context.Context, conn *nats.Conn) (*platform, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(servers.Patience))
	if err != nil {
		return nil, err
	}
	p := &platform{js: js, serials: map[*flow]*atomic.Int64{}, failures: map[string]string{}}
	for _, f := range flows {
		p.serials[f] = new(atomic.Int64)
		if err := p.create(ctx, f); err != nil {
			return nil, fmt.Errorf("create %s: %w", f.stream, err)
		}
	}
	return p, nil
}

func (p *platform) create(ctx context.Context, f *flow) error {
	subjects := strings.Split(f.steps[0], ".")[0] + ".>"
	for _, stream := range []jetstream.StreamConfig{
		{Name: f.stream, Subjects: []string{subjects}, MaxAge: streamAge},
		{Name: f.dlq(), Subjects: []string{"dlq." + subjects}, MaxAge: f.dlqRetention, Discard: jetstream.DiscardNew},
	} {
		stream.MaxBytes, stream.AllowDirect = streamBytes, true
		if _, err := p.js.CreateStream(ctx, stream); err != nil {
			return err
		}
	}
	for _, c := range f.consumers {
		settings := jetstream.ConsumerConfig{Durable: c.name, MaxDeliver: attempts, BackOff: []time.Duration{30 * time.Second, time.Minute}}
		if c.retriesForever {
			settings.MaxDeliver = -1
		}
		if _, err := p.js.CreateConsumer(ctx, f.stream, settings); err != nil {
			return err
		}
	}
	return nil
}

// run keeps the ordinary traffic going until ctx ends.
func (p *platform) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, f := range flows {
		group.Go(func() error {
			return every(ctx, f.every, func() error {
				key, events := p.newObject(f, f.version)
				if f.resendEvery > 0 && key.serial%f.resendEvery == 0 {
					events = append(events, events[len(events)-1])
				}
				return p.publish(ctx, events...)
			})
		})
		for _, c := range f.consumers {
			group.Go(func() error { return p.consume(ctx, f, c) })
		}
	}
	return group.Wait()
}

// A businessKey names a booking, a settlement or the like.
type businessKey struct {
	prefix string
	serial int64
}

func (k businessKey) String() string { return fmt.Sprintf("%s-%d", k.prefix, firstSerial+k.serial) }

// newObject returns a new business object's events, as binary CloudEvents.
func (p *platform) newObject(f *flow, version int) (businessKey, []*nats.Msg) {
	key := businessKey{f.keyPrefix, p.serials[f].Add(1)}
	var events []*nats.Msg
	for i, step := range f.steps {
		events = append(events, &nats.Msg{
			Subject: step,
			Header: nats.Header{
				"ce-specversion": {"1.0"}, idHeader: {rand.Text()}, "ce-time": {time.Now().UTC().Format(time.RFC3339Nano)},
				"ce-type": {fmt.Sprintf("%s.v%d", step, version)}, "ce-source": {f.producer}, keyHeader: {key.String()},
				"idempotency-key": {fmt.Sprintf("%s/%s", key, step)},
			},
			Data: fmt.Appendf(nil, `{"id":%q,"step":%d}`, key, i+1),
		})
	}
	return key, events
}

func (p *platform) publish(ctx context.Context, events ...*nats.Msg) error {
	for _, event := range events {
		if _, err := p.js.PublishMsg(ctx, event); err != nil {
			return fmt.Errorf("publish %s: %w", event.Subject, err)
		}
	}
	return nil
}

// poison makes an event fail in its consumer until it is redriven.
func (p *platform) poison(event *nats.Msg, failure string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures[event.Header.Get(idHeader)] = failure
}

func (p *platform) failure(event nats.Header) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failures[event.Get(idHeader)]
}

func (p *platform) cure(event nats.Header) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.failures, event.Get(idHeader))
}

func (p *platform) consume(ctx context.Context, f *flow, c consumer) error {
	source, err := p.js.Consumer(ctx, f.stream, c.name)
	if err != nil {
		return err
	}
	return every(ctx, c.rest, func() error {
		for fetched := fetchSize; fetched == fetchSize; {
			batch, err := source.FetchNoWait(fetchSize)
			if err != nil {
				return err
			}
			fetched = 0
			for message := range batch.Messages() {
				fetched++
				if err := p.handle(ctx, message, c == f.consumers[0]); err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
			}
		}
		return nil
	})
}

// handle retries a failing message, and dead-letters it on its last attempt.
func (p *platform) handle(ctx context.Context, message jetstream.Msg, canFail bool) error {
	header := message.Headers()
	failure := p.failure(header)
	if failure == "" || !canFail {
		return message.Ack()
	}
	delivery, err := message.Metadata()
	if err != nil {
		return err
	}
	if delivery.NumDelivered < attempts {
		return message.Nak()
	}
	header.Set(errorHeader, failure)
	header.Set(subjectHeader, message.Subject())
	if err := p.publish(ctx, &nats.Msg{Subject: "dlq." + message.Subject(), Header: header, Data: message.Data()}); err != nil {
		return err
	}
	return message.Ack()
}

// A replay says who sends messages again, and why.
type replay struct{ actor, reason string }

func (p *platform) resend(ctx context.Context, stored *jetstream.RawStreamMsg, subject string, r replay) error {
	header := nats.Header{"replay-id": {rand.Text()}, "replay-actor": {r.actor}, "replay-reason": {r.reason}}
	for name, values := range stored.Header {
		if strings.HasPrefix(name, "ce-") || name == "idempotency-key" {
			header[name] = values
		}
	}
	return p.publish(ctx, &nats.Msg{Subject: subject, Header: header, Data: stored.Data})
}

// redrive mends what made a flow's letters fail, publishes them again and deletes them.
func (p *platform) redrive(ctx context.Context, f *flow, r replay) error {
	return p.eachOfLast(ctx, f.dlq(), fetchSize, func(dlq jetstream.Stream, letter *jetstream.RawStreamMsg) error {
		p.cure(letter.Header)
		if err := p.resend(ctx, letter, letter.Header.Get(subjectHeader), r); err != nil {
			return err
		}
		return dlq.DeleteMsg(ctx, letter.Sequence)
	})
}

// replayLetter mends what made a key's letter fail, and publishes it again. The letter stays in the DLQ.
func (p *platform) replayLetter(ctx context.Context, f *flow, key string, r replay) error {
	return p.eachOfLast(ctx, f.dlq(), fetchSize, func(_ jetstream.Stream, letter *jetstream.RawStreamMsg) error {
		if letter.Header.Get(keyHeader) != key {
			return nil
		}
		p.cure(letter.Header)
		return p.resend(ctx, letter, letter.Header.Get(subjectHeader), r)
	})
}

// replayLast publishes a flow's latest events again, except those that would fail again.
func (p *platform) replayLast(ctx context.Context, f *flow, count uint64, r replay) error {
	return p.eachOfLast(ctx, f.stream, count, func(_ jetstream.Stream, event *jetstream.RawStreamMsg) error {
		if p.failure(event.Header) != "" {
			return nil
		}
		return p.resend(ctx, event, event.Subject, r)
	})
}

func (p *platform) eachOfLast(ctx context.Context, name string, count uint64, visit func(jetstream.Stream, *jetstream.RawStreamMsg) error) error {
	stream, err := p.js.Stream(ctx, name)
	if err != nil {
		return err
	}
	state := stream.CachedInfo().State
	for sequence := state.LastSeq - min(count, state.Msgs) + 1; sequence <= state.LastSeq; sequence++ {
		stored, err := stream.GetMsg(ctx, sequence)
		if err == nil {
			err = visit(stream, stored)
		}
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return fmt.Errorf("message %d of %s: %w", sequence, name, err)
		}
	}
	return nil
}

// awaitLetters waits until a flow's DLQ holds at least count letters.
func (p *platform) awaitLetters(ctx context.Context, f *flow, count uint64) error {
	for {
		dlq, err := p.js.Stream(ctx, f.dlq())
		if err != nil || dlq.CachedInfo().State.Msgs >= count {
			return err
		}
		if err := sleep(ctx, promptly); err != nil {
			return err
		}
	}
}
