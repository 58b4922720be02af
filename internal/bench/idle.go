package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dlqwatch/internal/testserver"
)

// sevenFamilies has a stream with an envelope and a DLQ in each, over three sources.
const sevenFamilies = `
  booking-transitions: {envelope: &envelope {format: cloudevents, key: "json:booking_id"}, streams: [{source: kafka, topic: events-0}], dlqs: [{source: kafka, topic: dlq-0}]}
  settlement-reconciliation: {envelope: *envelope, streams: [{source: kafka, topic: events-1}], dlqs: [{source: table, table: dlq, where: "event_type = 'settlement'"}]}
  canonical-change: {envelope: *envelope, streams: [{source: kafka, topic: events-2}], dlqs: [{source: kafka, topic: dlq-1}]}
  usage-governance: {envelope: *envelope, streams: [{source: kafka, topic: events-3}], dlqs: [{source: kafka, topic: dlq-2}]}
  quote-lifecycle: {envelope: *envelope, streams: [{source: nats, stream: EVENTS-0}], dlqs: [{source: nats, stream: dlq, subject: "dlq.quote.>"}]}
  offer-publication: {envelope: *envelope, streams: [{source: nats, stream: EVENTS-1}], dlqs: [{source: nats, stream: dlq, subject: "dlq.offer.>"}]}
  post-booking-case: {envelope: *envelope, streams: [{source: nats, stream: EVENTS-2}], dlqs: [{source: table, table: dlq, where: "event_type = 'case'"}]}
`

func idle(s *scene) error {
	t, err := startTable(s.ctx, nil)
	if err != nil {
		return err
	}
	defer t.Close()
	k, err := s.fakeKafkaEstate(kafkaShape{topics: 4, partitions: 6, groups: 4}, false)
	if err != nil {
		return err
	}
	defer k.Close()
	j, err := newJetStreamEstate(s.ctx, jetStreamShape{streams: 3, consumers: 2})
	if err != nil {
		return err
	}
	defer j.Close()
	p, err := startPager()
	if err != nil {
		return err
	}
	defer p.Close()
	const rows, oneIn = 200_000, 10_000
	if err := errors.Join(t.insert(s.ctx, "case", rows, oneIn, longAgo()), k.create(s.ctx, dlqPartitions, "dlq-0", "dlq-1", "dlq-2"), j.create(s.ctx, dlqName)); err != nil {
		return err
	}
	scansBefore, err := s.scans(t)
	if err != nil {
		return err
	}
	ours, err := s.startDLQWatch(p.config(fmt.Sprintf("kafka: {%s}, nats: {%s}, table: {%s}", k.source(), j.source(), t.source())) + sevenFamilies)
	if err != nil {
		return err
	}
	defer ours.Close()
	if err := s.await(ours, time.Second, "dlqwatch_family_complete", 7); err != nil {
		return err
	}
	if err := s.sleep(s.size.settle); err != nil {
		return err
	}
	shares, peak, err := s.watchIdle(t, ours)
	if err != nil {
		return err
	}
	ours.Stop() // a session reports its scans at the latest when it ends
	scans, err := s.scans(t)
	if err == nil && scans.indexed == scansBefore.indexed {
		err = errors.New("the server counted no index scan")
	}
	s.table.add(
		row{what: "Idle, seven families on three sources: % of a core", ours: shares, target: atMost(0.5, 0)},
		row{what: "The same: peak MiB", ours: sample{peak}, target: atMost(40, 0)},
		row{what: "The same: rows of the table read by sequential scans", ours: sample{scans.sequentialRows - scansBefore.sequentialRows}, target: atMost(0, 0)},
	)
	s.table.note("Each round lasts %v, with two scrapes. The table has %d rows and got %.0f index scans. Another table takes commits, so no probe is spared.",
		s.size.idle, rows, scans.indexed-scansBefore.indexed)
	return err
}

func (s *scene) watchIdle(t *tableStore, ours *contestant) (shares sample, peak float64, _ error) {
	if _, err := t.conn.Exec(s.ctx, "CREATE TABLE other (at timestamptz)"); err != nil {
		return nil, 0, err
	}
	for range s.Rounds {
		before, err := ours.usage()
		begun := time.Now()
		const steps = 100
		for i := 0; i < steps && err == nil; i++ {
			if i%(steps/2) == 0 {
				_, err = ours.fetch(s.ctx)
			}
			_, failure := t.conn.Exec(s.ctx, "INSERT INTO other VALUES (now())")
			err = errors.Join(err, failure, s.sleep(s.size.idle/steps))
		}
		after, failure := ours.usage()
		if err := errors.Join(err, failure); err != nil {
			return nil, 0, err
		}
		shares, peak = append(shares, 100*float64(after.cpu-before.cpu)/float64(time.Since(begun))), after.peak
	}
	return shares, peak, nil
}

type tableScans struct{ sequentialRows, indexed float64 }

// scans waits until no session of dlqwatch is left.
func (s *scene) scans(t *tableStore) (scans tableScans, _ error) {
	err := testserver.Wait(s.ctx, func(ctx context.Context) error {
		return t.conn.QueryRow(ctx, `
			SELECT seq_tup_read, idx_scan FROM pg_stat_user_tables
			WHERE relname = 'dlq' AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'dlqwatch')`,
		).Scan(&scans.sequentialRows, &scans.indexed)
	})
	return scans, err
}
