package main

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"
)

// A store is a server with one DLQ. Every letter has its own id and booking, and a kind by which families claim it.
type store interface {
	io.Closer
	source() string
	// dlq is the entry, on a source of this name, for the letters whose kind matches a pattern.
	dlq(source, pattern string) string
	// add numbers its letters on from added, starting at 1.
	add(ctx context.Context, kind string, count int, failedAt time.Time) error
	added() int
	// empty deletes every letter.
	empty(ctx context.Context) error
	// another makes a second DLQ on the same server, which goes when this one is closed.
	another(ctx context.Context) (store, error)
	// sentBytes is how much the server has sent to its clients. Apache Kafka does not tell.
	sentBytes() int64
}

type storeKind struct {
	flag, name string
	start      func(context.Context) (store, error)
	// page is the target for the time from a letter to its page, in ms.
	page *target
	// pageUnderLoad is the same under a flood of traffic, or as a first read begins.
	pageUnderLoad *target
}

var (
	onKafka     = storeKind{"kafka", "Kafka", kafkaStoreOn(startFakeKafka), atMost(20, 0), atMost(100, 20)}
	onRealKafka = storeKind{"real-kafka", "real Kafka", kafkaStoreOn(startRealKafka), onKafka.page, onKafka.pageUnderLoad}
	onJetStream = storeKind{"jetstream", "JetStream", jetStreamStoreWith(true), atMost(300, 0), busyPageTarget}
	onPostgres  = storeKind{"postgres", "PostgreSQL", startTableStore, onJetStream.page, busyPageTarget}
	// Without direct gets, a stream is read with a request for each letter.
	onJetStreamNoDirect = storeKind{"jetstream-no-direct", "JetStream without allow_direct", jetStreamStoreWith(false), onJetStream.page, busyPageTarget}

	backlogKinds = []storeKind{onKafka, onJetStream, onJetStreamNoDirect, onPostgres}
)

// eachStore goes on past a store whose program is missing.
func (s *scene) eachStore(measure func(storeKind, store) error, kinds ...storeKind) error {
	for _, kind := range kinds {
		if !slices.Contains(s.Stores, kind.flag) {
			continue
		}
		st, err := kind.start(s.ctx)
		if err == nil {
			err = errors.Join(measure(kind, st), st.Close())
		}
		if err := s.unlessMissing(err); err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
	}
	return nil
}

const (
	dlqName       = "dlq"
	otherDLQName  = "other"
	dlqPartitions = 3
	reasons       = 5
)

// scattered is 32 random hexadecimal digits that depend only on a letter's number.
func scattered(letter int) string {
	sum := md5.Sum([]byte(strconv.Itoa(letter)))
	return hex.EncodeToString(sum[:])
}

func bookingKey(letter int) string { return keyOf(scattered(letter)) }

func keyOf(digits string) string { return "bk-" + digits[:16] }
