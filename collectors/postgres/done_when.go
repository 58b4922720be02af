package postgres

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"dlqwatch/collectors"
)

// doneWhenLane asks which pending keys are in order. It has a connection of its own, so a slow query delays no signal.
type doneWhenLane struct {
	session  *session
	queries  []collectors.KeyQuery
	recovery collectors.Recovery // nil where the queries are only tried
}

func (l *doneWhenLane) Collect(ctx context.Context, from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint, error) {
	if _, err := l.session.check(ctx); err != nil {
		return collectors.Reading{}, from, err
	}
	var reading collectors.Reading
	for i, query := range l.queries {
		ctx, cancel := context.WithTimeout(ctx, timeLeft(ctx)/time.Duration(len(l.queries)-i))
		err := l.askInTurn(ctx, query)
		cancel()
		switch {
		case isResourceError(err):
			reading.Problems = append(reading.Problems, query.Unanswered(err))
		case err != nil:
			return reading, from, err
		}
	}
	return reading, from, nil
}

// timeLeft is a day for a context without a deadline.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, bounded := ctx.Deadline(); bounded {
		return time.Until(deadline)
	}
	return 24 * time.Hour
}

// askInTurn asks about one batch after another, and starts none once a quarter of the time has passed. It returns the first error.
// A query is run even with no key, so that a mistake in it shows before the first letter.
func (l *doneWhenLane) askInTurn(ctx context.Context, query collectors.KeyQuery) (first error) {
	asked, lastStart := false, time.Now().Add(timeLeft(ctx)/4)
	if l.recovery != nil {
		for batch, err := range l.recovery.KeyBatches(query.Family) {
			if err != nil {
				return resourceError("the pending keys cannot be read from the state folder: " + err.Error())
			}
			keys, err := l.ask(ctx, query, batch)
			if err == nil {
				batch.InOrder(keys)
			} else if !isResourceError(err) {
				return err
			}
			if asked, first = true, cmp.Or(first, err); time.Now().After(lastStart) {
				break
			}
		}
	}
	if !asked {
		_, first = l.ask(ctx, query, collectors.KeyBatch{Keys: []string{}, Failed: []time.Time{}})
	}
	return first
}

// ask returns those of the batch's keys that the query gives.
func (l *doneWhenLane) ask(ctx context.Context, query collectors.KeyQuery, batch collectors.KeyBatch) (inOrder []string, err error) {
	args := []any{batch.Keys}
	if query.TakesTimes {
		args = append(args, batch.Failed)
	}
	open := make(map[string]bool, len(batch.Keys))
	for _, key := range batch.Keys {
		open[key] = true
	}
	err = l.session.result(ctx, query.Text, args, func(rows pgx.Rows) error {
		for rows.Next() {
			values := rows.RawValues()
			if len(values) != 1 {
				return resourceError("the query must give exactly one column: select only the key")
			}
			if key := string(values[0]); open[key] {
				open[key], inOrder = false, append(inOrder, key)
			}
		}
		return nil
	})
	return inOrder, err
}
