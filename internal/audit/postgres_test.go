package audit_test

import (
	"net/url"
	"strings"
	"testing"

	"dlqwatch/internal/audit/audittest"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/testing/servers/pgtest"
)

// letters is the columns of the default table that the audit looks at.
const letters = "(id bigserial, status text NOT NULL DEFAULT 'SUCCEEDED', retry_count int, created_at timestamptz NOT NULL DEFAULT now())"

// onEveryPostgres gives a test a database, and a way to audit it as a role that may only read the tables called open_*.
func onEveryPostgres(t *testing.T, test func(t *testing.T, db *pgtest.Database, audit func(families string) audittest.Findings)) {
	t.Parallel()
	for name, shared := range map[string]func(testing.TB) *pgtest.Server{"system": pgtest.Shared, "18": pgtest.Shared18} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := shared(t)
			db := server.NewDatabase(t)
			db.Exec(t, "CREATE ROLE "+db.Name+" LOGIN")
			test(t, db, func(families string) audittest.Findings {
				db.Exec(t, `DO $$ DECLARE r regclass; BEGIN
					FOR r IN SELECT oid FROM pg_class WHERE relname LIKE 'open\_%' AND relkind IN ('r', 'p', 'v') LOOP
						EXECUTE format('GRANT SELECT ON %s TO %I', r, current_database());
					END LOOP; END $$`)
				dsn := pgtest.DSN(server.Addr, url.User(db.Name), db.Name)
				return audittest.Run(t, audittest.Config(t, "sources: {p: {postgres: {dsn: %q}, timeout: 1m}}\nfamilies:\n%s", dsn, families))
			})
		})
	}
}

// applyMends runs the SQL that the failures of some checks advise.
func applyMends(t *testing.T, db *pgtest.Database, all audittest.Findings, checks string) {
	t.Helper()
	for _, f := range all {
		if f.Result == snapshot.Fail && strings.Contains(checks, f.Check) && !strings.Contains(f.Mend, "behind the view") {
			db.Exec(t, f.Mend)
		}
	}
}

func TestTableSettings(t *testing.T) {
	onEveryPostgres(t, func(t *testing.T, db *pgtest.Database, audit func(string) audittest.Findings) {
		db.Exec(t, strings.ReplaceAll(`
			CREATE TABLE open_old COLUMNS; INSERT INTO open_old (created_at) VALUES (now() - interval '2400.5 hours'), (now());
			CREATE TABLE open_empty COLUMNS; CREATE TABLE open_bare ();
			CREATE TABLE open_parted COLUMNS PARTITION BY LIST (status);
			CREATE UNLOGGED TABLE fleeting PARTITION OF open_parted DEFAULT; GRANT DELETE ON fleeting TO PUBLIC;
			CREATE VIEW open_view AS SELECT * FROM open_old;
			CREATE TABLE closed COLUMNS;
			CREATE TABLE open_river (id bigint, state text, finalized_at timestamptz)`, "COLUMNS", letters))
		const families = `
  personal:
    max_retention: 90d
    dlqs:
      - {source: p, table: open_old}
      - {source: p, table: open_old, name: young, where: id = 2}
      - {source: p, table: open_empty}
      - {source: p, table: closed}
      - {source: p, table: absent}
  ledger:
    class: compliance
    dlqs: [{source: p, table: open_parted}, {source: p, table: open_view}, {source: p, table: open_river, format: river}]
  bare:
    dlqs: [{source: p, table: open_bare, pending: "true"}]`
		all := audit(families)
		all.Expect(t,
			"dlq/open_old dlq-present pass", "dlq/absent dlq-present fail | does not exist", "dlq/absent table-index absent",
			"dlq/open_old dlq-retention fail | the oldest is 100d old | older than 90d", "dlq/open_empty dlq-retention pass",
			"dlq/young dlq-retention pass", "dlq/open_bare dlq-present pass",
			"dlq/open_parted dlq-retention pass | for ever", "dlq/open_river dlq-retention unknown | River's",
			"dlq/closed dlq-retention unknown | permission denied", "dlq/closed table-index unknown | SELECT on the table", "dlq/closed dlq-lossy pass",
			"dlq/open_old dlq-lossy pass", "dlq/open_parted dlq-lossy fail | fleeting is unlogged", "dlq/open_view dlq-lossy unknown | view",
			"dlq/open_parted immutable fail | PUBLIC", "dlq/open_river immutable fail | held by "+pgtest.Superuser, "dlq/open_view immutable unknown",
			"dlq/open_old immutable absent", "dlq/open_old replicas absent",
		)
		applyMends(t, db, all, "dlq-lossy immutable")
		audit(families).Expect(t, "dlq/open_parted dlq-lossy pass", "dlq/open_parted immutable pass", "dlq/open_river immutable pass")
	})
}

func TestTheAdvisedIndexEndsTheScan(t *testing.T) {
	onEveryPostgres(t, func(t *testing.T, db *pgtest.Database, audit func(string) audittest.Findings) {
		db.Exec(t, strings.NewReplacer("COLUMNS", letters, "ROWS", "(retry_count) SELECT 0 FROM generate_series(1, 12000)").Replace(`
			CREATE TABLE open_small COLUMNS; INSERT INTO open_small DEFAULT VALUES;
			CREATE TABLE open_large COLUMNS; INSERT INTO open_large ROWS; CREATE INDEX ON open_large (id, created_at);
			CREATE TABLE open_flooded COLUMNS; INSERT INTO open_flooded ROWS; UPDATE open_flooded SET status = 'PENDING';
			CREATE TABLE open_timed COLUMNS; INSERT INTO open_timed ROWS;
			CREATE TABLE "open_Parted" COLUMNS PARTITION BY LIST (retry_count);
			CREATE TABLE part PARTITION OF "open_Parted" DEFAULT; INSERT INTO part ROWS;
			CREATE VIEW open_view AS SELECT * FROM open_large;
			ANALYZE;
			CREATE TABLE open_fresh COLUMNS WITH (autovacuum_enabled = off); INSERT INTO open_fresh (retry_count) SELECT generate_series(1, 40000)`))
		const families = `
  a:
    dlqs:
      - {source: p, table: open_small}
      - {source: p, table: open_large}
      - {source: p, table: open_large, name: all-pending, pending: "true"}
      - {source: p, table: open_flooded}
      - {source: p, table: open_timed, pending: "status = 'PENDING' AND created_at < now()"}
      - {source: p, table: '"open_Parted"', name: parted}
      - {source: p, table: open_view}
      - {source: p, table: open_fresh}`
		all := audit(families)
		all.Expect(t,
			"dlq/open_small table-index pass", "dlq/all-pending table-index pass",
			"dlq/open_large table-index fail | about 12000 rows | CREATE INDEX CONCURRENTLY ON public.open_large (created_at) WHERE status = 'PENDING';",
			"dlq/open_flooded table-index fail", "dlq/open_timed table-index fail | open_timed (status);", "dlq/parted table-index fail",
			"dlq/open_view table-index fail | open_large", "dlq/open_fresh table-index fail",
		)
		applyMends(t, db, all, "table-index")
		all = audit(families)
		for name := range strings.FieldsSeq("open_large open_flooded open_timed parted open_view open_fresh") {
			all.Expect(t, "dlq/"+name+" table-index pass | can use")
		}
	})
}
