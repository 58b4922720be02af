package discovery

import (
	"context"
	"errors"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// Proposal is the family that Adopt proposes for one store.
type Proposal struct {
	// Text has the family's `envelope` and `dlqs`, as YAML.
	Text string
	// Samples is how many messages it rests on. It is 0 if some could not be read.
	Samples int
}

var errUnwritable = errors.New("a configuration cannot hold its name, or that of a subject or column of it")

// Adopt proposes one family for all the dead letters of a store, which it takes for a DLQ whatever its name.
// The family has no `streams`. It uses up the survey.
func (s *Survey) Adopt(ctx context.Context, source Sampler, found collectors.FoundStore) (Proposal, error) {
	if !writable(found) {
		return Proposal{}, errUnwritable
	}
	store := NewStore(found)
	s.source, s.adopting, s.Found = source, true, []*Store{store}
	if s.Propose(ctx, s, store); len(s.Families) == 0 {
		s.WatchDLQ(s.Family(store.Words), store, "", s.Sample(ctx, collectors.Sample{Store: store.Name}))
	}
	f := s.Families[0]
	settings := []Setting{entries("dlqs", f.dlqs)}
	f.Envelope = GuessEnvelope(f.Words, s.Binding, f.evidence()...)
	if envelope, found := f.Envelope.setting(); found {
		settings = append(settings, envelope)
	}
	proposal := Proposal{Text: Write(false, settings)}
	for _, e := range f.dlqs {
		if len(s.Gaps) == 0 {
			proposal.Samples += len(e.Evidence.Samples)
		}
	}
	return proposal, nil
}

// Adopting reports whether the store that Propose is given has been chosen already, so that its name need not show that it is a DLQ.
func (s *Survey) Adopting() bool { return s.adopting }

// GuessKey returns the field that Adopt would propose as the key of a store that held just one message. It may be empty.
func GuessKey(store string, binding message.Binding, m *message.Message) (key message.Field) {
	name, _ := WordsOf(store).Naming()
	stores, cloudEvent := []*Evidence{{Samples: []*message.Message{m}}}, binding.IsCloudEvent(m)
	for _, p := range cover(keyCandidates(name, placesOf(stores), stores, cloudEvent), stores) {
		key = append(key, p.selector())
	}
	if cloudEvent {
		key = append(append(key, binding.Attribute("subject")...), binding.Attribute("partitionkey")...)
	}
	return key
}
