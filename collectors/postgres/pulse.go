package postgres

import (
	"context"
	"errors"
	"time"
)

// pulse is what the server says of itself without touching a table.
type pulse struct {
	// commits changes whenever a transaction that wrote has ended. It is empty on a replica,
	// whose snapshots leave out the transactions that are running.
	commits string
	// ahead is how far the server's clock is ahead of ours.
	ahead time.Duration
}

func (p pulse) same(earlier pulse) bool { return p.commits != "" && p.commits == earlier.commits }

// now is the time by the server's clock, which is the one that stamped the rows.
func (p pulse) now() time.Time { return time.Now().Add(p.ahead) }

var pulseSQL = `SELECT CASE WHEN pg_is_in_recovery() THEN '' ELSE pg_current_snapshot()::text END, ` + string(epoch("clock_timestamp()")) + "::text"

// pulse connects if need be. A connection that was lost while idle is no failure: it is made again at once.
func (s *session) pulse(ctx context.Context) (pulse, error) {
	reused := s.connected()
	if err := s.connect(ctx); err != nil {
		return pulse{}, err
	}
	var commits string
	var clock []byte
	if err := s.conn.QueryRow(ctx, pulseSQL).Scan(&commits, &clock); err != nil {
		if reused && !s.connected() && ctx.Err() == nil {
			return s.pulse(ctx)
		}
		return pulse{}, explainConnection(err)
	}
	return pulse{commits, time.Until(instant(clock))}, nil
}

const followingSQL = `SELECT pg_is_wal_replay_paused() OR NOT EXISTS (SELECT FROM pg_stat_wal_receiver)`

// check is pulse, and fails also on a replica that has stopped following: its tables would look calm for ever.
// A service that keeps its replicas up to date in another way refuses the question, and is believed.
func (s *session) check(ctx context.Context) (pulse, error) {
	p, err := s.pulse(ctx)
	if err != nil || p.commits != "" {
		return p, err
	}
	var stopped bool
	if err := s.queryRow(ctx, followingSQL, nil, &stopped); err != nil && !isResourceError(err) {
		return p, err
	}
	if stopped {
		return p, errors.New("the replica is not streaming from its primary, or its replay is paused: mend the replication, or read the primary")
	}
	return p, nil
}
