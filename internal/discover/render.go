package discover

import (
	"fmt"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

const (
	receiver = "oncall"
	maxNamed = 30
)

var blankLine Setting

// render writes the file or, with private set, the text to connect by.
func render(request Request, surveys []*survey, private bool) string {
	var connections, families []Setting
	for _, source := range request.Sources {
		connections = append(connections, Section(string(source.Kind), Section(string(source.Kind), source.Settings...)))
	}
	for _, s := range surveys {
		for _, f := range s.families {
			families = append(families, f.setting(s.kind), blankLine)
		}
		families = append(families, s.leftovers()...)
	}
	families = append(families,
		Comment("The letters of a watched store that no family claims."),
		Section(string(collectors.Unassigned), Text("receiver", receiver)))
	w := writer{private: private}
	w.write("", []Setting{
		Comment("Proposed by `dlqwatch discover`, from names and a few sampled messages. Read it through, then run"),
		Comment("`dlqwatch status`, `dlqwatch test-page FAMILY` and `dlqwatch serve`."),
		blankLine, Section("sources", connections...),
		blankLine, Section("receivers", Section(receiver, Section("pagerduty", request.PagerDuty...))),
		blankLine, Section("families", families...),
	})
	return w.String()
}

func (f *family) setting(kind config.Kind) Setting {
	settings := []Setting{Text("receiver", receiver), suggestion(Text("owner", "your-team"))}
	if preset := f.words.preset(); preset != "" {
		settings = append(settings, Text("preset", preset).Remark("suggested by the name; it sets the rules and their severities"))
	}
	if envelope := f.envelope(kind); len(envelope) > 0 {
		settings = append(settings, Section("envelope", envelope...).Remark("where the fields seem to be; pages name each letter by its key"))
	} else {
		settings = append(settings, Comment(`No fields were recognised. For pages that name the business object, add envelope: {key: "json:order_id"}.`))
	}
	if len(f.streams) > 0 {
		settings = append(settings, entries("streams", f.streams))
	} else if kind != config.PostgresSource {
		settings = append(settings, Comment("Where its letters come from was not found. Add `streams` to watch lag."))
	}
	if len(f.dlqs) > 0 {
		settings = append(settings, entries("dlqs", f.dlqs))
	}
	return Section(f.name, settings...)
}

func entries(key string, all []*entry) Setting {
	list := Setting{key: key}
	for _, e := range all {
		list.items = append(list.items, e.settings)
	}
	return list
}

var conventions = map[config.Kind]struct{ stores, sought, example string }{
	config.KafkaSource:    {"topics", "dlq, dlt, dead-letter, poison or parking-lot in its name", "topic: YOUR_TOPIC"},
	config.NATSSource:     {"streams", "dlq or dead-letter in its name or subjects, or consumer advisories in it", "stream: YOUR_STREAM"},
	config.PostgresSource: {"tables", "dlq, dead_letter or failed_jobs in its name, or the columns of a known job queue", `table: YOUR_TABLE, pending: "true"`},
}

// leftovers tells what the proposal does not cover.
func (s *survey) leftovers() (comments []Setting) {
	usual := conventions[s.kind]
	found := slices.ContainsFunc(s.families, func(f *family) bool { return len(f.dlqs) > 0 })
	if !found {
		comments = append(comments,
			Comment(fmt.Sprintf("No dead letters were found on %s. Of the %d %s that this login can see, none has", s.kind, len(s.stores), usual.stores)),
			Comment(usual.sought+". Name yours like this:"),
			Comment(fmt.Sprintf("my-events: {receiver: %s, dlqs: [{source: %s, %s}]}", receiver, s.kind, usual.example)))
	}
	var unwatched []string
	for _, st := range s.stores {
		if !st.watched && (!found || len(st.Consumers) > 0) {
			unwatched = append(unwatched, st.Name)
		}
	}
	if len(unwatched) > 0 {
		comments = append(comments, Comment(fmt.Sprintf("Not watched on %s: %s", s.kind, named(unwatched))))
	}
	for _, gap := range s.gaps {
		comments = append(comments, Comment("Not read: "+gap))
	}
	if len(comments) > 0 {
		comments = append(comments, blankLine)
	}
	return comments
}

func named(names []string) string {
	if more := len(names) - maxNamed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), more)
	}
	return strings.Join(names, ", ")
}
