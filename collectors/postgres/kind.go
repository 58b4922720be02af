package postgres

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/collectors/postgres/format"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/message"
)

// Kind describes PostgreSQL as a kind of source.
var Kind = &descriptor.Kind{
	Name:     "postgres",
	Settings: (*Config)(nil),
	Entries: &descriptor.Entries{
		StoreKeys:     []string{"table"},
		PlainName:     plainName,
		Usage:         "`table`, and `where` for a part of it",
		DLQ:           (*dlqKeys)(nil),
		DLQKeysAreFor: "only a table takes SQL and retry counts",
		Formats:       format.Names(),
		ReadsReason:   true,
		QueryKeys:     []string{"where", "pending", "failed_at"},
		BoundsRetries: func(w collectors.DLQWatch) bool { return tableOf(&w).MaxRetries != nil },
	},
	Queries:    true,
	KeyQueries: true,
	Places:     []message.Place{message.InColumn},
	Discovery:  conventions,
	Audit:      descriptor.Audit{Handled: "a handled row stops matching `pending`", ServesOtherSources: true, RetryBound: retryBound},
}

// Open implements descriptor.Settings.
func (p *Config) Open(plan collectors.Plan) (collectors.Source, error) { return Open(*p, plan) }

// SQL is an expression or a query from the configuration.
type SQL = format.SQL

// Table says how to read a table. An empty expression takes its value from the format.
type Table struct {
	Format string // empty for the default table
	// Where selects the family's rows.
	Where SQL `yaml:"where"`
	// Pending selects the rows that nobody has dealt with.
	// Default: `status = 'PENDING'`.
	Pending SQL `yaml:"pending"`
	// ID is what identifies a row.
	// Default: `id`.
	ID SQL `yaml:"id"`
	// FailedAt is when the row failed.
	// Default: `created_at`.
	FailedAt SQL `yaml:"failed_at"`
	// Payload is what `json:` fields read.
	// Default: `payload`.
	Payload SQL `yaml:"payload"`
	Reason  SQL
	// RetryCount is the row's attempts so far.
	// Default: `retry_count`.
	RetryCount SQL `yaml:"retry_count"`
	// RetryAfter is when its next attempt is due.
	// Default: `retry_after`.
	RetryAfter SQL `yaml:"retry_after"`
	// MaxRetries is the count at which a row is exhausted.
	MaxRetries *int `yaml:"max_retries"`
	// PageAfterRetries is the count below which rows [are measured but page nobody](postgres.md#a-table-that-still-retries).
	// Default: `0`.
	PageAfterRetries int `yaml:"page_after_retries" config:"zero"`
	// Retention is the age at which a job [deletes rows](postgres.md#rows-that-are-pruned), or `0` if none does.
	// Default: the format's.
	Retention *model.Duration `yaml:"retention" config:"zero"`
}

// Scope implements collectors.Options.
func (t Table) Scope() string { return string(t.Where) }

// Overlaps implements collectors.Comparable. It knows no SQL, so it goes by the text of the expressions.
func (t Table) Overlaps(other collectors.Options) bool {
	o, _ := other.(Table)
	return t.Format == o.Format && t.Pending == o.Pending && (t.Where == o.Where || t.Where == "" || o.Where == "")
}

func tableOf(w *collectors.DLQWatch) Table {
	table, _ := w.Options.(Table)
	return table
}

type dlqKeys struct {
	// Name is the table or view, which may have a schema. It is required unless the format has a usual one.
	Name string `yaml:"table"`
	Table
}

// fieldLike matches a field, such as json:error, and not a cast, such as json::text.
var fieldLike = regexp.MustCompile(`^(header|json|column|cloudevent):[^:]`)

func (k *dlqKeys) Complete(d *decode.Decoder, n *decode.Node, formatName string, watch *collectors.DLQWatch) {
	d.Refuse(n, "a row is dealt with when it no longer matches `pending`", "resolved_by")
	known, _ := format.Named(formatName)
	watch.Store = cmp.Or(k.Name, known.Table)
	if watch.Store == "" && !n.Has("table") && n.Sound() {
		d.Lacks(n, "`table`")
	}
	k.Format = formatName
	if reason := n.Child("reason"); reason != nil {
		if reason.Kind == decode.Map || reason.Kind == decode.List || fieldLike.MatchString(reason.Text) {
			d.Failf(reason, "a table's `reason` is a SQL expression, not a field: write a column's name, or substring(error from '^\\w+')")
			reason.Faulty = true
		}
		decode.Into(d, reason, &k.Reason)
	}
	watch.Options = k.Table
}

func retryBound(w collectors.DLQWatch) (found, advice string) {
	switch table := tableOf(&w); {
	case table.MaxRetries != nil:
		return fmt.Sprintf("`max_retries` is %d", *table.MaxRetries), ""
	case table.Format != "":
		return "a letter of format " + table.Format + " has no retries left", ""
	}
	return "no `max_retries`", "set `max_retries` to the count at which the retry job gives up, so that exhausted rows show"
}
