package config

import (
	"maps"
	"slices"
	"strings"

	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/decode"
	"dlqwatch/rules"
)

// warn says what is valid but probably not meant. Of the rules that have nothing to read, only those
// that the family itself mentions get a warning. The audit lists the others.
func (f *familyResolver) warn() {
	if meant, slip := decode.Nearest(string(f.family.Name), rules.PresetNames()); slip && f.family.Preset.Name == "" {
		f.Warnf(f.node, "this family has no preset, though its name is close to one: to take it, add `preset: %s`", meant)
	}
	if !f.family.watchesAnything() {
		f.Warnf(f.node, "this family has nothing to read: add `dlqs`, `streams` or `signals`")
		return
	}
	pages, heard, awaitsEmpty := false, false, false
	for _, name := range slices.Sorted(maps.Keys(f.family.Rules)) {
		rule := f.family.Rules[name]
		switch at, lacks := f.ownRule(name), f.family.Lacks(rule.Signal); {
		case !rule.IsEnabled():
		case lacks != "" && at != nil:
			f.Warnf(at, "this rule has nothing to read: it needs %s", lacks)
		case lacks == "":
			if f.warnIfUnheard(rule, at) {
				paged, _ := f.config.Audience(rule)
				pages, heard = pages || len(paged) > 0, true
				awaitsEmpty = awaitsEmpty || rule.UntilZero != nil && *rule.UntilZero == rules.DLQMessages
			}
		}
	}
	switch {
	case !heard && len(f.family.Receivers) == 0:
		f.Warnf(f.node, "this family pages nobody: give it a `receiver`")
	case !heard:
		f.Warnf(f.node, "this family pages nobody: none of its rules reaches the `min_severity` of `%s`", strings.Join(f.family.Receivers, "` or `"))
	case !pages && f.family.Criticality == rules.Maximal && f.family.Waivers["receiver"] == "":
		f.Warnf(f.node, "this family is maximal, and its rules are only posted, which wakes nobody: add a receiver that pages, or `waive` the check `receiver`")
	}
	if awaitsEmpty {
		f.noteUnresolved()
	}
	f.warnOfIgnoreBefore()
	f.warnOfRecovery()
	f.warnOfQueries()
	f.warnOfStreams()
	f.warnOfFields()
}

// entriesOf returns the zero value for an entry whose source is not known here, as when a variable names it.
func (f *familyResolver) entriesOf(dlq located[dlqSpec]) descriptor.Entries {
	if kind := f.config.Sources[dlq.value.Source].Kind; dlq.node != nil && kind != nil && kind.Entries != nil {
		return *kind.Entries
	}
	return descriptor.Entries{}
}

// warnOfQueries does not refuse curly quotes, because a literal may hold them.
func (f *familyResolver) warnOfQueries() {
	var queries []*decode.Node
	for _, dlq := range f.spec.DLQs {
		for _, key := range f.entriesOf(dlq).QueryKeys {
			queries = append(queries, dlq.node.Child(key))
		}
	}
	for _, signal := range f.spec.Signals {
		if signal.node != nil {
			queries = append(queries, signal.node.Child("query"))
		}
	}
	if n := f.spec.DoneWhen.node; n != nil {
		queries = append(queries, n.Child("query"))
	}
	for _, query := range queries {
		if query != nil && strings.ContainsAny(query.Text, "‘’“”") {
			f.Warnf(query, "the server does not take curly quotes for quotes: type straight ones")
		}
	}
}

// warnOfFields names the family's fields that none of its sources can have, such as `key` without Kafka.
func (f *familyResolver) warnOfFields() {
	readers := map[reader]bool{}
	structured := f.spec.Envelope != nil && f.spec.Envelope.Format == cloudEvents
	for _, stream := range f.family.Streams {
		readers[reader{kind: stream.Kind, cloudEvents: structured}] = true
	}
	for _, dlq := range f.family.DLQs {
		readers[reader{kind: dlq.Kind, cloudEvents: structured}] = true
	}
	var fields []fieldSpec
	if e := f.spec.Envelope; e != nil && f.node.Has("envelope") {
		fields = append(fields, e.ID, e.Type, e.Producer, e.Version, e.Key, e.Operation, e.Sequence, e.Time, e.Release, e.Trace, e.Replay.Marker, e.Replay.Actor, e.Replay.Reason)
	}
	for _, signal := range f.family.Signals {
		spec := f.spec.Signals[signal.Name].value
		fields = append(fields, spec.DeadLetters, spec.Events)
	}
	for _, field := range fields {
		if len(readers) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(readers)), func(r reader) bool { return r.canFind(field) }) {
			f.Warnf(field.node, "this field has nothing to read: %s, and the family has none", f.home(field))
		}
	}
}

// ownRule is where the family itself, and not `defaults`, mentions a rule; or nil.
func (f *familyResolver) ownRule(name rules.Name) *decode.Node {
	if own := f.node.Child("rules"); own != nil && len(f.written[name]) > 0 {
		if last := f.written[name][len(f.written[name])-1]; last.Parent == own {
			return last
		}
	}
	return nil
}

// warnIfUnheard reports whether a rule reaches any receiver.
func (f *familyResolver) warnIfUnheard(rule rules.Rule, at *decode.Node) bool {
	if paged, posted := f.config.Audience(rule); len(paged)+len(posted) > 0 {
		return true
	}
	if at != nil && len(rule.Receivers) > 0 {
		mildest := slices.MinFunc(rule.Receivers, func(a, b string) int {
			return f.config.Receivers[a].MinSeverity.Rank() - f.config.Receivers[b].MinSeverity.Rank()
		})
		f.Warnf(at, "this rule pages nobody: it is %s, and `%s` takes %s and above; raise `severity`, or lower `min_severity`",
			rule.SeverityOrDefault(), mildest, f.config.Receivers[mildest].MinSeverity)
	}
	return false
}

func (f *familyResolver) warnOfStreams() {
	if len(f.family.Streams) != len(f.spec.Streams) {
		return // some name a variable that is not set here
	}
	for i, stream := range f.family.Streams {
		n := f.spec.Streams[i].node
		if stream.declaresVersions() && (stream.Envelope == nil || len(stream.Envelope.Version) == 0) {
			f.Warnf(n, "`versions` is compared with nothing: say where the version is in `envelope.version`")
		}
		takesDLQ := func(d DLQ) bool {
			return f.Spend(n, 0) && d.Source == stream.Source && d.Store != "" && stream.Covers(d.Store)
		}
		if stream.Pattern != nil && slices.ContainsFunc(f.family.DLQs, takesDLQ) {
			f.Warnf(n, "the pattern also matches a DLQ of the family, whose letters would count as traffic: narrow it, or end it with `$`")
		}
	}
}
