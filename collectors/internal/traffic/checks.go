package traffic

import (
	"math/rand/v2"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
)

// counts is what the checks found in one kind of traffic.
type counts struct {
	duplicateEvents, duplicateOperations, late        uint64
	uncheckedIDs, uncheckedOperations, uncheckedOrder uint64
}

// checks compares one family's messages on a stream with earlier ones.
type checks struct {
	name                       string // of its entry in a checkpoint
	byID, byOperation, byOrder bool
	seed                       uint64   // of all its digests
	rebuild                    *rebuild // nil while the checks follow the live reader
	abandoned                  uint64   // new messages that a rebuild skipped since the last report

	// The two turn together. Were an id forgotten before its operation, its repeat would pass for a new event.
	ids, operations recent[struct{}]
	seen            changeLog // of ids and operations
	window          window
	order           order
	skipped         time.Time
	lastMessage     uint64 // so that a message that two entries of the family take is checked once

	queue     []queued
	warmth    uint32
	uncounted counts // takes what is found in history

	// names holds what each queued message would be called on a page, since the message itself is gone by then.
	names      [batchMessages]struct{ key, operation []byte }
	repeats    []collectors.Repeat
	maxRepeats int
}

// queued is a message that waits to be compared. Nearly every look-up in a large table misses the processor's cache;
// those of a batch are started together, so that it waits for memory once and not for each.
type queued struct {
	read          time.Time
	id, operation digest
	step          step    // without a key when the message has no place in an order
	into          *counts // nil for history, which is remembered and not counted
	// published is told what the checks find. It is nil if the message is compared with no letters.
	published *collectors.Published
}

const (
	batchMessages = 32
	maxNameBytes  = 1024
)

// window is when the two tables of a recent were started.
type window struct{ young, old time.Time }

func (w *window) turn(now time.Time) { w.old, w.young = w.young, now }

// shorten makes the window start no earlier than a time.
func (w *window) shorten(start time.Time) {
	if w.old.Before(start) {
		w.old = start
	}
	if w.young.Before(start) {
		w.young = start
	}
}

func newChecks(name string, envelope *message.Envelope, caps limits.Limits, now time.Time) checks {
	return checks{
		name:        name,
		seed:        rand.Uint64(),
		seen:        changeLog{prefix: name + "/seen/"},
		byID:        len(envelope.ID) > 0,
		byOperation: len(envelope.Operation) > 0,
		byOrder:     len(envelope.Key) > 0 && len(envelope.Sequence)+len(envelope.Time) > 0,
		ids:         recent[struct{}]{limit: caps.DuplicateIDs},
		operations:  recent[struct{}]{limit: caps.DuplicateIDs},
		window:      window{now, now},
		order:       newOrder(name, caps.SequenceKeys, now),
		maxRepeats:  caps.PageLetters,
	}
}

func (c *checks) add(m *queued, key, operation []byte) {
	if c.byOperation {
		name := &c.names[len(c.queue)]
		name.key = append(name.key[:0], key[:min(len(key), maxNameBytes)]...)
		name.operation = append(name.operation[:0], operation[:min(len(operation), maxNameBytes)]...)
	}
	if c.queue = append(c.queue, *m); len(c.queue) == batchMessages {
		c.flush()
	}
}

// flush comes before anything that reads the counts or the tables.
func (c *checks) flush() {
	for i := range c.queue {
		m := &c.queue[i]
		c.warmth += c.ids.warm(m.id) + c.operations.warm(m.operation) + c.order.keys.warm(m.step.key)
	}
	for i := range c.queue {
		m := &c.queue[i]
		isHistory := m.into == nil
		if isHistory {
			m.into = &c.uncounted
			c.rebuild.keysSpanPartitions = c.rebuild.keysSpanPartitions || (!m.step.key.absent() && c.order.changesPartition(m.step))
		}
		if c.checkDuplicates(m) && !m.step.replayed && !isHistory {
			c.repeats = append(c.repeats, collectors.Repeat{Key: string(c.names[i].key), Operation: string(c.names[i].operation)})
			c.repeats = c.repeats[max(0, len(c.repeats)-c.maxRepeats):]
		}
		switch {
		case !c.byOrder:
		case m.step.key.absent():
			m.into.uncheckedOrder++
		case c.order.follow(m.read, m.step):
			m.into.late++
		}
	}
	c.queue = c.queue[:0]
	c.seen.keepNewest(c.ids.limit)
	c.order.compactChanges()
}

