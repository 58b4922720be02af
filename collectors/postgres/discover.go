package postgres

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"dlqwatch/collectors"
	"dlqwatch/collectors/postgres/format"
	"dlqwatch/internal/message"
)

// tablesSQL names a table with its schema, unless that is public and on the search path. Then come all the names that find it,
// its columns, its OID, and whether it is a view.
const tablesSQL = `
SELECT CASE WHEN n.nspname = 'public' AND pg_table_is_visible(c.oid) THEN quote_ident(c.relname) ELSE format('%I.%I', n.nspname, c.relname) END,
	array_remove(ARRAY[format('%I.%I', n.nspname, c.relname), CASE WHEN pg_table_is_visible(c.oid) THEN quote_ident(c.relname) END], NULL),
	(SELECT coalesce(json_agg(json_build_object('name', a.attname, 'sql', quote_ident(a.attname), 'required', a.attnotnull,
			'kind', CASE WHEN t.typname IN ('date', 'time', 'timetz') THEN 'U' ELSE t.typcategory::text END,
			'primary', EXISTS (SELECT FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary AND a.attnum = ANY(i.indkey)))
			ORDER BY a.attnum), '[]')
		FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
	c.oid::bigint, c.relkind = 'v'
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'`

// catalogVersionSQL changes when a table is created, dropped, renamed or given a column.
const catalogVersionSQL = `SELECT coalesce(sum(hashtext(concat_ws(' ', oid, relnamespace, relname, relnatts))), 0)::text
FROM pg_class WHERE relkind IN ('r', 'p', 'v') AND relpersistence <> 't'`

// listingAge is the longest that the columns go unread. They are most of a listing's cost, and a renamed one changes no version.
const listingAge = 5 * time.Minute

// catalogListing is the last listing of the tables.
type catalogListing struct {
	estate  collectors.Estate
	version string
	at      time.Time
}

// List implements collectors.Discoverer. Every role may read the catalog, so it has tables whose rows may not be read.
func (s *source) List(ctx context.Context) (collectors.Estate, error) {
	ctx, cancel := context.WithTimeout(ctx, s.plan.Timeout)
	defer cancel()
	next := catalogListing{at: time.Now()}
	if err := s.discovery.queryRow(ctx, catalogVersionSQL, nil, &next.version); err != nil {
		return collectors.Estate{}, err
	}
	if next.version == s.listed.version && time.Since(s.listed.at) < listingAge {
		return s.listed.estate, nil
	}
	err := s.discovery.query(ctx, tablesSQL, nil, func(rows pgx.Rows) error {
		var table collectors.FoundStore
		var columns tableColumns
		err := rows.Scan(&table.Name, &table.OtherNames, &columns, &table.ID, &table.Derived)
		table.Details, table.OtherNames = columns, append(table.OtherNames, usualNames(table.Name)...)
		next.estate.Stores = append(next.estate.Stores, table)
		return err
	})
	if err != nil {
		return collectors.Estate{}, err
	}
	s.listed = next
	return next.estate, nil
}

// usualNames has the name by which an entry with a `format` finds a table in its library's own schema.
func usualNames(table string) (names []string) {
	for _, name := range format.Names() {
		if known, _ := format.Named(name); known.OwnSchema != "" && table == known.OwnSchema+"."+known.Table {
			names = append(names, known.Table)
		}
	}
	return names
}

var identifier = regexp.MustCompile(`"(?:[^"]|"")*"|[^".\s]+`)

// plainName is the same for all spellings of a table's name, since SQL ignores the case of what is not in quotes.
func plainName(name string) string {
	parts := identifier.FindAllString(name, -1)
	for i, part := range parts {
		if inner, isQuoted := strings.CutPrefix(part, `"`); isQuoted {
			parts[i] = strings.TrimSuffix(inner, `"`)
		} else {
			parts[i] = strings.ToLower(part)
		}
	}
	return strings.Join(parts, ".")
}

// Discover implements collectors.Discoverer. A table has no consumers.
func (s *source) Discover(ctx context.Context) (collectors.Estate, error) { return s.List(ctx) }

// Sample implements collectors.Discoverer. It takes the first rows that a scan meets. The part is a format,
// whose dead letters give their payloads. Without one, any rows give their columns.
func (s *source) Sample(ctx context.Context, wanted collectors.Sample) (messages []*message.Message, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.plan.Timeout)
	defer cancel()
	if wanted.Part == "" {
		messages, err = sampleColumns(ctx, s.discovery, wanted)
	} else {
		messages, err = s.samplePayloads(ctx, s.discovery, wanted)
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", wanted.Store, err)
	}
	return messages, nil
}

func sampleColumns(ctx context.Context, db *session, wanted collectors.Sample) (messages []*message.Message, err error) {
	table, err := findRelation(ctx, db, wanted.Store)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(table.columns, func(name string) bool { return slices.Contains(table.forbidden, name) })
	values := make([]SQL, len(names))
	for i, name := range names {
		values[i] = text(quoted(name), longText)
	}
	err = db.query(ctx, fmt.Sprintf("SELECT %s FROM %s LIMIT %d", list(values...), table.Name, wanted.Count), nil, func(rows pgx.Rows) error {
		m := &message.Message{}
		for i, value := range rows.RawValues() {
			if value != nil {
				m.Columns = append(m.Columns, message.Named{Name: names[i], Value: bytes.Clone(value)})
			}
		}
		messages = append(messages, m)
		return nil
	})
	return messages, err
}

// samplePayloads takes other jobs where none has failed yet.
func (s *source) samplePayloads(ctx context.Context, db *session, wanted collectors.Sample) (messages []*message.Message, err error) {
	known, _ := format.Named(wanted.Part)
	spec := &tableSpec{name: wanted.Store, shape: Table{Format: wanted.Part}, format: known}
	l, err := describe(ctx, db, spec, 0)
	if err != nil {
		return nil, err
	}
	l.payloadBytes = longText
	if err := l.checkTypes(ctx, db, true); err != nil {
		return nil, err
	}
	r := newRow(spec, l)
	for _, from := range []string{l.pendingRows(), "FROM " + l.from} {
		err = db.query(ctx, fmt.Sprintf("SELECT %s %s LIMIT %d", l.letterColumns(), from, wanted.Count), nil, func(rows pgx.Rows) error {
			r.read(rows.RawValues())
			messages = append(messages, &message.Message{Value: bytes.Clone(r.message.Value)})
			return nil
		})
		if err != nil || len(messages) > 0 {
			break
		}
	}
	return messages, err
}

// tableColumn is a column of a table.
type tableColumn struct {
	Name     string         `json:"name"`
	SQL      SQL            `json:"sql"` // the name, quoted if it has to be
	Kind     columnCategory `json:"kind"`
	Required bool           `json:"required"` // NOT NULL
	Primary  bool           `json:"primary"`  // a part of the primary key
}

// columnCategory is PostgreSQL's letter for a category of types.
type columnCategory string

// The categories that are told apart.
const (
	booleanColumn columnCategory = "B"
	timeColumn    columnCategory = "D" // here only a timestamp
	numberColumn  columnCategory = "N"
)

// tableColumns is the collectors.Details of a table.
type tableColumns []tableColumn

func (columns tableColumns) Names() (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}
