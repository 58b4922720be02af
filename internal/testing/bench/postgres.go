package main

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"dlqwatch/internal/testing/servers/pgtest"
)

const handWritten = `
	SELECT count(*), min(created_at), count(DISTINCT payload->>'booking_id')
	FROM dlq WHERE status = 'PENDING' GROUP BY event_type`

const tableConfig = `
poll_interval: %v
sources:
  main: {postgres: {dsn: %q}}
families:
  booking-transitions: {envelope: {key: 'json:booking_id'}, dlqs: [{source: main, table: dlq}]}
`

// serverStates has a statement to keep running for each: dlqwatch leaves the table alone while the server commits nothing.
var serverStates = []struct{ name, work string }{{"quiet", "SELECT"}, {"busy", "SELECT pg_current_xact_id()"}}

// pollLargeTable compares the time that the server spends on all of dlqwatch's statements in a poll, probes included,
// with that for the aggregate. The pending rows are spread over the whole table.
func pollLargeTable(s *scene) error {
	const oneIn = 100
	t, err := startTable(s.ctx, map[string]string{"shared_preload_libraries": "pg_stat_statements", "pg_stat_statements.track_planning": "on"})
	if err != nil {
		return err
	}
	defer t.Close()
	_, err = t.conn.Exec(s.ctx, "CREATE EXTENSION pg_stat_statements; CREATE ROLE dlqwatch LOGIN; GRANT SELECT ON dlq TO dlqwatch")
	if err := errors.Join(err, t.insert(s.ctx, backlogFamily, s.size.rows, oneIn, longAgo())); err != nil {
		return err
	}
	pending := s.size.rows / oneIn
	ours, err := s.startDLQWatch(fmt.Sprintf(tableConfig, s.Interval, pgtest.DSN(t.Addr, url.User("dlqwatch"), pgtest.Superuser)))
	if err != nil {
		return err
	}
	defer ours.Close()
	if err := s.await(ours, time.Second, familyKeys, pending); err != nil {
		return err
	}
	if err := s.sleep(s.size.settle); err != nil {
		return err
	}
	for _, server := range serverStates {
		line := row{
			what:  fmt.Sprintf("%d rows, %d pending, on a %s server: a steady poll, ms", s.size.rows, pending, server.name),
			other: "the aggregate", target: timesAtMost(1.2, 0.5),
		}
		rounds := s.Rounds
		if server.name == "quiet" { // Its cost is too small for the noise to matter.
			rounds = 1
		}
		for range rounds {
			polls, err := s.serverTime(t, "dlqwatch", func() error { return s.keepRunning(t, server.work, s.Interval) })
			if err != nil {
				return err
			}
			aggregates, err := s.serverTime(t, pgtest.Superuser, func() error { return s.aggregate(t, pending) })
			if err != nil {
				return err
			}
			line.ours, line.theirs = append(line.ours, polls), append(line.theirs, aggregates)
		}
		s.table.add(line)
	}
	s.table.note("A busy server commits something, elsewhere, five times a second. A poll includes the probes of its %v.", s.Interval)
	return s.await(ours, time.Second, "dlqwatch_dlq_messages", pending)
}

// serverTime runs a cycle several times, and returns the mean of the ms that the server spent on one role.
func (s *scene) serverTime(t *tableStore, role string, cycle func() error) (total float64, _ error) {
	_, err := t.conn.Exec(s.ctx, "SELECT pg_stat_statements_reset()")
	for i := 0; i < s.size.cycles && err == nil; i++ {
		err = cycle()
	}
	if err == nil {
		err = t.conn.QueryRow(s.ctx, `SELECT coalesce(sum(total_plan_time + total_exec_time), 0) FROM pg_stat_statements
			WHERE userid = $1::text::regrole AND query NOT LIKE '%pg_stat_statements%'`, role).Scan(&total)
	}
	return total / float64(s.size.cycles), err
}

// keepRunning repeats a statement more often than dlqwatch probes.
func (s *scene) keepRunning(t *tableStore, sql string, length time.Duration) error {
	for end := time.Now().Add(length); time.Now().Before(end); {
		_, err := t.conn.Exec(s.ctx, sql)
		if err := errors.Join(err, s.sleep(min(time.Second/5, time.Until(end)))); err != nil {
			return err
		}
	}
	return nil
}

func (s *scene) aggregate(t *tableStore, pending int) error {
	var count, keys int
	var oldest time.Time
	err := t.conn.QueryRow(s.ctx, handWritten).Scan(&count, &oldest, &keys)
	if err == nil && (count != pending || keys != pending) {
		err = fmt.Errorf("the aggregate gives %d letters and %d keys, want %d", count, keys, pending)
	}
	return err
}
