package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/natstest"
)

// natsServer is an embedded server with its monitoring port, and a client.
type natsServer struct {
	*natstest.Server
	js jetstream.JetStream
	// url is what the contestants connect to.
	url string
}

func startNATS() (*natsServer, error) {
	started, err := natstest.Start(natstest.Options{Configure: func(o *server.Options) {
		o.HTTPHost, o.HTTPPort = servers.Loopback, server.RANDOM_PORT
	}})
	if err != nil {
		return nil, err
	}
	n := &natsServer{Server: started, url: started.URL}
	conn, err := nats.Connect(n.url, nats.UseOldRequestStyle()) // a pulled message keeps its subject, so it needs an inbox of its own
	if err == nil {
		n.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(servers.Patience))
	}
	if err != nil {
		return nil, errors.Join(err, started.Close())
	}
	return n, nil
}

func (n *natsServer) Close() error {
	n.js.Conn().Close()
	return n.Server.Close()
}

func (n *natsServer) source() string { return fmt.Sprintf("nats: {url: %q}", n.url) }

// create makes a stream of the subjects that start with its name.
func (n *natsServer) create(ctx context.Context, stream string) error {
	_, err := n.js.CreateStream(ctx, streamConfig(stream))
	return err
}

func streamConfig(stream string) jetstream.StreamConfig {
	return jetstream.StreamConfig{Name: stream, Subjects: []string{stream + ".>"}, Storage: jetstream.MemoryStorage}
}

// publish stores messages 0 to count-1.
func (n *natsServer) publish(ctx context.Context, count int, message func(i int) *nats.Msg) error {
	const window = 2000
	for from := 0; from < count; from += window {
		var acks []jetstream.PubAckFuture
		for i := from; i < min(from+window, count); i++ {
			ack, err := n.js.PublishMsgAsync(message(i))
			if err != nil {
				return err
			}
			acks = append(acks, ack)
		}
		for _, ack := range acks {
			select {
			case <-ack.Ok():
			case err := <-ack.Err():
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

type jetStreamShape struct{ streams, consumers int }

// jetStreamEstate has pull consumers that all stand at different places, so each has its own oldest message.
type jetStreamEstate struct {
	*natsServer
	shape jetStreamShape
	moves int
	// came has the time of each message of a stream, from the first.
	came []period
}

const consumerSpacing = 5

func newJetStreamEstate(ctx context.Context, shape jetStreamShape) (*jetStreamEstate, error) {
	n, err := startNATS()
	if err != nil {
		return nil, err
	}
	e := &jetStreamEstate{natsServer: n, shape: shape}
	if err := e.fill(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return e, nil
}

func streamName(i int) string { return fmt.Sprint("EVENTS-", i) }

// subscription numbers the consumers of all streams, and gives the place of one among those of its stream.
func (e *jetStreamEstate) subscription(i int) (_ subscription, place int) {
	place = i / e.shape.streams
	return subscription{streamName(i % e.shape.streams), fmt.Sprint("worker-", place)}, place
}

func (e *jetStreamEstate) fill(ctx context.Context) error {
	if err := inParallel(e.shape.streams, func(i int) error { return e.create(ctx, streamName(i)) }); err != nil {
		return err
	}
	if err := e.publishToEach(ctx, e.shape.consumers*consumerSpacing); err != nil {
		return err
	}
	if err := inParallel(e.shape.streams*e.shape.consumers, func(i int) error {
		of, place := e.subscription(i)
		_, err := e.js.CreateConsumer(ctx, of.stream, jetstream.ConsumerConfig{
			Durable: of.consumer, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(1 + place*consumerSpacing),
		})
		return err
	}); err != nil {
		return err
	}
	return e.move(ctx)
}

func (e *jetStreamEstate) publishToEach(ctx context.Context, count int) error {
	begun := time.Now()
	err := e.publish(ctx, e.shape.streams*count, func(i int) *nats.Msg {
		return &nats.Msg{Subject: streamName(i%e.shape.streams) + ".changed", Data: estatePayload}
	})
	e.came = append(e.came, slices.Repeat([]period{{begun, time.Now()}}, count)...)
	return err
}

func (e *jetStreamEstate) streams(family, families int) string {
	var entries []string
	for i := family; i < e.shape.streams; i += families {
		entries = append(entries, fmt.Sprintf("{source: main, stream: %s}", streamName(i)))
	}
	return strings.Join(entries, ", ")
}

// move publishes two messages to each stream, and has each consumer finish one.
func (e *jetStreamEstate) move(ctx context.Context) error {
	e.moves++
	if err := e.publishToEach(ctx, 2); err != nil {
		return err
	}
	return inParallel(e.shape.streams*e.shape.consumers, func(i int) error {
		of, _ := e.subscription(i)
		next, err := e.js.Conn().RequestWithContext(ctx, "$JS.API.CONSUMER.MSG.NEXT."+of.stream+"."+of.consumer, nil)
		if err != nil {
			return err
		}
		_, err = e.js.Conn().RequestWithContext(ctx, next.Reply, []byte("+ACK"))
		return err
	})
}

func (e *jetStreamEstate) lags() map[subscription]trueLag {
	lags := map[subscription]trueLag{}
	for i := range e.shape.streams * e.shape.consumers {
		of, place := e.subscription(i)
		finished := place*consumerSpacing + e.moves
		lags[of] = trueLag{messages: float64(len(e.came) - finished), came: e.came[finished]}
	}
	return lags
}

func (e *jetStreamEstate) work() (serverWork, error) {
	stats, err := e.NATS.Varz(nil)
	if err != nil {
		return serverWork{}, err
	}
	return serverWork{requests: float64(stats.InMsgs)}, nil
}

func inParallel(count int, do func(i int) error) error {
	var workers errgroup.Group
	workers.SetLimit(16)
	for i := range count {
		workers.Go(func() error { return do(i) })
	}
	return workers.Wait()
}
