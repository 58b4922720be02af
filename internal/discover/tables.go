package discover

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"dlqwatch/collectors"
)

// jobQueues tells the tables of libraries by how their names end, and by columns that every version has.
var jobQueues = []struct {
	format  string
	name    *regexp.Regexp
	columns []string
}{
	{"river", regexp.MustCompile(`\briver_job$`), []string{"state", "finalizedat"}},
	{"oban", regexp.MustCompile(`\boban_jobs$`), []string{"state", "discardedat"}},
	{"pg-boss", regexp.MustCompile(`\bjob$`), []string{"state", "deadletter", "createdon"}},
	{"pgmq", regexp.MustCompile(`^pgmq\."?q_.*(dlq|dead|failed)`), []string{"msgid", "enqueuedat"}},
	{"symfony", regexp.MustCompile(`\bmessenger_messages$`), []string{"queuename", "body"}},
	{"wolverine", regexp.MustCompile(`\bwolverine_dead_letters$`), []string{"replayable"}},
	{"axon", regexp.MustCompile(`\bdead_letter_entry$`), []string{"deadletterid"}},
}

var failedWork = regexp.MustCompile(` (failed (job|message|event|task)s?|(job|message|event|task) failures)( |$)`)

func (s *survey) proposeTables(ctx context.Context) {
	for _, table := range s.stores {
		if format := table.jobQueue(); format != "" {
			e := s.watchDLQ(s.family(table.words), table, "", nil)
			e.set(Text("format", format).Remark("by its name and columns"))
			continue
		}
		base, dead := table.words.without(deadLetterMark)
		_, failed := table.words.without(failedWork)
		if !dead && !failed || strings.HasPrefix(table.Name, "pgmq.") || table.words.hasAny("archive", "history", "backup") {
			continue
		}
		if !dead || len(base) == 0 || len(base) == 1 && base.hasAny("event", "message", "job") {
			base = table.words
		}
		f := s.family(base)
		s.describeTable(ctx, f, s.watchDLQ(f, table, "", nil))
	}
}

func (s *store) jobQueue() string {
	for _, queue := range jobQueues {
		if queue.name.MatchString(s.Name) && !slices.ContainsFunc(queue.columns, func(name string) bool { return s.column("", name) == nil }) {
			return queue.format
		}
	}
	return ""
}

// column returns the first that exists of some squeezed names. An empty kind takes any.
func (s *store) column(kind collectors.ColumnCategory, names ...string) *collectors.Column {
	for _, name := range names {
		for i := range s.Columns {
			if c := &s.Columns[i]; squeezed(c.Name) == name && (kind == "" || c.Kind == kind) {
				return c
			}
		}
	}
	return nil
}

// describeTable sets the expressions whose default column is not the one that the table has.
func (s *survey) describeTable(ctx context.Context, f *family, e *entry) {
	table := e.store
	e.set(s.pendingOf(ctx, table))
	if id := table.identity(); id != "id" {
		e.set(Text("id", id))
	}
	payload := table.column("", "payload", "body", "message", "data", "eventdata", "eventpayload", "originalmessage", "originalpayload", "content")
	failedAt := table.column(collectors.TimeColumn, "failedat", "deadletteredat", "firstfailedat", "createdat", "insertedat", "occurredat", "receivedat", "created", "timestamp")
	for _, role := range []struct {
		key, usual string
		column     *collectors.Column
	}{
		{"failed_at", "created_at", failedAt},
		{"payload", "payload", payload},
		{"reason", "error_reason", table.column("", "errorreason", "reason", "failurereason", "error", "errormessage", "lasterror", "exception", "errortext", "errortype")},
		{"retry_count", "retry_count", table.column(collectors.NumberColumn, "retrycount", "retries", "attempts", "attemptcount", "attempt")},
		{"retry_after", "retry_after", table.column(collectors.TimeColumn, "retryafter", "nextretryat", "nextattemptat", "retryat")},
	} {
		if role.column != nil && string(role.column.SQL) != role.usual {
			e.set(Text(role.key, string(role.column.SQL)))
		}
	}
	if failedAt == nil {
		e.set(Comment("No timestamp was recognised. Without `failed_at`, ages count from when a row is first seen."))
	}
	e.set(Comment("To share it out among families, give each this entry with its own `where`."))
	if payload != nil {
		f.samples = append(f.samples, s.sample(ctx, collectors.Sample{Store: table.Name, Column: payload.SQL})...)
	}
}

func (s *store) identity() string {
	var key []string
	for _, c := range s.Columns {
		if c.Primary {
			key = append(key, string(c.SQL))
		}
	}
	switch id := s.column("", "id", "uuid", "messageid", "eventid"); {
	case len(key) == 1:
		return key[0]
	case len(key) > 1:
		return "concat_ws('/', " + strings.Join(key, ", ") + ")"
	case id != nil:
		return string(id.SQL)
	}
	return "ctid::text"
}

// settledStates are those that end a letter's wait. `failed` is not among them: someone still has to act.
const settledStates = "'resolved', 'replayed', 'reprocessed', 'processed', 'succeeded', 'success', 'completed', 'done', 'discarded', 'ignored', 'archived'"

// pendingOf errs towards pending: a row in a state that nobody foresaw should page.
func (s *survey) pendingOf(ctx context.Context, table *store) Setting {
	const check = "a guess: check that it is true of just the rows that wait for someone"
	if state := table.column("", "status", "state"); state != nil && state.Kind != collectors.NumberColumn && state.Kind != collectors.BooleanColumn {
		if s.hasUsualStates(ctx, table, state) {
			return Text("pending", string(state.SQL)+" = 'PENDING'")
		}
		return Text("pending", "lower(coalesce("+string(state.SQL)+"::text, '')) NOT IN ("+settledStates+")").Remark(check)
	}
	if at := table.column(collectors.TimeColumn, "resolvedat", "replayedat", "reprocessedat", "processedat", "handledat", "deletedat"); at != nil {
		return Text("pending", string(at.SQL)+" IS NULL").Remark(check)
	}
	if flag := table.column(collectors.BooleanColumn, "resolved", "isresolved", "replayed", "reprocessed", "processed", "handled"); flag != nil {
		return Text("pending", string(flag.SQL)+" IS NOT TRUE").Remark(check)
	}
	return Text("pending", "true").Remark("no column marks a row as dealt with, so each is pending until it is deleted")
}

// hasUsualStates reports whether some rows are PENDING, and all the others settled.
func (s *survey) hasUsualStates(ctx context.Context, table *store, state *collectors.Column) (usual bool) {
	const rows = 10_000
	for _, m := range s.sample(ctx, collectors.Sample{Store: table.Name, Column: state.SQL, Count: rows}) {
		if string(m.Value) == "PENDING" {
			usual = true
		} else if !strings.Contains(settledStates, "'"+strings.ToLower(string(m.Value))+"'") {
			return false
		}
	}
	return usual
}
