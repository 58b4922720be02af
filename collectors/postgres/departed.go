package postgres

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"dlqwatch/collectors"
)

// pruneSlack allows for a pruner whose clock is ahead of the database's.
const pruneSlack = 2 * time.Second

// endDeparted ends the first so many of the rows that are no longer pending. One that may have been lost
// is looked for among the table's other rows first: if it is still there, it was handled.
func (v *survey) endDeparted(ctx context.Context, count int) error {
	departed := v.departed[:count]
	var ids []int32
	for _, held := range departed {
		if v.endingIfAbsent(held) != collectors.NoLongerPending {
			ids = append(ids, collectors.RowIDOf(held.Version))
		}
	}
	present, err := v.failureTimes(ctx, ids)
	if err != nil {
		return err
	}
	for _, held := range departed {
		ending := v.endingIfAbsent(held)
		failedAt, found := present[collectors.RowIDOf(held.Version)]
		// A table that was made anew uses its ids again, for rows that have failed since.
		another := ending == collectors.Destroyed && !held.Stamp.IsZero() && failedAt.Sub(held.Stamp) >= time.Millisecond
		if found && !another {
			ending = collectors.NoLongerPending
		}
		if ending == collectors.Destroyed && !v.drop.final {
			v.keptOldRow = true
			continue
		}
		v.unlessProbed(held.At, func() { v.book.Remove(held.At, collectors.Because(ending)) })
	}
	v.departed = slices.Delete(v.departed, 0, count)
	return nil
}

// endingIfAbsent is why a row has left, if it is not in the table at all.
func (v *survey) endingIfAbsent(held collectors.HeldLetter) collectors.Ending {
	retention := v.spec.retention()
	switch {
	case v.drop.noticed() && held.Stamp.Before(v.drop.noticedAt):
		return collectors.Destroyed
	case retention > 0 && !held.Stamp.IsZero() && v.began.time.Sub(held.Stamp) >= retention-min(pruneSlack, retention/10):
		return collectors.Expired
	default:
		return collectors.NoLongerPending
	}
}

// failureTimes finds rows by their short ids, whether or not they are pending. A row without a time has the zero one.
func (v *survey) failureTimes(ctx context.Context, ids []int32) (map[int32]time.Time, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	l := v.layout
	id := l.shortID()
	if mark := v.remembered().Mark; mark.isOf(l, v.spec) && mark.ID <= math.MaxInt32 {
		id = l.id // It has the same value, and an index.
	}
	found := make(map[int32]time.Time, len(ids))
	sql := sqlf("SELECT %s, %s FROM %s WHERE %[1]s = ANY($1::int4[])", id, epoch(l.failedAt.sql), l.from)
	err := v.query(ctx, string(sql), []any{ids}, func(rows pgx.Rows) error {
		values := rows.RawValues()
		found[int32(integer(values[0]))] = instant(values[1])
		return nil
	})
	return found, err
}
