package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"dlqwatch/collectors/postgres/format"
	"dlqwatch/internal/message"
)

// layout is a spec fitted to the table as it is now. Its expressions are enclosed, or empty where the table
// lacks an optional column. It is never changed once made.
type layout struct {
	relation
	from string // the table, with what its format joins to it

	pending, id, payload, reason, stack, retryCount SQL
	failedAt, retryAfter                            timeExpression

	idType        uint32
	binaryPayload bool
	unwrap        func([]byte) []byte // as in the format
	payloadBytes  int                 // how much of the payload is read; 0 when no field looks in it
	conditions    []SQL               // one for each claimant
	fieldColumns  []string            // the columns that fields name
}

// timeExpression is SQL that gives a time.
type timeExpression struct {
	sql      SQL
	zoneless bool // and in UTC
}

// describe reads the catalog, and has the server check every expression.
func describe(ctx context.Context, s *session, spec *tableSpec, payloadBytes int) (*layout, error) {
	table, err := spec.findRelation(ctx, s)
	if err != nil {
		return nil, err
	}
	l := &layout{relation: table, from: table.Name, unwrap: spec.format.Unwrap}
	if join := spec.format.Join; join != "" {
		// After a JOIN the table's system columns could not be named alone.
		l.from += ", LATERAL " + string(l.fit(join, nil)) + " joined"
		l.columns = append(l.columns, spec.format.Joined...)
	}
	l.pending = l.fit(spec.pending(), nil)
	l.id = l.fit(cmp.Or(spec.shape.ID, spec.format.IDFor(l.primaryKey)), nil)
	l.payload = l.fit(spec.shape.Payload, spec.format.Payload)
	l.reason = l.fit(spec.shape.Reason, spec.format.Reason)
	l.stack = l.fit("", l.permitted(spec.format.Stack))
	l.retryCount = l.fit(spec.shape.RetryCount, spec.format.RetryCount)
	l.failedAt.sql = l.fit(spec.shape.FailedAt, spec.format.FailedAt)
	l.retryAfter.sql = l.fit(spec.shape.RetryAfter, spec.format.RetryAfter)
	for i := range spec.claimants {
		if err := l.addClaimant(&spec.claimants[i], i == 0, payloadBytes); err != nil {
			return nil, err
		}
	}
	return l, l.checkTypes(ctx, s, spec.format.UTC || l.inUTC)
}

// fit takes the entry's own expression, or else the first of the format's whose column exists.
func (l *layout) fit(own SQL, usual format.Optional) SQL {
	for _, candidate := range usual {
		if own == "" && slices.Contains(l.columns, candidate.Column) {
			own = candidate.SQL
		}
	}
	if own == "" {
		return ""
	}
	return enclosed(SQL(strings.ReplaceAll(string(own), format.Schema, l.schema)))
}

// permitted leaves out the expressions whose column the role may not read.
func (l *layout) permitted(usual format.Optional) format.Optional {
	return slices.DeleteFunc(slices.Clone(usual), func(e format.Expression) bool { return slices.Contains(l.forbidden, e.Column) })
}

// addClaimant adds what an entry needs of each row. It refuses one that would silently see no row.
func (l *layout) addClaimant(c *claimant, first bool, payloadBytes int) error {
	l.conditions = append(l.conditions, l.fit(c.condition, nil))
	if !c.watch.Elsewhere && l.retryCount == "" && (c.maxRetries != nil || c.pageAfterRetries > 0) {
		return resourceError("max_retries and page_after_retries need a count of retries: set retry_count to its column")
	}
	all, deciding := c.fields(first)
	for _, field := range deciding {
		if len(field) > 0 && !slices.ContainsFunc(field, l.canRead) {
			return resourceError(fmt.Sprintf("the table has nothing to read %s:%s from: name one of its columns, or set payload",
				field[0].Place, field[0].Name))
		}
	}
	l.include(slices.Concat(all...), payloadBytes)
	if c.watch.GuessesKey() {
		l.payloadBytes = payloadBytes
	}
	return nil
}

// include has each row fetched with the parts that a field looks in.
func (l *layout) include(field message.Field, payloadBytes int) {
	for _, selector := range field {
		if selector.Place == message.InJSON {
			l.payloadBytes = payloadBytes
		}
		if name, ok := l.column(selector.Name); ok && selector.Place == message.InColumn && !slices.Contains(l.fieldColumns, name) {
			l.fieldColumns = append(l.fieldColumns, name)
		}
	}
}

func (l *layout) canRead(selector message.Selector) bool {
	_, exists := l.column(selector.Name)
	return selector.Place == message.InColumn && exists || selector.Place == message.InJSON && l.payload != ""
}

func (l *layout) checkTypes(ctx context.Context, s *session, inUTC bool) error {
	const noTime = "NULL::timestamptz"
	types, err := typesOf(ctx, s, l.from, []SQL{
		l.id, l.payloadIfRead(), cmp.Or(l.failedAt.sql, noTime), cmp.Or(l.retryAfter.sql, noTime),
	})
	if err != nil {
		return err
	}
	l.idType, l.binaryPayload = types[0], types[1] == pgtype.ByteaOID
	return cmp.Or(l.failedAt.checkType("failed_at", types[2], inUTC), l.retryAfter.checkType("retry_after", types[3], inUTC))
}

func (l *layout) payloadIfRead() SQL {
	if l.payloadBytes == 0 {
		return null
	}
	return cmp.Or(l.payload, null)
}

func (m *timeExpression) checkType(key string, dataType uint32, inUTC bool) error {
	m.zoneless = dataType == pgtype.TimestampOID
	written := message.Clean(strings.TrimSuffix(strings.TrimPrefix(string(m.sql), "("), "\n)"), maxDetailBytes)
	switch {
	case m.zoneless && !inUTC:
		return resourceError(fmt.Sprintf(`%[1]s has no time zone, and the server keeps local time: `+
			`set %[1]s: "%[2]s AT TIME ZONE 'UTC'", with the zone that the application writes`, key, written))
	case !m.zoneless && dataType != pgtype.TimestamptzOID:
		return resourceError(fmt.Sprintf(`%[1]s is not a timestamp: set %[1]s: "%[2]s::timestamptz", `+
			`or "to_timestamp(%[2]s)" for Unix seconds`, key, written))
	}
	return nil
}

// ascending reports whether new rows can be expected to have higher ids.
func (l *layout) ascending() bool {
	return l.idType == pgtype.Int8OID || l.idType == pgtype.Int4OID || l.idType == pgtype.Int2OID
}

func quoted(column string) SQL { return SQL(pgx.Identifier{column}.Sanitize()) }
