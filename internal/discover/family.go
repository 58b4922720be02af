package discover

import (
	"context"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
)

// family is one family of the proposal.
type family struct {
	name          string
	words         words
	streams, dlqs []*entry
	samples       []*message.Message
}

// entry is one item of `streams` or `dlqs`.
type entry struct {
	store    *store
	subject  string
	settings []Setting
}

func (e *entry) set(settings ...Setting) { e.settings = append(e.settings, settings...) }

// family returns the one with these words, which it starts if need be.
func (s *survey) family(w words) *family {
	i := slices.IndexFunc(s.families, func(f *family) bool { return slices.Equal(f.words, w) })
	if i < 0 {
		i, s.families = len(s.families), append(s.families, &family{name: w.familyName(), words: w})
	}
	return s.families[i]
}

func (s *survey) newEntry(beside []*entry, watched *store, subject string) *entry {
	watched.watched = true
	key := map[config.Kind]string{config.KafkaSource: "topic", config.NATSSource: "stream", config.PostgresSource: "table"}[s.kind]
	e := &entry{store: watched, subject: subject, settings: []Setting{Text("source", string(s.kind)), Text(key, watched.Name)}}
	if subject != "" {
		e.set(Text("subject", subject))
	}
	if slices.ContainsFunc(beside, func(other *entry) bool { return other.store == watched }) {
		e.set(Text("name", unusedName(wordsOf(subject).familyName()+"-part", func(name string) bool {
			return slices.ContainsFunc(beside, func(other *entry) bool { return slices.ContainsFunc(other.settings, Text("name", name).equal) })
		})))
	}
	return e
}

// watchStream returns nil when the family has the stream already.
func (s *survey) watchStream(ctx context.Context, f *family, live *store, subject string) *entry {
	if slices.ContainsFunc(f.streams, func(e *entry) bool { return e.store == live }) {
		return nil
	}
	e := s.newEntry(f.streams, live, subject)
	f.streams = append(f.streams, e)
	f.samples = append(f.samples, s.sample(ctx, collectors.Sample{Store: live.Name, Subject: subject})...)
	if len(live.Consumers) == 0 {
		e.set(Comment("It has no consumer yet. Any that appears is watched."))
	} else {
		e.set(Comment("All its consumers are watched. List them to be paged for one that is stopped or gone:"),
			suggestion(List("consumers", live.Consumers[:min(len(live.Consumers), maxNamed)])))
	}
	return e
}

func (s *survey) watchDLQ(f *family, dlq *store, subject string, samples []*message.Message) *entry {
	e := s.newEntry(f.dlqs, dlq, subject)
	f.dlqs, f.samples = append(f.dlqs, e), append(f.samples, samples...)
	if format, found := soleFormat(samples); found {
		e.set(Text("format", format.Name).Remark("by the headers of its letters"))
	}
	return e
}

// soleFormat finds none where the letters differ: without a format, the headers of all are read.
func soleFormat(samples []*message.Message) (sole message.Format, found bool) {
	for _, m := range samples {
		format, recognised := message.RecogniseFormat(m)
		if !recognised || found && format.Name != sole.Name {
			return message.Format{}, false
		}
		sole, found = format, true
	}
	return sole, found
}

// proposeResolver sets `resolved_by` only on a telling name: a consumer that merely logs letters would hide them all.
func (s *survey) proposeResolver(e *entry) {
	resolvers := slices.DeleteFunc(slices.Clone(e.store.Consumers), func(name string) bool {
		return !isLiteral(name) || !wordsOf(name).hasAny("redrive", "redriver", "replay", "replayer", "reprocess", "reprocessor", "requeue", "requeuer", "resolver")
	})
	switch {
	case len(resolvers) == 1:
		e.set(Text("resolved_by", resolvers[0]).Remark("by its name; what it has consumed counts as dealt with"))
	case len(e.store.Consumers) > 0:
		e.set(Comment("It is read by "+named(e.store.Consumers)+". If one of them deals with the letters, name it:"),
			suggestion(Text("resolved_by", e.store.Consumers[0])))
	case s.kind == config.KafkaSource:
		e.set(Comment("Every retained record is pending, until `resolved_by` names the group that deals with them."))
	}
}

// namesake finds the live store that a DLQ is named after: the one with the longest name that starts the DLQ's,
// or else the only one whose name the DLQ's starts.
func (s *survey) namesake(base words) *store {
	var best *store
	var longer []*store
	for _, candidate := range s.stores {
		if _, dead := candidate.words.without(deadLetterMark); dead || retryMark.MatchString(candidate.words.String()) {
			continue
		}
		if base.startsWith(candidate.words) && (best == nil || len(candidate.words) > len(best.words)) {
			best = candidate
		} else if candidate.words.startsWith(base) {
			longer = append(longer, candidate)
		}
	}
	if best == nil && len(longer) == 1 {
		return longer[0]
	}
	return best
}
