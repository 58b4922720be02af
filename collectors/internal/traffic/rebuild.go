package traffic

import (
	"maps"
	"slices"
	"time"

	"dlqwatch/internal/message"
)

// A rebuild holds up the comparison of new messages, so its time is bounded.
const (
	// shortenAfter is when a rebuild leaves out the middle of the history, so as to have time for its newest part.
	shortenAfter = 15 * time.Second
	// dropHistoryAfter is when it leaves out the rest of the history.
	dropHistoryAfter = 30 * time.Second
	// abandonAfter is when it skips the new messages that it has not reached.
	abandonAfter = time.Minute
	// longestRebuildStep is the most that the time between two polls counts for, since the source may have been down.
	longestRebuildStep = 10 * time.Second
)

// rebuild is the reader of checks that found nothing in the checkpoint. It reads the history of the stream, in which
// it counts nothing, and goes on through the new messages until it has reached the live reader. Until then the checks
// take no message from that reader, which goes on counting versions and serving other families.
type rebuild struct {
	partitions map[int32]*rebuildCursor
	// A key whose messages span partitions shows false gaps if the history of some partition lacks its beginning.
	lacksBeginning, keysSpanPartitions bool

	// These are not stored.
	elapsed   time.Duration
	polled    time.Time
	shortened bool
}

type rebuildCursor struct {
	next     uint64
	newFrom  uint64 // the messages below it are history
	began    uint64 // next, when this process took over
	hasFound bool   // whether it has read a message
}

func newRebuild() *rebuild { return &rebuild{partitions: map[int32]*rebuildCursor{}} }

func (r *rebuild) appendTo(data []byte) []byte {
	data = appendFlag(appendFlag(data, r.lacksBeginning), r.keysSpanPartitions)
	for _, partition := range slices.Sorted(maps.Keys(r.partitions)) {
		cursor := r.partitions[partition]
		data = appendFlag(appendNumbers(data, uint64(partition), cursor.next, cursor.newFrom), cursor.hasFound)
	}
	return data
}

func decodeRebuild(d *decoder) *rebuild {
	r := newRebuild()
	r.lacksBeginning, r.keysSpanPartitions = d.flag(), d.flag()
	for d.More() {
		partition, next := int32(d.Uint()), d.Uint()
		r.partitions[partition] = &rebuildCursor{next: next, began: next, newFrom: d.Uint(), hasFound: d.flag()}
	}
	return r
}

// Rebuilding reports whether some checks wait for messages to be read again.
func (s *Stream) Rebuilding() bool {
	return slices.ContainsFunc(s.checks, func(c *checks) bool { return c.rebuild != nil })
}

// BeginPoll says where the live reader stands before it reads. In a partition that a rebuild
// has not heard of, the messages below that are history.
func (s *Stream) BeginPoll(now time.Time, live Position) {
	for _, c := range s.checks {
		r := c.rebuild
		if r == nil || len(live.Next) == 0 {
			continue
		}
		history := uint64(max(s.caps.DuplicateIDs, s.caps.SequenceKeys)/live.Partitions) + 1
		for partition, next := range live.Next {
			if r.partitions[partition] == nil {
				first := next - min(next, history)
				r.partitions[partition] = &rebuildCursor{next: first, began: first, newFrom: next}
				r.lacksBeginning = r.lacksBeginning || first > 0
			}
		}
		if !r.polled.IsZero() {
			r.elapsed += min(now.Sub(r.polled), longestRebuildStep)
		}
		r.polled = now
		c.keepRebuildInTime(now, live)
		c.finishRebuild(now, live)
	}
}

