package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/kafkatest"
)

// kafkaCluster is kfake or Apache Kafka, with a client that sends what it is given when it is flushed.
type kafkaCluster struct {
	seed   string
	client *kgo.Client
	admin  *kadm.Client

	fake     *kfake.Cluster
	proxies  []*servers.Proxy
	requests atomic.Int64
	sent     atomic.Int64 // bytes, from kfake without proxies
	jvm      *kafkatest.Server
}

// startFakeKafka starts three nodes that keep everything in memory. If proxied, each advertises a proxy.
func startFakeKafka(proxied bool) (*kafkaCluster, error) {
	k := &kafkaCluster{}
	var err error
	k.fake, err = kfake.NewCluster(kfake.NumBrokers(3), kfake.ListenFn(func(string, string) (net.Listener, error) {
		listener, err := servers.Listen()
		if err != nil || !proxied {
			return countingListener{listener, &k.sent}, err
		}
		proxy, err := servers.StartProxy(listener.Addr().String())
		if err != nil {
			return nil, err
		}
		k.proxies = append(k.proxies, proxy)
		addr, err := net.ResolveTCPAddr("tcp", proxy.Addr)
		return advertised{listener, addr}, err
	}))
	if err != nil {
		return nil, err
	}
	k.fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		k.fake.KeepControl()
		// An idle rival sends these at any time, and they would count against whoever has the turn.
		if key := kmsg.Key(request.Key()); key != kmsg.PushTelemetry && key != kmsg.GetTelemetrySubscriptions && key != kmsg.ApiVersions {
			k.requests.Add(1)
		}
		return nil, nil, false
	})
	return k, k.connect(k.fake.ListenAddrs()[0])
}

type advertised struct {
	net.Listener
	addr net.Addr
}

func (a advertised) Addr() net.Addr { return a.addr }

// countingListener adds up the bytes that are written to its connections.
type countingListener struct {
	net.Listener
	sent *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countingConn{conn, l.sent}, err
}

type countingConn struct {
	net.Conn
	sent *atomic.Int64
}

func (c countingConn) Write(data []byte) (int, error) {
	c.sent.Add(int64(len(data)))
	return c.Conn.Write(data)
}

// startRealKafka starts one broker. If proxied, its requests are counted on their way.
func startRealKafka(proxied bool) (*kafkaCluster, error) {
	const listener = "BENCH"
	jvm, err := kafkatest.Start(kafkatest.Options{
		Listeners: []kafkatest.Listener{{Name: listener, Protocol: kafkatest.Plaintext, Proxied: proxied}},
		JVMFlags:  []string{"-Xms2g", "-Xmx2g"},
		// Kafka's own defaults. The tests' quick timers would keep a large broker busy.
		Properties: map[string]string{"log.cleaner.backoff.ms": "15000", "log.retention.check.interval.ms": "300000"},
	})
	if err != nil {
		return nil, err
	}
	k := &kafkaCluster{jvm: jvm}
	if proxied {
		jvm.Proxies[listener].Tap(func() io.Writer { return &requestCounter{count: &k.requests} })
	}
	return k, k.connect(jvm.Addrs[listener])
}

// requestCounter follows one connection, on which each request comes after its size.
type requestCounter struct {
	count   *atomic.Int64
	pending []byte
}

func (c *requestCounter) Write(sent []byte) (int, error) {
	const sizeBytes = 4
	for c.pending = append(c.pending, sent...); len(c.pending) >= sizeBytes; c.count.Add(1) {
		whole := sizeBytes + int(binary.BigEndian.Uint32(c.pending))
		if len(c.pending) < whole {
			break
		}
		c.pending = c.pending[whole:]
	}
	return len(sent), nil
}

func (k *kafkaCluster) connect(seed string) (err error) {
	k.seed = seed
	k.client, err = kgo.NewClient(kgo.SeedBrokers(seed), kgo.DisableClientMetrics(), kgo.ManualFlushing(), kgo.MaxBufferedRecords(1<<22),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MetadataMinAge(100*time.Millisecond), kgo.MetadataMaxAge(time.Hour), kgo.RequestTimeoutOverhead(time.Minute))
	k.admin = kadm.NewClient(k.client)
	return err
}

func (k *kafkaCluster) Close() (err error) {
	k.client.Close()
	if k.jvm != nil {
		return k.jvm.Close()
	}
	for _, proxy := range k.proxies {
		err = errors.Join(err, proxy.Close())
	}
	k.fake.Close()
	return err
}

func (k *kafkaCluster) source() string { return fmt.Sprintf("kafka: {brokers: [%q]}", k.seed) }

func (k *kafkaCluster) work() (serverWork, error) {
	if k.jvm == nil {
		return serverWork{requests: float64(k.requests.Load())}, nil
	}
	used, err := usageOf(k.jvm.PID())
	return serverWork{requests: float64(k.requests.Load()), cpu: used.cpu}, err
}

func (k *kafkaCluster) create(ctx context.Context, partitions int, topics ...string) error {
	const partitionsAtOnce = 500
	for some := range slices.Chunk(topics, max(1, partitionsAtOnce/partitions)) {
		created, err := k.admin.CreateTopics(ctx, int32(partitions), 1, nil, some...)
		if err := errors.Join(err, created.Error()); err != nil {
			return fmt.Errorf("create topics from %s on: %w", some[0], err)
		}
		// A real broker makes the folders of partitions long after it has answered, so each wait is for few.
		if err := servers.Wait(ctx, func(ctx context.Context) error {
			ends, err := k.admin.ListEndOffsets(ctx, some...)
			return errors.Join(err, ends.Error())
		}); err != nil {
			return err
		}
	}
	return nil
}

// produce sends records 0 to count-1, as few batches as it can.
func (k *kafkaCluster) produce(ctx context.Context, count int, record func(i int) *kgo.Record) error {
	var once sync.Once
	var failure error
	for i := range count {
		k.client.Produce(ctx, record(i), func(_ *kgo.Record, err error) {
			if err != nil {
				once.Do(func() { failure = err })
			}
		})
	}
	if err := k.client.Flush(ctx); err != nil {
		return err
	}
	return failure
}

// trim deletes all records of a topic, so that kfake's memory stays bounded.
func (k *kafkaCluster) trim(ctx context.Context, topic string) error {
	ends, err := k.admin.ListEndOffsets(ctx, topic)
	if err != nil {
		return err
	}
	deleted, err := k.admin.DeleteRecords(ctx, ends.Offsets())
	return errors.Join(err, deleted.Error())
}
