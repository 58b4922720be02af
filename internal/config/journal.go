package config

import (
	"regexp"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/pgclient"
)

// JournalSource stands for the journal among the sources of a family, so that its outage pages as a source's does.
// No source can have this name.
const JournalSource collectors.SourceName = "@journal"

// Journal says where processes share their decisions. Two loads of the same settings are reflect.DeepEqual.
type Journal struct {
	Postgres JournalDatabase `yaml:"postgres" config:"required"`
}

// JournalDatabase is a database, and the schema in it that dlqwatch creates.
type JournalDatabase struct {
	pgclient.Config
	// Schema is the schema in which dlqwatch creates its tables.
	// Default: `dlqwatch`.
	Schema string `yaml:"schema"`
}

var schemaName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

// Check implements decode.Checked.
func (j *JournalDatabase) Check(d *decode.Decoder, n *decode.Node) {
	j.Config.Check(d, n)
	d.CheckForm(n, "schema", j.Schema, schemaName, "a schema's name: use up to 63 small letters, digits and `_`")
	// The PG* variables may be meant for a database that is only watched, and must not be written to by mistake.
	if !n.HasSecret("dsn") {
		d.Lacks(n, "`dsn` or `dsn_file`")
	}
}

// SourcesOf lists the sources that a family reads from, by name. With a journal, JournalSource is among them.
func (c *Config) SourcesOf(f *Family) []collectors.SourceName {
	var sources []collectors.SourceName
	for _, stream := range f.Streams {
		sources = append(sources, stream.Source)
	}
	for _, dlq := range f.DLQs {
		sources = append(sources, dlq.Source)
	}
	for _, signal := range f.Signals {
		if signal.Form == QuerySignal {
			sources = append(sources, signal.Source)
		}
	}
	if f.Adopts != "" {
		sources = append(sources, f.Adopts)
	}
	if f.Name == collectors.Unassigned {
		for _, plan := range c.Plans() {
			if len(plan.DLQs) > 0 {
				sources = append(sources, plan.Source)
			}
		}
	}
	if c.Journal != nil && len(sources) > 0 {
		sources = append(sources, JournalSource)
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}