// keepRebuildInTime moves a rebuild ahead when it has taken too long.
func (c *checks) keepRebuildInTime(now time.Time, live Position) {
	r := c.rebuild
	for partition, cursor := range r.partitions {
		var target uint64
		switch {
		case r.elapsed >= abandonAfter:
			target = live.Next[partition]
			c.abandoned += target - min(target, max(cursor.next, cursor.newFrom))
		case r.elapsed >= dropHistoryAfter:
			target = cursor.newFrom
		case r.elapsed >= shortenAfter && !r.shortened:
			target = cursor.newFrom - min(cursor.newFrom, (cursor.next-cursor.began)/2)
		}
		if target > cursor.next {
			cursor.next = target
			c.skip(now)
		}
	}
	r.shortened = r.elapsed >= shortenAfter
}

// finishRebuild hands the checks over to the live reader, if the rebuild has reached it in every partition.
func (c *checks) finishRebuild(now time.Time, live Position) {
	r := c.rebuild
	if r == nil || len(r.partitions) == 0 {
		return
	}
	for partition, cursor := range r.partitions {
		if cursor.next < live.Next[partition] {
			return
		}
	}
	c.flush()
	if r.lacksBeginning && r.keysSpanPartitions {
		c.order.skip(now)
	}
	c.rebuild = nil
}

// Rereads ends the rebuilds that have reached the live reader, and returns what the others still need,
// as one range for each partition. It is called again after each read.
func (s *Stream) Rereads(now time.Time, live Position) []Range {
	var wanted []Range
	for _, c := range s.checks {
		if c.finishRebuild(now, live); c.rebuild != nil {
			for partition, cursor := range c.rebuild.partitions {
				wanted = append(wanted, Range{partition, cursor.next, live.Next[partition]})
			}
		}
	}
	return merged(wanted)
}

// Reread gives a message of a range from Rereads to the checks that wait for it. A partition's offsets ascend.
func (s *Stream) Reread(now time.Time, partition int32, offset uint64, m *message.Message) {
	for _, e := range s.entries {
		cursor := e.checks.rebuildCursor(partition)
		if cursor == nil || offset < cursor.next || !e.takes(m) {
			continue
		}
		cursor.next = offset + 1 // This also keeps the family's other entries from taking it.
		fields := e.envelope.Read(m)
		if offset >= cursor.newFrom {
			e.compare(now, partition, offset, m, &fields, e.countsOf(&fields))
			continue
		}
		// History is dated by its own stamps, so that a gap is given up when it would have been.
		published := now
		if m.Stamped() && m.Time.Before(now) {
			published = m.Time
		}
		if !cursor.hasFound {
			e.checks.beginHistory(published)
		}
		cursor.hasFound = true
		e.compare(published, partition, offset, m, &fields, nil)
	}
}

// beginHistory starts the windows at the first message of the partition whose history is the shortest.
func (c *checks) beginHistory(published time.Time) {
	if !slices.ContainsFunc(slices.Collect(maps.Values(c.rebuild.partitions)), func(p *rebuildCursor) bool { return p.hasFound }) {
		c.window, c.order.window = window{}, window{}
	}
	c.window.shorten(published)
	c.order.window.shorten(published)
}

// RereadUpTo says that every message of a partition below an offset has been given to Reread, if it still exists.
func (s *Stream) RereadUpTo(partition int32, offset uint64) {
	for _, c := range s.checks {
		if cursor := c.rebuildCursor(partition); cursor != nil {
			cursor.next = max(cursor.next, offset)
		}
	}
}

// RereadIncomplete says that the stream no longer holds some messages that a rebuild wanted of a partition.
// They are taken as skipped unless they came before all that was found, so that they leave no gap.
func (s *Stream) RereadIncomplete(now time.Time, partition int32) {
	for _, c := range s.checks {
		if cursor := c.rebuildCursor(partition); cursor != nil {
			c.rebuild.lacksBeginning = true
			if cursor.hasFound {
				c.skip(now)
			}
		}
	}
}

// rebuildCursor is nil unless the checks are being rebuilt from that partition.
func (c *checks) rebuildCursor(partition int32) *rebuildCursor {
	if c.rebuild == nil {
		return nil
	}
	return c.rebuild.partitions[partition]
}
