package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

const (
	// The number of rows in a fetch follows their size, between these two.
	fewestRows = 20
	mostRows   = 1000
	fetchBytes = 4 << 20
	// longestPause is the idle_in_transaction_session_timeout of limitsSQL.
	longestPause = time.Minute
)

var errPaused = errors.New("the output was not read for a minute, and no transaction is kept open for longer: " +
	"write it to a file, or narrow it")

// Inspect implements collectors.Inspector.
func (s *source) Inspect(ctx context.Context, inspection collectors.Inspection) error {
	specs, err := tableSpecs(s.plan)
	if err != nil {
		return err
	}
	db := &session{settings: s.settings}
	defer db.close()
	for _, spec := range specs {
		walk := rowWalk{Inspection: inspection, db: db, plan: s.plan, spec: spec, book: s.plan.Ledger.OpenTable(spec.store())}
		switch err := walk.run(ctx); {
		case ctx.Err() != nil:
			return ctx.Err()
		case isResourceError(err):
			walk.book.Trouble(collectors.Unreadable, fmt.Sprintf("table %s: %v", spec.name, err))
		case err != nil:
			return err
		}
	}
	return nil
}

// rowWalk lists the pending rows of one spec through a cursor.
type rowWalk struct {
	collectors.Inspection
	db     *session
	plan   collectors.Plan
	spec   *tableSpec
	book   collectors.Book
	layout *layout
	rows   int // to ask for next
}

func (w *rowWalk) run(ctx context.Context) error {
	step, cancel := context.WithTimeout(ctx, w.plan.Timeout)
	defer cancel()
	if err := w.describe(step); err != nil {
		return err
	}
	return w.db.inSnapshot(ctx, func() error {
		if err := w.db.query(step, w.cursorSQL(), nil, func(pgx.Rows) error { return nil }); err != nil {
			return err
		}
		for paused := time.Duration(0); ; {
			rows, err := w.fetch(ctx)
			if err != nil && paused >= longestPause {
				return errPaused
			}
			if err != nil || len(rows) == 0 {
				return err
			}
			fetched := time.Now()
			for _, values := range rows {
				if err := ctx.Err(); err != nil {
					return err
				}
				w.add(values)
			}
			paused = time.Since(fetched)
		}
	})
}

func (w *rowWalk) describe(ctx context.Context) error {
	l, err := describe(ctx, w.db, w.spec, w.plan.Limits.PayloadBytes)
	w.layout = l
	if err != nil {
		return err
	}
	l.include(w.Field, w.plan.Limits.PayloadBytes)
	if !w.Payloads && !w.Field.Reads(message.InJSON) {
		return nil
	}
	l.payloadBytes = math.MaxInt
	return l.checkTypes(ctx, w.db, w.spec.format.UTC || l.inUTC)
}

func (w *rowWalk) cursorSQL() string {
	l := w.layout
	recent := SQL("true")
	if !w.Since.IsZero() && l.failedAt.sql != "" {
		recent = sqlf("(%s < %s) IS NOT TRUE", l.failedAt.sql, l.failedAt.at(unixSeconds(w.Since.Add(-time.Second))))
	}
	// In a row, a bare name cannot be taken for a column of the result.
	return fmt.Sprintf("DECLARE letters NO SCROLL CURSOR FOR SELECT %s %s AND %s ORDER BY ROW(%s)",
		l.letterColumns(), l.pendingRows(), recent, list(cmp.Or(l.failedAt.sql, "0"), l.id))
}

// fetch copies its rows, so that no statement runs while they are taken.
func (w *rowWalk) fetch(ctx context.Context) (all [][][]byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, w.plan.Timeout)
	defer cancel()
	count, size := max(fewestRows, w.rows), 1
	err = w.db.query(ctx, fmt.Sprintf("FETCH %d FROM letters", count), nil, func(rows pgx.Rows) error {
		values := slices.Clone(rows.RawValues())
		for i := range values {
			values[i], size = bytes.Clone(values[i]), size+len(values[i])
		}
		all = append(all, values)
		return nil
	})
	w.rows = min(mostRows, 2*count, fetchBytes/(1+size/count))
	return all, err
}

func (w *rowWalk) add(values [][]byte) {
	r := newRow(w.spec, w.layout)
	r.read(values)
	letter := r.letter()
	letter.Address = collectors.RowAddress(string(r.id))
	w.book.Add(letter)
}
