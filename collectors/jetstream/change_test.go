package jetstream

import (
	"testing"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"dlqwatch/collectors"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/natstest"
)

// runningAndStopped runs a test twice. The second time, pause restarts the monitor: what follows happens while it is down.
func runningAndStopped(t *testing.T, test func(t *testing.T, b *broker, pause func(*monitor))) {
	t.Helper()
	onEveryServer(t, func(t *testing.T, b *broker) {
		test(t, b, func(*monitor) {})
		test(t, b, (*monitor).restart)
	})
}

func TestALoweredLimitExpiresLetters(t *testing.T) {
	runningAndStopped(t, func(t *testing.T, b *broker, pause func(*monitor)) {
		s := b.stream(natsjs.StreamConfig{})
		s.fill("a", 5)
		m := b.letters(s.dlq("booking", ""))
		equal(t, "fill ratio without a limit", m.poll().dlq("booking").FillRatio, nil)
		pause(m)
		s.config.MaxMsgs = 2
		s.update()
		equal(t, "fill ratio", *m.expect("booking", totals{pending: 2, arrived: 5, expired: 3}).dlq("booking").FillRatio, 1)

		pause(m)
		s.config.MaxMsgs, s.config.MaxBytes = 0, 4*int64(must(s.Info(s.ctx())).State.Bytes)
		s.update()
		equal(t, "fill ratio by bytes", *m.expect("booking", totals{pending: 2, arrived: 5, expired: 3}).dlq("booking").FillRatio, 0.25)
	})
}

func TestAStreamThatRefusesNewLettersEvictsNone(t *testing.T) {
	onEveryServer(t, func(t *testing.T, b *broker) {
		s := b.stream(natsjs.StreamConfig{MaxMsgs: 3, Discard: natsjs.DiscardNew})
		s.fill("a", 3)
		m := b.letters(s.dlq("booking", ""))
		m.poll()
		check(t, s.DeleteMsg(s.ctx(), 1))
		s.publish("a")
		m.expect("booking", totals{pending: 3, arrived: 4, dealtWith: 1})
	})
}

func TestAPurgeDealsWithLettersAndAgeExpiresThem(t *testing.T) {
	runningAndStopped(t, func(t *testing.T, b *broker, pause func(*monitor)) {
		s := b.stream(natsjs.StreamConfig{MaxAge: time.Hour})
		s.fill("a", 5)
		m := b.letters(s.dlq("booking", ""))
		m.poll()
		pause(m)
		check(t, s.Purge(s.ctx(), natsjs.WithPurgeKeep(2)))
		m.expect("booking", totals{pending: 2, arrived: 5, dealtWith: 3})

		pause(m)
		s.config.MaxAge, s.config.Duplicates = 200*time.Millisecond, 100*time.Millisecond
		s.update()
		s.awaitMessages(0)
		equal(t, "expires in", m.expect("booking", totals{arrived: 5, dealtWith: 3, expired: 2}).dlq("booking").ExpiresIn, nil)
	})
}

func TestAHandledLetterDoesNotExpire(t *testing.T) {
	runningAndStopped(t, func(_ *testing.T, b *broker, pause func(*monitor)) {
		s := b.stream(natsjs.StreamConfig{MaxMsgs: 3})
		c := s.durable("redrive")
		s.fill("a", 3)
		m := b.letters(resolvedBy("redrive", s.dlq("booking", "")))
		m.poll()
		pause(m)
		s.consume(c, 2)
		s.fill("a", 2)
		m.expect("booking", totals{pending: 3, arrived: 5, dealtWith: 2})
	})
}

func TestALetterEvictedBeforeItsResolverGotItExpired(t *testing.T) {
	runningAndStopped(t, func(_ *testing.T, b *broker, pause func(*monitor)) {
		s := b.stream(natsjs.StreamConfig{MaxMsgs: 3})
		s.durable("redrive")
		s.fill("a", 3)
		m := b.letters(resolvedBy("redrive", s.dlq("booking", "")))
		m.poll()
		pause(m)
		s.fill("a", 2)
		m.expect("booking", totals{pending: 3, arrived: 5, expired: 2})
	})
}

func TestAnInterestStreamWithoutConsumersLosesItsLetters(t *testing.T) {
	onEveryServer(t, func(t *testing.T, b *broker) {
		s := b.stream(natsjs.StreamConfig{Retention: natsjs.InterestPolicy})
		s.durable("redrive")
		s.fill("a", 2)
		m := b.letters(s.dlq("booking", ""))
		m.poll()
		check(t, s.DeleteConsumer(s.ctx(), "redrive"))
		s.awaitMessages(0)
		s.publish("a")
		m.expect("booking", totals{arrived: 3, expired: 3})
	})
}

