package postgres

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/collectors/discovery"
	"dlqwatch/collectors/postgres/format"
	"dlqwatch/internal/message"
)

var conventions = &discovery.Conventions{
	NewFlags: func() discovery.Flags { return new(flags) },
	Usage:    "--postgres=DSN",
	IsDLQ:    isDLQ,
	Propose:  proposeTable,
	Stores:   "tables",
	Sought:   "dlq, dead_letter or failed_jobs in its name, or the columns of a known job queue",
	Example:  `table: YOUR_TABLE, pending: "true"`,
	Advice:   []string{"To share a table out among families, give each its entry with a `where` of its own."},
}

// jobQueues tells the tables of libraries by how their names end, and by columns that every version has.
var jobQueues = []struct {
	format  string
	name    *regexp.Regexp
	columns []string
}{
	{"river", regexp.MustCompile(`\briver_job$`), []string{"state", "finalizedat"}},
	{"oban", regexp.MustCompile(`\boban_jobs$`), []string{"state", "discardedat"}},
	{"pg-boss", regexp.MustCompile(`\bjob$`), []string{"state", "deadletter", "createdon"}},
	{"pgmq", regexp.MustCompile(`^pgmq\."?q_.*(dlq|dlt|dead|fail|error|poison)`), []string{"msgid", "enqueuedat"}},
	{"symfony", regexp.MustCompile(`\bmessenger_messages$`), []string{"queuename", "body"}},
	{"wolverine", regexp.MustCompile(`\bwolverine_dead_letters$`), []string{"replayable"}},
	{"axon", regexp.MustCompile(`\bdead_letter_entry$`), []string{"deadletterid"}},
	{"solid-queue", regexp.MustCompile(`\bsolid_queue_failed_executions$`), []string{"jobid", "error"}},
	{"good-job", regexp.MustCompile(`\bgood_jobs$`), []string{"serializedparams", "finishedat", "error"}},
}

func jobQueue(table *discovery.Store) string {
	for _, queue := range jobQueues {
		if queue.name.MatchString(table.Name) && !slices.ContainsFunc(queue.columns, func(name string) bool { return columnsOf(table).named("", name) == nil }) {
			return queue.format
		}
	}
	return ""
}

var failedWork = regexp.MustCompile(` (failed (job|message|event|task)s?|(job|message|event|task) failures)( |$)`)

// isDLQ takes a table with a name such as `webhook_errors` only if it keeps both a message and an error.
func isDLQ(table *discovery.Store) bool {
	_, naming := table.Words.Naming()
	_, failed := table.Words.Without(failedWork)
	switch {
	case jobQueue(table) != "":
		return true
	case strings.HasPrefix(table.Name, "pgmq.") || table.Words.HasAny("archive", "history", "backup"):
		return false
	case naming == discovery.NamedLikeDLQ || failed:
		return true
	}
	shape := tableShape{columns: columnsOf(table)}
	return naming == discovery.NamedLikeFailure && !table.Words.Has("log") && shape.payload() != nil && shape.reason() != ""
}

func proposeTable(ctx context.Context, s *discovery.Survey, table *discovery.Store) {
	if !isDLQ(table) && !s.Adopting() {
		return
	}
	if name := jobQueue(table); name != "" {
		proposeJobQueue(ctx, s, table, name)
		return
	}
	base, dead := table.Words.Without(discovery.DeadLetterMark)
	if !dead || len(base) == 0 || len(base) == 1 && base.HasAny("event", "message", "job") {
		base = table.Words
	}
	e := s.WatchDLQ(s.Family(base), table, "", nil)
	shape := tableShape{columns: columnsOf(table), rows: s.Sample(ctx, collectors.Sample{Store: table.Name})}
	e.Set(shape.settings()...)
	e.Evidence = shape.evidence()
}

func proposeJobQueue(ctx context.Context, s *discovery.Survey, table *discovery.Store, name string) {
	// Jobs of many kinds share a table, so more are needed to meet the one with a telling key.
	const jobs = 100
	known, _ := format.Named(name)
	e := s.WatchDLQ(s.Family(table.Words), table, "", nil)
	e.Set(discovery.Text("format", name))
	if known.Retention > 0 {
		e.Set(discovery.Comment("add `retention` if its rows are pruned at another age than " + model.Duration(known.Retention).String()))
	}
	e.Evidence = discovery.Evidence{Samples: s.Sample(ctx, collectors.Sample{Store: table.Name, Part: name, Count: jobs}), Typed: len(known.Type) > 0}
}

// settings gives the expressions whose default is not right for the table.
func (t tableShape) settings() []discovery.Setting {
	settings := []discovery.Setting{t.pending()}
	for _, role := range []struct {
		key          string
		usual, found SQL
	}{
		{"id", "id", t.identity()},
		{"failed_at", "created_at", t.failedAt().sql()},
		{"payload", "payload", t.payload().sql()},
		{"reason", "error_reason", t.reason()},
		{"retry_count", "retry_count", t.retryCount().sql()},
		{"retry_after", "retry_after", t.columns.named(timeColumn, "retryafter", "nextretryat", "nextattemptat", "retryat").sql()},
	} {
		if role.found != "" && role.found != role.usual {
			settings = append(settings, discovery.Text(role.key, string(role.found)).Guessed(""))
		}
	}
	if t.failedAt() == nil {
		settings = append(settings, discovery.Comment("No timestamp was recognised. Without `failed_at`, ages count from when a row is first seen."))
	}
	return settings
}

// evidence has the rows as an entry would read them.
func (t tableShape) evidence() (e discovery.Evidence) {
	for _, c := range t.columns {
		e.Columns = append(e.Columns, c.Name)
	}
	payload := t.payload()
	for _, row := range t.rows {
		e.Samples = append(e.Samples, &message.Message{Columns: row.Columns, Value: payload.valueIn(row)})
	}
	return e
}
