package postgres

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"dlqwatch/collectors"
)

const (
	// fetchRows is how many rows one statement brings, so that the timeout bounds a step and not the whole.
	fetchRows = 5000
	// scanRows is how many rows are asked for at once where they have no address, so that each request is a scan.
	scanRows = 100_000
)

// listedRow is the least that tells whether a pending row has to be read, and where it lies.
type listedRow struct {
	at      collectors.Position
	content int32
	recent  bool   // it has failed since the last survey
	address string // its ctid, if the table shows one
}

// comparePass compares some buckets with the book, one after another, in the snapshot that listed them.
// The book keeps only the buckets that are in use in memory, so the order is what bounds memory and writing.
func (v *survey) comparePass(ctx context.Context, rows *listing, buckets []int32) error {
	batch := fetchRows
	if !v.layout.hasSystemColumns {
		batch = scanRows
	}
	for _, bucket := range buckets {
		listed, err := rows.ofBucket(ctx, bucket)
		if err != nil {
			return err
		}
		v.compareBucket(bucket, listed)
		if len(v.unread) < batch && len(v.departed) < 2*fetchRows {
			continue
		}
		if err := v.apply(ctx, fetchRows); err != nil {
			return err
		}
		v.makeRoom(ctx)
	}
	return v.apply(ctx, 0)
}

// apply reads the rows that differ, and ends all but so many of those that have left. A row that has failed again
// has left one position and come to another. Ending the last ones last keeps a report from finding the table empty in between.
func (v *survey) apply(ctx context.Context, keep int) error {
	if v.firstSinceGap {
		// Partial levels may be too low but not too high, and after an edit every row may have a new position.
		if err := v.endDeparted(ctx, len(v.departed)); err != nil {
			return err
		}
	}
	if err := v.readUnread(ctx); err != nil {
		return err
	}
	return v.endDeparted(ctx, max(0, len(v.departed)-keep))
}

// compareBucket adds to unread and departed. It is given the listed rows in order, as the book gives its own.
func (v *survey) compareBucket(bucket int32, listed []listedRow) {
	held, full := v.book.Letters(collectors.Whole(bucket), math.MaxInt), v.book.Full()
	for i, r := range listed {
		for len(held) > 0 && held[0].At.Offset < r.at.Offset {
			v.departed, held = append(v.departed, held[0]), held[1:]
		}
		switch {
		case i > 0 && listed[i-1].at == r.at:
			v.sameID = true
		case len(held) > 0 && held[0].At == r.at:
			if held[0].Stale || contentOf(held[0].Version) != r.content {
				v.unread = append(v.unread, r)
			}
			held = held[1:]
		case !full || r.recent:
			v.unread = append(v.unread, r)
		}
	}
	v.departed = append(v.departed, held...)
}

// listing is an open cursor over the pending rows of some buckets, in order of bucket.
type listing struct {
	*survey
	fetched []listedRow
	ended   bool
}

// unchangedSQL is true if the snapshot sees the table that was described. To a snapshot
// that was taken before a rewrite was committed, the table is empty.
const unchangedSQL = `SELECT EXISTS (SELECT FROM pg_class
	WHERE oid = $2::oid AND oid = to_regclass($1) AND relfilenode = coalesce(pg_relation_filenode(oid), 0))`

// list takes the snapshot of a pass.
func (v *survey) list(ctx context.Context, buckets []int32) (*listing, error) {
	// A probe that is under way ends first. Its snapshot is the older one, and it could bring back a row that has left.
	v.probeLock.Lock()
	v.mu.Lock()
	v.probed = map[collectors.Position]struct{}{}
	v.mu.Unlock()
	v.probeLock.Unlock()

	l, since := v.layout, v.lastSurvey.time.Add(-clockSlack)
	if v.lastSurvey.time.IsZero() {
		since = v.began.time.Add(-collectors.YoungLetter)
	}
	if err := v.query(ctx, "DECLARE listed NO SCROLL CURSOR FOR "+l.listingSQL(), []any{buckets, unixSeconds(since)}, nil); err != nil {
		return nil, err
	}
	var unchanged bool
	if err := v.queryRow(ctx, unchangedSQL, []any{l.Name, l.OID}, &unchanged); err != nil {
		return nil, err
	}
	if !unchanged {
		return nil, errRewritten
	}
	return &listing{survey: v}, nil
}

