package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/timeline"
)

// TimelineSection holds the entries of the timeline that may still change. Those that have ended are in a table.
const TimelineSection Section = "timeline"

// sizePerTimelineEntry is how much of the file's maximum size allows for one entry, which itself takes a few hundred bytes.
const sizePerTimelineEntry = 4 << 10

var _ timeline.Storage = (*Store)(nil)

// PutTimelineState implements timeline.Storage.
func (s *Store) PutTimelineState(family collectors.Family, value []byte) {
	s.Put(TimelineSection, string(family), value)
}

// AppendTimeline adds an entry to the next commit. A store without a file does not keep it, and nor does one whose disk
// has failed for so long that too many are waiting.
func (s *Store) AppendTimeline(entry timeline.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.writing.timeline)+len(s.committed.timeline)+len(s.uncommitted.timeline) >= maxUnsavedRecords {
		s.disk.noRoomAt = time.Now()
		return
	}
	s.uncommitted.timeline = append(s.uncommitted.timeline, entry)
}

func (t *transaction) appendTimeline(entries []timeline.Entry) {
	for _, entry := range entries {
		encoded, _ := json.Marshal(entry) // It holds only text, whole numbers and readings of the clock.
		t.exec("INSERT INTO timeline (family, kind, ended, entry) VALUES (?, ?, ?, ?)",
			t.nameID(string(entry.Family)), entry.Kind(), millis(entry.To), string(encoded))
	}
}

// purgeTimeline deletes some entries that have outlived their family's retention. If there are too many in all, it takes the
// oldest of the commonest kind in one family, so that a source that keeps failing pushes out no incident, and no other family's past.
func (t *transaction) purgeTimeline(retention *Retention, now time.Time) (changed bool) {
	if family, before := t.expiredFamily("timeline", retention, now); family != 0 {
		return t.purgeTimelineEntries(family, "ended < ?", before, recordsPerPurge)
	}

	excess := t.number("SELECT count(*) FROM timeline") - retention.MaxSize/sizePerTimelineEntry
	if excess <= 0 {
		return false
	}
	var kind timeline.Kind
	var id, count int64
	t.eachRow("SELECT family, kind, count(*) FROM timeline GROUP BY family, kind ORDER BY 3 DESC LIMIT 1", nil, []any{&id, &kind, &count}, func() {})
	return t.purgeTimelineEntries(id, "kind = ?", kind, min(excess, (count+1)/2, recordsPerPurge))
}

// purgeTimelineEntries deletes the oldest of a family's entries that meet a condition with one parameter, and notes the gap.
func (t *transaction) purgeTimelineEntries(family int64, condition string, parameter any, most int64) (changed bool) {
	oldest := " FROM timeline WHERE id IN (SELECT id FROM timeline WHERE family = ? AND " + condition + " ORDER BY ended LIMIT ?)"
	t.exec("INSERT INTO gaps SELECT name, '"+string(PurgedTimeline)+"', latest FROM names, (SELECT family, max(ended) AS latest"+oldest+
		" AND kind <> '"+string(timeline.Watches)+"') WHERE names.id = family "+widenGap, family, parameter, most)
	return t.exec("DELETE"+oldest, family, parameter, most) > 0
}

// TimelineSearch narrows the timeline. What is left empty lets all pass.
type TimelineSearch struct {
	Families []collectors.Family
	Kinds    []timeline.Kind
	// An entry passes if some of it lies at or after Since, and before Until.
	Since, Until time.Time
}

func (s TimelineSearch) passes(entry timeline.Entry) bool {
	return (len(s.Families) == 0 || slices.Contains(s.Families, entry.Family)) &&
		(len(s.Kinds) == 0 || slices.Contains(s.Kinds, entry.Kind())) && entry.Overlaps(s.Since, s.Until)
}

// Timeline returns the entries that pass as they stand now, those that have not ended too, in the order of their beginning.
func (h *History) Timeline(ctx context.Context, search TimelineSearch, now time.Time) ([]timeline.Entry, error) {
	// The first read fixes which entries count as ended, so that one which ends meanwhile is listed once.
	var state Entries
	var lastID int64
	err := h.read(func(tx *sql.Tx) (err error) {
		if state, err = selectSection(tx, TimelineSection); err != nil {
			return err
		}
		return oneRow(tx, "SELECT coalesce(max(id), 0) FROM timeline", nil, &lastID)
	})
	entries := slices.DeleteFunc(timeline.Unfinished(state, readSignOfLife(filepath.Dir(h.path)), now), func(e timeline.Entry) bool { return !search.passes(e) })
	for after := int64(0); err == nil && after < lastID; {
		var page []timeline.Entry
		var last int64
		err = h.read(func(tx *sql.Tx) (err error) {
			page, last, err = search.selectPage(tx, after, lastID)
			return cmp.Or(err, ctx.Err())
		})
		entries, after = append(entries, page...), last
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(entries, func(a, b timeline.Entry) int { return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Family, b.Family)) })
	return entries, nil
}

// selectPage also returns the id after which the next page begins.
func (s TimelineSearch) selectPage(tx *sql.Tx, after, lastID int64) (page []timeline.Entry, last int64, err error) {
	query, args := "SELECT id, entry FROM timeline WHERE id > ? AND id <= ? AND +ended >= ?", []any{after, lastID, int64(math.MinInt64)}
	if !s.Since.IsZero() {
		args[2] = millis(s.Since)
	}
	if len(s.Families) > 0 {
		query, args = query+" AND +family IN (SELECT id FROM names WHERE name "+inList+")", append(args, listOf(s.Families))
	}
	if len(s.Kinds) > 0 {
		query, args = query+" AND +kind "+inList, append(args, listOf(s.Kinds))
	}
	var encoded []byte
	rows, intact := 0, true
	err = eachRow(tx, query+" ORDER BY id LIMIT ?", append(args, recordsPerRead), []any{&last, &encoded}, func() {
		var entry timeline.Entry
		rows, intact = rows+1, intact && json.Unmarshal(encoded, &entry) == nil
		if s.passes(entry) {
			page = append(page, entry)
		}
	})
	if err == nil && !intact {
		err = errDamaged
	}
	if rows < recordsPerRead {
		last = lastID
	}
	return page, last, err
}

func selectSection(tx *sql.Tx, section Section) (Entries, error) {
	entries := Entries{}
	var key string
	var value []byte
	return entries, eachRow(tx, "SELECT key, value FROM entries WHERE section = ?", []any{section}, []any{&key, &value}, func() { entries[key] = value })
}
