package main

import (
	"fmt"
	"time"
)

const handWritten = `
	SELECT count(*), min(created_at), count(DISTINCT payload->>'booking_id')
	FROM dlq WHERE status = 'PENDING' GROUP BY event_type`

// pollLargeTable times dlqwatch's polls and the aggregate in turn. The pending rows are spread over the whole table.
func pollLargeTable(s *scene) error {
	const oneIn = 100
	t, err := startTable(s.ctx)
	if err != nil {
		return err
	}
	defer t.Close()
	if err := t.insert(s.ctx, backlog, s.size.rows, oneIn, longAgo()); err != nil {
		return err
	}
	pending := s.size.rows / oneIn
	ours, err := s.startDLQWatch(fmt.Sprintf("poll_interval: %v\nsources:\n  main: {%s}\nfamilies:\n", s.Interval, t.source()) +
		"  booking-transitions: {envelope: {key: 'json:booking_id'}, dlqs: [{source: main, table: dlq}]}")
	if err != nil {
		return err
	}
	defer ours.Close()
	last, err := s.await(ours, time.Second, affectedKeys, pending)
	if err != nil {
		return err
	}
	var polls, aggregates sample
	for range 1 + s.Rounds*s.size.cycles {
		for seen := last.polls(); last.polls() == seen; {
			if last, err = s.await(ours, time.Second, "dlqwatch_dlq_messages", pending); err != nil {
				return err
			}
			if err := s.sleep(50 * time.Millisecond); err != nil {
				return err
			}
		}
		ours.Freeze()
		took, err := s.timeAggregate(t, pending)
		if err != nil {
			return err
		}
		ours.Thaw()
		polls, aggregates = append(polls, millis(last.pollDuration())), append(aggregates, took)
	}
	s.table.add(row{
		what: fmt.Sprintf("PostgreSQL, %d rows, %d pending: a steady poll, ms", s.size.rows, pending),
		ours: polls[1:], other: "the aggregate", theirs: aggregates[1:], target: timesAtMost(1.5, 0.5),
	})
	return nil
}

func (s *scene) timeAggregate(t *tableStore, pending int) (float64, error) {
	var count, keys int
	var oldest time.Time
	begun := time.Now()
	err := t.conn.QueryRow(s.ctx, handWritten).Scan(&count, &oldest, &keys)
	if err == nil && (count != pending || keys != pending) {
		err = fmt.Errorf("the aggregate gives %d letters and %d keys, want %d", count, keys, pending)
	}
	return millis(time.Since(begun)), err
}