// ofBucket returns the rows of the next bucket, in order of position.
func (c *listing) ofBucket(ctx context.Context, bucket int32) ([]listedRow, error) {
	inLater := func(r listedRow) bool { return r.at.Partition > bucket }
	for !c.ended && (len(c.fetched) == 0 || !inLater(c.fetched[len(c.fetched)-1])) {
		rows, err := c.fetch(ctx, "listed", func(values [][]byte) {
			c.fetched = append(c.fetched, listedRow{positionOf(values[0]), int32(integer(values[1])), isTrue(values[2]), string(values[3])})
		})
		if err != nil {
			return nil, err
		}
		c.ended = rows < fetchRows
	}
	end := slices.IndexFunc(c.fetched, inLater)
	if end < 0 {
		end = len(c.fetched)
	}
	rows := c.fetched[:end]
	c.fetched = c.fetched[end:]
	slices.SortFunc(rows, func(a, b listedRow) int { return cmp.Compare(a.at.Offset, b.at.Offset) })
	return rows, nil
}

// fetch takes the next rows of a cursor, and returns how many there were.
func (v *survey) fetch(ctx context.Context, cursor string, each func(values [][]byte)) (fetched int, err error) {
	err = v.query(ctx, fmt.Sprintf("FETCH %d FROM %s", fetchRows, cursor), nil, func(rows pgx.Rows) error {
		fetched++
		each(rows.RawValues())
		return nil
	})
	return fetched, err
}

// readUnread gives the book the rows that it does not hold as they were listed.
func (v *survey) readUnread(ctx context.Context) error {
	if len(v.unread) == 0 {
		return nil
	}
	if err := v.declareUnread(ctx); err != nil {
		return err
	}
	r, known := newRow(v.spec, v.layout), v.remembered()
	for {
		rows, err := v.fetch(ctx, "unread", func(values [][]byte) {
			r.read(values)
			letter := r.letter()
			letter.New = v.replaced || (r.xmin != 0 && known.Table.OID == v.layout.OID && known.Surveyed.precedes(r.xmin))
			v.unlessProbed(r.at, func() { v.book.Add(letter) })
		})
		if err != nil {
			return err
		}
		if rows < fetchRows {
			return v.query(ctx, "CLOSE unread", nil, nil)
		}
		v.makeRoom(ctx)
	}
}

func (v *survey) declareUnread(ctx context.Context) error {
	positions, addresses := make([]int64, len(v.unread)), make([]string, len(v.unread))
	for i, r := range v.unread {
		positions[i], addresses[i] = int64(r.at.Offset), r.address
	}
	v.unread = v.unread[:0]
	const declare = "DECLARE unread NO SCROLL CURSOR FOR "
	if !v.layout.hasSystemColumns {
		return v.query(ctx, declare+v.layout.atPositionsSQL(), []any{positions}, nil)
	}
	// The planner would often rather scan the table, once for each batch.
	step, cancel := context.WithTimeout(ctx, v.lane.plan.Timeout)
	defer cancel()
	if err := v.session.avoidScans(step); err != nil {
		return err
	}
	return v.query(ctx, declare+v.layout.atAddressesSQL(), []any{positions, addresses}, nil)
}

// unlessProbed makes a change to the book, unless a probe knows more of that row than the snapshot does.
func (v *survey) unlessProbed(at collectors.Position, change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if _, newer := v.probed[at]; !newer {
		change()
		v.changed = true
	}
}
