package traffic

import (
	"bytes"
	"maps"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

// publishMessages is how many messages make a batch.
const publishMessages = 1024

// publisher passes the ids and keys of one family's messages on a stream to the plan's Recovery, in batches.
// Its methods do nothing if it is nil.
type publisher struct {
	to      collectors.Recovery
	stream  *Stream
	watches []*collectors.StreamWatch
	// checks says which messages repeat an id. It is nil for a retry stream.
	checks *checks
	batch  collectors.Batch
	// rebuild is that of the checks, until it has been reported how far back it has reached.
	rebuild *rebuild

	details  map[string]*collectors.MessageDetails // by actor, reason and reach
	spelling []byte
}

// newPublisher returns nil if the family's messages are compared with no letters. resumes means that reading goes on from a checkpoint.
func (s *Stream) newPublisher(plan collectors.Plan, watches []*collectors.StreamWatch, c *checks, resumes bool) *publisher {
	first := watches[0]
	if plan.Recovery == nil || first.Matching == 0 {
		return nil
	}
	p := &publisher{
		to: plan.Recovery, stream: s, watches: watches, checks: c, details: map[string]*collectors.MessageDetails{},
		batch: collectors.Batch{Source: plan.Source, StreamID: collectors.StreamID{Family: first.Family, Store: s.name}, Retry: first.Retry},
	}
	if c != nil && c.rebuild != nil {
		p.rebuild = c.rebuild
	} else if !resumes {
		p.miss(s.now)
	}
	s.publishers = append(s.publishers, p)
	return p
}

// add returns the message as it will be published, for the checks to complete before they are next flushed.
func (p *publisher) add(partition int32, offset uint64, m *message.Message, fields *message.Fields) *collectors.Published {
	if p == nil {
		return nil
	}
	if m.Undecided() && (len(fields.ID) == 0 || len(fields.Key) == 0) {
		p.miss(p.stream.now)
	}
	// The checks point into the batch, so it is published before it would have to grow.
	if held := p.batch.Messages; len(held) == cap(held) {
		size := min(max(batchMessages, 2*len(held)), publishMessages)
		if len(held) > 0 {
			p.flush()
		}
		p.batch.Messages = make([]collectors.Published, 0, size)
	}
	published := collectors.Published{
		Event: collectors.FingerprintOf(fields.ID), Key: collectors.FingerprintOf(fields.Key), Partition: partition, Offset: offset,
	}
	if m.Stamped() {
		published.Stamp = m.Time.UnixMilli()
	}
	if fields.Replayed || len(p.stream.filters) > 0 {
		published.Details = p.detailsOf(m, fields)
	}
	p.batch.Messages = append(p.batch.Messages, published)
	return &p.batch.Messages[len(p.batch.Messages)-1]
}

// addRetry takes a message of a retry stream, of which only the id matters.
func (p *publisher) addRetry(partition int32, offset uint64, m *message.Message) {
	if !slices.ContainsFunc(p.watches, func(w *collectors.StreamWatch) bool { return w.Takes(m.Subject) }) {
		return
	}
	id, _ := p.watches[0].Envelope.ID.Read(m)
	p.add(partition, offset, m, &message.Fields{ID: id})
}

func (p *publisher) detailsOf(m *message.Message, fields *message.Fields) *collectors.MessageDetails {
	var actor, reason []byte
	var marked byte
	if fields.Replayed {
		marked, actor, reason = 1, withoutNames(fields.ReplayActor, fields), withoutNames(fields.ReplayReason, fields)
	}
	s := p.stream
	reach := s.reachOf(m)
	p.spelling = append(append(spell(p.spelling[:0], actor, reason), marked), reach...)
	if known := p.details[string(p.spelling)]; known != nil {
		return known
	}
	details := &collectors.MessageDetails{Marked: fields.Replayed, Actor: message.Clean(actor, s.caps.LabelBytes), Reason: message.Clean(reason, s.caps.LabelBytes)}
	if len(p.details) >= maxKinds {
		clear(p.details)
	}
	for _, name := range slices.Sorted(maps.Keys(s.filtersOf)) {
		if !(kind{reach: string(reach)}).reaches(s.filtersOf[name]) {
			details.Unreached = append(details.Unreached, name)
		}
	}
	p.details[string(p.spelling)] = details
	return details
}

// withoutNames takes the message's id and key out of a replay's actor or reason, which are kept for good.
// The longer goes first, since it may hold the other.
func withoutNames(text []byte, fields *message.Fields) []byte {
	if text = bytes.TrimSpace(text); len(fields.ID) > len(fields.Key) {
		return replaceWord(replaceWord(text, fields.ID, "<id>"), fields.Key, "<key>")
	}
	return replaceWord(replaceWord(text, fields.Key, "<key>"), fields.ID, "<id>")
}

// replaceWord replaces each occurrence of a word that is not a part of a longer one.
func replaceWord(text, word []byte, with string) []byte {
	if len(word) == 0 || !bytes.Contains(text, word) {
		return text
	}
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	var replaced []byte
	for {
		before, after, found := bytes.Cut(text, word)
		if replaced = append(replaced, before...); !found {
			return replaced
		}
		if inWord(utf8.DecodeLastRune(replaced)) || inWord(utf8.DecodeRune(after)) {
			replaced = append(replaced, word...)
		} else {
			replaced = append(replaced, with...)
		}
		text = after
	}
}

// miss notes that messages up to a time may not have been read.
func (p *publisher) miss(until time.Time) {
	if p != nil && until.After(p.batch.Missed) {
		p.batch.Missed = until
	}
}

// flush publishes the batch, if it has anything to say.
func (p *publisher) flush() {
	if p.checks != nil {
		p.checks.flush()
	}
	p.batch.Rebuilding = p.rebuild != nil
	if r := p.rebuild; r != nil && p.checks.rebuild != r {
		if p.miss(p.checks.skipped); r.lacksBeginning {
			p.miss(p.checks.window.old)
		}
		p.rebuild = nil
	}
	if b := &p.batch; len(b.Messages) > 0 || !b.Missed.IsZero() || b.Rebuilding || b.Recreated {
		p.to.Publish(*b)
		b.Messages, b.Missed, b.Recreated = nil, time.Time{}, false
	}
}

// Progress follows Report. atEnd means that the live reader has reached the ends that were measured in this read.
func (s *Stream) Progress(atEnd bool) (progress []collectors.StreamProgress) {
	for _, p := range s.publishers {
		progress = append(progress, collectors.StreamProgress{StreamID: p.batch.StreamID, Retry: p.batch.Retry, AtEnd: atEnd && p.rebuild == nil})
	}
	return progress
}