// comparesAnything reports whether the envelope has the fields of some check.
func (c *checks) comparesAnything() bool { return c.byID || c.byOperation || c.byOrder }

// makeRoom forgets the older half of the ids and operations when either table is full.
func (c *checks) makeRoom(now time.Time) {
	if c.ids.full() || c.operations.full() {
		c.ids.turn()
		c.operations.turn()
		c.window.turn(now)
	}
}

// checkDuplicates counts a message's repeats, and stores its id and operation if either is new to the young tables.
func (c *checks) checkDuplicates(m *queued) (repeatsOperation bool) {
	c.makeRoom(m.read)
	before := c.ids.young.used + c.operations.young.used
	repeatsOperation = c.countRepeats(m)
	if c.ids.young.used+c.operations.young.used > before {
		if m.step.replayed {
			c.storeSeen(m.read, m.id.twin(), m.operation.twin())
		} else {
			c.storeSeen(m.read, m.id, m.operation)
		}
	}
	return repeatsOperation
}

func (c *checks) countRepeats(m *queued) (repeatsOperation bool) {
	lacksID := c.byID && m.id.absent()
	repeated := !m.id.absent() && repeats(&c.ids, m.id, m.step.replayed)
	if m.published != nil {
		m.published.Repeat, m.published.History = repeated, m.into == &c.uncounted
	}
	switch {
	case lacksID:
		m.into.uncheckedIDs++
	case repeated:
		m.into.duplicateEvents++
	}
	switch {
	case !c.byOperation:
	case lacksID || m.operation.absent():
		m.into.uncheckedOperations++
	case repeats(&c.operations, m.operation, m.step.replayed) && !repeated:
		m.into.duplicateOperations++
		return true
	}
	return false
}

// repeats remembers replayed values apart, so that a live message only ever repeats a live one.
func repeats(seen *recent[struct{}], hash digest, replayed bool) bool {
	if replayed {
		_, known := seen.touch(hash.twin())
		return known || seen.get(hash) != nil
	}
	_, known := seen.touch(hash)
	return known
}

func (c *checks) skip(now time.Time) {
	c.flush()
	c.skipped = now
	c.order.skip(now)
}

// windows is how far back each check has seen every message.
func (c *checks) windows(now time.Time) map[collectors.Check]time.Duration {
	windows := map[collectors.Check]time.Duration{}
	set := func(check collectors.Check, on bool, w window) {
		if on {
			windows[check] = max(0, min(now.Sub(w.old), now.Sub(c.skipped)))
		}
	}
	set(collectors.EventCheck, c.byID, c.window)
	set(collectors.OperationCheck, c.byOperation, c.window)
	set(collectors.OrderCheck, c.byOrder, c.order.window)
	return windows
}

func (c *checks) report(found counts, messages map[message.Version]uint64) collectors.TrafficCounts {
	unchecked := map[collectors.Check]uint64{}
	if c.byID {
		unchecked[collectors.EventCheck] = found.uncheckedIDs
	}
	if c.byOperation {
		unchecked[collectors.OperationCheck] = found.uncheckedOperations
	}
	if c.byOrder {
		unchecked[collectors.OrderCheck] = found.uncheckedOrder
	}
	return collectors.TrafficCounts{
		Messages:            messages,
		DuplicateEvents:     found.duplicateEvents,
		DuplicateOperations: found.duplicateOperations,
		Late:                found.late,
		Unchecked:           unchecked,
	}
}
