package postgres

import (
	"context"
	"fmt"
	"time"
)

const (
	// restoreWait is how long after a drop, or after the last sign of a restore, the old rows are given up for lost.
	restoreWait = 10 * time.Second
	// longestRestore keeps a database that is always being loaded from putting that off for ever.
	longestRestore = time.Hour
)

// drop is what is known of the end of the table whose rows the book holds. The zero value means that it still exists.
type drop struct {
	noticedAt time.Time
	// restoringAt is when a restore may last have been under way.
	restoringAt time.Time
	// final means that the rows which are not back by now are lost.
	final bool
}

func (d drop) noticed() bool { return !d.noticedAt.IsZero() }

// restoringSQL uses only what the server shows every role of other sessions.
const restoringSQL = `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'pg_restore')
	OR EXISTS (SELECT FROM pg_stat_progress_copy WHERE datname = current_database())`

// noteDrop is called in each survey that does not find the table of the book's rows.
func (v *survey) noteDrop(ctx context.Context) error {
	var restoring bool
	if err := v.queryRow(ctx, restoringSQL, nil, &restoring); err != nil {
		return err
	}
	d, now := &v.drop, v.began.time
	if !d.noticed() {
		*d = drop{noticedAt: now, restoringAt: now}
	}
	if restoring {
		d.restoringAt = now
	}
	d.final = (!restoring && now.Sub(d.restoringAt) >= v.lane.restoreWait) || now.Sub(d.noticedAt) >= longestRestore
	return nil
}

// existsSQL reads the catalog itself, which shows a table whatever the role's rights and search_path are.
const existsSQL = `SELECT current_database(), EXISTS (SELECT FROM pg_class WHERE oid = $1::oid),
	EXISTS (SELECT FROM pg_class WHERE format('%s.%I', relnamespace::regnamespace, relname) = $2)`

// checkDropped follows a survey that found no table. The pending rows are lost only if it is gone for certain and for good:
// it has not just been renamed or put out of the role's sight, and no restore has brought it back.
func (v *survey) checkDropped(ctx context.Context) error {
	known := v.remembered().Table
	if known.OID == 0 || known.View {
		return nil
	}
	var database string
	var byOID, byName bool
	if err := v.queryRow(ctx, existsSQL, []any{known.OID, known.Name}, &database, &byOID, &byName); err != nil {
		return err
	}
	if byOID || byName || database != known.Database {
		v.drop = drop{}
		return nil
	}
	if err := v.noteDrop(ctx); err != nil || !v.drop.final {
		return err
	}
	v.book.Destroyed()
	v.drop, v.changed = drop{}, true
	v.remember(func(m *memo) { *m = memo{} })
	return nil
}

// checkReplaced notes it if the table that was just described is not the one whose rows the book holds.
func (v *survey) checkReplaced(ctx context.Context) error {
	known, found := v.remembered().Table, v.layout.tableID
	v.replaced = v.replaced || (known.OID != 0 && known.OID != found.OID)
	if known.OID == 0 || known.OID == found.OID || v.book.Len() == 0 {
		v.drop = drop{}
		v.remember(func(m *memo) {
			if m.Table.OID != found.OID {
				m.Surveyed = ""
			}
			m.Table = found
		})
		return nil
	}
	var stillThere bool
	if err := v.queryRow(ctx, existsSQL, []any{known.OID, known.Name}, nil, nil, &stillThere); err != nil {
		return err
	}
	if stillThere && known.Name != found.Name {
		return resourceError(fmt.Sprintf("the name now finds %s, while letters are pending in %s: "+
			"mend the role's search_path, or write the table as SCHEMA.TABLE", found.Name, known.Name))
	}
	return v.noteDrop(ctx)
}
