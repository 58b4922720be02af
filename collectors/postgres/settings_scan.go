package postgres

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dlqwatch/collectors"
)

// planNode is a step of EXPLAIN's JSON.
type planNode struct {
	Type     string     `json:"Node Type"`
	Schema   string     `json:"Schema"`
	Relation string     `json:"Relation Name"`
	Index    string     `json:"Index Name"`
	Filter   string     `json:"Filter"`
	Plans    []planNode `json:"Plans"`
}

// walk collects the indexes that a plan uses, and the tables that it reads through to find some of their rows.
func (n planNode) walk(indexes, scanned *[]string) {
	if n.Index != "" {
		*indexes = append(*indexes, n.Index)
	}
	if n.Type == "Seq Scan" && n.Filter != "" {
		*scanned = append(*scanned, string(quoted(n.Schema)+"."+quoted(n.Relation)))
	}
	for _, child := range n.Plans {
		child.walk(indexes, scanned)
	}
}

// scannedSQL estimates rows as the planner does, and takes those of a table that was never analysed to be 200 bytes.
const scannedSQL = `
SELECT coalesce(sum(pg_relation_size(oid) *
		CASE WHEN reltuples > 0 AND relpages > 0 THEN reltuples::float8 / relpages / current_setting('block_size')::int ELSE 1 / 200.0 END), 0)::int8,
	(SELECT relkind::text FROM pg_class WHERE oid = $2::oid)
FROM pg_class WHERE oid = ANY($1::text[]::regclass[])`

// scanOf asks whether an index could find the pending rows. Whether the planner would choose it
// depends on how many are pending today, so it is told to avoid a scan.
func scanOf(ctx context.Context, db *session, l *layout) *collectors.Setting[collectors.Scan] {
	scan := &collectors.Setting[collectors.Scan]{}
	scan.Unread = db.inSnapshot(ctx, func() error {
		var plans []struct{ Plan planNode }
		if err := db.avoidScans(ctx); err != nil {
			return err
		}
		if err := db.queryRow(ctx, "EXPLAIN (VERBOSE, FORMAT JSON) "+l.digestSQL(), nil, &plans); err != nil {
			return err
		}
		var scanned []string
		for _, plan := range plans {
			plan.Plan.walk(&scan.Value.Indexes, &scanned)
		}
		var kind string
		err := db.queryRow(ctx, scannedSQL, []any{scanned, l.OID}, &scan.Value.Rows, &kind)
		scan.Mend = l.createIndex(kind, scanned)
		return err
	})
	slices.Sort(scan.Value.Indexes)
	scan.Value.Indexes = slices.Compact(scan.Value.Indexes)
	return scan
}

var (
	// unfitPredicate finds what a partial index may not hold, and a comment, which one line cannot.
	unfitPredicate = regexp.MustCompile(`(?i)\b(select\b|now\s*\(|current_|localtime|clock_timestamp)|--`)
	sqlWord        = regexp.MustCompile(`'[^']*'|"[^"]+"|\w+`)
)

// createIndex is a partial index where that is allowed, and else one on the first column that `pending` tests.
func (l *layout) createIndex(kind string, scanned []string) string {
	pending := strings.TrimSuffix(strings.TrimPrefix(string(l.pending), "("), "\n)")
	create := "CREATE INDEX CONCURRENTLY ON "
	switch kind {
	case "v":
		return fmt.Sprintf("CREATE INDEX on %s, behind the view, for the rows with %s", strings.Join(scanned, ", "), pending)
	case "p":
		create = "CREATE INDEX ON " // a partitioned table cannot be indexed concurrently
	}
	tested := cmp.Or(l.firstColumnIn(l.pending), quoted(cmp.Or(l.columns...))) // A table may have no column.
	if unfitPredicate.MatchString(pending) {
		return fmt.Sprintf("%s%s (%s);", create, l.Name, tested)
	}
	return fmt.Sprintf("%s%s (%s) WHERE %s;", create, l.Name, cmp.Or(l.firstColumnIn(l.failedAt.sql), tested), pending)
}

// firstColumnIn returns the column as the expression spells it, or nothing.
func (l *layout) firstColumnIn(expression SQL) SQL {
	for _, word := range sqlWord.FindAllString(string(expression), -1) {
		if _, exists := l.column(strings.Trim(word, `"`)); exists {
			return SQL(word)
		}
	}
	return ""
}