func TestAResolverStartsAnewWithItsStream(t *testing.T) {
	runningAndStopped(t, func(_ *testing.T, b *broker, pause func(*monitor)) {
		s := b.stream(natsjs.StreamConfig{Storage: natsjs.MemoryStorage})
		s.fill("a", 3)
		m := b.letters(resolvedBy("redrive", s.dlq("booking", "")))
		m.poll()
		s.consume(s.durable("redrive"), 3)
		m.poll()
		pause(m)
		s.remove()
		s.create()
		s.fill("a", 4)
		m.expect("booking", totals{pending: 4, arrived: 7, dealtWith: 3})
	})
}

func TestLettersBeforeIgnoreBeforeAreDealtWith(t *testing.T) {
	b := sharedBroker(t)
	s := b.stream(natsjs.StreamConfig{})
	s.publishApart("a")
	w := s.dlq("booking", "")
	w.IgnoreBefore = time.Now()
	s.publishApart("a")
	b.letters(w).expect("booking", totals{pending: 1, arrived: 1})
}

func TestAStreamThatWasOnlyHiddenBringsNoArrivals(t *testing.T) {
	t.Parallel()
	b := sharedBroker(t)
	s := b.stream(natsjs.StreamConfig{})
	s.fill("a", 3)
	m := b.letters(s.dlq("booking", ""))
	m.poll()
	m.settings = brokerAt(t, natstest.New(t, natstest.Options{}).URL).settings()
	m.restart()
	m.poll().problem(collectors.Missing)
	m.settings = b.settings()
	m.restart()
	m.expect("booking", totals{pending: 3, arrived: 3}).clean()
}

func TestAServerRestartChangesNoNumber(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, url string, restart func(stream string) error) {
		t.Helper()
		b := brokerAt(t, url)
		s := b.stream(natsjs.StreamConfig{})
		s.fill("a", 5)
		letters, lag := b.letters(resolvedBy("redrive", s.dlq("booking", ""))), b.lag(s.watch())
		letters.poll()
		s.consume(s.durable("redrive"), 2)
		for range 2 { // an update between two restarts moves `created` on older servers
			letters.poll()
			lag.poll()
			check(t, restart(s.name))
			letters.until("the server back", func(v view) bool { return len(v.DLQs) > 0 })
			letters.expect("booking", totals{pending: 3, arrived: 5, dealtWith: 2}).clean()
			c := lag.until("the server back", func(v view) bool { return len(v.Consumers) > 0 }).consumer("redrive")
			equal(t, "lag", c.Lag, 3)
			equal(t, "rewound", c.Rewound, false)
			servers.Until(t, "the owner's connection", func() bool { return b.js.Conn().Flush() == nil })
			s.config.Description += "changed"
			s.update()
		}
	}
	t.Run("current", func(t *testing.T) {
		server := natstest.New(t, natstest.Options{})
		test(t, server.URL, func(string) error { return server.Restart() })
	})
	t.Run("2.9", func(t *testing.T) {
		server := natstest.NewSystem(t, "")
		test(t, server.URL, func(stream string) error {
			servers.Until(t, "the acks to be on the disk", func() bool { return server.StoredAcks(stream, "redrive") == 2 })
			return server.Restart()
		})
	})
}

func TestAFrozenServerIsAFailureAndNoReading(t *testing.T) {
	t.Parallel()
	server := natstest.Shared(t)
	s := brokerAt(t, server.URL).stream(natsjs.StreamConfig{})
	s.durable("worker")
	s.fill("a", 2)
	network := servers.NewProxy(t, server.Addr)
	m := s.everyLane((&broker{url: network.Addr}).settings())
	for _, lane := range m {
		lane.poll()
	}
	network.Freeze()
	s.publish("a")
	for _, lane := range m {
		lane.plan.Timeout = 300 * time.Millisecond
		contains(t, lane.failure(), "does not answer")
		contains(t, lane.failure(), "cannot connect")
		lane.plan.Timeout = testTimeout
	}
	network.Restore()
	m[collectors.LetterLane].expect("booking", totals{pending: 3, arrived: 3}).clean()
	equal(t, "lag", m[collectors.LagLane].poll().clean().consumer("worker").Lag, 3)
	equal(t, "traffic", total(m[collectors.TrafficLane].poll().clean().traffic("booking").Live), 1)
}
